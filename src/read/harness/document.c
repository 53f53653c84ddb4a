/* The JSON documents of harnesses. Each has one list of results, whose items are read as they
 * close. So a cut document keeps its whole items, and the program's own output between two items
 * does no harm. Keys may come in any order, so every document is followed to its end. */
#include <inttypes.h>

#include "base/units.h"
#include "read/harness/event_keys.h"
#include "read/harness/scan.h"

enum {
    HEAD_BYTES = 3,
    MISSES_MAX = 8, /* after so many items of no known shape, a document is no harness's */
    BENCHER_DEPTH = 3,
    PROCESSOR_MAX_BYTES = 200,
};

/* Keys that tell a harness before any result does, so that a file without results is known too. */
static const struct mark {
    const char *outer; /* the top-level key above it; "" in a list */
    const char *key;
    const char *format;
} marks[] = {
    {"\"context\"", "\"mhz_per_cpu\"", "gbench-json"},
    {"\"context\"", "\"executable\"", "gbench-json"},
    {"\"machine_info\"", "\"python_compiler\"", "pytest-benchmark"},
    {"\"HostEnvironmentInfo\"", "\"BenchmarkDotNetVersion\"", "benchmarkdotnet"},
    {"", "\"jmhVersion\"", "jmh"},
};

/* A member that fits one of the plain shapes, and waits for the rest of the document. */
struct held_member {
    struct json key, value;
    uint64_t line;
};

struct document {
    bool is_open;
    bool is_settled;    /* it starts as JSON with keys does */
    bool is_recognized; /* it is known to be a harness's */
    bool is_indented;
    bool is_in_list;
    bool expects_key;
    bool may_be_bencher;
    char opener;
    uint32_t depth;
    uint64_t first_line, item_line, line_count;
    uint64_t stray_count; /* its lines that would be parse errors in any other text */
    uint64_t miss_count, first_miss_line;
    char head[HEAD_BYTES];
    size_t head_length;
    struct output key; /* the top-level key in force, with its quotes */
    struct output item;
    ARRAY(struct held_member) held;
    struct slice rest; /* what follows its end on the line being read */
};

static enum prefix_match match_start(struct slice text)
{
    return match_compact(text, slice_starts_with(text, "[") ? "[{\"" : "{\"");
}

static uint32_t item_depth(const struct document *document)
{
    return document->opener == '[' ? 1 : 2;
}

static struct json top_key(const struct document *document)
{
    struct slice text = {document->key.length ? document->key.buffer : "", document->key.length};
    return (struct json){text, text.length >= 2 && slice_ends_with(text, "\"") ? JSON_STRING
                                                                               : JSON_ABSENT};
}

static enum status hold(struct harness_scan *scan, struct document *document, struct json value)
{
    struct held_member member = {top_key(document), value, document->item_line};
    TRY(arena_copy(scan->scratch, member.key.text, &member.key.text));
    TRY(arena_copy(scan->scratch, value.text, &member.value.text));
    return ARRAY_PUSH(scan->scratch, document->held, member);
}

static enum status offer_item(struct harness_scan *scan, const struct document *document,
                              struct json item)
{
    static const struct {
        const char *list;
        item_reader *read;
    } readers[] = {{"\"benchmarks\"", gbench_item}, {"\"benchmarks\"", pytest_item},
                   {"\"results\"", hyperfine_item}, {"\"Benchmarks\"", dotnet_item},
                   {"\"files\"", vitest_item},      {"", jmh_item}};
    for (size_t i = 0; i < COUNT_OF(readers) && !scan->is_claimed; i++)
        if (slice_is(top_key(document).text, readers[i].list))
            TRY(readers[i].read(scan, item));
    return STATUS_OK;
}

static enum status read_item(struct harness_scan *scan, struct document *document)
{
    struct slice text;
    struct json item, key;
    struct json_error error;
    TRY(output_contents(&document->item, &text));
    document->item.length = 0;
    bool is_valid = json_parse(text, &item, &error);
    if (!document->is_in_list) {
        document->may_be_bencher =
            is_valid && json_parse(top_key(document).text, &key, &error) && bencher_fits(item);
        return document->may_be_bencher ? hold(scan, document, item) : STATUS_OK;
    }
    scan->is_claimed = false;
    TRY(is_valid ? offer_item(scan, document, item) : STATUS_OK);
    document->is_recognized |= scan->is_claimed;
    if (scan->is_claimed)
        return STATUS_OK;
    if (document->is_recognized)
        damage_at_line(
            &scan->source->damage, document->item_line, "this result is %s%s; skipped",
            is_valid ? "of no known shape" : "not valid JSON: ", is_valid ? "" : error.cause);
    else if (is_valid && document->opener == '[' && custom_fits(item))
        return hold(scan, document, item);
    else if (document->miss_count++ == 0)
        document->first_miss_line = document->item_line;
    document->is_in_list =
        document->is_recognized || document->held.count > 0 || document->miss_count < MISSES_MAX;
    return STATUS_OK;
}

/* A string, or else one byte. */
static struct slice take_token(struct slice *text)
{
    size_t length = 1;
    if (text->data[0] == '"') {
        while (length < text->length && text->data[length] != '"')
            length += text->data[length] == '\\' ? 2 : 1;
        length++;
    }
    struct slice token = slice_head(*text, length);
    *text = slice_skip(*text, length);
    return token;
}

/* Google Benchmark gives no name, and its MHz follow the load. The count and the caches remain. */
static enum status describe_processor(struct harness_scan *scan, struct slice key,
                                      struct slice rest)
{
    struct arena *arena = &scan->reading->run->arena;
    const char **words = &scan->source->processor;
    bool is_count = slice_is(key, "\"num_cpus\"");
    uint64_t number;
    if (!(is_count || (*words && slice_is(key, "\"size\""))) || !slice_take(&rest, ":"))
        return STATUS_OK;
    rest = slice_trim(rest);
    if (!slice_is(slice_of(scan->source->format), "gbench-json") ||
        !slice_take_decimal(&rest, &number))
        return STATUS_OK;
    if (is_count)
        return arena_format(arena, words, "%" PRIu64 " CPUs", number);
    return strlen(*words) >= PROCESSOR_MAX_BYTES
               ? STATUS_OK
               : arena_format(arena, words, "%s, %s cache", *words,
                              format_quantity((double)number, SLICE("bytes")).text);
}

/* pytest-benchmark names it among the facts of the machine. */
static enum status find_processor(struct harness_scan *scan, struct slice key, struct slice rest)
{
    struct json value;
    struct slice name;
    if (!slice_is(key, "\"brand_raw\"") || scan->source->processor || !slice_take(&rest, ":") ||
        (rest = slice_trim(rest)).length == 0 ||
        !json_parse(take_token(&rest), &value, &(struct json_error){0}))
        return STATUS_OK;
    TRY(json_text(&scan->line_arena, value, &name));
    return name.length == 0 ? STATUS_OK
                            : arena_format(&scan->reading->run->arena, &scan->source->processor,
                                           "%.*s", SLICE_FORMAT(name));
}

static void find_mark(struct harness_scan *scan, struct document *document, struct slice token)
{
    for (const struct mark *mark = marks; mark < marks + COUNT_OF(marks); mark++) {
        if (slice_is(token, mark->key) && slice_is(top_key(document).text, mark->outer)) {
            scan_claim(scan, mark->format);
            document->is_recognized = true;
        }
    }
}

/* Follows the top-level keys, and the containers that open. */
static void follow_outline(struct document *document, struct slice token)
{
    char first = token.data[0];
    bool is_in_top_object = document->opener == '{' && document->depth == 1;
    if (is_in_top_object && first == '"' && document->expects_key) {
        document->key.length = 0;
        output_slice(&document->key, token);
    } else if (is_in_top_object && !strchr("{}:,", first)) {
        document->may_be_bencher = false;
    }
    document->expects_key = first == '{' || first == ',';
    if ((first == '{' || first == '[') && ++document->depth == item_depth(document))
        document->is_in_list =
            first == '[' && (document->depth == 1 || is_list_key(top_key(document)));
    if (document->may_be_bencher && (first == '[' || document->depth > BENCHER_DEPTH)) {
        document->may_be_bencher = false;
        document->item.length = 0;
    }
}

static enum status consume(struct harness_scan *scan, struct document *document, struct slice text)
{
    while (document->is_open && text.length > 0) {
        /* Google Benchmark and Python write these bare, which JSON does not allow. */
        bool is_nonfinite = slice_take(&text, "NaN") || slice_take(&text, "Infinity") ||
                            slice_take(&text, "-Infinity") || slice_take(&text, "-NaN");
        struct slice token = is_nonfinite ? SLICE("\"NaN\"") : take_token(&text);
        char first = token.data[0];
        bool is_closer = first == '}' || first == ']';
        if (!is_space(first))
            follow_outline(document, token);
        if (first == '"' && document->depth == 2 && !document->is_recognized)
            find_mark(scan, document, token);
        uint32_t outer_depth = document->is_in_list ? item_depth(document) : 1;
        bool is_in_item =
            (document->is_in_list || document->may_be_bencher) && document->depth > outer_depth;
        if (is_in_item && document->item.length == 0)
            document->item_line = scan->line.number;
        if (is_in_item)
            output_slice(&document->item, token);
        if (first == '"' && document->depth > 1 && slice_is(top_key(document).text, "\"context\""))
            TRY(describe_processor(scan, token, text));
        else if (first == '"' && document->is_recognized && !document->is_in_list)
            TRY(find_processor(scan, token, text));
        document->depth -= is_closer;
        if (is_closer && is_in_item && document->depth == outer_depth)
            TRY(read_item(scan, document));
        document->is_open = document->depth > 0;
    }
    document->rest =
        document->is_recognized || document->held.count > 0 ? slice_trim(text) : SLICE("");
    return STATUS_OK;
}

/* Bencher's must fit throughout. In a list, most of the items must. */
static enum status adopt_held(struct harness_scan *scan, struct document *document)
{
    bool is_list = document->opener == '[';
    if (document->is_recognized || document->held.count == 0 ||
        !(is_list ? document->held.count > document->miss_count : document->may_be_bencher))
        return STATUS_OK;
    struct line line = scan->line;
    bool was_claimed = scan->is_claimed;
    document->is_recognized = true;
    scan->line.is_unfinished = false;
    ARRAY_EACH (member, document->held) {
        scan->line.number = member->line;
        TRY((is_list ? custom_member : bencher_member)(scan, member->key, member->value));
    }
    scan->line = line;
    scan->is_claimed = was_claimed;
    return STATUS_OK;
}

static enum status close_document(struct harness_scan *scan, struct document *document)
{
    struct damage *damage = &scan->source->damage;
    TRY(adopt_held(scan, document));
    if (document->is_recognized && document->miss_count > 0) {
        damage_at_line(
            damage, document->first_miss_line,
            "this result is not valid JSON, or lacks a member that the others have; skipped");
        damage->parse_errors += document->miss_count - 1;
    }
    if (document->is_recognized && document->is_open)
        damage_at_line(damage, scan->line.number,
                       "the document that starts on line %" PRIu64
                       " is cut short; its whole results are kept",
                       document->first_line);
    if (!document->is_recognized && scan->rejects_strays && document->stray_count > 0) {
        damage_at_line(damage, document->first_line,
                       "not valid JSON: a value must be on one line; skipped");
        damage->parse_errors += document->stray_count - 1;
    }
    document->is_open = false;
    return STATUS_OK;
}

static enum status open_document(struct harness_scan *scan, char opener)
{
    if (!scan->document) {
        TRY(ARENA_NEW(scan->scratch, scan->document, 1));
        output_init_memory(&scan->document->key, scan->scratch);
        output_init_memory(&scan->document->item, scan->scratch);
    }
    struct document *document = scan->document;
    *document = (struct document){.is_open = true,
                                  .may_be_bencher = opener == '{',
                                  .opener = opener,
                                  .first_line = scan->line.number,
                                  .key = document->key,
                                  .item = document->item,
                                  .held = document->held};
    document->key.length = document->item.length = document->held.count = 0;
    return STATUS_OK;
}

/* False once the head is known to be no harness's. */
static bool extend_head(struct document *document, struct slice text)
{
    for (size_t at = 0; at < text.length && document->head_length < HEAD_BYTES; at++)
        if (!is_space(text.data[at]))
            document->head[document->head_length++] = text.data[at];
    enum prefix_match match = match_start((struct slice){document->head, document->head_length});
    document->is_settled = match == PREFIX_MATCHES;
    return match != PREFIX_DIFFERS;
}

static void count_line(struct harness_scan *scan, struct document *document)
{
    document->line_count++;
    document->stray_count +=
        !scan->is_object &&
        (!scan->reading->is_log || slice_starts_with(slice_trim_start(scan->line.text), "{"));
}

static enum status add_line(struct harness_scan *scan, struct slice text)
{
    struct document *document = scan->document;
    if (!extend_head(document, text))
        return close_document(scan, document);
    count_line(scan, document);
    TRY(consume(scan, document, text));
    scan->is_claimed = true;
    return document->is_open ? STATUS_OK : close_document(scan, document);
}

/* What of a line belongs to the document. Between two items the benchmarked program may print,
 * even straight after a closing brace. */
static struct slice own_part(const struct document *document, struct slice text, bool is_indented)
{
    if (!document->is_settled || document->item.length > 0)
        return text;
    bool is_between_items = document->is_in_list && document->depth == item_depth(document);
    if (!is_between_items || (is_indented && slice_starts_with(text, "{")))
        return text;
    size_t length = 0;
    while (length < text.length && strchr("{}[],", text.data[length]))
        length++;
    return length == text.length || !document->is_indented ? text : slice_head(text, 0);
}

static bool may_be_json(struct slice text)
{
    return strchr("\"{}[],:-0123456789", text.data[0]) || slice_starts_with(text, "true") ||
           slice_starts_with(text, "false") || slice_starts_with(text, "null") ||
           slice_starts_with(text, "NaN");
}

static enum status continue_document(struct harness_scan *scan)
{
    struct document *document = scan->document;
    struct slice text = slice_trim(scan->line.text);
    if (!document->is_open || text.length == 0)
        return STATUS_OK;
    bool is_indented = is_space(scan->line.text.data[0]);
    /* An object in the first column is a row of its own, unless the list's items stand there. */
    if (scan->is_object && !is_indented &&
        (document->is_indented || !document->is_in_list || document->item.length > 0))
        return STATUS_OK;
    if (document->line_count == 1)
        document->is_indented = is_indented;
    /* Only the last bracket, and Google Benchmark's comma, stand in the first column. */
    bool is_foreign = document->is_indented && !is_indented && !strchr("}],", text.data[0]);
    bool is_likely = document->is_recognized || (document->is_in_list && document->opener == '{');
    if (is_foreign && is_likely && !slice_is(text, "{") && !slice_is(text, "["))
        return STATUS_OK;
    if (is_foreign || (!is_likely && !may_be_json(text)))
        return close_document(scan, document);
    bool ends_item =
        document->is_indented && text.data[0] == '}' && document->depth == item_depth(document) + 1;
    if (ends_item && text.length > 1 && !strchr(",]} ", text.data[1]))
        text.length = 1;
    text = own_part(document, text, is_indented);
    return text.length > 0 ? add_line(scan, text) : STATUS_OK;
}

static enum status read_whole_line(struct harness_scan *scan)
{
    struct slice text = scan->line.text;
    if (match_start(text) != PREFIX_MATCHES || (scan->document && scan->document->is_open))
        return STATUS_OK;
    TRY(open_document(scan, text.data[0]));
    struct document *document = scan->document;
    extend_head(document, text);
    TRY(consume(scan, document, text));
    /* A script may write one result on each line, the first beside the opening bracket. */
    if (document->is_open && !scan->line.is_unfinished &&
        (document->is_recognized || document->held.count > 0 ||
         (document->is_in_list && slice_ends_with(text, ","))))
        count_line(scan, document);
    else
        TRY(close_document(scan, document));
    scan->is_claimed = document->is_recognized || document->is_open;
    return STATUS_OK;
}

static enum status begin_document(struct harness_scan *scan)
{
    struct slice text = scan->line.text;
    char last = text.data[text.length - 1];
    if (last != '{' && last != '[')
        return text.data[0] == '{' || text.data[0] == '[' ? read_whole_line(scan) : STATUS_OK;
    if (scan->document && scan->document->is_open)
        return STATUS_OK;
    /* The program may have left a line unfinished before the opening bracket. */
    if (match_start(text) == PREFIX_DIFFERS)
        text = slice_skip(text, text.length - 1);
    TRY(open_document(scan, text.data[0]));
    return add_line(scan, text);
}

/* A harness that writes no line end leaves the next run's document on the line of its last bracket.
 */
static enum status read_with_followers(struct harness_scan *scan, line_reader *read)
{
    struct slice whole = scan->line.text;
    bool is_claimed = false;
    for (;; read = begin_document) {
        TRY(read(scan));
        is_claimed |= scan->is_claimed;
        if (!scan->document || scan->document->rest.length == 0)
            break;
        scan->line.text = scan->document->rest;
        scan->document->rest = SLICE("");
    }
    scan->line.text = whole;
    scan->is_claimed = is_claimed;
    return STATUS_OK;
}

enum status document_continue(struct harness_scan *scan)
{
    return scan->document->is_open ? read_with_followers(scan, continue_document) : STATUS_OK;
}

enum status document_whole_line(struct harness_scan *scan)
{
    return read_with_followers(scan, read_whole_line);
}

enum status document_line(struct harness_scan *scan)
{
    return read_with_followers(scan, begin_document);
}

enum status document_end(struct harness_scan *scan)
{
    return scan->document && scan->document->is_open ? close_document(scan, scan->document)
                                                     : STATUS_OK;
}
