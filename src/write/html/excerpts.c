#include "write/html/excerpts.h"

#include "analyze/listing.h"
#include "write/words.h"

/* Each sample type meets the same files; `doubted` holds those that have had their warning. */
static enum status warn_of_doubt(const struct writing *writing, struct strings *doubted,
                                 const struct listed_function *function)
{
    uint32_t id;
    const struct listed_line *last = &function->lines.items[function->lines.count - 1];
    const char *doubt = last->number != 0 && !last->text.data
                            ? "ends before the profile's lines, so it has changed since"
                            : function->doubt;
    if (!doubt || strings_find(doubted, function->file, &id))
        return STATUS_OK;
    warning(writing->diagnostics, "%s: %s; " SOURCE_REMEDY, function->file.data, doubt);
    return strings_intern(writing->scratch, doubted, function->file, &id);
}

static enum status add_excerpt(struct strings *excerpts, struct arena *arena,
                               const struct listed_function *function)
{
    SCRATCH_ARENA(scratch);
    struct output memory;
    struct json_writer json = {.output = &memory};
    struct slice text;
    output_init_memory(&memory, &scratch);
    json_open(&json, NULL, '{');
    json_put_string(&json, "name", function->name);
    json_put_string(&json, "file", function->file);
    json_open(&json, "lines", '[');
    ARRAY_EACH (line, function->lines) {
        if (!line->text.data)
            continue;
        json_open(&json, NULL, '[');
        json_put_unsigned(&json, NULL, line->number);
        json_put_string(&json, NULL, line->text);
        json_close(&json, ']');
    }
    json_close(&json, ']');
    json_close(&json, '}');
    TRY(output_contents(&memory, &text));
    return strings_intern(arena, excerpts, text, &(uint32_t){0});
}

enum status excerpts_find(struct strings *excerpts, const struct writing *writing)
{
    const struct profile *profile = writing->profile;
    struct strings doubted = {0};
    struct listing_options options = {.source_directories = writing->page.source_directories,
                                      .symbolize = {.skips_servers = true}};
    struct table_options view = writing->view;
    uint32_t missing_count = 0;
    TRY(regex_compile(writing->scratch, SLICE("^"), "--embed-source", &options.regex));
    for (view.sample_type = 0; view.sample_type < profile->sample_types.count; view.sample_type++) {
        SCRATCH_ARENA(scratch);
        listing found = {0};
        TRY(listing_build(&found, &scratch, profile, &view, &options));
        ARRAY_EACH (function, found) {
            missing_count += !function->has_source && view.sample_type == writing->view.sample_type;
            if (!function->has_source || function->lines.count == 0)
                continue;
            TRY(warn_of_doubt(writing, &doubted, function));
            TRY(add_excerpt(excerpts, writing->scratch, function));
        }
    }
    if (missing_count > 0)
        note(writing->diagnostics,
             "--embed-source: found no source for %u function%s; --source-dir DIR can find it",
             missing_count, plural(missing_count));
    return STATUS_OK;
}

void excerpts_put(const struct strings *excerpts, struct json_writer *json)
{
    json_open(json, "sources", '[');
    for (uint32_t id = 1; id < excerpts->texts.count; id++) {
        output_text(json->output, id > 1 ? "," : "");
        output_slice(json->output, strings_text(excerpts, id));
    }
    json_close(json, ']');
}
