/* speedscope's file format: one table of frames, and a sampled profile for each thread. */
#include <inttypes.h>

#include "codec/json_write.h"
#include "write/paths.h"
#include "write/writer.h"

static const char *unit_of(const struct profile *profile, uint32_t sample_type)
{
    static const char *const known[] = {"nanoseconds", "microseconds", "milliseconds", "seconds",
                                        "bytes"};
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (slice_is(profile_text(profile, profile->sample_types.items[sample_type].unit),
                     known[i]))
            return known[i];
    return "none";
}

static void put_frames(struct json_writer *json, const struct paths *paths)
{
    const struct profile *profile = paths->profile;
    json_open(json, "shared", '{');
    json_open(json, "frames", '[');
    ARRAY_EACH (entity, paths->naming.entities) {
        const struct function *function =
            &profile->functions.items[profile->frames.items[entity->frame].function];
        json_open(json, NULL, '{');
        json_put_string(json, "name", entity->label);
        if (slice_equal(profile_text(profile, function->name), entity->name))
            json_put_nonempty(json, "file", profile_text(profile, function->file));
        json_close(json, '}');
    }
    json_close(json, ']');
    json_close(json, '}');
}

static enum status name_thread(const struct writing *writing, const struct thread_sample *sample,
                               const char **name)
{
    const struct profile *profile = writing->profile;
    struct slice thread = profile_text(profile, sample->thread_name);
    if (sample->thread_id != 0)
        return arena_format(writing->scratch, name, "%s %" PRId64,
                            thread.length ? thread.data : "thread", sample->thread_id);
    *name = thread.length
                ? thread.data
                : profile_text(profile, profile->sample_types.items[writing->view.sample_type].type)
                      .data;
    return STATUS_OK;
}

static enum status put_thread(struct json_writer *json, const struct writing *writing,
                              struct paths *paths, thread_sample_array samples)
{
    const char *name;
    int64_t total = 0;
    TRY(name_thread(writing, &samples.items[samples.count - 1], &name));
    json_open(json, NULL, '{');
    json_put_text(json, "type", "sampled");
    json_put_text(json, "name", name);
    json_put_text(json, "unit", unit_of(writing->profile, writing->view.sample_type));
    json_open(json, "samples", '[');
    ARRAY_EACH (sample, samples) {
        TRY(paths_follow(paths, sample->stack));
        json_open(json, NULL, '[');
        ARRAY_EACH (entity, paths->path)
            json_put_unsigned(json, NULL, *entity);
        json_close(json, ']');
    }
    json_close(json, ']');
    json_open(json, "weights", '[');
    ARRAY_EACH (sample, samples) {
        if (sample->value < 0)
            return FAIL(STATUS_INPUT, "speedscope cannot show the negative values of this profile; "
                                      "write .html or .pb.gz");
        TRY(add_exactly(&total, sample->value));
        json_put_signed(json, NULL, sample->value);
    }
    json_close(json, ']');
    json_put_signed(json, "startValue", 0);
    json_put_signed(json, "endValue", total);
    json_close(json, '}');
    return STATUS_OK;
}

enum status speedscope_write(struct writing *writing)
{
    struct paths paths;
    thread_sample_array samples = {0};
    TRY(paths_init(&paths, writing->scratch, writing->profile, writing->view.naming));
    if (writing->profile->sample_types.count > 0)
        TRY(thread_samples_collect(&samples, writing->scratch, writing->profile,
                                   writing->view.sample_type));
    struct json_writer json = json_begin(writing->output);
    json_put_text(&json, "$schema", "https://www.speedscope.app/file-format-schema.json");
    json_put_text(&json, "exporter", "profctl");
    json_put_nonempty(&json, "name", slice_of(writing->workload));
    put_frames(&json, &paths);
    json_open(&json, "profiles", '[');
    uint32_t largest = 0, most = 0;
    for (uint32_t first = 0, count, position = 0; first < samples.count;
         first += count, position++) {
        count = thread_samples_span(&samples, first);
        TRY(put_thread(&json, writing, &paths,
                       (thread_sample_array){samples.items + first, count}));
        largest = count > most ? position : largest;
        most = MAX(most, count);
    }
    json_close(&json, ']');
    json_put_unsigned(&json, "activeProfileIndex", largest);
    json_end(&json);
    return STATUS_OK;
}
