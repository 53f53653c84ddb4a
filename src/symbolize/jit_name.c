/* The part of jit_history.h that deals with names. */
#include "base/path.h"
#include "symbolize/jit_history.h"

static bool take_v8_kind(struct slice *name)
{
    static const char *const kinds[] = {
        "JS:", "LazyCompile:", "Function:", "InterpretedFunction:", "Script:", "Eval:"};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (slice_take(name, kinds[i]))
            return true;
    return false;
}

/* Both a function's name and a path may hold spaces, so the start of a path is sought first. */
static void split_off_file(struct slice text, struct slice *function, struct slice *file)
{
    for (size_t at = 0; at < text.length; at++) {
        *function = slice_head(text, at);
        *file = slice_skip(text, at + 1);
        if (text.data[at] == ' ' && (slice_take(file, "file://") || slice_starts_with(*file, "/")))
            return;
    }
    /* Node.js calls code without a file "[eval]", "[worker eval]" or "[stdin]-wrapper". */
    bool is_bracketed = slice_ends_with(text, "]") || slice_ends_with(text, "]-wrapper");
    if (is_bracketed && slice_cut_last(text, '[', function, file))
        *file = slice_skip(text, function->length), *function = slice_trim(*function);
    else if (!slice_cut_last(text, ' ', function, file))
        *file = SLICE("");
}

enum status jit_describe(struct arena *arena, struct slice name, struct source_frame *frame)
{
    struct slice rest, place, line_text, column_text;
    uint64_t line, column;
    *frame = (struct source_frame){name};
    if (!take_v8_kind(&name))
        return STATUS_OK;
    while (name.length > 0 && strchr("*~^+'", name.data[0]))
        name = slice_skip(name, 1);
    if (!slice_cut_last(name, ':', &rest, &column_text) ||
        !slice_to_decimal(column_text, &column) || !slice_cut_last(rest, ':', &place, &line_text) ||
        !slice_to_decimal(line_text, &line) || line > INT32_MAX) {
        /* WebAssembly has its tier at the end. */
        bool has_tier = slice_cut_last(name, '-', &rest, &place) &&
                        (slice_is(place, "liftoff") || slice_is(place, "turbofan"));
        frame->function = has_tier ? rest : name.length > 0 ? name : frame->function;
        return STATUS_OK;
    }
    split_off_file(place, &frame->function, &frame->file);
    frame->start_line = (int32_t)line;
    if (frame->function.length > 0)
        return STATUS_OK;
    const char *text;
    TRY(arena_format(arena, &text, "(anonymous %.*s:%.*s:%.*s)",
                     SLICE_FORMAT(path_base(frame->file)), SLICE_FORMAT(line_text),
                     SLICE_FORMAT(column_text)));
    frame->function = slice_of(text);
    return STATUS_OK;
}

enum status jit_name_location(struct profile *profile, struct source_frame frame,
                              struct location *location)
{
    location->flags |= LOCATION_JIT;
    /* As static functions are told apart by their addresses, these are by their place in the
     * source. */
    if (frame.start_line != 0)
        location->symbol_address =
            (hash_bytes(frame.file.data, frame.file.length) >> 32) + (uint32_t)frame.start_line;
    TRY(profile_intern(profile, frame.function, &location->symbol));
    return profile_add_source_frames(profile, &frame, 1, &location->frame);
}

enum status jit_rename(struct profile *profile, struct source_frame frame, uint32_t *id)
{
    struct location location = profile->locations.items[*id];
    TRY(jit_name_location(profile, frame, &location));
    return profile_add_location(profile, location, id);
}

enum status jit_drop_tier_marks(struct profile *profile)
{
    SCRATCH_ARENA(scratch);
    ARRAY_EACH (location, profile->locations) {
        struct slice name = profile_text(profile, location->symbol);
        struct source_frame frame = {name};
        if (location->flags & LOCATION_JIT)
            TRY(jit_describe(&scratch, name, &frame));
        if (!slice_equal(frame.function, name))
            TRY(jit_name_location(profile, frame, location));
    }
    return STATUS_OK;
}
