/* The part of runtime.h that looks at binaries and at /proc. */
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/time.h"
#include "record/proc.h"
#include "record/runtime/runtime.h"
#include "symbolize/elf/file.h"

static Elf64_Sym symbol_at(const char *bytes, size_t symbol_bytes)
{
    union {
        Elf64_Sym wide;
        Elf32_Sym narrow;
    } symbol;
    memcpy(&symbol, bytes, symbol_bytes);
    return symbol_bytes == sizeof symbol.wide ? symbol.wide
                                              : (Elf64_Sym){.st_name = symbol.narrow.st_name,
                                                            .st_shndx = symbol.narrow.st_shndx,
                                                            .st_value = symbol.narrow.st_value};
}

/* Stripping leaves the dynamic symbols. */
static uint64_t find_export(const struct elf_file *file, const char *name)
{
    struct slice names = elf_file_section(file, ".dynstr"),
                 table = elf_file_section(file, ".dynsym");
    size_t size_bytes = strlen(name) + 1;
    if (names.length == 0 || !memmem(names.data, names.length, name, size_bytes))
        return 0;
    size_t symbol_bytes = file->address_bytes == 8 ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
    for (; table.length >= symbol_bytes; table = slice_skip(table, symbol_bytes)) {
        Elf64_Sym symbol = symbol_at(table.data, symbol_bytes);
        if (symbol.st_shndx != SHN_UNDEF &&
            slice_equal(slice_head(slice_skip(names, symbol.st_name), size_bytes),
                        (struct slice){name, size_bytes}))
            return symbol.st_value;
    }
    return 0;
}

struct runtime_binary runtime_binary_inspect(const char *path)
{
    SCRATCH_ARENA(scratch);
    struct runtime_binary binary = {0};
    struct elf_file file;
    if (elf_file_open(&file, &scratch, path) != STATUS_OK)
        return binary;
    binary.is_32_bit = file.address_bytes != 8;
    binary.is_stripped = elf_file_section(&file, ".symtab").length == 0;
    for (size_t i = 0; i < runtime_count && !binary.runtime; i++)
        if (find_export(&file, runtime_table[i]->symbols[0]) != 0)
            binary.runtime = runtime_table[i];
    for (size_t i = 0; binary.runtime && i < RUNTIME_SYMBOLS_MAX && binary.runtime->symbols[i]; i++)
        binary.symbols[i] = find_export(&file, binary.runtime->symbols[i]);
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(file.elf, i, &segment); i++) {
        if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_X))
            continue;
        if (binary.code_bytes == 0)
            binary.code_address = segment.p_vaddr, binary.code_offset = segment.p_offset;
        binary.code_bytes = segment.p_vaddr + segment.p_memsz - binary.code_address;
    }
    elf_file_close(&file);
    return binary;
}

/* The value of the runtime's variable when the process started. */
static enum status read_options(struct arena *scratch, const struct instance *instance,
                                struct slice *options)
{
    struct slice entries;
    TRY(proc_load(scratch, instance->pid, "environ", &entries));
    while (instance->runtime->variable && slice_take_until(&entries, '\0', options))
        if (slice_take(options, instance->runtime->variable) && slice_take(options, "="))
            return STATUS_OK;
    *options = SLICE("");
    return STATUS_OK;
}

static uint64_t birth_ns(pid_t pid)
{
    struct process_state state = {0};
    proc_read_state(pid, &state);
    uint64_t boot_ns = clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_BOOTTIME);
    /* A file's time is as coarse as the kernel's tick. */
    return boot_ns + state.start_ns - 2 * (NANOSECONDS_PER_SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
}

bool instance_wrote(const struct instance *instance, const char *path)
{
    struct stat state;
    return stat(path, &state) == 0 && timespec_ns(state.st_mtim) >= instance->born_ns;
}

enum status instance_describe(struct instance *instance)
{
    SCRATCH_ARENA(scratch);
    struct slice status, options;
    char first[8];
    /* An exec maps the binary before it places the arguments. */
    if (proc_read(instance->pid, "cmdline", first, sizeof first).length == 0)
        return STATUS_OK;
    instance->is_described = true;
    instance->own_pid = instance->pid;
    instance->born_ns = birth_ns(instance->pid);
    TRY(proc_load(&scratch, instance->pid, "status", &status));
    struct slice ids = proc_status_field(status, "NSpid:");
    for (uint64_t id; slice_to_decimal(slice_take_word(&ids), &id);)
        instance->own_pid = (pid_t)id;
    TRY(read_options(&scratch, instance, &options));
    instance->is_flagged = !instance->is_attached && instance->runtime->options &&
                           slice_contains(options, instance->runtime->options);
    return STATUS_OK;
}

enum status instance_was_given(struct instance *instance, const char *text, bool *was_given)
{
    SCRATCH_ARENA(scratch);
    struct slice words, options;
    TRY(proc_load(&scratch, instance->pid, "cmdline", &words));
    TRY(read_options(&scratch, instance, &options));
    const char *ours = instance->runtime->options;
    const char *at = instance->is_flagged && options.length > 0
                         ? memmem(options.data, options.length, ours, strlen(ours))
                         : NULL;
    size_t before = at ? (size_t)(at - options.data) : options.length;
    *was_given = slice_contains(words, text) || slice_contains(slice_head(options, before), text) ||
                 slice_contains(slice_skip(options, before + strlen(ours)), text);
    return STATUS_OK;
}

enum status instance_perf_map(struct instance *instance, const char **path)
{
    const char *folder;
    TRY(arena_format(&instance->arena, &folder, "/proc/%d/root/tmp", instance->pid));
    /* The path through /proc ends with the process, so it serves only for a /tmp that is not ours.
     */
    struct stat ours, theirs;
    bool is_apart = stat("/tmp", &ours) == 0 && stat(folder, &theirs) == 0 &&
                    (ours.st_dev != theirs.st_dev || ours.st_ino != theirs.st_ino);
    return arena_format(&instance->arena, path, "%s/perf-%d.map", is_apart ? folder : "/tmp",
                        instance->own_pid);
}
