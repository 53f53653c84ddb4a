#include "symbolize/elf/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static struct slice find_build_id(Elf_Data *data)
{
    GElf_Nhdr note;
    size_t name, content;
    for (size_t at = 0; data && (at = gelf_getnote(data, at, &note, &name, &content)) > 0;) {
        const char *bytes = data->d_buf;
        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == 4 && !memcmp(bytes + name, "GNU", 4))
            return (struct slice){bytes + content, note.n_descsz};
    }
    return SLICE("");
}

static enum status read_build_id(struct elf_file *file, struct arena *arena)
{
    struct slice id = SLICE("");
    for (Elf_Scn *section = NULL; id.length == 0 && (section = elf_nextscn(file->elf, section));) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_NOTE)
            id = find_build_id(elf_getdata(section, NULL));
    }
    char *text;
    TRY(ARENA_NEW(arena, text, 2 * id.length + 1));
    for (size_t i = 0; i < id.length; i++)
        snprintf(text + 2 * i, 3, "%02x", (uint8_t)id.data[i]);
    file->build_id = (struct slice){text, 2 * id.length};
    return STATUS_OK;
}

enum status elf_file_open(struct elf_file *file, struct arena *arena, const char *path)
{
    *file = (struct elf_file){.path = path};
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return FAIL(STATUS_INPUT, "%s: cannot open: %s", path, strerror(errno));
    struct stat state = {0};
    elf_version(EV_CURRENT);
    if (fstat(descriptor, &state) == 0 && S_ISREG(state.st_mode))
        file->elf = elf_begin(descriptor, ELF_C_READ_MMAP_PRIVATE, NULL);
    if (file->elf)
        elf_cntl(file->elf, ELF_C_FDREAD);
    close(descriptor);
    GElf_Ehdr header;
    enum status status = file->elf && gelf_getehdr(file->elf, &header)
                             ? read_build_id(file, arena)
                             : FAIL(STATUS_INPUT, "%s: is not an ELF file", path);
    if (status != STATUS_OK) {
        elf_file_close(file);
        return status;
    }
    file->inode = state.st_ino;
    file->modified_ns = state.st_mtim.tv_sec * 1000000000 + state.st_mtim.tv_nsec;
    file->is_big_endian = header.e_ident[EI_DATA] == ELFDATA2MSB;
    return STATUS_OK;
}

void elf_file_close(struct elf_file *file)
{
    elf_end(file->elf);
    file->elf = NULL;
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

struct slice elf_file_section(const struct elf_file *file, const char *name)
{
    size_t names;
    if (elf_getshdrstrndx(file->elf, &names) != 0)
        return SLICE("");
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS ||
            !slice_is(slice_of(elf_strptr(file->elf, names, header.sh_name)), name))
            continue;
        if ((header.sh_flags & SHF_COMPRESSED) && elf_compress(section, 0, 0) < 0)
            break;
        const Elf_Data *data = elf_getdata(section, NULL);
        if (data && data->d_buf)
            return (struct slice){data->d_buf, data->d_size};
    }
    return SLICE("");
}
