#include "record/preload/short_rule.h"

#include <libdwarf/dwarf.h>
#include <link.h>

#include "base/cursor.h"
#include "record/preload/preload.h"
#include "symbolize/unwind/cfi.h"

enum {
#ifdef __x86_64__
    FRAME_REGISTER = 6,
    STACK_REGISTER = 7,
#else
    FRAME_REGISTER = 29,
    STACK_REGISTER = 31,
#endif
    PLT_ENTRY_BYTES = 16,
    PLT_PUSHED_AT = 11,
};

/* Through the sorted table in .eh_frame_hdr, in the one layout that linkers write. */
static bool search_eh_frame(const struct dl_find_object *object, uint64_t pc,
                            struct frame_rule *rule)
{
    const char *header = object->dlfo_eh_frame, *start = object->dlfo_map_start;
    if (!header || header[0] != 1 || header[2] != DW_EH_PE_udata4 ||
        header[3] != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
        return false;
    const int32_t *table = (const int32_t *)header + 3; /* pairs of a start and an entry */
    size_t low = 0, high = (uint32_t)table[-1];
    while (low < high) {
        size_t middle = (low + high) / 2;
        if ((uint64_t)(header + table[2 * middle]) <= pc)
            low = middle + 1;
        else
            high = middle;
    }
    /* The section's size is not mapped, so the entries' own lengths are the bounds. */
    struct cfi_section section = {{start, PTRDIFF_MAX / 4}, (uint64_t)start, 8, true};
    return low > 0 &&
           cfi_read_rule(&section, (uint64_t)(header + table[2 * low - 1] - start), pc, rule);
}

static struct slice find_debug_frame(struct slice file)
{
    const Elf64_Ehdr *header = (const void *)file.data;
    if (file.length < sizeof *header || header->e_shoff % _Alignof(Elf64_Shdr) != 0)
        return SLICE("");
    struct slice table = slice_skip(file, header->e_shoff);
    const Elf64_Shdr *sections = (const void *)table.data;
    size_t count = MIN(header->e_shnum, table.length / sizeof *sections);
    for (size_t i = 0; i < count && header->e_shstrndx < count; i++) {
        struct slice name =
            slice_skip(file, sections[header->e_shstrndx].sh_offset + sections[i].sh_name);
        if (slice_starts_with(name, ".debug_frame") && !(sections[i].sh_flags & SHF_COMPRESSED))
            return slice_head(slice_skip(file, sections[i].sh_offset), sections[i].sh_size);
    }
    return SLICE("");
}

static struct short_rule shorten(const struct frame_rule *full, uint64_t pc)
{
    if (full->is_signal_frame || full->return_address.kind == RECOVER_NOTHING)
        return (struct short_rule){.kind = full->is_signal_frame ? FRAME_SIGNAL : FRAME_OUTERMOST};
    struct recovery base = full->frame_address;
    enum frame_kind kind = base.base == STACK_REGISTER   ? FRAME_BY_STACK
                           : base.base == FRAME_REGISTER ? FRAME_BY_FRAME
                                                         : FRAME_UNKNOWN;
    /* Compilers use two expressions: one for a realigned stack, and one for the PLT. */
    if (base.kind == RECOVER_EXPRESSION) {
        struct cursor code = cursor_over(base.expression);
        uint8_t first = cursor_u8(&code);
        base.offset = cursor_sleb(&code);
        uint8_t second = cursor_u8(&code);
        if (first == DW_OP_breg0 + FRAME_REGISTER && second == DW_OP_deref && !cursor_left(&code))
            kind = FRAME_REALIGNED;
        else if (first == DW_OP_breg0 + STACK_REGISTER && second == DW_OP_breg16)
            kind = FRAME_BY_STACK, base.offset += pc % PLT_ENTRY_BYTES >= PLT_PUSHED_AT ? 8 : 0;
    }
    int64_t frame_offset = 0;
    int64_t return_offset =
        full->return_address.kind == RECOVER_AT_OFFSET ? full->return_address.offset : 0;
    for (uint32_t i = 0; i < full->saved_count; i++)
        if (full->saved[i].target == FRAME_REGISTER && full->saved[i].kind == RECOVER_AT_OFFSET)
            frame_offset = full->saved[i].offset;
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wconversion" /* whether they fit is checked next */
    struct short_rule rule = {base.offset, frame_offset / 8, return_offset / 8, kind};
#pragma GCC diagnostic pop
    bool fits = rule.frame_slot * 8L == frame_offset && rule.return_slot * 8L == return_offset;
    return fits ? rule : (struct short_rule){.kind = FRAME_UNKNOWN};
}

struct short_rule short_rule_find(uint64_t pc)
{
    struct short_rule rule = {.kind = FRAME_UNKNOWN};
    struct dl_find_object object;
    struct frame_rule full;
    if (_dl_find_object((void *)pc, &object) != 0)
        return rule;
    if (search_eh_frame(&object, pc, &full))
        return shorten(&full, pc);
    /* The loader does not map .debug_frame, so it is read from the file. */
    const char *path = object.dlfo_link_map->l_name;
    uint64_t linked = pc - object.dlfo_link_map->l_addr;
    struct slice file = private_file(*path ? path : "/proc/self/exe");
    struct cfi_section section = {find_debug_frame(file), .address_bytes = 8};
    struct cfi_entry entry;
    for (uint64_t offset = 0;
         rule.kind == FRAME_UNKNOWN && cfi_next_entry(&section, &offset, &entry);)
        if (linked - entry.start < entry.limit - entry.start &&
            cfi_read_rule(&section, entry.offset, linked, &full))
            rule = shorten(&full, pc);
    if (file.length > 0)
        private_memory_free((void *)file.data, file.length);
    return rule;
}
