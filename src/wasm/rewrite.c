/* The module's sections. New signatures, globals and functions go after the guest's own, but new
 * imports move every function up, so each reference to one is renumbered. The first
 * memory becomes an import, which the host shares with its sampler. */
#include "wasm/rewrite.h"

#include "wasm/emit.h"

/* Each has a signature of its own, all of i32. The last is that of the Python locator. */
static const struct {
    const char *name;
    uint8_t parameters, results;
} hooks[HOOK_COUNT + 1] = {
    [HOOK_FIND] = {"find", 2, 1},
    [HOOK_GROW] = {"grow", 1, 1},
    [HOOK_ALLOCATED] = {"allocated", 4, 0},
    [HOOK_FREED] = {"freed", 1, 0},
    [HOOK_GO_DISPATCH] = {"goDispatch", 1, 1},
    [HOOK_GO_RETRY] = {"goRetry", 2, 0},
    [HOOK_PYTHON_SWITCH] = {"pythonSwitch", 1, 1},
    [HOOK_PYTHON_FORGET] = {"pythonForget", 1, 0},
};

/* Writes the length of a vector that grows by `added`, and yields its old length. */
static uint32_t put_count(const struct emitter *emitter, struct cursor *old, uint32_t added)
{
    uint32_t count = cursor_left(old) > 0 ? wasm_take_count(old) : 0;
    varint_put(emitter->output, (uint64_t)count + added);
    return count;
}

static enum status put_rest(const struct emitter *emitter, struct cursor *old)
{
    output_slice(emitter->output, cursor_bytes(old, cursor_left(old)));
    return STATUS_OK;
}

static uint32_t copy_index(const struct emitter *emitter, struct cursor *old)
{
    uint32_t index = wasm_take_index(old);
    varint_put(emitter->output, index);
    return index;
}

static enum status copy_function_index(const struct emitter *emitter, struct cursor *old)
{
    uint32_t function = wasm_take_index(old);
    if (old->failed || function >= emitter->plan->module->functions.count)
        cursor_fail(old);
    else
        varint_put(emitter->output, moved_function(emitter->plan, function));
    return STATUS_OK;
}

static enum status copy_expression(const struct emitter *emitter, struct cursor *old)
{
    struct wasm_instruction instruction;
    do {
        TRY(wasm_take_instruction(emitter->plan->module, old, &instruction));
        emit_instruction(emitter, &instruction);
    } while (instruction.opcode != WASM_END);
    return STATUS_OK;
}

/* Appends the value of the expression at `old` to the constants, which also serve as its stack.
 * Only that of an i32 means anything. */
static enum status push_constant(const struct emitter *emitter, struct cursor old)
{
    index_array *values = emitter->constants;
    uint32_t first = values->count;
    struct wasm_instruction instruction;
    do {
        TRY(wasm_take_instruction(emitter->plan->module, &old, &instruction));
        uint8_t opcode = instruction.opcode;
        uint32_t value = (uint32_t)instruction.operand;
        if (opcode == WASM_GLOBAL_GET && value < first) {
            value = values->items[value];
        } else if (opcode >= WASM_I32_ADD && opcode <= WASM_I32_MUL && values->count - first >= 2) {
            values->count -= 2;
            uint32_t a = values->items[values->count], b = values->items[values->count + 1];
            value = opcode == WASM_I32_ADD ? a + b : opcode == WASM_I32_SUB ? a - b : a * b;
        }
        TRY(ARRAY_PUSH(emitter->output->arena, *values, value));
    } while (instruction.opcode != WASM_END);
    values->count = first + 1;
    return STATUS_OK;
}

static void put_i32_types(struct output *output, uint8_t count)
{
    varint_put(output, count);
    while (count-- > 0)
        output_char(output, WASM_TYPE_I32);
}

static enum status put_signatures(const struct emitter *emitter, struct cursor *old)
{
    put_count(emitter, old, COUNT_OF(hooks));
    TRY(put_rest(emitter, old));
    for (size_t i = 0; i < COUNT_OF(hooks); i++) {
        output_char(emitter->output, WASM_TYPE_FUNCTION);
        put_i32_types(emitter->output, hooks[i].parameters);
        put_i32_types(emitter->output, hooks[i].results);
    }
    return STATUS_OK;
}

static enum status put_imports(const struct emitter *emitter, struct cursor *old)
{
    put_count(emitter, old, HOOK_COUNT + 1);
    TRY(put_rest(emitter, old));
    for (uint32_t i = 0; i < HOOK_COUNT; i++) {
        wasm_put_bytes(emitter->output, SLICE("profctl"));
        wasm_put_bytes(emitter->output, slice_of(hooks[i].name));
        output_char(emitter->output, WASM_KIND_FUNCTION);
        varint_put(emitter->output, emitter->plan->module->signatures.count + i);
    }
    enum {
        SHARED_WITH_MAXIMUM = 3
    };
    wasm_put_bytes(emitter->output, SLICE("profctl"));
    wasm_put_bytes(emitter->output, SLICE("memory"));
    output_bytes(emitter->output, (char[]){WASM_KIND_MEMORY, SHARED_WITH_MAXIMUM}, 2);
    varint_put(emitter->output, TREE_PAGES + emitter->plan->pages.initial);
    varint_put(emitter->output, TREE_PAGES + MIN(emitter->plan->pages.maximum, GUEST_PAGES_MAX));
    return STATUS_OK;
}

static uint32_t added_function_count(const struct plan *plan)
{
    return plan->wrapped_count + 1 + (plan->language == GUEST_PYTHON);
}

static enum status put_functions(const struct emitter *emitter, struct cursor *old)
{
    const struct plan *plan = emitter->plan;
    put_count(emitter, old, added_function_count(plan));
    TRY(put_rest(emitter, old));
    for (uint32_t i = 0; i < plan->module->functions.count; i++)
        if (plan->functions[i].is_wrapped)
            varint_put(emitter->output, plan->module->functions.items[i].signature);
    varint_put(emitter->output, plan->module->signatures.count + HOOK_FIND);
    if (plan->language == GUEST_PYTHON)
        varint_put(emitter->output, plan->module->signatures.count + HOOK_COUNT);
    return STATUS_OK;
}

static enum status put_memories(const struct emitter *emitter, struct cursor *old)
{
    varint_put(emitter->output, wasm_take_count(old) - 1);
    TRY(wasm_take_limits(emitter->plan->module, old, &(struct wasm_limits){0}));
    return put_rest(emitter, old);
}

static enum status put_globals(const struct emitter *emitter, struct cursor *old)
{
    for (uint32_t left = put_count(emitter, old, GLOBAL_COUNT); left > 0; left--) {
        output_slice(emitter->output, cursor_bytes(old, 2)); /* type and mutability */
        TRY(push_constant(emitter, *old));
        TRY(copy_expression(emitter, old));
    }
    for (uint32_t global = 0; global < GLOBAL_COUNT; global++) {
        output_bytes(emitter->output, (char[]){WASM_TYPE_I32, true}, 2);
        wasm_put_i32(emitter->output, 0);
        wasm_put(emitter->output, WASM_END);
    }
    return STATUS_OK;
}

static enum status put_exports(const struct emitter *emitter, struct cursor *old)
{
    put_count(emitter, old, 0);
    ARRAY_EACH (export, emitter->plan->module->exports) {
        wasm_put_bytes(emitter->output, export->name);
        output_char(emitter->output, (char)export->kind);
        varint_put(emitter->output, export->kind == WASM_KIND_FUNCTION
                                        ? moved_function(emitter->plan, export->index)
                                        : export->index);
    }
    return STATUS_OK;
}

static enum status put_element(const struct emitter *emitter, struct cursor *old)
{
    enum {
        IS_INACTIVE = 1,
        NAMES_TABLE = 2,
        HOLDS_EXPRESSIONS = 4
    };
    uint32_t flags = copy_index(emitter, old);
    if ((flags & (IS_INACTIVE | NAMES_TABLE)) == NAMES_TABLE)
        copy_index(emitter, old);
    if (!(flags & IS_INACTIVE))
        TRY(copy_expression(emitter, old));
    if (flags & (IS_INACTIVE | NAMES_TABLE)) {
        struct cursor type = *old;
        if (flags & HOLDS_EXPRESSIONS)
            TRY(wasm_take_value_type(emitter->plan->module, &type));
        output_slice(emitter->output, cursor_bytes(old, 1));
    }
    for (uint32_t left = copy_index(emitter, old); left > 0 && !old->failed; left--)
        TRY(flags & HOLDS_EXPRESSIONS ? copy_expression(emitter, old)
                                      : copy_function_index(emitter, old));
    return STATUS_OK;
}

static enum status put_elements(const struct emitter *emitter, struct cursor *old)
{
    for (uint32_t left = put_count(emitter, old, 0); left > 0; left--)
        TRY(put_element(emitter, old));
    return STATUS_OK;
}

enum body_kind {
    BODY_OWN,
    BODY_WRAPPER,
    BODY_SEARCH,
    BODY_LOCATOR,
};

/* `index` is the body's in the new module, and `function` the old one that it is made of. */
static enum status put_body(struct emitter emitter, uint32_t index, enum body_kind kind,
                            uint32_t function)
{
    struct hints *hints = emitter.hints;
    hints->body_start = wasm_begin_sized(emitter.output);
    if (kind == BODY_OWN)
        TRY(emit_body(&emitter, function));
    else if (kind == BODY_WRAPPER)
        emit_wrapper(&emitter, function);
    else
        (kind == BODY_SEARCH ? emit_search : emit_python_locator)(&emitter);
    wasm_end_sized(emitter.output, hints->body_start);
    if (hints->body_count == 0)
        return STATUS_OK;
    struct slice listed;
    TRY(output_contents(&hints->body, &listed));
    varint_put(&hints->all, index);
    varint_put(&hints->all, hints->body_count);
    output_slice(&hints->all, listed);
    hints->function_count++;
    hints->body.length = hints->body_count = 0;
    return STATUS_OK;
}

static enum status put_code(const struct emitter *emitter, struct cursor *old)
{
    const struct plan *plan = emitter->plan;
    uint32_t imported = plan->module->imported_functions, count = plan->module->functions.count;
    uint32_t index = imported + HOOK_COUNT;
    put_count(emitter, old, added_function_count(plan));
    for (uint32_t i = imported; i < count; i++)
        TRY(put_body(*emitter, index++, plan->functions[i].is_wrapped ? BODY_WRAPPER : BODY_OWN,
                     i));
    for (uint32_t i = 0; i < count; i++)
        if (plan->functions[i].is_wrapped)
            TRY(put_body(*emitter, index++, i < imported ? BODY_WRAPPER : BODY_OWN, i));
    TRY(put_body(*emitter, index++, BODY_SEARCH, 0));
    return plan->language == GUEST_PYTHON ? put_body(*emitter, index, BODY_LOCATOR, 0) : STATUS_OK;
}

/* The hints are known only after the code. An engine that compiles a whole module takes them there.
 */
static enum status put_hints(const struct emitter *emitter)
{
    struct slice all;
    TRY(output_contents(&emitter->hints->all, &all));
    output_char(emitter->output, WASM_SECTION_CUSTOM);
    size_t start = wasm_begin_sized(emitter->output);
    wasm_put_bytes(emitter->output, SLICE("metadata.code.branch_hint"));
    varint_put(emitter->output, emitter->hints->function_count);
    output_slice(emitter->output, all);
    wasm_end_sized(emitter->output, start);
    return STATUS_OK;
}

/* An engine that takes more than a constant as an address takes an addition too. */
static enum status put_address(const struct emitter *emitter, struct cursor *old)
{
    const struct wasm_module *module = emitter->plan->module;
    TRY(push_constant(emitter, *old));
    uint32_t address = emitter->constants->items[--emitter->constants->count];
    struct wasm_instruction instruction;
    TRY(wasm_take_instruction(module, old, &instruction));
    if (instruction.opcode == WASM_I32_CONST && cursor_left(old) > 0 && *old->at == WASM_END) {
        wasm_put_i32(emitter->output, moved_address(address));
        return copy_expression(emitter, old);
    }
    while (instruction.opcode != WASM_END) {
        emit_instruction(emitter, &instruction);
        TRY(wasm_take_instruction(module, old, &instruction));
    }
    wasm_put_i32(emitter->output, moved_address(address) - address);
    wasm_put(emitter->output, WASM_I32_ADD);
    wasm_put(emitter->output, WASM_END);
    return STATUS_OK;
}

static enum status put_data(const struct emitter *emitter, struct cursor *old)
{
    enum {
        PASSIVE = 1,
        NAMES_MEMORY = 2
    };
    for (uint32_t left = put_count(emitter, old, 0); left > 0; left--) {
        uint32_t mode = copy_index(emitter, old);
        uint32_t memory = mode == NAMES_MEMORY ? copy_index(emitter, old) : 0;
        if (mode != PASSIVE)
            TRY(memory == 0 ? put_address(emitter, old) : copy_expression(emitter, old));
        wasm_put_bytes(emitter->output, wasm_take_bytes(old));
    }
    return STATUS_OK;
}

/* In the order that a module must have them. */
static const struct {
    enum wasm_section_id id;
    bool grows; /* so it is written even when the guest has none */
    enum status (*put)(const struct emitter *emitter, struct cursor *old);
} sections[] = {
    {WASM_SECTION_TYPE, true, put_signatures},
    {WASM_SECTION_IMPORT, true, put_imports},
    {WASM_SECTION_FUNCTION, true, put_functions},
    {WASM_SECTION_TABLE, false, put_rest},
    {WASM_SECTION_MEMORY, false, put_memories},
    {WASM_SECTION_TAG, false, put_rest},
    {WASM_SECTION_GLOBAL, true, put_globals},
    {WASM_SECTION_EXPORT, false, put_exports},
    {WASM_SECTION_START, false, copy_function_index},
    {WASM_SECTION_ELEMENT, false, put_elements},
    {WASM_SECTION_DATA_COUNT, false, put_rest},
    {WASM_SECTION_CODE, true, put_code},
    {WASM_SECTION_DATA, false, put_data},
};

enum status rewrite_module(struct arena *arena, const struct plan *plan, struct slice *rewritten)
{
    const struct wasm_module *module = plan->module;
    struct output output;
    output_init_memory(&output, arena);
    struct hints hints = {0};
    output_init_memory(&hints.all, arena);
    output_init_memory(&hints.body, arena);
    index_array constants = {0};
    struct emitter emitter = {plan, &output, &hints, &constants};
    output_slice(&output, slice_head(module->bytes, WASM_HEADER_BYTES));
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        struct slice section = module->sections[sections[i].id];
        if (!section.data && !sections[i].grows)
            continue;
        struct cursor old = wasm_cursor(module, section);
        output_char(&output, (char)sections[i].id);
        size_t start = wasm_begin_sized(&output);
        TRY(sections[i].put(&emitter, &old));
        TRY(cursor_check(&old, module->path, "a section"));
        wasm_end_sized(&output, start);
    }
    TRY(put_hints(&emitter));
    return output_contents(&output, rewritten);
}
