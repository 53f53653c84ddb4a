#include "write/html/about.h"

#include "codec/json.h"
#include "io/lines.h"
#include "write/words.h"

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
        json_put_text(json, "time", time_to_second(time_ns).text);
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
