/* Which lines of a log, and what part of each, belong to a harness's JSON document. */
#include "read/harness/document.h"

static enum prefix_match match_start(struct slice text)
{
    return match_compact(text, slice_starts_with(text, "[") ? "[{\"" : "{\"");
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
        return document_close(scan, document);
    count_line(scan, document);
    TRY(document_consume(scan, document, text));
    scan->is_claimed = true;
    return document->is_open ? STATUS_OK : document_close(scan, document);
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
        return document_close(scan, document);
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
    TRY(document_open(scan, text.data[0]));
    struct document *document = scan->document;
    extend_head(document, text);
    TRY(document_consume(scan, document, text));
    /* A script may write one result on each line, the first beside the opening bracket. */
    if (document->is_open && !scan->line.is_unfinished &&
        (document->is_recognized || document->held.count > 0 ||
         (document->is_in_list && slice_ends_with(text, ","))))
        count_line(scan, document);
    else
        TRY(document_close(scan, document));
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
    TRY(document_open(scan, text.data[0]));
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
    return scan->document && scan->document->is_open ? document_close(scan, scan->document)
                                                     : STATUS_OK;
}
