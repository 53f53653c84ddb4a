#include "io/url.h"

#include <inttypes.h>
#include <unistd.h>

#define CURL_DISABLE_TYPECHECK
/* What replaces CURLOPT_REDIR_PROTOCOLS is missing from Ubuntu 22.04's libcurl. */
#define CURL_DISABLE_DEPRECATION
#include <curl/curl.h>

#include "base/library.h"
#include "io/shortage.h"

enum {
    REDIRECTS_MAX = 10,
    SECONDS_MAX = 1000000,
};

struct url {
    const char *name, *address;
    uint64_t seconds; /* that the server will take to answer */
};

static ARRAY(struct url) urls;
static struct url_options options;

static struct {
    LIBRARY_FUNCTION(curl_easy_init);
    LIBRARY_FUNCTION(curl_easy_setopt);
    LIBRARY_FUNCTION(curl_easy_perform);
    LIBRARY_FUNCTION(curl_easy_getinfo);
    LIBRARY_FUNCTION(curl_easy_strerror);
    LIBRARY_FUNCTION(curl_easy_cleanup);
    LIBRARY_FUNCTION(curl_slist_append);
    LIBRARY_FUNCTION(curl_slist_free_all);
} curl;

static const struct library_symbol symbols[] = {
    LIBRARY_SYMBOL(curl, curl_easy_init),     LIBRARY_SYMBOL(curl, curl_easy_setopt),
    LIBRARY_SYMBOL(curl, curl_easy_perform),  LIBRARY_SYMBOL(curl, curl_easy_getinfo),
    LIBRARY_SYMBOL(curl, curl_easy_strerror), LIBRARY_SYMBOL(curl, curl_easy_cleanup),
    LIBRARY_SYMBOL(curl, curl_slist_append),  LIBRARY_SYMBOL(curl, curl_slist_free_all),
};

void url_configure(struct url_options given)
{
    options = given;
}

static const struct url *find_url(const char *name)
{
    ARRAY_EACH (url, urls)
        if (strcmp(url->name, name) == 0)
            return url;
    return NULL;
}

bool url_is_name(const char *path)
{
    return find_url(path) != NULL;
}

/* Any parameter may be a token, but for the numbers that Go's profile handlers take. */
static enum status name_parameters(struct arena *arena, struct slice query, struct url *url)
{
    char separator = '?';
    for (struct slice parameter, key, value; slice_take_until(&query, '&', &parameter);
         separator = '&') {
        uint64_t number;
        bool is_plain = slice_cut(parameter, '=', &key, &value) &&
                        slice_to_decimal(value, &number) &&
                        (slice_is(key, "seconds") || slice_is(key, "debug") || slice_is(key, "gc"));
        if (is_plain && slice_is(key, "seconds"))
            url->seconds = MIN(number, SECONDS_MAX);
        TRY(arena_format(arena, &url->name, "%s%c%.*s", url->name, separator,
                         SLICE_FORMAT(is_plain ? parameter : SLICE("..."))));
    }
    return STATUS_OK;
}

enum status url_conceal(struct arena *arena, const char **argument)
{
    struct url url = {.address = *argument};
    size_t scheme_length =
        strspn(url.address, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789");
    struct slice rest = slice_skip(slice_of(url.address), scheme_length), query, dropped, after;
    if (scheme_length == 0 || !slice_take(&rest, "://") || access(url.address, F_OK) == 0)
        return STATUS_OK;
    /* A password that was not escaped may hold any sign, so all before the last @ goes. If that
     * is in the parameters instead, what follows it is no host, and may be a token's end. */
    const char *gap = "";
    if (slice_cut_last(rest, '@', &dropped, &after)) {
        gap = slice_contains(dropped, "/") || slice_contains(dropped, "?") ? "...@" : "";
        rest = slice_contains(dropped, "?") ? SLICE("...") : after;
    }
    slice_cut(rest, '#', &rest, &dropped);
    slice_cut(rest, '?', &rest, &query);
    TRY(arena_format(arena, &url.name, "%.*s://%s%.*s", (int)scheme_length, url.address, gap,
                     SLICE_FORMAT(rest)));
    TRY(name_parameters(arena, query, &url));
    if (find_url(url.name))
        TRY(arena_format(arena, &url.name, "%s#%" PRIu32, url.name, urls.count + 1));
    *argument = url.name;
    return ARRAY_PUSH(arena, urls, url);
}

struct transfer {
    struct input *input;
    struct spool *spool;
    CURL *handle;
    struct curl_slist *headers;
    enum status status; /* of the spool */
};

static void transfer_close(struct transfer *transfer)
{
    curl.curl_easy_cleanup(transfer->handle);
    curl.curl_slist_free_all(transfer->headers);
}

static size_t receive(char *data, size_t size, size_t count, void *context)
{
    struct transfer *transfer = context;
    transfer->status = spool_write(transfer->spool, data, size * count);
    progress(transfer->input->diagnostics, transfer->input->path, transfer->spool->size_bytes, 0);
    return transfer->status == STATUS_OK ? size * count : 0;
}

static enum status add_headers(struct transfer *transfer)
{
    ARRAY_EACH (header, options.headers) {
        size_t name_length = strcspn(*header, ": \t\r\n");
        if (name_length == 0 || (*header)[name_length] != ':' || strpbrk(*header, "\r\n"))
            return FAIL(STATUS_USAGE, "--header: expected 'NAME: VALUE' on one line");
        struct curl_slist *longer = curl.curl_slist_append(transfer->headers, *header);
        if (!longer)
            return fail_for_memory("libcurl");
        transfer->headers = longer;
    }
    return STATUS_OK;
}

/* libcurl would send a header to whatever host a redirect names, so then none is followed. */
static CURLcode perform(struct transfer *transfer, const struct url *url, uint64_t limit_s)
{
    CURL *handle = transfer->handle;
    CURLcode code = curl.curl_easy_setopt(handle, CURLOPT_URL, url->address);
#define SET(option, value) code = code ? code : curl.curl_easy_setopt(handle, option, value)
    SET(CURLOPT_USERAGENT, "profctl");
    SET(CURLOPT_HTTPHEADER, transfer->headers);
    SET(CURLOPT_FOLLOWLOCATION, (long)!transfer->headers);
    SET(CURLOPT_MAXREDIRS, (long)REDIRECTS_MAX);
    SET(CURLOPT_REDIR_PROTOCOLS,
        (long)(CURLPROTO_HTTPS |
               (strncasecmp(url->address, "https", 5) == 0 ? 0 : CURLPROTO_HTTP)));
    SET(CURLOPT_TIMEOUT, (long)limit_s);
    SET(CURLOPT_NOSIGNAL, 1L);
    SET(CURLOPT_FAILONERROR, 1L);
    SET(CURLOPT_MAXFILESIZE_LARGE, (curl_off_t)DECODED_MAX_BYTES);
    SET(CURLOPT_WRITEFUNCTION, receive);
    SET(CURLOPT_WRITEDATA, transfer);
    if (options.ca_file)
        SET(CURLOPT_CAINFO, options.ca_file);
#undef SET
    return code ? code : curl.curl_easy_perform(handle);
}

/* libcurl's detailed messages and the server's may quote the URL, so they are not passed on. */
static enum status explain(const struct url *url, CURLcode code, long response, uint64_t limit_s)
{
    if (code == CURLE_OPERATION_TIMEDOUT)
        return FAIL(STATUS_INPUT, "%s: no whole answer within %" PRIu64 " s; raise --url-timeout",
                    url->name, limit_s);
    if (code == CURLE_OUT_OF_MEMORY)
        return fail_for_memory("libcurl");
    if (code == CURLE_FILESIZE_EXCEEDED)
        return FAIL(STATUS_LIMIT, "%s: is larger than the limit of %llu bytes", url->name,
                    DECODED_MAX_BYTES);
    if (code != CURLE_OK && code != CURLE_HTTP_RETURNED_ERROR)
        return FAIL(STATUS_INPUT, "%s: cannot fetch: %s; %s", url->name,
                    curl.curl_easy_strerror(code),
                    code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE
                        ? "--ca-file names a certificate to trust"
                        : "check the address and the server");
    if (response == 200)
        return STATUS_OK;
    return FAIL(STATUS_INPUT, "%s: the server answered with status %ld; %s", url->name, response,
                response == 401 || response == 403
                    ? "give USER:PASSWORD@ in the URL, or a token with --header"
                : response / 100 == 3
                    ? "with --header no redirect is followed, so give the final URL"
                    : "check the address, and the server's log");
}

enum status url_download(struct input *input, struct spool *spool)
{
    const struct url *url = find_url(input->path);
    if (strncasecmp(url->address, "http:", 5) != 0 && strncasecmp(url->address, "https:", 6) != 0)
        return FAIL(STATUS_INPUT, "%s: only http and https URLs are read; download the file first",
                    url->name);
    TRY(library_load(LIBRARY_CURL, symbols, COUNT_OF(symbols)));
    SCOPED(transfer_close) struct transfer transfer = {input, spool, curl.curl_easy_init()};
    if (!transfer.handle)
        return FAIL(STATUS_LIMIT, "%s: libcurl cannot start", url->name);
    TRY(add_headers(&transfer));
    uint64_t limit_s =
        options.timeout_s > 0 ? MIN(options.timeout_s, SECONDS_MAX) + url->seconds : 0;
    CURLcode code = perform(&transfer, url, limit_s);
    TRY(transfer.status);
    long response = 0;
    curl.curl_easy_getinfo(transfer.handle, CURLINFO_RESPONSE_CODE, &response);
    return explain(url, code, response, limit_s);
}
