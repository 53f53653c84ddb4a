/* The JSON documents of Google Benchmark, hyperfine, JMH and pytest-benchmark. Each has one list of
 * results, whose items are read as they close. So a cut document keeps its whole items, and the
 * program's own output between two items does no harm. */
#include <inttypes.h>

#include "read/harness/scan.h"

enum {
    HEAD_LINES_MAX = 12,
    HEAD_LINE_BYTES = 48, /* more than the longest signature */
};

static const struct signature {
    const char *prefix;
    const char *format; /* null when only an item can tell */
} signatures[] = {
    {"{\"context\":{\"date\":", "gbench-json"},
    {"{\"machine_info\":{", "pytest-benchmark"},
    {"[{\"jmhVersion\":", "jmh"},
    {"{\"context\":{", NULL},
    {"{\"benchmarks\":[", NULL},
    {"{\"results\":[{\"command\":", NULL},
    {"[{\"benchmark\":", NULL},
};

struct document {
    bool is_open;
    bool is_settled;    /* its head matched a signature */
    bool is_recognized; /* it is known to be a harness's */
    bool is_indented;
    bool is_in_list;
    char opener;
    uint32_t depth;
    uint64_t first_line, item_line, line_count;
    uint64_t stray_count; /* its lines that would be parse errors in any other text */
    char head[HEAD_LINES_MAX * HEAD_LINE_BYTES];
    size_t head_length;
    struct output item;
    struct slice rest; /* what follows its end on the line being read */
};

static enum prefix_match match_signature(struct slice head, const char **format)
{
    for (size_t i = 0; i < COUNT_OF(signatures); i++) {
        enum prefix_match match = match_compact(head, signatures[i].prefix);
        *format = signatures[i].format;
        if (match != PREFIX_DIFFERS)
            return match;
    }
    return PREFIX_DIFFERS;
}

static uint32_t item_depth(const struct document *document)
{
    return document->opener == '[' ? 1 : 2;
}

static enum status read_item(struct harness_scan *scan, struct document *document)
{
    static item_reader *const readers[] = {gbench_item, hyperfine_item, jmh_item, pytest_item};
    struct slice text;
    struct json item;
    struct json_error error;
    TRY(output_contents(&document->item, &text));
    bool is_valid = json_parse(text, &item, &error);
    scan->is_claimed = false;
    for (size_t i = 0; is_valid && i < COUNT_OF(readers) && !scan->is_claimed; i++)
        TRY(readers[i](scan, item));
    if (!scan->is_claimed && document->is_recognized)
        damage_at_line(
            &scan->source->damage, document->item_line, "this result is %s%s; skipped",
            is_valid ? "of no known shape" : "not valid JSON: ", is_valid ? "" : error.cause);
    document->is_recognized |= scan->is_claimed;
    document->item.length = 0;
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

static enum status consume(struct harness_scan *scan, struct document *document, struct slice text)
{
    while (text.length > 0 && document->is_open) {
        /* Google Benchmark and Python write these bare, which JSON does not allow. */
        bool is_nonfinite = slice_take(&text, "NaN") || slice_take(&text, "Infinity") ||
                            slice_take(&text, "-Infinity") || slice_take(&text, "-NaN");
        struct slice token = is_nonfinite ? SLICE("\"NaN\"") : take_token(&text);
        char first = token.data[0];
        bool is_closer = first == '}' || first == ']';
        if ((first == '{' || first == '[') && ++document->depth == item_depth(document))
            document->is_in_list = first == '[';
        bool is_in_item = document->is_in_list && document->depth > item_depth(document);
        if (is_in_item && document->item.length == 0)
            document->item_line = scan->line.number;
        if (is_in_item)
            output_slice(&document->item, token);
        document->depth -= is_closer;
        if (is_closer && is_in_item && document->depth == item_depth(document))
            TRY(read_item(scan, document));
        document->is_open = document->depth > 0;
        if (first == '"' && document->is_recognized && !is_in_item)
            TRY(find_processor(scan, token, text));
    }
    document->rest = document->is_recognized ? slice_trim(text) : SLICE("");
    return STATUS_OK;
}

static void close_document(struct harness_scan *scan, struct document *document)
{
    struct damage *damage = &scan->source->damage;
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
}

static enum status open_document(struct harness_scan *scan, char opener)
{
    if (!scan->document) {
        TRY(ARENA_NEW(scan->scratch, scan->document, 1));
        output_init_memory(&scan->document->item, scan->scratch);
    }
    if (scan->document->is_open)
        close_document(scan, scan->document);
    struct output item = scan->document->item;
    item.length = 0;
    *scan->document = (struct document){
        .is_open = true, .opener = opener, .first_line = scan->line.number, .item = item};
    return STATUS_OK;
}

/* False once the head is known to be no harness's. */
static bool extend_head(struct harness_scan *scan, struct document *document, struct slice text)
{
    if (document->is_settled)
        return true;
    text = slice_head(text, HEAD_LINE_BYTES);
    memcpy(document->head + document->head_length, text.data, text.length);
    document->head_length += text.length;
    const char *format;
    enum prefix_match match =
        match_signature((struct slice){document->head, document->head_length}, &format);
    document->is_settled = match == PREFIX_MATCHES;
    if (document->is_settled && format) {
        scan_claim(scan, format);
        document->is_recognized = true;
    }
    return document->is_settled ||
           (match == PREFIX_UNDECIDED && document->line_count + 1 < HEAD_LINES_MAX);
}

static enum status add_line(struct harness_scan *scan, struct slice text)
{
    struct document *document = scan->document;
    if (!extend_head(scan, document, text)) {
        close_document(scan, document);
        return STATUS_OK;
    }
    document->line_count++;
    document->stray_count +=
        !scan->reading->is_log || slice_starts_with(slice_trim_start(scan->line.text), "{");
    TRY(consume(scan, document, text));
    if (!document->is_open)
        close_document(scan, document);
    scan->is_claimed = true;
    return STATUS_OK;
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

static enum status continue_document(struct harness_scan *scan)
{
    struct document *document = scan->document;
    struct slice text = slice_trim(scan->line.text);
    if (!document->is_open || text.length == 0)
        return STATUS_OK;
    bool is_indented = is_space(scan->line.text.data[0]);
    if (document->line_count == 1)
        document->is_indented = is_indented;
    /* Only the last bracket, and Google Benchmark's comma, stand in the first column. */
    bool is_foreign = document->is_indented && !is_indented && !strchr("}],", text.data[0]);
    if (is_foreign && document->is_settled && !slice_is(text, "{") && !slice_is(text, "["))
        return STATUS_OK;
    if (is_foreign) {
        close_document(scan, document);
        return STATUS_OK;
    }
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
    const char *format;
    if (match_signature(text, &format) != PREFIX_MATCHES ||
        (text.data[0] == '{' && !slice_contains(text, "\"benchmarks\"") &&
         !slice_contains(text, "\"results\"")) ||
        (scan->document && scan->document->is_open))
        return STATUS_OK;
    TRY(open_document(scan, text.data[0]));
    struct document *document = scan->document;
    extend_head(scan, document, text);
    TRY(consume(scan, document, text));
    close_document(scan, document);
    scan->is_claimed = document->is_recognized;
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
    const char *format;
    if (match_signature(text, &format) == PREFIX_DIFFERS)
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
    return read_with_followers(scan, continue_document);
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
    if (scan->document && scan->document->is_open)
        close_document(scan, scan->document);
    return STATUS_OK;
}
