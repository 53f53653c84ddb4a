#include "model/import.h"

enum status import_init(struct import *import, struct arena *scratch, const struct profile *from,
                        struct profile *to)
{
    *import = (struct import){.from = from, .to = to, .scratch = scratch};
    TRY(ARENA_NEW(scratch, import->strings, from->strings.texts.count));
    TRY(ARENA_NEW(scratch, import->mappings, from->mappings.count));
    TRY(ARENA_NEW(scratch, import->frames, from->frames.count));
    TRY(ARENA_NEW(scratch, import->locations, from->locations.count));
    TRY(ARENA_NEW(scratch, import->stacks, from->stacks.count));
    return ARENA_NEW(scratch, import->labels, from->labels.count);
}

enum status import_string(struct import *import, uint32_t *id)
{
    uint32_t *copy = &import->strings[*id];
    if (*id != 0 && *copy == 0)
        TRY(profile_intern(import->to, profile_text(import->from, *id), copy));
    *id = *copy;
    return STATUS_OK;
}

enum status import_mapping_texts(struct import *import, struct mapping *mapping)
{
    TRY(import_string(import, &mapping->path));
    TRY(import_string(import, &mapping->build_id));
    TRY(import_string(import, &mapping->permissions));
    TRY(import_string(import, &mapping->object));
    return import_string(import, &mapping->problem_text);
}

enum status import_mapping(struct import *import, uint32_t *id)
{
    uint32_t *copy = &import->mappings[*id];
    if (*id != 0 && *copy == 0) {
        struct mapping mapping = import->from->mappings.items[*id];
        TRY(import_mapping_texts(import, &mapping));
        TRY(profile_add_mapping(import->to, mapping, copy));
    }
    *id = *copy;
    return STATUS_OK;
}

static enum status import_location(struct import *import, uint32_t *id)
{
    uint32_t *copy = &import->locations[*id];
    if (*id != 0 && *copy == 0) {
        struct location location = import->from->locations.items[*id];
        TRY(import_mapping(import, &location.mapping));
        TRY(import_frame(import, &location.frame));
        TRY(import_string(import, &location.symbol));
        TRY(import_string(import, &location.jit_module));
        TRY(profile_add_location(import->to, location, copy));
    }
    *id = *copy;
    return STATUS_OK;
}

/* Frames, stacks and labels are chains, which can be too long to copy by recursion. */
struct chain {
    uint32_t *copies;
    uint32_t (*next)(const struct profile *from, uint32_t id);
    /* Copies one link, whose successor is copied already. */
    enum status (*copy)(struct import *import, uint32_t id);
};

static enum status import_chain(struct import *import, struct chain chain, uint32_t *id)
{
    uint32_t floor = import->pending.count;
    for (uint32_t at = *id; at != 0 && chain.copies[at] == 0; at = chain.next(import->from, at))
        TRY(ARRAY_PUSH(import->scratch, import->pending, at));
    while (import->pending.count > floor)
        TRY(chain.copy(import, import->pending.items[--import->pending.count]));
    *id = chain.copies[*id];
    return STATUS_OK;
}

static uint32_t next_frame(const struct profile *from, uint32_t id)
{
    return from->frames.items[id].caller;
}

static enum status copy_frame(struct import *import, uint32_t id)
{
    struct frame frame = import->from->frames.items[id];
    struct function function = import->from->functions.items[frame.function];
    TRY(import_string(import, &function.name));
    TRY(import_string(import, &function.linkage_name));
    TRY(import_string(import, &function.file));
    TRY(profile_add_function(import->to, function, &frame.function));
    frame.caller = import->frames[frame.caller];
    return profile_add_frame(import->to, frame, &import->frames[id]);
}

enum status import_frame(struct import *import, uint32_t *id)
{
    return import_chain(import, (struct chain){import->frames, next_frame, copy_frame}, id);
}

static uint32_t next_node(const struct profile *from, uint32_t id)
{
    return from->stacks.items[id].parent;
}

static enum status copy_node(struct import *import, uint32_t id)
{
    struct stack_node node = import->from->stacks.items[id];
    TRY(import_location(import, &node.location));
    return profile_add_stack(import->to, import->stacks[node.parent], node.location,
                             &import->stacks[id]);
}

enum status import_stack(struct import *import, uint32_t *id)
{
    return import_chain(import, (struct chain){import->stacks, next_node, copy_node}, id);
}

static uint32_t next_label(const struct profile *from, uint32_t id)
{
    return from->labels.items[id].next;
}

static enum status copy_label(struct import *import, uint32_t id)
{
    struct label label = import->from->labels.items[id];
    TRY(import_string(import, &label.key));
    TRY(import_string(import, &label.text));
    TRY(import_string(import, &label.unit));
    label.next = import->labels[label.next];
    return profile_add_label(import->to, label, &import->labels[id]);
}

enum status import_labels(struct import *import, uint32_t *id)
{
    return import_chain(import, (struct chain){import->labels, next_label, copy_label}, id);
}
