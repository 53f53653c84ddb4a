#include "read/gperftools/gperftools.h"

#include "read/maps.h"

/* A "build=PATH" line defines "$build" for the lines after it. */
static enum status expand_build(struct arena *scratch, struct slice build, struct slice *line)
{
    struct slice before, after;
    if (build.length == 0 || !slice_cut(*line, '$', &before, &after) ||
        !slice_take(&after, "build"))
        return STATUS_OK;
    const char *expanded;
    TRY(arena_format(scratch, &expanded, "%.*s%.*s%.*s", SLICE_FORMAT(before), SLICE_FORMAT(build),
                     SLICE_FORMAT(after)));
    *line = slice_of(expanded);
    return STATUS_OK;
}

enum status gperftools_read_maps(struct reading *reading, struct slice text,
                                 struct address_space *space)
{
    struct damage *damage = &reading->source->damage;
    if (reading->options->maps_path)
        return maps_load(reading, reading->options->maps_path, space);
    struct slice whole, cut, build = {0};
    if (!slice_cut_last(text, '\n', &whole, &cut))
        cut = text, whole.length = 0;
    for (struct slice line; (line = take_filled_line(&whole)).length > 0;) {
        bool is_mapping;
        if (slice_take(&line, "build=")) {
            build = line;
            continue;
        }
        TRY(expand_build(reading->scratch, build, &line));
        TRY(maps_add_line(space, line, reading->input->fingerprint.modified_ns, &is_mapping));
    }
    if (space->regions.count == 0)
        damage_flaw(damage, 0, "is cut short before its memory map, so no address has a name");
    else if (slice_trim(cut).length > 0)
        damage_flaw(damage, 0, "is cut short inside its memory map, so names may be missing");
    return STATUS_OK;
}
