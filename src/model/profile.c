#include "model/profile.h"

#include "base/path.h"

const char *unresolved_name(enum unresolved reason)
{
    static const char *const names[UNRESOLVED_COUNT] = {
        [UNRESOLVED_NONE] = "",
        [UNRESOLVED_BINARY_MISSING] = "binary_missing",
        [UNRESOLVED_BINARY_CHANGED] = "binary_changed",
        [UNRESOLVED_BINARY_UNREADABLE] = "binary_unreadable",
        [UNRESOLVED_NO_MAPPING] = "no_mapping",
        [UNRESOLVED_NO_FILE] = "no_file",
        [UNRESOLVED_NO_SEGMENT] = "no_segment",
        [UNRESOLVED_NO_SYMBOL] = "no_symbol",
    };
    return names[reason];
}

enum status profile_init(struct profile *profile)
{
    *profile = (struct profile){0};
    struct arena *arena = &profile->arena;
    uint32_t empty;
    TRY(profile_intern(profile, SLICE(""), &empty));
    TRY(ARRAY_PUSH(arena, profile->mappings, (struct mapping){0}));
    TRY(ARRAY_PUSH(arena, profile->functions, (struct function){0}));
    TRY(ARRAY_PUSH(arena, profile->frames, (struct frame){0}));
    TRY(ARRAY_PUSH(arena, profile->locations, (struct location){0}));
    TRY(ARRAY_PUSH(arena, profile->stacks, (struct stack_node){0}));
    TRY(ARRAY_RESERVE(arena, profile->values, 1)); /* never null, even without sample types */
    return ARRAY_PUSH(arena, profile->labels, (struct label){0});
}

void profile_deinit(struct profile *profile)
{
    arena_deinit(&profile->arena);
    *profile = (struct profile){0};
}

static bool copy_table(struct arena *arena, void *items, size_t bytes)
{
    void *old, *copy = arena_allocate(arena, bytes, 1);
    memcpy(&old, items, sizeof old);
    if (copy && bytes > 0)
        memcpy(copy, old, bytes);
    memcpy(items, &copy, sizeof copy);
    return copy != NULL;
}

enum status profile_clone(struct profile *clone, const struct profile *from)
{
    *clone = *from;
    clone->arena = (struct arena){0};
    clone->sample_index = (struct index){0};
#define TABLE(name)                                                                                \
    copy_table(&clone->arena, &clone->name.items,                                                  \
               (clone->name.capacity = from->name.count) * sizeof *from->name.items)
#define INDEX(name)                                                                                \
    copy_table(&clone->arena, &clone->name.slots, from->name.capacity * sizeof *from->name.slots)
    bool is_whole = TABLE(strings.texts) && TABLE(sample_types) && TABLE(mappings) &&
                    TABLE(functions) && TABLE(frames) && TABLE(locations) && TABLE(stacks) &&
                    TABLE(labels) && TABLE(samples) && TABLE(values) && TABLE(comments) &&
                    TABLE(heap_curve) && INDEX(strings.index) && INDEX(mapping_index) &&
                    INDEX(function_index) && INDEX(frame_index) && INDEX(location_index) &&
                    INDEX(stack_index) && INDEX(label_index);
    return is_whole ? STATUS_OK : STATUS_LIMIT;
}

enum status profile_add_sample_type(struct profile *profile, struct slice type, struct slice unit)
{
    struct value_type added;
    TRY(profile_intern(profile, type, &added.type));
    TRY(profile_intern(profile, unit, &added.unit));
    return ARRAY_PUSH(&profile->arena, profile->sample_types, added);
}

static enum status name_object(struct profile *profile, struct mapping *mapping)
{
    struct slice path = profile_text(profile, mapping->path);
    /* Only a maps file gives permissions, and there a path without a slash is no file. */
    if (slice_starts_with(path, "/") || mapping->permissions == 0)
        return profile_intern(profile, path.length ? path_base(path) : SLICE("?"),
                              &mapping->object);
    const char *name;
    TRY(arena_format(&profile->arena, &name, "anon[%s]",
                     profile_text(profile, mapping->permissions).data));
    return profile_intern(profile, slice_of(name), &mapping->object);
}

enum status profile_add_mapping(struct profile *profile, struct mapping mapping, uint32_t *id)
{
    if (mapping.object == 0)
        TRY(name_object(profile, &mapping));
    return INTERN(&profile->arena, &profile->mapping_index, profile->mappings, &mapping,
                  offsetof(struct mapping, permissions), id);
}

enum status profile_add_function(struct profile *profile, struct function function, uint32_t *id)
{
    return INTERN(&profile->arena, &profile->function_index, profile->functions, &function,
                  sizeof function, id);
}

enum status profile_add_frame(struct profile *profile, struct frame frame, uint32_t *id)
{
    return INTERN(&profile->arena, &profile->frame_index, profile->frames, &frame, sizeof frame,
                  id);
}

enum status profile_add_location(struct profile *profile, struct location location, uint32_t *id)
{
    return INTERN(&profile->arena, &profile->location_index, profile->locations, &location,
                  sizeof location, id);
}

enum status profile_add_label(struct profile *profile, struct label label, uint32_t *id)
{
    return INTERN(&profile->arena, &profile->label_index, profile->labels, &label, sizeof label,
                  id);
}

static bool is_node(const struct profile *profile, uint32_t id, struct stack_node node)
{
    return profile->stacks.items[id].parent == node.parent &&
           profile->stacks.items[id].location == node.location;
}

static enum status add_branch(struct profile *profile, struct stack_node node, uint32_t *id)
{
    struct index_probe probe =
        index_probe(hash_integer((uint64_t)node.parent << 32 | node.location));
    while (index_next(&profile->stack_index, &probe, id))
        if (is_node(profile, *id, node))
            return STATUS_OK;
    *id = profile->stacks.count;
    TRY(ARRAY_PUSH(&profile->arena, profile->stacks, node));
    return index_add(&profile->arena, &profile->stack_index, probe, *id);
}

/* Most nodes directly follow their parent, where they are found without the index. */
enum status profile_add_stack(struct profile *profile, uint32_t parent, uint32_t location,
                              uint32_t *id)
{
    struct stack_node node = {parent, location};
    *id = parent + 1;
    if (*id == profile->stacks.count)
        return ARRAY_PUSH(&profile->arena, profile->stacks, node);
    return is_node(profile, *id, node) ? STATUS_OK : add_branch(profile, node, id);
}

enum status profile_add_stack_leaf_first(struct profile *profile, const uint32_t *locations,
                                         size_t count, uint32_t *id)
{
    if (count > STACK_DEPTH_MAX)
        return FAIL(STATUS_LIMIT, "a stack of %zu frames is deeper than the limit of %d", count,
                    STACK_DEPTH_MAX);
    for (*id = 0; count > 0; count--)
        TRY(profile_add_stack(profile, *id, locations[count - 1], id));
    return STATUS_OK;
}

enum status profile_add_source_frames(struct profile *profile, const struct source_frame *frames,
                                      size_t count, uint32_t *id)
{
    for (*id = 0; count > 0; count--) {
        const struct source_frame *source = &frames[count - 1];
        struct function function = {.start_line = source->start_line};
        TRY(profile_intern(profile, source->function, &function.name));
        TRY(profile_intern(profile, source->linkage_name, &function.linkage_name));
        TRY(profile_intern(profile, source->file, &function.file));
        struct frame frame = {.caller = *id, .line = source->line, .column = source->column};
        TRY(profile_add_function(profile, function, &frame.function));
        TRY(profile_add_frame(profile, frame, id));
    }
    return STATUS_OK;
}

enum status profile_add_frame_location(struct profile *profile, const struct source_frame *frame,
                                       uint32_t *id)
{
    struct location location = {0};
    TRY(profile_add_source_frames(profile, frame, 1, &location.frame));
    return profile_add_location(profile, location, id);
}

enum status profile_add_named_location(struct profile *profile, struct slice name, uint32_t *id)
{
    return profile_add_frame_location(profile, &(struct source_frame){name}, id);
}

enum status profile_push_label(struct profile *profile, const char *key, struct label label,
                               uint32_t *labels)
{
    label.next = *labels;
    TRY(profile_intern(profile, slice_of(key), &label.key));
    return profile_add_label(profile, label, labels);
}

enum status profile_thread_labels(struct profile *profile, uint32_t process_id, uint32_t thread_id,
                                  uint32_t name, uint32_t *labels)
{
    *labels = 0;
    if (name != 0)
        TRY(profile_push_label(profile, LABEL_THREAD_NAME, (struct label){.text = name}, labels));
    if (thread_id != UINT32_MAX)
        TRY(profile_push_label(profile, LABEL_THREAD_ID, (struct label){thread_id}, labels));
    return process_id < INT32_MAX
               ? profile_push_label(profile, LABEL_PROCESS_ID, (struct label){process_id}, labels)
               : STATUS_OK;
}

enum status profile_append_sample(struct profile *profile, struct sample sample,
                                  const int64_t *values)
{
    uint32_t count = profile->sample_types.count;
    TRY(ARRAY_RESERVE(&profile->arena, profile->values, count));
    TRY(ARRAY_PUSH(&profile->arena, profile->samples, sample));
    for (uint32_t i = 0; i < count; i++)
        profile->values.items[profile->values.count++] = values[i];
    return STATUS_OK;
}

enum status add_exactly(int64_t *sum, int64_t value)
{
    if (__builtin_add_overflow(*sum, value, sum))
        return FAIL(STATUS_INPUT, "a sum of sample values overflows 64 bits");
    return STATUS_OK;
}

enum status profile_accumulate_sample(struct profile *profile, struct sample sample,
                                      const int64_t *values, uint32_t *id)
{
    struct index_probe probe;
    uint32_t found;
    if (index_find_record(&profile->sample_index, &probe, profile->samples.items, sizeof sample,
                          &sample, sizeof sample, &found)) {
        for (uint32_t i = 0; i < profile->sample_types.count; i++)
            TRY(add_exactly(&profile_values(profile, found)[i], values[i]));
    } else {
        found = profile->samples.count;
        TRY(profile_append_sample(profile, sample, values));
        TRY(index_add(&profile->arena, &profile->sample_index, probe, found));
    }
    if (id)
        *id = found;
    return STATUS_OK;
}

bool profile_find_sample_type(const struct profile *profile, struct slice name, uint32_t *position)
{
    for (*position = 0; *position < profile->sample_types.count; (*position)++)
        if (slice_equal(profile_text(profile, profile->sample_types.items[*position].type), name))
            return true;
    return false;
}

uint32_t profile_default_sample_type(const struct profile *profile)
{
    uint32_t position;
    if (profile->default_sample_type != 0 &&
        profile_find_sample_type(profile, profile_text(profile, profile->default_sample_type),
                                 &position))
        return position;
    return profile->sample_types.count > 0 ? profile->sample_types.count - 1 : 0;
}

struct slice profile_object_name(const struct profile *profile, const struct location *location)
{
    if (location->flags & LOCATION_JIT)
        return SLICE("jit");
    if (location->mapping == 0)
        return SLICE("?");
    return profile_text(profile, profile->mappings.items[location->mapping].object);
}

enum status profile_add_comment(struct profile *profile, const char *text)
{
    uint32_t id;
    TRY(profile_intern(profile, slice_of(text), &id));
    return ARRAY_PUSH(&profile->arena, profile->comments, id);
}
