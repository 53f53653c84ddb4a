/* A pc histogram: "pid N", "samples N", then "HEXPC COUNT" lines. */
#include "read/readers.h"

#include <inttypes.h>

#include "read/maps.h"
#include "symbolize/jit_map.h"

struct histogram {
    struct reading *reading;
    struct address_space space;
    uint64_t pid;
    bool has_pid;
    bool has_total;
    int64_t sum;
};

static bool parse_header(struct slice line, const char *key, uint64_t *value)
{
    return slice_is(slice_take_word(&line), key) && slice_to_decimal(slice_trim(line), value) &&
           *value <= INT64_MAX;
}

bool histogram_detect(const struct probe *probe)
{
    struct slice text = probe->text;
    uint64_t pid;
    if (!parse_header(take_filled_line(&text), "pid", &pid))
        return false;
    struct slice second = slice_head(take_filled_line(&text), strlen("samples"));
    return slice_equal(second, slice_head(SLICE("samples"), second.length));
}

static enum status add_line(struct histogram *histogram, struct line line)
{
    struct profile *profile = histogram->space.profile;
    struct damage *damage = &histogram->reading->source->damage;
    struct slice rest = slice_trim(line.text);
    uint64_t pc, count;
    if (rest.length == 0)
        return STATUS_OK;
    if (!histogram->has_pid && parse_header(rest, "pid", &histogram->pid)) {
        histogram->has_pid = true;
        return STATUS_OK;
    }
    if (!histogram->has_total && parse_header(rest, "samples", &count)) {
        histogram->has_total = true;
        profile->declared_total = (int64_t)count;
        return STATUS_OK;
    }
    bool is_valid = slice_to_hex(slice_take_word(&rest), &pc) &&
                    slice_to_decimal(slice_trim(rest), &count) && count <= INT64_MAX;
    /* A last line without its end may have lost digits, unless it completes the total. */
    if (!is_valid ||
        (line.is_unfinished && (int64_t)count != profile->declared_total - histogram->sum)) {
        damage_at_line(damage, line.number, "%s; skipped",
                       line.is_unfinished ? "the last line is cut short" : "expected HEXPC COUNT");
        return STATUS_OK;
    }
    int64_t value = (int64_t)count;
    TRY(add_exactly(&histogram->sum, value));
    uint32_t location;
    struct sample sample = {.time_ns = SAMPLE_UNTIMED};
    TRY(address_space_locate(&histogram->space, pc, false, &location));
    TRY(profile_add_stack(profile, 0, location, &sample.stack));
    return profile_accumulate_sample(profile, sample, &value, NULL);
}

static enum status check_total(const struct histogram *histogram)
{
    const struct profile *profile = histogram->space.profile;
    struct source *source = histogram->reading->source;
    if (!histogram->has_total)
        return FAIL(STATUS_INPUT,
                    "%s:2: expected 'samples N'; the file is cut short, or is no histogram",
                    source->path);
    if (profile->samples.count == 0 && profile->declared_total > 0)
        return FAIL(STATUS_INPUT,
                    "%s:3: no counts follow the header; the file is cut short, so record again",
                    source->path);
    if (histogram->sum != profile->declared_total)
        damage_flaw(&source->damage, 0,
                    "the counts add up to %" PRId64 ", but the header says %" PRId64 "%s",
                    histogram->sum, profile->declared_total,
                    histogram->sum < profile->declared_total ? "; the file may be cut short" : "");
    return STATUS_OK;
}

/* The process is a label of every sample. */
static enum status label_samples(const struct histogram *histogram)
{
    struct profile *profile = histogram->space.profile;
    uint32_t labels = 0;
    TRY(profile_push_label(profile, LABEL_PROCESS_ID, (struct label){(int64_t)histogram->pid},
                           &labels));
    ARRAY_EACH (sample, profile->samples)
        sample->labels = labels;
    return STATUS_OK;
}

static enum status name_jit_code(const struct histogram *histogram)
{
    struct reading *reading = histogram->reading;
    struct profile *profile = histogram->space.profile;
    const char *path = reading->options->perfmap_path;
    if (!path && histogram->has_pid)
        TRY(jit_map_find(reading->scratch, reading->input->path, histogram->pid, &path));
    if (!path || reading->options->symbolize.is_disabled)
        return STATUS_OK;
    struct jit_map *map;
    TRY(jit_map_load(reading->scratch, path, reading->options->diagnostics, &map));
    for (uint32_t location = 1; location < profile->locations.count; location++)
        TRY(jit_map_name_location(map, profile, location));
    return STATUS_OK;
}

enum status histogram_read(struct reading *reading)
{
    struct profile *profile;
    TRY(reading_new_profile(reading, &profile));
    profile->is_histogram = true;
    TRY(profile_add_sample_type(profile, SLICE("samples"), SLICE("count")));
    struct histogram histogram = {.reading = reading,
                                  .space = {.profile = profile, .arena = reading->scratch}};
    const char *maps_path;
    TRY(maps_find(reading, &maps_path));
    if (maps_path)
        TRY(maps_load(reading, maps_path, &histogram.space));
    struct lines lines;
    reading_lines(reading, &lines);
    for (struct line line; lines_next(&lines, &line);)
        TRY(reading_locate(reading, line.number, add_line(&histogram, line)));
    TRY(lines_finish(&lines));
    TRY(check_total(&histogram));
    if (histogram.has_pid)
        TRY(label_samples(&histogram));
    TRY(name_jit_code(&histogram));
    bool needs_maps = false;
    for (uint32_t location = 1; location < profile->locations.count; location++)
        needs_maps |= !location_is_named(&profile->locations.items[location]);
    if (!maps_path && needs_maps && !reading->options->symbolize.is_disabled)
        TRY(reading_caveat(
            reading, true,
            "no maps file is beside it, so native code has no names; give --maps PATH"));
    return STATUS_OK;
}
