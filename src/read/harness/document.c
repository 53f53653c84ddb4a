#include "read/harness/document.h"

#include <inttypes.h>

#include "base/units.h"
#include "read/harness/event_keys.h"

enum {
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

enum status document_consume(struct harness_scan *scan, struct document *document,
                             struct slice text)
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

enum status document_close(struct harness_scan *scan, struct document *document)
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

enum status document_open(struct harness_scan *scan, char opener)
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
