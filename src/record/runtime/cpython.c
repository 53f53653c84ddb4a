/* CPython keeps its frames on the heap, so they are read while the thread stands still at a sample,
 * and later put among the native frames by the addresses that tie them to the C stack. */
#include "record/runtime/runtime.h"
#include "symbolize/python/names.h"

enum {
    SYMBOL_RUNTIME,
    SYMBOL_CODE_TYPE,
    SYMBOL_VERSION,
    FRAMES_MAX = 1024,
};

struct cpython {
    struct python_reader reader;
    struct map location_by_place; /* and by profile */
};

/* A snapshot is its innermost frame. Equal ones are one. */
struct link {
    const struct link *caller;
    const struct python_place *place; /* null in the two roots */
    uint64_t anchor;
};

static const struct link whole_root, cut_root;

struct reading_tools {
    struct map link_by_hash, place_by_key, state_by_thread;
    struct python_frame frames[FRAMES_MAX];
};

static enum status start(struct instance *instance)
{
    SCRATCH_ARENA(scratch);
    struct remote *remote;
    TRY(ARENA_NEW(&scratch, remote, 1));
    struct python_reader reader = {.runtime = instance->symbols[SYMBOL_RUNTIME],
                                   .code_type = instance->symbols[SYMBOL_CODE_TYPE],
                                   .read = remote_read,
                                   .context = remote};
    uint64_t version = 0, type = 0, again = 0;
    remote_visit(remote, instance->pid);
    /* Once the loader has done its work, the type of a type is its own type. */
    bool is_loaded = remote_read(remote, reader.code_type + 8, &type, 8) &&
                     remote_read(remote, type + 8, &again, 8) && again == type;
    if (remote->error != 0)
        return arena_format(&instance->arena, &instance->advice,
                            "its memory cannot be read (%s), so it shows no Python frames; run as "
                            "root, or set kernel.yama.ptrace_scope to 0",
                            strerror(remote->error));
    if (!is_loaded || (instance->symbols[SYMBOL_VERSION] != 0 &&
                       !remote_read(remote, instance->symbols[SYMBOL_VERSION], &version, 8)))
        return STATUS_OK;
    if (!python_reader_start(&reader, version))
        return python_version_advice(&instance->arena, version, &instance->advice);
    struct cpython *cpython;
    TRY(ARENA_NEW(&instance->arena, cpython, 1));
    cpython->reader = reader;
    instance->state = cpython;
    instance->is_started = true;
    return STATUS_OK;
}

static bool find_pointer(const struct map *map, uint64_t key, void *pointer)
{
    uint64_t value;
    return map_get(map, key, &value) && memcpy(pointer, &value, sizeof value);
}

/* Moves `*link` to the frame that it calls, or to null. */
static enum status extend(const struct python_reader *reader, struct snapshot_tools *tools,
                          const struct python_frame *frame, const struct link **link)
{
    struct reading_tools *own = tools->state;
    uint64_t hash = hash_bytes((uint64_t[]){(uintptr_t)*link, frame->key, frame->anchor}, 24);
    if (find_pointer(&own->link_by_hash, hash, link))
        return STATUS_OK;
    struct python_place *place;
    if (!find_pointer(&own->place_by_key, frame->key, &place)) {
        struct python_place found;
        if (!python_read_place(reader, frame, &found)) {
            *link = NULL;
            return STATUS_OK;
        }
        TRY(ARENA_NEW(&tools->arena, place, 1));
        *place = found;
        TRY(map_put(&tools->arena, &own->place_by_key, frame->key, (uintptr_t)place));
    }
    struct link *added;
    TRY(ARENA_NEW(&tools->arena, added, 1));
    *added = (struct link){*link, place, frame->anchor};
    *link = added;
    return map_put(&tools->arena, &own->link_by_hash, hash, (uintptr_t)added);
}

static enum status snapshot(const struct instance *instance, struct snapshot_tools *tools,
                            const struct sampled_thread *thread, const void **taken)
{
    struct reading_tools *own = tools->state;
    if (!own)
        TRY(ARENA_NEW(&tools->arena, own, 1));
    tools->state = own;
    struct python_reader reader = ((const struct cpython *)instance->state)->reader;
    reader.context = &tools->remote;
    struct python_stack stack = {own->frames, FRAMES_MAX};
    struct python_thread sought = {(uint64_t)thread->tid, thread->stack_pointer,
                                   thread->stack_pointer + thread->stack.length};
    uint64_t state = 0;
    map_get(&own->state_by_thread, sought.id, &state);
    remote_visit(&tools->remote, thread->tid);
    tools->remote.known_address = thread->stack_pointer;
    tools->remote.known = thread->stack;
    if (!python_read_thread(&reader, sought, &state, &stack))
        return STATUS_OK;
    const struct link *link = stack.is_cut ? &cut_root : &whole_root;
    for (uint32_t i = stack.count; i > 0 && link; i--)
        TRY(extend(&reader, tools, &stack.frames[i - 1], &link));
    *taken = link;
    return map_put(&tools->arena, &own->state_by_thread, sought.id, state);
}

static bool is_interpreter(const struct instance *instance, const struct unwound_frame *frame)
{
    return frame->pc >= instance->code_start && frame->pc < instance->code_limit;
}

/* The position of the native frame that holds `anchor`, from `first` on; else their count. */
static uint32_t find_holder(const struct stacks *stacks, uint32_t first, uint64_t anchor)
{
    const struct unwound_frame *frames = stacks->unwound.items;
    while (first < stacks->unwound.count &&
           (anchor < frames[first].stack_pointer || anchor >= frames[first].stack_limit))
        first++;
    return first;
}

/* Each frame must be run by a frame of the interpreter, or by one that was not unwound. */
static bool fits(const struct instance *instance, const struct stacks *stacks,
                 const struct link *link)
{
    const struct unwound_frame *frames = stacks->unwound.items;
    uint32_t count = stacks->unwound.count;
    for (uint32_t holder = 0; link->place; link = link->caller) {
        holder = find_holder(stacks, holder, link->anchor);
        if (holder < count ? !is_interpreter(instance, &frames[holder])
                           : !stacks->is_cut || link->anchor < frames[count - 1].stack_pointer)
            return false;
    }
    return true;
}

static enum status locate(struct instance *instance, struct profile *profile,
                          const struct python_place *place, uint32_t *location)
{
    struct cpython *cpython = instance->state;
    uint64_t key = hash_bytes((const void *[]){profile, place}, 2 * sizeof(void *)), known;
    if (!map_get(&cpython->location_by_place, key, &known)) {
        TRY(python_add_location(profile, place, location));
        return map_put(&instance->arena, &cpython->location_by_place, key, *location);
    }
    *location = (uint32_t)known;
    return STATUS_OK;
}

static enum status mark_unread(struct instance *instance, struct stacks *stacks)
{
    for (uint32_t i = 0, location; i < stacks->unwound.count; i++) {
        if (!is_interpreter(instance, &stacks->unwound.items[i]))
            continue;
        instance->unread_count++;
        TRY(locate(instance, stacks->tasks->profile, NULL, &location));
        return stacks_insert(stacks, stacks->kernel_depth + i, location);
    }
    return STATUS_OK;
}

static enum status weave(struct instance *instance, struct stacks *stacks, const void *taken)
{
    const struct link *link = taken;
    if (!link || !fits(instance, stacks, link))
        return mark_unread(instance, stacks);
    uint32_t holder = 0, added = 0, location;
    for (; link->place; link = link->caller) {
        holder = find_holder(stacks, holder, link->anchor);
        TRY(locate(instance, stacks->tasks->profile, link->place, &location));
        TRY(stacks_insert(stacks, stacks->kernel_depth + holder + added++, location));
    }
    if (link == &cut_root) {
        stacks->frames.count = stacks->kernel_depth + holder + added;
        stacks->is_cut = true;
    }
    return STATUS_OK;
}

const struct runtime cpython_runtime = {
    .name = "CPython",
    .symbols = {[SYMBOL_RUNTIME] = "_PyRuntime",
                [SYMBOL_CODE_TYPE] = "PyCode_Type",
                [SYMBOL_VERSION] = "Py_Version"},
    .start = start,
    .snapshot = snapshot,
    .weave = weave,
};
