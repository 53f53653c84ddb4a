#include "write/html/about.h"

#include "base/time.h"
#include "codec/json.h"
#include "io/lines.h"

/* Each run in a record.jsonl has the same command, so the first line tells it. */
static enum status put_command(struct arena *arena, const char *path, struct json_writer *json)
{
    struct slice text, line, word;
    struct json run;
    struct json_error error;
    enum status status = text_load_file(arena, path, &text);
    if (status != STATUS_OK)
        return status == STATUS_INPUT ? STATUS_OK : status;
    if (!slice_take_until(&text, '\n', &line) || !json_parse(line, &run, &error))
        return STATUS_OK;
    struct json_iterator words = json_iterate(json_member(run, "command").text);
    json_open(json, NULL, '[');
    for (struct json item; json_next(&words, NULL, &item);) {
        TRY(json_text(arena, item, &word));
        json_put_string(json, NULL, word);
    }
    json_close(json, ']');
    return STATUS_OK;
}

static bool has_times(const struct profile *profile)
{
    ARRAY_EACH (sample, profile->samples)
        if (sample->time_ns != SAMPLE_UNTIMED)
            return true;
    return false;
}

bool about_find_start(const struct writing *writing, int64_t *start_ns)
{
    int64_t first = INT64_MAX, last = 0, merged_ns = writing->profile->time_ns;
    for (uint32_t i = 0; writing->run && i < writing->run->sources.count; i++) {
        const struct profile *profile = writing->run->sources.items[i]->profile;
        if (!profile || !has_times(profile))
            continue;
        int64_t offset_ns =
            merged_ns > 0 && profile->time_ns > merged_ns ? profile->time_ns - merged_ns : 0;
        first = MIN(first, offset_ns);
        last = MAX(last, offset_ns);
    }
    *start_ns = MIN(first, last);
    return *start_ns == last;
}

enum status about_put(const struct writing *writing, struct arena *arena, struct json_writer *json)
{
    int64_t time_ns = writing->profile->time_ns;
    if (time_ns != 0)
        json_put_text(json, "time", time_format(time_ns - time_ns % NANOSECONDS_PER_SECOND).text);
    json_put_signed(json, "duration", writing->profile->duration_ns);
    json_open(json, "filters", '[');
    ARRAY_EACH (words, writing->page.filters)
        json_put_text(json, NULL, *words);
    json_close(json, ']');
    json_put_unsigned(json, "warningCount",
                      writing->diagnostics ? writing->diagnostics->warnings : 0);
    json_open(json, "commands", '[');
    for (uint32_t i = 0; writing->run && i < writing->run->sources.count; i++) {
        const struct source *source = writing->run->sources.items[i];
        if (slice_ends_with(slice_of(source->path), RECORD_FILE_NAME) && !source->is_stored)
            TRY(put_command(arena, source->path, json));
    }
    json_close(json, ']');
    return STATUS_OK;
}

enum status about_find_sources(const struct writing *writing, listing *sources)
{
    const struct profile *profile = writing->profile;
    struct listing_options options = {.source_directories = writing->page.source_directories,
                                      .symbolize = {.skips_servers = true}};
    struct table_options view = writing->view;
    struct strings changed = {0};
    uint32_t missing_count = 0, id;
    TRY(regex_compile(writing->scratch, SLICE("^"), "--embed-source", &options.regex));
    for (view.sample_type = 0; view.sample_type < profile->sample_types.count; view.sample_type++) {
        listing found = {0};
        TRY(listing_build(&found, writing->scratch, profile, &view, &options));
        ARRAY_EACH (function, found) {
            missing_count += !function->has_source && view.sample_type == writing->view.sample_type;
            if (!function->has_source || function->lines.count == 0)
                continue;
            const struct listed_line *last = &function->lines.items[function->lines.count - 1];
            const char *doubt = last->number != 0 && !last->text.data
                                    ? "ends before the profile's lines, so it has changed since"
                                    : function->doubt;
            if (doubt && !strings_find(&changed, function->file, &id)) {
                TRY(strings_intern(writing->scratch, &changed, function->file, &id));
                warning(writing->diagnostics, "%s: %s; " SOURCE_REMEDY, function->file.data, doubt);
            }
            TRY(ARRAY_PUSH(writing->scratch, *sources, *function));
        }
    }
    if (missing_count > 0)
        note(writing->diagnostics,
             "--embed-source: found no source for %u functions; --source-dir DIR can find it",
             missing_count);
    return STATUS_OK;
}

void about_put_sources(const listing *sources, struct json_writer *json)
{
    json_open(json, "sources", '[');
    ARRAY_EACH (function, *sources) {
        json_open(json, NULL, '{');
        json_put_string(json, "name", function->name);
        json_put_string(json, "file", function->file);
        json_open(json, "lines", '[');
        ARRAY_EACH (line, function->lines) {
            if (!line->text.data)
                continue;
            json_open(json, NULL, '[');
            json_put_unsigned(json, NULL, line->number);
            json_put_string(json, NULL, line->text);
            json_close(json, ']');
        }
        json_close(json, ']');
        json_close(json, '}');
    }
    json_close(json, ']');
}
