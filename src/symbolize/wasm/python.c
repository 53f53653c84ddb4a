#include "symbolize/wasm/python.h"

#include <libdwarf/dwarf.h>
#include <libdwarf/libdwarf.h>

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

/* libdwarf skips section 0, as in ELF. */
static const char *const section_names[] = {
    "", ".debug_info", ".debug_abbrev", ".debug_str", ".debug_str_offsets", ".debug_addr",
};

struct search {
    Dwarf_Debug debug;
    struct python_layout *layout;
    uint32_t found; /* a bit for each field */
};

enum {
    ALL_FIELDS = (1 << PYTHON_FIELD_COUNT) - 1
};

const char *python_field_name(enum python_field field)
{
    return wanted[field].name;
}

static int get_section_info(void *module, Dwarf_Half index, Dwarf_Obj_Access_Section *section,
                            int *error)
{
    *error = 0;
    *section = (Dwarf_Obj_Access_Section){
        .name = section_names[index],
        .size = index ? wasm_custom_section(module, section_names[index]).length : 0,
    };
    return DW_DLV_OK;
}

static Dwarf_Endianness get_byte_order(void *module __attribute__((unused)))
{
    return DW_OBJECT_LSB;
}

static Dwarf_Small get_word_bytes(void *module __attribute__((unused)))
{
    return sizeof(uint32_t);
}

static Dwarf_Unsigned get_section_count(void *module __attribute__((unused)))
{
    return COUNT_OF(section_names);
}

static int load_section(void *module, Dwarf_Half index, Dwarf_Small **data, int *error)
{
    *error = 0;
    *data = (Dwarf_Small *)wasm_custom_section(module, section_names[index]).data;
    return *data ? DW_DLV_OK : DW_DLV_NO_ENTRY;
}

/* With a handler libdwarf returns its errors; with none it would abort. */
static void drop_error(Dwarf_Error error, Dwarf_Ptr search)
{
    if (((struct search *)search)->debug)
        dwarf_dealloc_error(((struct search *)search)->debug, error);
}

static struct slice name_of(Dwarf_Die entry)
{
    char *name;
    return slice_of(dwarf_diename(entry, &name, NULL) == DW_DLV_OK ? name : NULL);
}

static Dwarf_Half tag_of(Dwarf_Die entry)
{
    Dwarf_Half tag;
    return dwarf_tag(entry, &tag, NULL) == DW_DLV_OK ? tag : 0;
}

static Dwarf_Die first_child(Dwarf_Die entry)
{
    Dwarf_Die child;
    return dwarf_child(entry, &child, NULL) == DW_DLV_OK ? child : NULL;
}

/* Frees `entry`. With null it yields the entry of the current unit. */
static Dwarf_Die next_sibling(const struct search *search, Dwarf_Die entry)
{
    Dwarf_Die next;
    int result = dwarf_siblingof_b(search->debug, entry, true, &next, NULL);
    if (entry)
        dwarf_dealloc_die(entry);
    return result == DW_DLV_OK ? next : NULL;
}

static bool read_address(Dwarf_Die variable, Dwarf_Unsigned *address)
{
    Dwarf_Attribute location;
    Dwarf_Unsigned length;
    Dwarf_Ptr bytes;
    if (dwarf_attr(variable, DW_AT_location, &location, NULL) != DW_DLV_OK ||
        dwarf_formexprloc(location, &length, &bytes, NULL) != DW_DLV_OK)
        return false;
    struct cursor expression = cursor_over((struct slice){bytes, length});
    uint8_t operation = cursor_u8(&expression);
    if (operation == DW_OP_addrx)
        return dwarf_debug_addr_index_to_addr(variable, cursor_uleb(&expression), address, NULL) ==
               DW_DLV_OK;
    *address = cursor_u32(&expression);
    return operation == DW_OP_addr && !expression.failed;
}

static bool read_member(const struct search *search, Dwarf_Die structure, const char *name,
                        Dwarf_Unsigned *offset)
{
    Dwarf_Die member = first_child(structure);
    while (member && !slice_is(name_of(member), name))
        member = next_sibling(search, member);
    Dwarf_Attribute location;
    return member && dwarf_attr(member, DW_AT_data_member_location, &location, NULL) == DW_DLV_OK &&
           dwarf_formudata(location, offset, NULL) == DW_DLV_OK;
}

/* What is not freed on the way goes with the Dwarf_Debug. */
static bool read_field(const struct search *search, Dwarf_Die entry, const char *member,
                       Dwarf_Unsigned *value)
{
    if (tag_of(entry) == DW_TAG_variable)
        return !member && read_address(entry, value);
    Dwarf_Off type;
    if (tag_of(entry) == DW_TAG_typedef &&
        (dwarf_dietype_offset(entry, &type, NULL) != DW_DLV_OK ||
         dwarf_offdie_b(search->debug, type, true, &entry, NULL) != DW_DLV_OK))
        return false;
    if (tag_of(entry) != DW_TAG_structure_type)
        return false;
    return member ? read_member(search, entry, member, value)
                  : dwarf_bytesize(entry, value, NULL) == DW_DLV_OK;
}

static void search_unit(struct search *search, Dwarf_Die unit)
{
    for (Dwarf_Die entry = first_child(unit); entry; entry = next_sibling(search, entry)) {
        struct slice name = name_of(entry);
        for (unsigned field = 0; field < PYTHON_FIELD_COUNT && name.length > 0; field++) {
            Dwarf_Unsigned value;
            if (!(search->found >> field & 1) && slice_is(name, wanted[field].owner) &&
                read_field(search, entry, wanted[field].member, &value)) {
                search->layout->fields[field] = (uint32_t)value;
                search->found |= 1U << field;
            }
        }
    }
}

bool python_layout_read(const struct wasm_module *module, struct python_layout *layout)
{
    static const Dwarf_Obj_Access_Methods methods = {
        get_section_info, get_byte_order,    get_word_bytes,
        get_word_bytes,   get_section_count, load_section,
    };
    Dwarf_Obj_Access_Interface access = {(void *)module, &methods};
    struct search search = {.layout = layout};
    Dwarf_Debug debug;
    if (dwarf_object_init(&access, drop_error, &search, &debug, NULL) != DW_DLV_OK)
        return false;
    search.debug = debug;
    Dwarf_Unsigned next;
    while (search.found != ALL_FIELDS &&
           dwarf_next_cu_header_d(debug, true, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL,
                                  &next, NULL, NULL) == DW_DLV_OK) {
        Dwarf_Die unit = next_sibling(&search, NULL);
        for (size_t i = 0; unit && i < COUNT_OF(units); i++)
            if (slice_ends_with(name_of(unit), units[i]))
                search_unit(&search, unit);
    }
    dwarf_object_finish(debug, NULL);
    return search.found == ALL_FIELDS;
}
