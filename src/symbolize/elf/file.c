#include "symbolize/elf/file.h"

#include <errno.h>

#include "io/shortage.h"

enum status build_id_text(struct arena *arena, struct slice bytes, struct slice *text)
{
    char *digits;
    TRY(ARENA_NEW(arena, digits, 2 * bytes.length + 1));
    for (size_t i = 0; i < 2 * bytes.length; i++)
        digits[i] = "0123456789abcdef"[(uint8_t)bytes.data[i / 2] >> (i % 2 ? 0 : 4) & 15];
    *text = (struct slice){digits, 2 * bytes.length};
    return STATUS_OK;
}

struct slice build_id_in_notes(struct cursor notes)
{
    while (cursor_left(&notes) > 0) {
        uint64_t name_bytes = cursor_u32(&notes), content_bytes = cursor_u32(&notes);
        uint32_t type = cursor_u32(&notes);
        struct slice name = cursor_bytes(&notes, name_bytes + -name_bytes % 4);
        struct slice content = cursor_bytes(&notes, content_bytes);
        if (type == NT_GNU_BUILD_ID && slice_equal(name, SLICE("GNU\0")))
            return content;
        cursor_skip(&notes, -content_bytes % 4);
    }
    return SLICE("");
}

bool build_ids_match(struct slice recorded, struct slice actual)
{
    if (actual.length == 0 || !slice_equal(slice_head(recorded, actual.length), actual))
        return false;
    for (size_t i = actual.length; i < recorded.length; i++)
        if (recorded.data[i] != '0')
            return false;
    return true;
}

static struct slice bytes_between(const struct elf_file *file, uint64_t offset, uint64_t length)
{
    struct slice bytes = slice_head(slice_skip(file->bytes, offset), length);
    return bytes.length == length ? bytes : SLICE("");
}

struct slice elf_file_stored_bytes(const struct elf_file *file, const GElf_Shdr *header)
{
    return bytes_between(file, header->sh_offset,
                         header->sh_type == SHT_NOBITS ? 0 : header->sh_size);
}

static struct slice find_build_id(const struct elf_file *file)
{
    struct slice id = SLICE("");
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; id.length == 0 && (section = elf_nextscn(file->elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_NOTE)
            id = build_id_in_notes(elf_cursor(file, elf_file_stored_bytes(file, &header)));
    GElf_Phdr segment;
    for (int i = 0; id.length == 0 && gelf_getphdr(file->elf, i, &segment); i++)
        if (segment.p_type == PT_NOTE)
            id = build_id_in_notes(
                elf_cursor(file, bytes_between(file, segment.p_offset, segment.p_filesz)));
    return id;
}

/* libelf copies a table that is unaligned or of the other byte order when it is first used. That
 * happens here, so that no later look-up takes a want of memory for the table's end. */
static enum status start_libelf(struct elf_file *file)
{
    elf_version(EV_CURRENT);
    errno = 0;
    file->elf = elf_memory((char *)file->bytes.data, file->bytes.length);
    bool has_segments = gelf_getphdr(file->elf, 0, &(GElf_Phdr){0});
    bool has_sections = gelf_getshdr(elf_getscn(file->elf, 0), &(GElf_Shdr){0});
    return !(has_segments && has_sections) && errno == ENOMEM ? fail_for_memory("libelf")
                                                              : STATUS_OK;
}

static enum status read_header(struct elf_file *file)
{
    GElf_Ehdr header;
    if (slice_starts_with(file->bytes, ELFMAG))
        TRY(start_libelf(file));
    if (!file->elf || !gelf_getehdr(file->elf, &header))
        return FAIL(STATUS_INPUT, "%s: is not an ELF file", file->path);
    uint64_t table_bytes = (uint64_t)header.e_shnum * header.e_shentsize;
    if (bytes_between(file, header.e_shoff, table_bytes).length != table_bytes)
        return FAIL(STATUS_INPUT, "%s: byte %zu: is cut short before its section headers",
                    file->path, file->bytes.length);
    file->machine = header.e_machine;
    file->type = header.e_type;
    file->address_bytes = header.e_ident[EI_CLASS] == ELFCLASS32 ? 4 : 8;
    file->is_big_endian = header.e_ident[EI_DATA] == ELFDATA2MSB;
    return build_id_text(file->arena, find_build_id(file), &file->build_id);
}

enum status elf_file_open_bytes(struct elf_file *file, struct arena *arena, const char *path,
                                struct slice bytes)
{
    *file = (struct elf_file){.path = path, .arena = arena, .bytes = bytes};
    enum status status = read_header(file);
    if (status != STATUS_OK)
        elf_file_close(file);
    return status;
}

enum status elf_file_open(struct elf_file *file, struct arena *arena, const char *path)
{
    *file = (struct elf_file){.path = path};
    struct mapped_file mapped;
    TRY(mapped_open(&mapped, path));
    enum status status = elf_file_open_bytes(file, arena, path, mapped.bytes);
    if (status == STATUS_OK)
        file->mapped = mapped;
    else
        mapped_close(&mapped);
    return status;
}

void elf_file_close(struct elf_file *file)
{
    elf_end(file->elf);
    file->elf = NULL;
    mapped_close(&file->mapped);
}

bool elf_file_address(const struct elf_file *file, uint64_t file_offset, uint64_t *address)
{
    bool is_found = false;
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
        if (segment.p_type != PT_LOAD || file_offset - segment.p_offset >= segment.p_filesz)
            continue;
        *address = file_offset - segment.p_offset + segment.p_vaddr;
        is_found = true;
        if (segment.p_flags & PF_X)
            break;
    }
    return is_found;
}

static bool find_segment(const struct elf_file *file, uint64_t address, GElf_Phdr *segment)
{
    for (int i = 0; gelf_getphdr(file->elf, i, segment); i++)
        if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_memsz)
            return true;
    return false;
}

bool elf_file_has_code_at(const struct elf_file *file, uint64_t address)
{
    GElf_Phdr segment;
    return find_segment(file, address, &segment) && (segment.p_flags & PF_X);
}

struct slice elf_file_bytes_at(const struct elf_file *file, uint64_t address)
{
    GElf_Phdr segment;
    if (!find_segment(file, address, &segment))
        return SLICE("");
    return slice_skip(bytes_between(file, segment.p_offset, segment.p_filesz),
                      address - segment.p_vaddr);
}

bool elf_file_find_section(const struct elf_file *file, const char *name, GElf_Shdr *header)
{
    size_t names;
    GElf_Shdr unwanted;
    header = header ? header : &unwanted;
    if (!file->elf || elf_getshdrstrndx(file->elf, &names) != 0)
        return false;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
        if (gelf_getshdr(section, header) && header->sh_type != SHT_NOBITS &&
            slice_is(slice_of(elf_strptr(file->elf, names, header->sh_name)), name))
            return true;
    return false;
}
