#include "record/loaded_image.h"

#include <elf.h>
#include <sys/mman.h>
#include <unistd.h>

#include "io/file.h"
#include "read/maps.h"
#include "record/proc.h"

enum {
    IMAGE_MAX_BYTES = 1 << 30,
    /* How linkers write the pointer at the start of .eh_frame_hdr: DW_EH_PE_pcrel | sdata4. */
    RELATIVE_32_BITS = 0x1b,
};

#define SECTION_NAMES "\0.shstrtab\0.dynstr\0.dynsym\0.eh_frame\0.text"

enum section {
    SECTION_NAME_TABLE = 1,
    SECTION_STRINGS,
    SECTION_SYMBOLS,
    SECTION_FRAMES,
    SECTION_CODE,
    SECTION_COUNT,
};

struct loaded {
    struct slice bytes;
    Elf64_Ehdr header;
    uint64_t base;
    Elf64_Shdr sections[SECTION_COUNT];
};

static bool read_at(const struct loaded *image, uint64_t offset, void *value, size_t size_bytes)
{
    struct slice rest = slice_skip(image->bytes, offset);
    if (rest.length >= size_bytes)
        memcpy(value, rest.data, size_bytes);
    return rest.length >= size_bytes;
}

static bool read_segment(const struct loaded *image, unsigned position, Elf64_Phdr *segment)
{
    return position < image->header.e_phnum &&
           read_at(image, image->header.e_phoff + position * sizeof *segment, segment,
                   sizeof *segment);
}

/* Starts a section at a linked address, and has it reach to the end of that segment. */
static void place(struct loaded *image, enum section which, uint64_t address)
{
    Elf64_Phdr segment;
    for (unsigned i = 0; read_segment(image, i, &segment); i++) {
        uint64_t inside = address - segment.p_vaddr, offset = segment.p_offset + inside;
        if (segment.p_type != PT_LOAD || inside >= segment.p_filesz || offset > image->bytes.length)
            continue;
        image->sections[which].sh_addr = address;
        image->sections[which].sh_offset = offset;
        image->sections[which].sh_size =
            MIN(segment.p_filesz - inside, image->bytes.length - offset);
    }
}

/* The loader has added the base to the addresses here. No entry counts the symbols, so they are
 * taken to end where the next table starts. */
static void find_symbols(struct loaded *image, const Elf64_Phdr *dynamic)
{
    Elf64_Shdr *symbols = &image->sections[SECTION_SYMBOLS];
    for (int pass = 0; pass < 2; pass++) {
        Elf64_Dyn entry;
        for (uint64_t at = dynamic->p_offset;
             read_at(image, at, &entry, sizeof entry) && entry.d_tag != DT_NULL;
             at += sizeof entry) {
            uint64_t address =
                entry.d_un.d_ptr - (entry.d_un.d_ptr >= image->base ? image->base : 0);
            bool is_table = entry.d_tag == DT_STRTAB || entry.d_tag == DT_VERSYM ||
                            entry.d_tag == DT_HASH || entry.d_tag == DT_GNU_HASH;
            if (pass == 0 && (entry.d_tag == DT_SYMTAB || entry.d_tag == DT_STRTAB))
                place(image, entry.d_tag == DT_SYMTAB ? SECTION_SYMBOLS : SECTION_STRINGS, address);
            else if (pass == 1 && is_table && address > symbols->sh_addr)
                symbols->sh_size = MIN(symbols->sh_size, address - symbols->sh_addr);
            else if (pass == 1 && entry.d_tag == DT_STRSZ)
                image->sections[SECTION_STRINGS].sh_size =
                    MIN(image->sections[SECTION_STRINGS].sh_size, entry.d_un.d_val);
        }
    }
    symbols->sh_size -= symbols->sh_size % sizeof(Elf64_Sym);
    /* The symbols name sections by their old numbers. */
    for (uint64_t at = 0; at < symbols->sh_size; at += sizeof(Elf64_Sym)) {
        Elf64_Sym symbol;
        char *bytes = (char *)image->bytes.data + symbols->sh_offset + at;
        memcpy(&symbol, bytes, sizeof symbol);
        if (symbol.st_shndx != SHN_UNDEF && symbol.st_shndx < SHN_LORESERVE)
            symbol.st_shndx =
                ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT ? SECTION_FRAMES : SECTION_CODE;
        memcpy(bytes, &symbol, sizeof symbol);
    }
}

static void find_frames(struct loaded *image, const Elf64_Phdr *index)
{
    struct {
        uint8_t version, encoding, unused[2];
        int32_t distance;
    } start;
    if (read_at(image, index->p_offset, &start, sizeof start) && start.encoding == RELATIVE_32_BITS)
        place(image, SECTION_FRAMES, index->p_vaddr + 4 + (uint64_t)(int64_t)start.distance);
}

bool loaded_image_add_sections(char *bytes, size_t size_bytes, uint64_t base)
{
    struct loaded image = {
        {bytes, size_bytes},
        .base = base,
        .sections = {[SECTION_NAME_TABLE] = {1, SHT_STRTAB,
                                             .sh_offset = size_bytes + sizeof image.sections,
                                             .sh_size = sizeof SECTION_NAMES},
                     [SECTION_STRINGS] = {11, SHT_STRTAB, SHF_ALLOC},
                     [SECTION_SYMBOLS] = {19, SHT_DYNSYM, SHF_ALLOC, .sh_link = SECTION_STRINGS,
                                          .sh_addralign = 8, .sh_entsize = sizeof(Elf64_Sym)},
                     [SECTION_FRAMES] = {27, SHT_PROGBITS, SHF_ALLOC},
                     [SECTION_CODE] = {37, SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR}}};
    _Static_assert(sizeof image.sections + sizeof SECTION_NAMES <= LOADED_IMAGE_SPARE_BYTES,
                   "fits");
    if (!read_at(&image, 0, &image.header, sizeof image.header) ||
        memcmp(image.header.e_ident, ELFMAG, SELFMAG) != 0 ||
        image.header.e_ident[EI_CLASS] != ELFCLASS64)
        return false;
    Elf64_Phdr segment, dynamic = {0};
    for (unsigned i = 0; read_segment(&image, i, &segment); i++) {
        if (segment.p_type == PT_DYNAMIC)
            dynamic = segment;
        else if (segment.p_type == PT_GNU_EH_FRAME && image.sections[SECTION_FRAMES].sh_size == 0)
            find_frames(&image, &segment);
        else if (segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
                 image.sections[SECTION_CODE].sh_size == 0)
            place(&image, SECTION_CODE, segment.p_vaddr);
    }
    if (dynamic.p_type == PT_DYNAMIC)
        find_symbols(&image, &dynamic);
    image.header.e_shoff = size_bytes;
    image.header.e_shentsize = sizeof(Elf64_Shdr);
    image.header.e_shnum = SECTION_COUNT;
    image.header.e_shstrndx = SECTION_NAME_TABLE;
    memcpy(bytes, &image.header, sizeof image.header);
    memcpy(bytes + size_bytes, image.sections, sizeof image.sections);
    memcpy(bytes + size_bytes + sizeof image.sections, SECTION_NAMES, sizeof SECTION_NAMES);
    return true;
}

static enum status copy_image(struct arena *arena, pid_t thread, uint64_t inode, struct slice *copy)
{
    ARRAY(struct mapping) parts = {0};
    struct slice maps;
    uint64_t size_bytes = 0;
    TRY(proc_load(arena, thread, "maps", &maps));
    for (struct slice line, permissions, path; slice_take_until(&maps, '\n', &line);) {
        struct mapping part = {0};
        if (!maps_parse_line(line, &part, &permissions, &path) || part.inode != inode ||
            permissions.data[0] != 'r')
            continue;
        TRY(ARRAY_PUSH(arena, parts, part));
        size_bytes = MAX(size_bytes, part.file_offset + (part.limit - part.start));
    }
    char *image;
    if (parts.count == 0 || size_bytes > IMAGE_MAX_BYTES)
        return STATUS_INPUT;
    TRY(ARENA_NEW(arena, image, size_bytes + LOADED_IMAGE_SPARE_BYTES));
    ARRAY_EACH (part, parts)
        proc_copy_memory(thread, part->start, image + part->file_offset, part->limit - part->start);
    *copy = (struct slice){image, size_bytes + LOADED_IMAGE_SPARE_BYTES};
    return loaded_image_add_sections(image, size_bytes, parts.items[0].start) ? STATUS_OK
                                                                              : STATUS_INPUT;
}

int loaded_image_copy(pid_t thread, uint64_t inode)
{
    SCRATCH_ARENA(scratch);
    struct slice image;
    if (copy_image(&scratch, thread, inode, &image) != STATUS_OK)
        return -1;
    int descriptor = memfd_create("profctl-image", MFD_CLOEXEC);
    if (descriptor < 0 || file_write_all(descriptor, image.data, image.length) == 0)
        return descriptor;
    close(descriptor);
    return -1;
}
