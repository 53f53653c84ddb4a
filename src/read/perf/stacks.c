#include "read/perf/stacks.h"

#include "read/perf/frame_pointer.h"
#include "read/perf/session.h"

enum {
    UNWOUND_FRAMES_MAX = 8192,      /* the largest copy holds no more */
    DEFAULT_CHAIN_FRAMES_MAX = 127, /* of kernel.perf_event_max_stack */
    CONTEXT_USER_DEFERRED = -640,
    PC = 64,
    SKIP,
};

/* The DWARF number of each of perf's registers, in perf's order. */
static const uint8_t x86_64_registers[] = {0,  3,    2,    1,    4,    5,    6,    7,
                                           PC, SKIP, SKIP, SKIP, SKIP, SKIP, SKIP, SKIP,
                                           8,  9,    10,   11,   12,   13,   14,   15};
static const uint8_t i386_registers[] = {0, 3, 1, 2, 6, 7, 5, 4, PC};
static const uint8_t aarch64_registers[] = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
                                            11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
                                            22, 23, 24, 25, 26, 27, 28, 29, 30, 31, PC};

static const struct register_layout {
    const char *machine_name;
    uint64_t abi;
    const struct architecture *architecture;
    const uint8_t *numbers;
    unsigned count;
} layouts[] = {
    {"x86_64", PERF_SAMPLE_REGS_ABI_64, &architecture_x86_64, x86_64_registers, 24},
    {"x86_64", PERF_SAMPLE_REGS_ABI_32, &architecture_i386, i386_registers, 9},
    {"i686", PERF_SAMPLE_REGS_ABI_32, &architecture_i386, i386_registers, 9},
    {"aarch64", PERF_SAMPLE_REGS_ABI_64, &architecture_aarch64, aarch64_registers, 33},
};

#if defined(__x86_64__)
#define HOST_NAME "x86_64"
#define HOST_REGISTERS 0xff01ffULL
#elif defined(__aarch64__)
#define HOST_NAME "aarch64"
#define HOST_REGISTERS 0x1ffffffffULL
#else
#define HOST_NAME "this machine"
#define HOST_REGISTERS 0
#endif

uint64_t perf_session_register_mask(void)
{
    return HOST_REGISTERS;
}

void stacks_init(struct stacks *stacks, struct tasks *tasks,
                 const struct symbolize_options *options)
{
    *stacks = (struct stacks){tasks, {tasks->arena, *options}, SLICE(HOST_NAME)};
    stacks->images.options.diagnostics = NULL;
}

void stacks_deinit(struct stacks *stacks)
{
    images_deinit(&stacks->images);
}

static bool load_machine(struct slice machine_name, uint64_t mask, const struct perf_sample *sample,
                         struct machine *machine)
{
    const struct register_layout *layout = layouts;
    while (layout->abi != sample->registers_abi || !slice_is(machine_name, layout->machine_name))
        if (++layout == layouts + COUNT_OF(layouts))
            return false;
    *machine = (struct machine){layout->architecture, .stack = sample->stack};
    struct cursor values = cursor_over(sample->registers);
    for (unsigned i = 0; i < layout->count; i++) {
        if (!(mask >> i & 1))
            continue;
        uint64_t value = cursor_u64(&values);
        if (layout->numbers[i] == PC)
            machine->pc = value;
        else if (layout->numbers[i] != SKIP)
            machine_set(machine, layout->numbers[i], value);
    }
    return machine->pc != 0 &&
           machine_get(machine, layout->architecture->stack_pointer, &machine->stack_address);
}

bool stacks_load_own_machine(uint64_t mask, const struct perf_sample *sample,
                             struct machine *machine)
{
    return load_machine(SLICE(HOST_NAME), mask, sample, machine);
}

enum status stacks_insert(struct stacks *stacks, uint32_t position, uint32_t location)
{
    TRY(ARRAY_RESERVE(stacks->tasks->arena, stacks->frames, 1));
    uint32_t *at = stacks->frames.items + position;
    memmove(at + 1, at, (stacks->frames.count++ - position) * sizeof *at);
    *at = location;
    return STATUS_OK;
}

/* Steps to the caller, and describes the frame that it leaves. */
static enum status step_for_runtimes(struct stacks *stacks, struct machine *machine,
                                     const struct frame_rule *rule, enum step *step)
{
    const struct architecture *architecture = machine->architecture;
    struct unwound_frame frame = {machine->pc, .has_rule = rule != NULL};
    machine_get(machine, architecture->frame_pointer, &frame.frame_pointer);
    machine_get(machine, architecture->stack_pointer, &frame.stack_pointer);
    if (stacks->unwound.count == 0 &&
        !(architecture->has_link_register
              ? machine_get(machine, architecture->return_address, &stacks->top_return_address)
              : machine_load(machine, frame.stack_pointer, &stacks->top_return_address)))
        stacks->top_return_address = 0;
    *step = unwind_step(machine, rule);
    machine_get(machine, architecture->stack_pointer, &frame.stack_limit);
    return ARRAY_PUSH(stacks->tasks->arena, stacks->unwound, frame);
}

static enum status find_rule(struct stacks *stacks, uint32_t location,
                             const struct frame_rule **rule)
{
    struct profile *profile = stacks->tasks->profile;
    while (stacks->rules.count <= location)
        TRY(ARRAY_PUSH(stacks->tasks->arena, stacks->rules, (struct known_rule){0}));
    struct known_rule *known = &stacks->rules.items[location];
    if (!known->is_known)
        TRY(images_find_rule(&stacks->images, profile, &profile->locations.items[location],
                             &known->rule));
    known->is_known = true;
    *rule = known->rule;
    return STATUS_OK;
}

static enum status unwind(struct stacks *stacks, const struct process *process,
                          struct machine *machine)
{
    struct tasks *tasks = stacks->tasks;
    /* During an exec, the registers are still those of the program that has gone. */
    if (!address_space_find(&process->space, machine->pc))
        return STATUS_OK;
    enum step step = STEP_CALLER;
    for (unsigned depth = 0; step == STEP_CALLER && depth < UNWOUND_FRAMES_MAX; depth++) {
        uint32_t location;
        const struct frame_rule *rule;
        TRY(tasks_locate(tasks, process, machine->pc, machine->is_return_address, &location));
        if (tasks->profile->locations.items[location].mapping == 0)
            break;
        TRY(find_rule(stacks, location, &rule));
        if (!(machine->known >> machine->architecture->frame_pointer & 1))
            TRY(frame_pointer_recover(stacks, process, location, rule, machine));
        TRY(ARRAY_PUSH(tasks->arena, stacks->frames, location));
        if (stacks->runtimes)
            TRY(step_for_runtimes(stacks, machine, rule, &step));
        else
            step = unwind_step(machine, rule);
    }
    stacks->is_cut = step != STEP_OUTERMOST;
    stacks->copied_count++;
    stacks->short_count += step == STEP_COPY_ENDED;
    stacks->lost_count += step == STEP_LOST || step == STEP_CALLER;
    return STATUS_OK;
}

static inline enum status locate(struct tasks *tasks, const struct process *process,
                                 uint64_t address, bool is_return_address, uint32_t *location)
{
    if (process)
        return tasks_locate(tasks, process, address, is_return_address, location);
    /* A guest's or hypervisor's address means nothing here. */
    return profile_add_location(tasks->profile, (struct location){address}, location);
}

static enum status add_frame(struct stacks *stacks, const struct process *process, uint64_t address,
                             bool is_return_address)
{
    uint32_t location;
    TRY(locate(stacks->tasks, process, address, is_return_address, &location));
    return ARRAY_PUSH(stacks->tasks->arena, stacks->frames, location);
}

static const struct process *space_of(const struct stacks *stacks, const struct perf_sample *sample,
                                      const struct process *process)
{
    unsigned mode = sample->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    return mode == PERF_RECORD_MISC_KERNEL ? &stacks->tasks->kernel
           : mode <= PERF_RECORD_MISC_USER ? process
                                           : NULL;
}

/* Markers divide a chain. The first address after one is where that side was interrupted. */
static enum status add_callchain(struct stacks *stacks, const struct perf_sample *sample,
                                 const struct process *process, uint32_t *kernel_depth)
{
    struct tasks *tasks = stacks->tasks;
    const struct process *kernel = &tasks->kernel, *space = space_of(stacks, sample, process);
    struct slice chain = sample->callchain;
    TRY(ARRAY_RESERVE(tasks->arena, stacks->frames, chain.length / 8));
    uint32_t *frames = stacks->frames.items, count = 0;
    bool is_return_address = false;
    for (size_t at = 0; at < chain.length; at += 8) {
        uint64_t address;
        memcpy(&address, chain.data + at, sizeof address);
        if (address == (uint64_t)CONTEXT_USER_DEFERRED) {
            stacks->is_cut = true;
            stacks->deferred_count++;
            break;
        }
        if (address >= (uint64_t)PERF_CONTEXT_MAX) {
            space = address == (uint64_t)PERF_CONTEXT_KERNEL ? kernel
                    : address == (uint64_t)PERF_CONTEXT_USER ? process
                                                             : NULL;
            is_return_address = false;
        } else if (address != 0) {
            TRY(locate(tasks, space, address, is_return_address, &frames[count++]));
            is_return_address = true;
            if (space == kernel)
                *kernel_depth = count;
        }
    }
    stacks->frames.count = count;
    return STATUS_OK;
}

/* The processor keeps each call instruction's address. Of a thread that was in the kernel, it also
 * tells which function entered it. */
static enum status add_calls(struct stacks *stacks, const struct perf_sample *sample,
                             const struct process *process, uint32_t kernel_depth)
{
    for (size_t at = 0; at < sample->calls.length; at += sizeof(struct perf_branch_entry)) {
        struct perf_branch_entry call;
        memcpy(&call, sample->calls.data + at, sizeof call);
        if (at == 0) {
            stacks->frames.count = kernel_depth;
            TRY(add_frame(stacks, process, kernel_depth > 0 ? call.to : sample->ip, false));
        }
        TRY(add_frame(stacks, process, call.from, false));
    }
    return STATUS_OK;
}

static enum status intern_frames(struct stacks *stacks, uint32_t *stack)
{
    uint32_t count = stacks->frames.count, depth = 0;
    const uint32_t *frames = stacks->frames.items;
    TRY(ARRAY_RESERVE(stacks->tasks->arena, stacks->previous, count));
    struct stack_node *previous = stacks->previous.items;
    while (depth < MIN(count, stacks->previous.count) &&
           previous[depth].location == frames[count - 1 - depth])
        depth++;
    for (*stack = depth > 0 ? previous[depth - 1].parent : 0; depth < count; depth++) {
        TRY(profile_add_stack(stacks->tasks->profile, *stack, frames[count - 1 - depth], stack));
        previous[depth] = (struct stack_node){*stack, frames[count - 1 - depth]};
    }
    stacks->previous.count = count;
    return STATUS_OK;
}

/* `*is_chain_alone` becomes false when the stack, or a count, depends on more than the chain. */
static enum status build_stack(struct stacks *stacks, const struct perf_event_attr *attr,
                               const struct perf_sample *sample, const struct process *process,
                               uint32_t *stack, uint32_t *kernel_depth, bool *is_chain_alone)
{
    const struct process *space = space_of(stacks, sample, process);
    stacks->frames.count = stacks->unwound.count = *kernel_depth = 0;
    stacks->is_cut = false;
    TRY(add_callchain(stacks, sample, process, kernel_depth));
    *is_chain_alone &= stacks->frames.count > 0 && !stacks->is_cut;
    stacks->is_cut |= stacks->frames.count ==
                      (attr->sample_max_stack ? attr->sample_max_stack : DEFAULT_CHAIN_FRAMES_MAX);
    if (stacks->frames.count == 0 && space != process && sample->ip != 0) {
        TRY(add_frame(stacks, space, sample->ip, false));
        *kernel_depth = space != NULL;
    }
    if (space)
        TRY(add_calls(stacks, sample, process, *kernel_depth));
    bool is_copied = (attr->sample_type & PERF_SAMPLE_STACK_USER) && sample->registers.length > 0;
    if (is_copied && space && stacks->frames.count == *kernel_depth) {
        struct machine machine;
        if (load_machine(stacks->machine_name, attr->sample_regs_user, sample, &machine))
            TRY(unwind(stacks, process, &machine));
        else
            stacks->foreign_count++, stacks->is_cut = true;
    }
    if (stacks->unwound.count > 0) {
        stacks->sample = sample;
        stacks->process = process;
        stacks->kernel_depth = *kernel_depth;
        TRY(stacks->runtimes->weave(stacks->runtimes->context, stacks));
    }
    if (stacks->frames.count == 0 && sample->ip != 0)
        TRY(add_frame(stacks, space, sample->ip, false));
    if (stacks->is_cut) {
        uint32_t root;
        TRY(profile_add_named_location(stacks->tasks->profile, SLICE(TRUNCATED_NAME), &root));
        TRY(ARRAY_PUSH(stacks->tasks->arena, stacks->frames, root));
    }
    const struct tasks *tasks = stacks->tasks;
    stacks->has_jit_site = false;
    ARRAY_EACH (frame, stacks->frames)
        stacks->has_jit_site |=
            *frame < tasks->is_jit_site.count && tasks->is_jit_site.items[*frame];
    return intern_frames(stacks, stack);
}

enum status stacks_add(struct stacks *stacks, const struct perf_event_attr *attr,
                       const struct perf_sample *sample, const struct process *process,
                       uint32_t *stack, uint32_t *kernel_depth)
{
    struct arena *arena = stacks->tasks->arena;
    struct chain_setting setting = {process->generation, stacks->tasks->kernel.generation,
                                    sample->misc & PERF_RECORD_MISC_CPUMODE_MASK,
                                    attr->sample_max_stack};
    struct known_chain *place = NULL;
    bool is_known = false;
    bool is_chain_alone =
        sample->callchain.length > 0 && sample->calls.length == 0 && sample->registers.length == 0;
    if (is_chain_alone)
        TRY(chains_find(arena, &stacks->chains, sample->callchain, setting, &place, &is_known));
    if (is_known) {
        *stack = place->stack;
        *kernel_depth = place->kernel_depth;
        stacks->has_jit_site = place->has_jit_site;
        return STATUS_OK;
    }
    TRY(build_stack(stacks, attr, sample, process, stack, kernel_depth, &is_chain_alone));
    if (!is_chain_alone)
        return STATUS_OK;
    return chains_keep(arena, &stacks->chains, sample->callchain,
                       (struct known_chain){setting, .stack = *stack, .kernel_depth = *kernel_depth,
                                            .has_jit_site = stacks->has_jit_site},
                       place);
}
