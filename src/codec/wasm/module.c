#include "codec/wasm/module.h"

#include "codec/wasm/instruction.h"

struct parser {
    struct arena *arena;
    struct wasm_module *module;
    struct cursor cursor;
};

struct cursor wasm_cursor(const struct wasm_module *module, struct slice part)
{
    struct cursor cursor = cursor_over(part);
    if (part.data)
        cursor.start = (const uint8_t *)module->bytes.data;
    return cursor;
}

enum status wasm_refuse(const struct wasm_module *module, const struct cursor *cursor,
                        const char *feature)
{
    return FAIL(STATUS_INPUT, "%s: byte %zu: %s is not supported; build the module without it",
                module->path, cursor_offset(cursor), feature);
}

enum status wasm_take_value_type(const struct wasm_module *module, struct cursor *cursor)
{
    uint8_t type = cursor_u8(cursor);
    if (type == 0x63 || type == 0x64)
        return wasm_refuse(module, cursor, "a typed reference (function-references, GC)");
    if (type < 0x65 || type > WASM_TYPE_I32)
        cursor_fail(cursor);
    return STATUS_OK;
}

static enum status take_value_types(struct parser *parser, struct slice *types)
{
    *types = wasm_take_bytes(&parser->cursor);
    struct cursor each = wasm_cursor(parser->module, *types);
    while (cursor_left(&each) > 0)
        TRY(wasm_take_value_type(parser->module, &each));
    return cursor_check(&each, parser->module->path, "a signature");
}

static enum status parse_signature(struct parser *parser)
{
    if (cursor_u8(&parser->cursor) != WASM_TYPE_FUNCTION && !parser->cursor.failed)
        return wasm_refuse(parser->module, &parser->cursor, "a struct or array type (GC)");
    struct wasm_signature signature;
    TRY(take_value_types(parser, &signature.parameters));
    TRY(take_value_types(parser, &signature.results));
    return ARRAY_PUSH(parser->arena, parser->module->signatures, signature);
}

enum status wasm_take_limits(const struct wasm_module *module, struct cursor *cursor,
                             struct wasm_limits *limits)
{
    uint8_t flags = cursor_u8(cursor);
    if (flags & 4)
        return wasm_refuse(module, cursor, "64-bit addressing (memory64)");
    if (flags & 8)
        return wasm_refuse(module, cursor, "a custom page size");
    limits->is_shared = flags & 2;
    limits->initial = wasm_take_index(cursor);
    limits->maximum = flags & 1 ? wasm_take_index(cursor) : UINT32_MAX;
    return STATUS_OK;
}

static enum status parse_limits(struct parser *parser)
{
    return wasm_take_limits(parser->module, &parser->cursor, &(struct wasm_limits){0});
}

static enum status parse_table(struct parser *parser)
{
    if (cursor_left(&parser->cursor) > 0 && *parser->cursor.at == WASM_TYPE_NONE)
        return wasm_refuse(parser->module, &parser->cursor, "a table with an initial value");
    TRY(wasm_take_value_type(parser->module, &parser->cursor));
    return parse_limits(parser);
}

static enum status parse_global_type(struct parser *parser)
{
    parser->module->global_count++;
    TRY(wasm_take_value_type(parser->module, &parser->cursor));
    cursor_u8(&parser->cursor);
    return STATUS_OK;
}

/* `*value` is -1 unless the expression is one i32 constant. */
static enum status parse_expression(struct parser *parser, int64_t *value)
{
    *value = -1;
    for (bool is_first = true;; is_first = false) {
        struct wasm_instruction instruction;
        TRY(wasm_take_instruction(parser->module, &parser->cursor, &instruction));
        if (instruction.opcode == WASM_END)
            return STATUS_OK;
        bool is_constant = is_first && instruction.opcode == WASM_I32_CONST;
        *value = is_constant ? (int64_t)(uint32_t)instruction.operand : -1;
    }
}

static enum status parse_global(struct parser *parser)
{
    int64_t value;
    TRY(parse_global_type(parser));
    return parse_expression(parser, &value);
}

static enum status add_function(struct parser *parser, struct slice name)
{
    struct wasm_function function = {.name = name, .signature = wasm_take_index(&parser->cursor)};
    if (function.signature >= parser->module->signatures.count)
        cursor_fail(&parser->cursor);
    return ARRAY_PUSH(parser->arena, parser->module->functions, function);
}

static enum status parse_function(struct parser *parser)
{
    return add_function(parser, SLICE(""));
}

static enum status parse_import(struct parser *parser)
{
    struct wasm_import import;
    import.module = wasm_take_bytes(&parser->cursor);
    import.name = wasm_take_bytes(&parser->cursor);
    import.kind = cursor_u8(&parser->cursor);
    TRY(ARRAY_PUSH(parser->arena, parser->module->imports, import));
    switch (import.kind) {
    case WASM_KIND_FUNCTION:
        parser->module->imported_functions++;
        return add_function(parser, import.name);
    case WASM_KIND_TABLE:
        return parse_table(parser);
    case WASM_KIND_MEMORY:
        return parse_limits(parser);
    case WASM_KIND_GLOBAL:
        return parse_global_type(parser);
    case WASM_KIND_TAG:
        cursor_u8(&parser->cursor);
        cursor_uleb(&parser->cursor);
        return STATUS_OK;
    }
    cursor_fail(&parser->cursor);
    return STATUS_OK;
}

static enum status parse_export(struct parser *parser)
{
    struct wasm_module *module = parser->module;
    struct wasm_export export;
    export.name = wasm_take_bytes(&parser->cursor);
    export.kind = cursor_u8(&parser->cursor);
    export.index = wasm_take_index(&parser->cursor);
    if (export.kind == WASM_KIND_FUNCTION) {
        if (export.index >= module->functions.count)
            cursor_fail(&parser->cursor);
        else if (module->functions.items[export.index].name.length == 0)
            module->functions.items[export.index].name = export.name;
    }
    return ARRAY_PUSH(parser->arena, module->exports, export);
}

static enum status parse_segment(struct parser *parser)
{
    uint32_t mode = wasm_take_index(&parser->cursor);
    uint32_t memory = mode == 2 ? wasm_take_index(&parser->cursor) : 0;
    int64_t address = -1;
    if (mode != 1)
        TRY(parse_expression(parser, &address));
    struct wasm_segment segment = {(uint32_t)address, wasm_take_bytes(&parser->cursor)};
    if (address < 0 || memory != 0)
        return STATUS_OK;
    return ARRAY_PUSH(parser->arena, parser->module->segments, segment);
}

static enum status parse_vector(struct parser *parser, enum wasm_section_id id, const char *what,
                                enum status (*parse_item)(struct parser *parser))
{
    struct slice section = parser->module->sections[id];
    if (!section.data)
        return STATUS_OK;
    parser->cursor = wasm_cursor(parser->module, section);
    for (uint32_t left = wasm_take_count(&parser->cursor); left && !parser->cursor.failed; left--)
        TRY(parse_item(parser));
    if (cursor_left(&parser->cursor) > 0)
        cursor_fail(&parser->cursor);
    return cursor_check(&parser->cursor, parser->module->path, what);
}

static enum status parse_code(struct wasm_module *module)
{
    struct slice code = module->sections[WASM_SECTION_CODE];
    struct cursor cursor = wasm_cursor(module, code);
    uint32_t count = code.data ? wasm_take_count(&cursor) : 0;
    if (count != module->functions.count - module->imported_functions)
        cursor_fail(&cursor);
    for (uint32_t i = 0; i < count && !cursor.failed; i++) {
        struct wasm_function *function = &module->functions.items[module->imported_functions + i];
        function->body = wasm_take_bytes(&cursor);
        function->address = (uint64_t)(function->body.data - code.data);
    }
    return cursor_check(&cursor, module->path, "the code section");
}

/* Engines ignore a damaged name section, so it is no failure here either. */
static void parse_names(struct wasm_module *module)
{
    enum {
        FUNCTION_NAMES = 1
    };
    struct cursor section = cursor_over(wasm_custom_section(module, "name"));
    while (cursor_left(&section) > 0) {
        uint8_t id = cursor_u8(&section);
        struct cursor names = cursor_over(wasm_take_bytes(&section));
        for (uint32_t left = id == FUNCTION_NAMES ? wasm_take_count(&names) : 0; left; left--) {
            uint32_t index = wasm_take_index(&names);
            struct slice name = wasm_take_bytes(&names);
            bool is_defined =
                index >= module->imported_functions && index < module->functions.count;
            if (is_defined && name.length > 0)
                module->functions.items[index].name = name;
        }
        module->has_damaged_names |= names.failed || section.failed;
    }
}

static enum status split_sections(struct arena *arena, struct wasm_module *module)
{
    if (!wasm_has_magic(module->bytes))
        return FAIL(STATUS_INPUT, "%s: not a WebAssembly module; build one for wasm32-wasi",
                    module->path);
    struct cursor cursor = cursor_over(module->bytes);
    cursor_skip(&cursor, 4);
    uint32_t version = cursor_u32(&cursor);
    if (!cursor.failed && version != 1)
        return FAIL(STATUS_INPUT, "%s: %s is not supported; build a core module for WASI preview 1",
                    module->path, version >> 16 ? "a component" : "this version of WebAssembly");
    while (cursor_left(&cursor) > 0) {
        uint8_t id = cursor_u8(&cursor);
        struct slice bytes = wasm_take_bytes(&cursor);
        if (id >= WASM_SECTION_COUNT || module->sections[id].data) {
            cursor_fail(&cursor);
        } else if (id != WASM_SECTION_CUSTOM) {
            module->sections[id] = bytes;
        } else {
            struct cursor custom = cursor_over(bytes);
            struct slice name = wasm_take_bytes(&custom);
            TRY(ARRAY_PUSH(
                arena, module->custom_sections,
                (struct wasm_custom_section){name, cursor_bytes(&custom, cursor_left(&custom))}));
        }
    }
    return cursor_check(&cursor, module->path, "a section");
}

enum status wasm_module_parse(struct arena *arena, const char *path, struct slice bytes,
                              struct wasm_module *module)
{
    *module = (struct wasm_module){.path = path, .bytes = bytes};
    struct parser parser = {.arena = arena, .module = module};
    TRY(split_sections(arena, module));
    TRY(parse_vector(&parser, WASM_SECTION_TYPE, "the type section", parse_signature));
    TRY(parse_vector(&parser, WASM_SECTION_IMPORT, "the import section", parse_import));
    TRY(parse_vector(&parser, WASM_SECTION_FUNCTION, "the function section", parse_function));
    TRY(parse_vector(&parser, WASM_SECTION_TABLE, "the table section", parse_table));
    TRY(parse_vector(&parser, WASM_SECTION_MEMORY, "the memory section", parse_limits));
    TRY(parse_vector(&parser, WASM_SECTION_GLOBAL, "the global section", parse_global));
    TRY(parse_vector(&parser, WASM_SECTION_EXPORT, "the export section", parse_export));
    TRY(parse_vector(&parser, WASM_SECTION_DATA, "the data section", parse_segment));
    TRY(parse_code(module));
    parse_names(module);
    return STATUS_OK;
}

struct slice wasm_custom_section(const struct wasm_module *module, const char *name)
{
    ARRAY_EACH (section, module->custom_sections)
        if (slice_is(section->name, name))
            return section->bytes;
    return (struct slice){0};
}

bool wasm_has_export(const struct wasm_module *module, const char *name, enum wasm_kind kind)
{
    ARRAY_EACH (export, module->exports)
        if (export->kind == kind && slice_is(export->name, name))
            return true;
    return false;
}

static bool is_all_i32(struct slice types, size_t count)
{
    for (size_t i = 0; i < types.length; i++)
        if (types.data[i] != WASM_TYPE_I32)
            return false;
    return types.length == count;
}

bool wasm_has_i32_signature(const struct wasm_module *module, uint32_t function, size_t parameters,
                            size_t results)
{
    const struct wasm_signature *signature = wasm_signature_of(module, function);
    return is_all_i32(signature->parameters, parameters) && is_all_i32(signature->results, results);
}
