/* Holds our chains of inlined calls against libdwarf's reading of the same entries, over libc. */
#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <libdwarf/dwarf.h>
#include <libdwarf/libdwarf.h>
#include <link.h>

#include "support.h"
#include "symbolize/binary.h"

/* A function or an inlined call, as libdwarf has it. */
struct scope {
    const char *name;
    uint32_t caller; /* 0 for a function */
    uint64_t call_line;
};

struct reference {
    struct arena arena;
    Dwarf_Debug debug;
    ARRAY(struct scope) scopes;
    uint32_t *innermost; /* for each byte of .text */
    uint64_t text_start, text_bytes;
};

static Dwarf_Error error;

/* All that differs between libdwarf 20210528 and the numbered releases that followed it. */
#ifdef DW_LIBDWARF_VERSION_MAJOR
#define OPEN_DEBUG(path, debug)                                                                    \
    dwarf_init_path(path, NULL, 0, DW_GROUPNUMBER_ANY, NULL, NULL, debug, &error)
#define CLOSE_DEBUG(debug) dwarf_finish(debug)
#else
#define OPEN_DEBUG(path, debug)                                                                    \
    dwarf_init_path(path, NULL, 0, DW_DLC_READ, DW_GROUPNUMBER_ANY, NULL, NULL, debug, NULL, 0,    \
                    NULL, &error)
#define CLOSE_DEBUG(debug) dwarf_finish(debug, &error)
#endif

static Dwarf_Attribute attribute_of(Dwarf_Die entry, Dwarf_Half name)
{
    Dwarf_Attribute attribute;
    return dwarf_attr(entry, name, &attribute, &error) == DW_DLV_OK ? attribute : NULL;
}

static const char *name_of(const struct reference *reference, Dwarf_Die entry)
{
    char *name;
    if (dwarf_diename(entry, &name, &error) == DW_DLV_OK)
        return name;
    Dwarf_Attribute origin = attribute_of(entry, DW_AT_abstract_origin);
    origin = origin ? origin : attribute_of(entry, DW_AT_specification);
    if (!origin)
        return "";
    Dwarf_Off offset;
    assert_int_equal(dwarf_global_formref(origin, &offset, &error), DW_DLV_OK);
    assert_int_equal(dwarf_offdie_b(reference->debug, offset, true, &entry, &error), DW_DLV_OK);
    return name_of(reference, entry);
}

/* A scope takes bytes only from its caller, so the first of several aliases keeps them. */
static void paint(struct reference *reference, uint64_t start, uint64_t end, uint32_t id)
{
    for (uint64_t at = start - reference->text_start; at < reference->text_bytes && start < end;
         at++, start++)
        if (reference->scopes.items[id].caller != 0 || reference->innermost[at] == 0)
            reference->innermost[at] = id;
}

static void paint_list(struct reference *reference, Dwarf_Attribute ranges, uint32_t id)
{
    Dwarf_Off offset;
    Dwarf_Rnglists_Head list;
    Dwarf_Unsigned count, unused, start, end;
    assert_int_equal(dwarf_global_formref(ranges, &offset, &error), DW_DLV_OK);
    assert_int_equal(dwarf_rnglists_get_rle_head(ranges, DW_FORM_sec_offset, offset, &list, &count,
                                                 &unused, &error),
                     DW_DLV_OK);
    for (Dwarf_Unsigned i = 0; i < count; i++) {
        unsigned length, kind;
        Dwarf_Bool lacks_addresses;
        assert_int_equal(dwarf_get_rnglists_entry_fields_a(list, i, &length, &kind, &unused,
                                                           &unused, &lacks_addresses, &start, &end,
                                                           &error),
                         DW_DLV_OK);
        if (kind != DW_RLE_end_of_list && kind != DW_RLE_base_address)
            paint(reference, start, end, id);
    }
    dwarf_dealloc_rnglists_head(list);
}

/* libdwarf takes a constant that stands in the abbreviation for a signed one. */
static uint64_t call_line_of(Dwarf_Die entry)
{
    Dwarf_Attribute attribute = attribute_of(entry, DW_AT_call_line);
    Dwarf_Unsigned line = 0;
    if (!attribute || dwarf_formudata(attribute, &line, &error) == DW_DLV_OK)
        return line;
    Dwarf_Signed constant;
    assert_int_equal(dwarf_formsdata(attribute, &constant, &error), DW_DLV_OK);
    return (uint64_t)constant;
}

static uint32_t add_scope(struct reference *reference, Dwarf_Die entry, uint32_t caller)
{
    Dwarf_Addr low, high;
    Dwarf_Half form;
    enum Dwarf_Form_Class class;
    Dwarf_Attribute ranges = attribute_of(entry, DW_AT_ranges);
    if (!ranges && dwarf_highpc_b(entry, &high, &form, &class, &error) != DW_DLV_OK)
        return caller;
    uint32_t id = reference->scopes.count;
    assert_ok(ARRAY_PUSH(&reference->arena, reference->scopes,
                         (struct scope){name_of(reference, entry), caller, call_line_of(entry)}));
    if (ranges)
        paint_list(reference, ranges, id);
    else if (dwarf_lowpc(entry, &low, &error) == DW_DLV_OK)
        paint(reference, low, class == DW_FORM_CLASS_CONSTANT ? low + high : high, id);
    return id;
}

static void walk(struct reference *reference, Dwarf_Die entry, uint32_t enclosing)
{
    for (Dwarf_Die next; entry; entry = next) {
        Dwarf_Half tag;
        assert_int_equal(dwarf_tag(entry, &tag, &error), DW_DLV_OK);
        uint32_t inner = enclosing;
        if (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine)
            inner = add_scope(reference, entry, tag == DW_TAG_subprogram ? 0 : enclosing);
        if (tag != DW_TAG_structure_type && tag != DW_TAG_enumeration_type &&
            dwarf_child(entry, &next, &error) == DW_DLV_OK)
            walk(reference, next, inner);
        if (dwarf_siblingof_b(reference->debug, entry, true, &next, &error) != DW_DLV_OK)
            next = NULL;
        dwarf_dealloc_die(entry);
    }
}

static void read_reference(struct reference *reference, const struct binary *binary)
{
    GElf_Shdr text;
    assert_true(elf_file_find_section(&binary->file, ".text", &text));
    *reference = (struct reference){.text_start = text.sh_addr, .text_bytes = text.sh_size};
    assert_ok(ARENA_NEW(&reference->arena, reference->innermost, text.sh_size));
    assert_ok(ARRAY_PUSH(&reference->arena, reference->scopes, (struct scope){0}));
    assert_non_null(binary->debug_file.elf);
    assert_int_equal(OPEN_DEBUG(binary->debug_file.path, &reference->debug), DW_DLV_OK);
    Dwarf_Unsigned next_unit;
    Dwarf_Die root;
    while (dwarf_next_cu_header_d(reference->debug, true, NULL, NULL, NULL, NULL, NULL, NULL, NULL,
                                  NULL, &next_unit, NULL, &error) == DW_DLV_OK)
        if (dwarf_siblingof_b(reference->debug, NULL, true, &root, &error) == DW_DLV_OK)
            walk(reference, root, 0);
}

/* Returns whether the address is in an inlined call. */
static bool compare_chain(const struct reference *reference, uint32_t id,
                          const source_frame_array *frames)
{
    uint32_t depth = 0;
    for (uint64_t call_line = 0; id != 0; depth++) {
        struct scope scope = reference->scopes.items[id];
        assert_true(depth < frames->count);
        assert_slice(frames->items[depth].function, scope.name);
        if (depth > 0)
            assert_int_equal(frames->items[depth].line, call_line);
        call_line = scope.call_line;
        id = scope.caller;
    }
    if (depth == 0 && frames->count > 0)
        assert_int_equal(frames->items[frames->count - 1].function.length, 0);
    else
        assert_int_equal(frames->count, depth);
    return depth > 1;
}

static void test_libc_equals_libdwarf(void **state)
{
    (void)state;
    struct diagnostics diagnostics = {0};
    struct symbolize_options options = {.skips_cache = true, .diagnostics = &diagnostics};
    const char *debug_directory = SYSROOT "/usr/lib/debug"; /* a cross build has its own libc */
    options.debug_directories = (text_array){.items = &debug_directory, .count = 1};
    struct binary binary;
    struct reference reference;
    struct link_map *libc;
    assert_int_equal(dlinfo(dlopen(LIBC_SO, RTLD_LAZY), RTLD_DI_LINKMAP, &libc), 0);
    assert_ok(binary_open(&binary, &options, libc->l_name));
    read_reference(&reference, &binary);
    assert_ok(binary_prepare(&binary, &reference.text_start, 1, true));
    assert_ok(dwarf_prepare_all(binary.dwarf));
    source_frame_array frames = {0};
    unsigned inlined = 0;
    for (uint64_t at = 0; at < reference.text_bytes; at += 3) {
        assert_ok(dwarf_find_frames(binary.dwarf, reference.text_start + at, &frames));
        inlined += compare_chain(&reference, reference.innermost[at], &frames);
    }
    assert_true(inlined > 10000);
    CLOSE_DEBUG(reference.debug);
    arena_deinit(&reference.arena);
    binary_close(&binary);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_libc_equals_libdwarf)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
