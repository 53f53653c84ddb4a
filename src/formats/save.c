#include "formats/save.h"

#include "io/replace.h"

enum {
    BUFFER_BYTES = 256 * 1024
};

static enum status answer_query(const struct format *format, struct writing *writing,
                                struct answer *answer)
{
    struct query query = writing->query ? *writing->query : (struct query){0};
    query.diagnostics = writing->diagnostics;
    if (!writing->answer) {
        /* A format with one value for each stack gets the profile as `report` would show it. */
        query.keeps_form = !query_alters(&query) && !format->shows_one_type && !query.sample_type;
        TRY(query_select(&query, writing->run, answer));
        TRY(answer->profile ? query_filter(&query, answer) : STATUS_OK);
    }
    if (answer->profile && query_alters(&query))
        TRY(answer_compact(answer));
    if (answer->profile && query.sample_type && !format->shows_one_type) {
        TRY(answer_edit(answer));
        answer->editable->default_sample_type =
            answer->profile->sample_types.items[answer->sample_type].type;
    }
    writing->profile = answer->profile;
    writing->view.naming = query.filter.naming;
    writing->view.sample_type = answer->sample_type;
    /* Selecting the profile gave the warnings that selecting the events would repeat. */
    query.diagnostics = NULL;
    query.filter.naming.splits_inlines = true;
    if (format->needs_events || format->content == CONTENT_ENVELOPES)
        TRY(query_trace(&query, writing->run, answer));
    writing->trace = answer->trace;
    return STATUS_OK;
}

enum status format_write(const struct format *format, struct writing writing)
{
    SCRATCH_ARENA(scratch);
    SCRATCH_ANSWER(answer);
    writing.scratch = &scratch;
    if (format->is_table && !writing.table && !writing.diff)
        return FAIL(STATUS_USAGE,
                    "%s holds only the table of `report` or `diff`; write .jsonl to keep all that "
                    "the input holds",
                    format->name);
    if (writing.run)
        TRY(answer_query(format, &writing, writing.answer ? writing.answer : &answer));
    if (format->needs_profile && !writing.profile)
        return FAIL(STATUS_INPUT,
                    "the input holds no profile to write as %s; write .jsonl to keep what it holds",
                    format->name);
    return format->write(&writing);
}

enum status save_file(const struct format *format, struct writing writing, const char *path,
                      bool is_strict)
{
    SCRATCH_ARENA(scratch);
    SCOPED(compressor_close) struct compressor compressor = {0};
    char buffer[BUFFER_BYTES];
    struct replacement replacement;
    TRY(compressor_open(&compressor, &scratch, compression_of_name(path), sizeof buffer));
    TRY(replacement_begin(&replacement, path, buffer, sizeof buffer));
    replacement.output.compressor = &compressor;
    writing.output = &replacement.output;
    enum status status = format_write(format, writing);
    if (status == STATUS_OK && is_strict)
        status = diagnostics_require_clean(writing.diagnostics);
    return replacement_end(&replacement, status);
}
