#include "wasm/snapshot.h"

#include "base/map.h"
#include "symbolize/python/names.h"

/* The host writes doubles, which hold whole numbers here. */
struct header {
    double start_ns, duration_ns, is_folded, code_count;
};

struct tree_row {
    double parent;
    double place; /* in the parent: a slot, or a line of Python */
    double function;
    double time_ns, calls, objects, bytes, live_objects, live_bytes;
};

enum {
    PLACE_ENTRY = INT32_MAX,
    SAMPLE_PERIOD_NS = 1000 * 1000,
    VALUES_MAX = 4,
};

struct builder {
    const struct plan *plan;
    struct profile *profile;
    enum guest_profile kind;
    struct arena scratch;
    ARRAY(struct source_frame) codes; /* Python's functions */
    struct tree_row *rows;            /* row 0 is the root, and a parent precedes its children */
    size_t row_count;
    struct map locations; /* by function and place */
    uint32_t mapping;
    uint32_t builtin_label;
};

static enum status fail_damaged(const struct builder *builder)
{
    return FAIL(STATUS_INPUT,
                "%s: the record of calls is damaged; did the guest overwrite its own "
                "stack?",
                builder->plan->module->path);
}

static bool is_below(double value, size_t limit)
{
    return value >= 0 && value < (double)limit;
}

static int64_t to_integer(double value)
{
    return value > -0x1p63 && value < 0x1p63 ? (int64_t)value : 0;
}

static enum status read_snapshot(struct builder *builder, struct slice snapshot,
                                 struct header *header)
{
    if (snapshot.length < sizeof *header)
        return fail_damaged(builder);
    memcpy(header, snapshot.data, sizeof *header);
    struct cursor cursor = cursor_over(slice_skip(snapshot, sizeof *header));
    for (int64_t left = to_integer(header->code_count); left > 0 && !cursor.failed; left--) {
        struct source_frame code = {0};
        int64_t line = 0;
        code.function = cursor_string(&cursor);
        code.file = cursor_string(&cursor);
        slice_to_signed(cursor_string(&cursor), &line);
        TRY(python_function_name(&builder->scratch, code.file, code.function, &code.function));
        code.line = code.start_line = (int32_t)line;
        TRY(ARRAY_PUSH(&builder->scratch, builder->codes, code));
    }
    builder->row_count = cursor_left(&cursor) / sizeof(struct tree_row);
    if (builder->row_count == 0)
        return fail_damaged(builder);
    TRY(ARENA_NEW(&builder->scratch, builder->rows, builder->row_count));
    memcpy(builder->rows, cursor.at, builder->row_count * sizeof(struct tree_row));
    size_t function_count =
        builder->plan->module->functions.count + PSEUDO_FIRST_CODE + builder->codes.count;
    for (size_t i = 1; i < builder->row_count; i++) {
        const struct tree_row *row = &builder->rows[i];
        if (!is_below(row->parent, i) || !is_below(row->function, function_count) ||
            !is_below(row->place, PLACE_ENTRY))
            return fail_damaged(builder);
    }
    return STATUS_OK;
}

static enum status add_python_frame(struct builder *builder, uint32_t pseudo, uint32_t line,
                                    struct location *location)
{
    struct source_frame frame = {.function = SLICE("[interpreter]")};
    if (pseudo >= PSEUDO_FIRST_CODE) {
        frame = builder->codes.items[pseudo - PSEUDO_FIRST_CODE];
        frame.line = line == PLACE_ENTRY ? frame.line : (int32_t)line;
    }
    return profile_add_source_frames(builder->profile, &frame, 1, &location->frame);
}

static enum status add_module_frames(struct builder *builder, uint32_t function, uint32_t slot,
                                     struct location *location)
{
    const struct plan *plan = builder->plan;
    const struct planned_function *planned = &plan->functions[function];
    struct wasm_symbols *symbols = plan->symbols;
    if (slot == PLACE_ENTRY) {
        location->address = plan->module->functions.items[function].address;
        TRY(wasm_frames_at_entry(symbols, function));
    } else if (slot >= planned->slot_count) {
        return fail_damaged(builder);
    } else if (plan->language == GUEST_GO) {
        /* The slot is the block after the call. */
        TRY(wasm_frames_at_go_block(symbols, function, slot - (slot > 0)));
    } else {
        location->address = plan->sites.items[planned->first_site + slot];
        TRY(wasm_frames_at_address(symbols, function, location->address));
    }
    return profile_add_source_frames(builder->profile, symbols->frames.items, symbols->frames.count,
                                     &location->frame);
}

/* Puts a frame on `*stack`. */
static enum status push(struct builder *builder, uint32_t function, uint32_t place, uint32_t *stack)
{
    uint32_t function_count = builder->plan->module->functions.count;
    uint64_t key = (uint64_t)function << 32 | place, known;
    if (!map_get(&builder->locations, key, &known)) {
        struct location location = {.mapping = builder->mapping};
        TRY(function < function_count
                ? add_module_frames(builder, function, place, &location)
                : add_python_frame(builder, function - function_count, place, &location));
        uint32_t id;
        TRY(profile_add_location(builder->profile, location, &id));
        TRY(map_put(&builder->scratch, &builder->locations, key, known = id));
    }
    return profile_add_stack(builder->profile, *stack, (uint32_t)known, stack);
}

/* False when all are zero. */
static bool row_values(const struct builder *builder, const struct tree_row *row,
                       int64_t values[VALUES_MAX])
{
    bool is_cpu = builder->kind == GUEST_PROFILE_CPU;
    /* A Go function that is being resumed is one call short for an instant. */
    values[0] = to_integer(MAX(is_cpu ? row->calls : row->objects, 0));
    values[1] = to_integer(MAX(is_cpu ? row->time_ns : row->bytes, 0));
    values[2] = is_cpu ? 0 : to_integer(row->live_objects);
    values[3] = is_cpu ? 0 : to_integer(row->live_bytes);
    return values[0] || values[1] || values[2] || values[3];
}

static enum status add_sample(struct builder *builder, const struct tree_row *row, uint32_t callers)
{
    int64_t values[VALUES_MAX];
    if (!row_values(builder, row, values))
        return STATUS_OK;
    uint32_t function = (uint32_t)row->function;
    uint32_t pseudo = function - builder->plan->module->functions.count;
    struct sample sample = {callers, pseudo == PSEUDO_BUILTIN ? builder->builtin_label : 0,
                            SAMPLE_UNTIMED};
    if (callers == 0 || (pseudo != PSEUDO_CALLER && pseudo != PSEUDO_BUILTIN))
        TRY(push(builder, function, PLACE_ENTRY, &sample.stack));
    return profile_accumulate_sample(builder->profile, sample, values, NULL);
}

static enum status add_samples(struct builder *builder)
{
    bool *is_needed;
    uint32_t *callers;
    TRY(ARENA_NEW(&builder->scratch, is_needed, builder->row_count));
    TRY(ARENA_NEW(&builder->scratch, callers, builder->row_count));
    for (size_t i = builder->row_count - 1; i > 0; i--) {
        is_needed[i] |= row_values(builder, &builder->rows[i], (int64_t[VALUES_MAX]){0});
        is_needed[(size_t)builder->rows[i].parent] |= is_needed[i];
    }
    for (size_t i = 1; i < builder->row_count; i++) {
        const struct tree_row *row = &builder->rows[i];
        size_t parent = (size_t)row->parent;
        if (!is_needed[i])
            continue;
        callers[i] = callers[parent];
        if (parent != 0)
            TRY(push(builder, (uint32_t)builder->rows[parent].function, (uint32_t)row->place,
                     &callers[i]));
        TRY(add_sample(builder, row, callers[i]));
    }
    return STATUS_OK;
}

static enum status add_sample_types(const struct builder *builder)
{
    struct profile *profile = builder->profile;
    bool is_cpu = builder->kind == GUEST_PROFILE_CPU;
    TRY(profile_add_sample_type(profile, is_cpu ? SLICE("samples") : SLICE("alloc_objects"),
                                SLICE("count")));
    TRY(profile_add_sample_type(profile, is_cpu ? SLICE("cpu") : SLICE("alloc_space"),
                                is_cpu ? SLICE("nanoseconds") : SLICE("bytes")));
    profile->period_type = profile->sample_types.items[1];
    profile->period = is_cpu ? SAMPLE_PERIOD_NS : 1;
    if (is_cpu || !builder->plan->measures.inuse)
        return STATUS_OK;
    if (builder->kind == GUEST_PROFILE_ALLOCATIONS)
        profile->default_sample_type = profile->period_type.type;
    TRY(profile_add_sample_type(profile, SLICE("inuse_objects"), SLICE("count")));
    return profile_add_sample_type(profile, SLICE("inuse_space"), SLICE("bytes"));
}

static enum status build(struct builder *builder, struct slice snapshot, bool *is_folded)
{
    struct profile *profile = builder->profile;
    const struct wasm_module *module = builder->plan->module;
    struct header header;
    TRY(read_snapshot(builder, snapshot, &header));
    profile->time_ns = to_integer(header.start_ns);
    profile->duration_ns = to_integer(header.duration_ns);
    *is_folded = header.is_folded != 0;
    TRY(add_sample_types(builder));

    struct mapping mapping = {
        .limit = module->sections[WASM_SECTION_CODE].length,
        .has_functions = true,
        .has_filenames = true,
        .has_line_numbers = true,
        .has_inline_frames = true,
    };
    TRY(profile_intern(profile, slice_of(module->path), &mapping.path));
    TRY(profile_add_mapping(profile, mapping, &builder->mapping));
    if (builder->plan->language == GUEST_PYTHON) {
        struct label label = {0};
        TRY(profile_intern(profile, SLICE("call"), &label.key));
        TRY(profile_intern(profile, SLICE("built-in"), &label.text));
        TRY(profile_add_label(profile, label, &builder->builtin_label));
    }
    return add_samples(builder);
}

enum status snapshot_to_run(const struct plan *plan, struct slice snapshot, enum guest_profile kind,
                            struct run *run, bool *is_folded)
{
    struct source *source;
    TRY(run_add_source(run, SLICE("profile"), plan->module->path, NULL, &source));
    TRY(run_new_profile(run, &source->profile));
    struct builder builder = {.plan = plan, .profile = source->profile, .kind = kind};
    enum status status = build(&builder, snapshot, is_folded);
    arena_deinit(&builder.scratch);
    return status;
}
