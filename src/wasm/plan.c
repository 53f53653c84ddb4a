#include "wasm/plan.h"

#include "base/sort.h"

enum {
    /* CPython 3.11 has some 180 opcodes, and no other switch in its loop comes near. */
    BYTECODE_SWITCH_TARGETS_MIN = 150,
};

static const struct {
    enum guest_language language;
    const char *name;
    enum function_role role;
    uint8_t parameters, results;
} known_functions[] = {
    {GUEST_GO, "wasm_pc_f_loop", ROLE_GO_DISPATCH, 0, 0},
    {GUEST_GO, "runtime.morestack", ROLE_GO_MORESTACK, 1, 1},
    {GUEST_GO, "runtime.morestack_noctxt", ROLE_GO_MORESTACK, 1, 1},
    {GUEST_GO, "runtime.goexit", ROLE_GO_OUTERMOST, 1, 1},
    {GUEST_GO, "runtime.mstart", ROLE_GO_OUTERMOST, 1, 1},
    {GUEST_GO, "runtime.rt0_go", ROLE_GO_OUTERMOST, 1, 1},
    {GUEST_GO, "runtime.mallocgc", ROLE_GO_ALLOCATOR, 1, 1},
    {GUEST_PYTHON, "_PyEval_EvalFrameDefault", ROLE_PYTHON_EVALUATE, 3, 1},
    {GUEST_PYTHON, "PyObject_Vectorcall", ROLE_PYTHON_CALL, 4, 1},
    {GUEST_PYTHON, "_Py_Specialize_Precall", ROLE_PYTHON_SPECIALIZE, 5, 1},
    {GUEST_PYTHON, "code_dealloc", ROLE_PYTHON_FREE_CODE, 1, 0},
};

enum status body_walk_begin(struct body_walk *walk, const struct plan *plan, uint32_t function)
{
    const struct wasm_module *module = plan->module;
    *walk = (struct body_walk){
        .plan = plan,
        .function = function,
        .cursor = wasm_cursor(module, module->functions.items[function].body),
    };
    TRY(wasm_take_locals(module, &walk->cursor, &walk->local_count));
    walk->local_count += (uint32_t)wasm_signature_of(module, function)->parameters.length;
    return STATUS_OK;
}

/* Before each call Go stores the address to return to. Its block number serves as the slot, so that
 * a walk up a goroutine's stack finds the same nodes. */
static void note_go_return_address(struct body_walk *walk)
{
    uint32_t position = walk->function - walk->plan->module->imported_functions;
    if (walk->instruction.opcode == WASM_I64_CONST && !body_walk_is_done(walk) &&
        *walk->cursor.at == WASM_I64_STORE &&
        walk->instruction.operand >> 16 == GO_FIRST_FUNCTION + position)
        walk->slot = (uint16_t)walk->instruction.operand;
}

enum status body_walk_step(struct body_walk *walk)
{
    const struct plan *plan = walk->plan;
    const struct wasm_instruction *instruction = &walk->instruction;
    TRY(wasm_take_instruction(plan->module, &walk->cursor, &walk->instruction));
    if (plan->language == GUEST_GO)
        note_go_return_address(walk);
    else
        walk->slot += walk->has_slot;
    walk->has_slot = wasm_is_call(instruction->opcode) &&
                     plan->functions[walk->function].has_node &&
                     (!wasm_names_function(instruction->opcode) ||
                      plan->functions[instruction->operand].needs_slot);
    return STATUS_OK;
}

bool body_walk_is_at_bytecode(const struct body_walk *walk)
{
    return walk->instruction.opcode == WASM_BR_TABLE &&
           walk->instruction.operand >= BYTECODE_SWITCH_TARGETS_MIN &&
           walk->plan->functions[walk->function].role == ROLE_PYTHON_EVALUATE;
}

/* `holders` gets a function for each role that was found, and 0 for the others. */
static void assign_roles(struct plan *plan, uint32_t holders[ROLE_COUNT])
{
    const struct wasm_module *module = plan->module;
    for (uint32_t function = module->imported_functions; function < module->functions.count;
         function++) {
        struct slice name = wasm_function_name(plan->symbols, function);
        for (size_t i = 0; i < COUNT_OF(known_functions); i++) {
            if (known_functions[i].language == plan->language &&
                slice_is(name, known_functions[i].name) &&
                wasm_has_i32_signature(module, function, known_functions[i].parameters,
                                       known_functions[i].results)) {
                plan->functions[function].role = known_functions[i].role;
                holders[known_functions[i].role] = function;
            }
        }
    }
}

static enum status find_bytecode_switch(const struct plan *plan, uint32_t function, bool *is_found)
{
    struct body_walk walk;
    TRY(body_walk_begin(&walk, plan, function));
    while (!body_walk_is_done(&walk) && !(*is_found = body_walk_is_at_bytecode(&walk)))
        TRY(body_walk_step(&walk));
    return STATUS_OK;
}

static enum status choose_language(struct plan *plan, struct diagnostics *diagnostics)
{
    const struct wasm_module *module = plan->module;
    uint32_t holders[ROLE_COUNT] = {0};
    plan->language = plan->symbols->is_go ? GUEST_GO : GUEST_PYTHON;
    assign_roles(plan, holders);
    if (plan->language == GUEST_GO) {
        if (!holders[ROLE_GO_DISPATCH])
            return FAIL(STATUS_INPUT,
                        "%s: this Go runtime has no wasm_pc_f_loop, so its goroutines "
                        "cannot be followed; build with Go 1.21 to 1.26",
                        module->path);
        return STATUS_OK;
    }
    bool is_known = false;
    if (holders[ROLE_PYTHON_EVALUATE] && holders[ROLE_PYTHON_FREE_CODE])
        TRY(python_layout_read(module, &plan->python, &is_known));
    if (is_known)
        TRY(find_bytecode_switch(plan, holders[ROLE_PYTHON_EVALUATE], &is_known));
    if (is_known)
        return STATUS_OK;
    if (holders[ROLE_PYTHON_EVALUATE])
        note(diagnostics,
             "%s: Python frames need CPython 3.11 with its DWARF; the profiles show "
             "the interpreter's own functions",
             module->path);
    plan->language = GUEST_NATIVE;
    memset(plan->functions, 0, module->functions.count * sizeof *plan->functions);
    return STATUS_OK;
}

static bool allocates(const struct planned_function *function)
{
    return function->role == ROLE_GO_ALLOCATOR ||
           (function->allocator && function->allocator->size != NO_PARAMETER);
}

static void find_allocators(struct plan *plan, struct diagnostics *diagnostics)
{
    const struct wasm_module *module = plan->module;
    bool is_any = false, is_collected = plan->language == GUEST_GO;
    for (uint32_t i = module->imported_functions; i < module->functions.count; i++) {
        const struct allocator *allocator =
            plan->language == GUEST_GO ? NULL : allocator_find(module, i);
        plan->functions[i].allocator = allocator;
        is_collected |= allocator && allocator->is_collected;
    }
    if (is_collected && plan->measures.inuse) {
        warning(diagnostics,
                "%s: --inuse is left out: Go's collector frees whole spans, with no "
                "call to follow for an object",
                module->path);
        plan->measures.inuse = false;
    }
    for (uint32_t i = module->imported_functions; i < module->functions.count; i++) {
        struct planned_function *function = &plan->functions[i];
        if (!plan->measures.inuse && !allocates(function))
            function->allocator = NULL;
        is_any |= allocates(function);
    }
    if (!is_any && !wasm_custom_section(module, "name").data)
        warning(diagnostics,
                "%s: no allocator can be found without the name section, so the "
                "memory profile is empty; link without stripping or wasm-opt",
                module->path);
    else if (!is_any)
        note(diagnostics, "%s: holds no known allocator, so the memory profile is empty",
             module->path);
}

struct call {
    uint64_t callee;
    uint32_t caller;
};

typedef ARRAY(struct call) call_array;

/* Lists the direct calls, and puts in `pending` what allocates or calls the unknown. */
static enum status list_calls(struct arena *arena, const struct plan *plan, call_array *calls,
                              index_array *pending)
{
    for (uint32_t i = plan->module->imported_functions; i < plan->module->functions.count; i++) {
        bool is_start = allocates(&plan->functions[i]);
        struct body_walk walk;
        TRY(body_walk_begin(&walk, plan, i));
        while (!body_walk_is_done(&walk) && !is_start) {
            TRY(body_walk_step(&walk));
            if (!wasm_is_call(walk.instruction.opcode))
                continue;
            uint64_t callee = (uint64_t)walk.instruction.operand;
            if (!wasm_names_function(walk.instruction.opcode))
                is_start = true;
            else if (plan->functions[callee].role != ROLE_GO_MORESTACK)
                TRY(ARRAY_PUSH(arena, *calls, (struct call){callee, i}));
        }
        if (is_start)
            TRY(ARRAY_PUSH(arena, *pending, i));
    }
    return ARRAY_SORT_BY_KEY(arena, *calls);
}

/* For memory alone, only a function that can lead to an allocator needs a context. */
static enum status mark_paths_to_allocators(struct arena *arena, struct plan *plan)
{
    call_array calls = {0};
    index_array pending = {0};
    TRY(list_calls(arena, plan, &calls, &pending));
    while (pending.count > 0) {
        uint32_t callee = pending.items[--pending.count];
        if (plan->functions[callee].needs_slot)
            continue;
        plan->functions[callee].needs_slot = true;
        for (size_t i = ARRAY_COUNT_UP_TO(calls, callee);
             i > 0 && calls.items[i - 1].callee == callee; i--)
            TRY(ARRAY_PUSH(arena, pending, calls.items[i - 1].caller));
    }
    return STATUS_OK;
}

static void choose_hooks(struct plan *plan, uint32_t index)
{
    struct planned_function *function = &plan->functions[index];
    bool is_cpu = plan->measures.cpu, is_import = index < plan->module->imported_functions;
    function->needs_slot |= is_cpu;
    /* Go's assembly helpers have other signatures, and no frame on the goroutine's stack. */
    bool is_go_helper =
        plan->language == GUEST_GO && !wasm_has_i32_signature(plan->module, index, 1, 1);
    function->has_node = function->needs_slot && !is_import && !is_go_helper &&
                         plan->language != GUEST_PYTHON && (is_cpu || !function->allocator);
    function->is_wrapped = (is_import && is_cpu) || function->allocator ||
                           (function->role == ROLE_GO_ALLOCATOR && plan->measures.memory) ||
                           (function->role == ROLE_PYTHON_SPECIALIZE && is_cpu) ||
                           function->role == ROLE_PYTHON_EVALUATE ||
                           function->role == ROLE_PYTHON_FREE_CODE;
    if (function->is_wrapped)
        function->added_position = plan->wrapped_count++;
}

static enum status count_slots(struct arena *arena, struct plan *plan, uint32_t index)
{
    struct planned_function *function = &plan->functions[index];
    const char *code = plan->module->sections[WASM_SECTION_CODE].data;
    function->first_site = plan->sites.count;
    struct body_walk walk;
    TRY(body_walk_begin(&walk, plan, index));
    while (!body_walk_is_done(&walk)) {
        TRY(body_walk_step(&walk));
        if (walk.has_slot || plan->language == GUEST_GO)
            function->slot_count = MAX(function->slot_count, walk.slot + 1);
        if (walk.has_slot && plan->language == GUEST_NATIVE)
            TRY(ARRAY_PUSH(arena, plan->sites, (uint32_t)(walk.instruction.bytes.data - code)));
    }
    return STATUS_OK;
}

static enum status read_pages(struct plan *plan)
{
    const struct wasm_module *module = plan->module;
    struct cursor memories = wasm_cursor(module, module->sections[WASM_SECTION_MEMORY]);
    if (wasm_take_count(&memories) == 0)
        return FAIL(STATUS_INPUT, "%s: has no memory of its own", module->path);
    TRY(wasm_take_limits(module, &memories, &plan->pages));
    ARRAY_EACH (export, module->exports)
        if (export->kind == WASM_KIND_MEMORY && export->index != 0 &&
            slice_is(export->name, "memory"))
            return FAIL(STATUS_INPUT,
                        "%s: gives WASI a memory other than its first, which is not supported",
                        module->path);
    if (plan->pages.initial > GUEST_PAGES_MAX)
        return FAIL(STATUS_INPUT,
                    "%s: starts with more than the 3.5 GiB of memory that a guest can have",
                    module->path);
    return STATUS_OK;
}

enum status plan_guest(struct arena *arena, struct wasm_symbols *symbols, struct measures measures,
                       struct diagnostics *diagnostics, struct plan *plan)
{
    const struct wasm_module *module = symbols->module;
    *plan = (struct plan){.module = module, .symbols = symbols, .measures = measures};
    TRY(ARENA_NEW(arena, plan->functions, module->functions.count));
    TRY(read_pages(plan));
    if (!measures.cpu && !measures.memory)
        return STATUS_OK;
    TRY(choose_language(plan, diagnostics));
    if (measures.memory)
        find_allocators(plan, diagnostics);
    if (!measures.cpu && plan->language != GUEST_PYTHON)
        TRY(mark_paths_to_allocators(arena, plan));
    for (uint32_t i = 0; i < module->functions.count; i++)
        choose_hooks(plan, i);
    for (uint32_t i = module->imported_functions; i < module->functions.count; i++)
        if (plan->functions[i].has_node || plan->language == GUEST_GO)
            TRY(count_slots(arena, plan, i));
    return STATUS_OK;
}
