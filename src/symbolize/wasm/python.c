#include "symbolize/wasm/python.h"

#include "symbolize/dwarf/unit.h"
#include "symbolize/wasm/symbols.h"

static const struct {
    const char *name;
    const char *owner;  /* a struct, a typedef of one, or a variable */
    const char *member; /* null for the struct's size, or the variable's address */
} wanted[PYTHON_FIELD_COUNT] = {
    [PYTHON_RUNTIME] = {"runtime", "_PyRuntime", NULL},
    [PYTHON_RUNTIME_GIL_STATE] = {"runtimeGilState", "pyruntimestate", "gilstate"},
    [PYTHON_GIL_STATE_THREAD] = {"gilStateThread", "_gilstate_runtime_state", "tstate_current"},
    [PYTHON_THREAD_C_FRAME] = {"threadCFrame", "_ts", "cframe"},
    [PYTHON_C_FRAME_CURRENT] = {"cFrameCurrent", "_PyCFrame", "current_frame"},
    [PYTHON_FRAME_FUNCTION] = {"frameFunction", "_PyInterpreterFrame", "f_func"},
    [PYTHON_FRAME_PREVIOUS] = {"framePrevious", "_PyInterpreterFrame", "previous"},
    [PYTHON_FRAME_CODE] = {"frameCode", "_PyInterpreterFrame", "f_code"},
    [PYTHON_FRAME_INSTRUCTION] = {"frameInstruction", "_PyInterpreterFrame", "prev_instr"},
    [PYTHON_CODE_NAME] = {"codeName", "PyCodeObject", "co_qualname"},
    [PYTHON_CODE_FILE] = {"codeFile", "PyCodeObject", "co_filename"},
    [PYTHON_CODE_FIRST_LINE] = {"codeFirstLine", "PyCodeObject", "co_firstlineno"},
    [PYTHON_CODE_LINE_TABLE] = {"codeLineTable", "PyCodeObject", "co_linetable"},
    [PYTHON_CODE_INSTRUCTIONS] = {"codeInstructions", "PyCodeObject", "co_code_adaptive"},
    [PYTHON_OBJECT_SIZE] = {"objectSize", "PyVarObject", "ob_size"},
    [PYTHON_BYTES_DATA] = {"bytesData", "PyBytesObject", "ob_sval"},
    [PYTHON_STRING_LENGTH] = {"stringLength", "PyASCIIObject", "length"},
    [PYTHON_STRING_STATE] = {"stringState", "PyASCIIObject", "state"},
    [PYTHON_ASCII_HEADER_BYTES] = {"asciiHeaderBytes", "PyASCIIObject", NULL},
    [PYTHON_UNICODE_HEADER_BYTES] = {"unicodeHeaderBytes", "PyCompactUnicodeObject", NULL},
};

/* The units that describe all of the above. Reading the others would only cost time. */
static const char *const units[] = {"pylifecycle.c", "ceval.c", "unicodeobject.c", "bytesobject.c"};

struct search {
    struct python_layout *layout;
    uint32_t found; /* a bit for each field */
};

enum {
    ALL_FIELDS = (1 << PYTHON_FIELD_COUNT) - 1
};

/* An entry, and where its children or its next sibling start. */
struct node {
    const struct abbreviation *abbreviation;
    struct entry entry;
    struct cursor rest;
};

const char *python_field_name(enum python_field field)
{
    return wanted[field].name;
}

/* False at the end of a list of children, and on damage. */
static bool read_node(const struct unit *unit, struct cursor cursor, struct node *node)
{
    node->rest = cursor;
    node->abbreviation = take_abbreviation(unit, &node->rest);
    if (node->abbreviation)
        read_entry(unit, node->abbreviation, &node->rest, &node->entry);
    return node->abbreviation && !node->rest.failed;
}

static bool first_child(const struct unit *unit, const struct node *parent, struct node *child)
{
    return parent->abbreviation->has_children && read_node(unit, parent->rest, child);
}

static bool next_sibling(const struct unit *unit, struct node *node)
{
    struct cursor cursor = node->rest;
    for (size_t depth = node->abbreviation->has_children; depth > 0 && !cursor.failed;) {
        const struct abbreviation *abbreviation = take_abbreviation(unit, &cursor);
        if (abbreviation)
            skip_entry(unit, abbreviation, &cursor);
        depth = abbreviation ? depth + abbreviation->has_children : depth - 1;
    }
    return read_node(unit, cursor, node);
}

static bool read_constant(const struct node *node, enum field field, uint64_t *value)
{
    struct attribute attribute = entry_attribute(&node->entry, field);
    *value = attribute.value;
    return attribute.form == DW_FORM_data1 || attribute.form == DW_FORM_data2 ||
           attribute.form == DW_FORM_data4 || attribute.form == DW_FORM_udata ||
           attribute.form == DW_FORM_implicit_const;
}

static bool read_address(const struct unit *unit, const struct node *variable, uint64_t *address)
{
    struct attribute location = entry_attribute(&variable->entry, FIELD_LOCATION);
    if (location.form != DW_FORM_exprloc)
        return false;
    struct cursor block = unit_cursor(unit, location.value);
    struct cursor expression = cursor_part(&block, cursor_uleb(&block));
    uint8_t operation = cursor_u8(&expression);
    *address =
        operation == DW_OP_addrx
            ? attribute_address(unit, (struct attribute){DW_FORM_addrx, cursor_uleb(&expression)})
            : cursor_u32(&expression);
    return (operation == DW_OP_addrx || operation == DW_OP_addr) && !expression.failed;
}

static bool read_member(const struct unit *unit, const struct node *structure, const char *name,
                        uint64_t *offset)
{
    struct node member;
    for (bool more = first_child(unit, structure, &member); more;
         more = next_sibling(unit, &member))
        if (slice_is(entry_string(unit, &member.entry, FIELD_NAME), name))
            return read_constant(&member, FIELD_MEMBER_OFFSET, offset);
    return false;
}

static bool read_field(const struct unit *unit, struct node node, const char *member,
                       uint64_t *value)
{
    if (node.abbreviation->tag == DW_TAG_variable)
        return !member && read_address(unit, &node, value);
    struct attribute type = entry_attribute(&node.entry, FIELD_TYPE);
    if (node.abbreviation->tag == DW_TAG_typedef &&
        (type.form != DW_FORM_ref4 ||
         !read_node(unit, unit_cursor(unit, unit->offset + type.value), &node)))
        return false;
    if (node.abbreviation->tag != DW_TAG_structure_type)
        return false;
    return member ? read_member(unit, &node, member, value)
                  : read_constant(&node, FIELD_BYTE_SIZE, value);
}

static void search_unit(struct search *search, const struct unit *unit)
{
    struct node root, node;
    if (!read_node(unit, unit_cursor(unit, unit->entries_offset), &root))
        return;
    for (bool more = first_child(unit, &root, &node); more; more = next_sibling(unit, &node)) {
        struct slice name = entry_string(unit, &node.entry, FIELD_NAME);
        for (unsigned field = 0; field < PYTHON_FIELD_COUNT && name.length > 0; field++) {
            uint64_t value;
            if (!(search->found >> field & 1) && slice_is(name, wanted[field].owner) &&
                read_field(unit, node, wanted[field].member, &value)) {
                search->layout->fields[field] = (uint32_t)value;
                search->found |= 1U << field;
            }
        }
    }
}

enum status python_layout_read(const struct wasm_module *module, struct python_layout *layout,
                               bool *is_found)
{
    struct dwarf_file file = {.sections = wasm_dwarf_sections(module)};
    struct search search = {.layout = layout};
    struct unit unit = {0};
    for (unsigned field = 0; field < PYTHON_FIELD_COUNT; field++)
        search.found |= (uint32_t)!wanted[field].name << field;
    while (search.found != ALL_FIELDS && unit.end_offset < file.sections.info.length) {
        SCRATCH_ARENA(scratch);
        enum status status = open_unit(&scratch, &file, unit.end_offset, &unit);
        if (status == STATUS_INPUT) /* Damage spoils only its unit. */
            continue;
        TRY(status);
        for (size_t i = 0; i < COUNT_OF(units); i++)
            if (slice_ends_with(entry_string(&unit, &unit.root, FIELD_NAME), units[i]))
                search_unit(&search, &unit);
    }
    *is_found = search.found == ALL_FIELDS;
    return STATUS_OK;
}
