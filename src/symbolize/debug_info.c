#include "symbolize/debug_info.h"

#include "symbolize/search.h"

/* So many lookups have paid for decompressing and for most units. Indexing the rest then spares
 * the next run from decompressing again for a few. */
enum {
    LARGE_QUERY_LOOKUPS = 10000
};

bool has_debug_info(const struct elf_file *file)
{
    return elf_file_find_section(file, ".debug_info", NULL) ||
           elf_file_find_section(file, ".zdebug_info", NULL);
}

static enum status read_sections(const struct elf_file *file, unsigned threads, bool leaves_info,
                                 struct dwarf_sections *to)
{
    const struct section_request requests[] = {
        {".debug_info", &to->info},         {".debug_line", &to->line},
        {".debug_str", &to->str},           {".debug_abbrev", &to->abbrev},
        {".debug_rnglists", &to->rnglists}, {".debug_ranges", &to->ranges},
        {".debug_line_str", &to->line_str}, {".debug_str_offsets", &to->str_offsets},
        {".debug_addr", &to->addr},         {".debug_aranges", &to->aranges},
    };
    to->is_big_endian = file->is_big_endian;
    return elf_file_sections(file, requests + leaves_info, COUNT_OF(requests) - leaves_info,
                             threads);
}

static enum status read_split_sections(const struct elf_file *file, unsigned threads,
                                       struct dwarf_sections *to)
{
    const struct section_request requests[] = {
        {".debug_info.dwo", &to->info},         {".debug_str.dwo", &to->str},
        {".debug_abbrev.dwo", &to->abbrev},     {".debug_str_offsets.dwo", &to->str_offsets},
        {".debug_rnglists.dwo", &to->rnglists}, {".debug_cu_index", &to->cu_index},
    };
    *to = (struct dwarf_sections){.is_big_endian = file->is_big_endian};
    return elf_file_sections(file, requests, COUNT_OF(requests), threads);
}

static enum status read_files(struct debug_info *info, struct dwarf_files *files)
{
    unsigned threads = info->options->threads;
    /* Whole indexes for the cache need all of .debug_info, and so do dwz's references. */
    if (!info->cache.path && !info->alternate.elf)
        TRY(section_stream_open(&info->packed_info, info->file, ".debug_info"));
    files->packed_info_bytes = info->packed_info.plain_bytes;
    TRY(read_sections(info->file, threads, files->packed_info_bytes > 0, &files->main));
    TRY(read_sections(&info->alternate, threads, false, &files->alternate));
    return read_split_sections(&info->package, threads, &files->package);
}

static enum status do_without(struct debug_info *info)
{
    warning(info->options->diagnostics, "%s; its code has symbol names only", failure_message());
    info->is_unreadable = true;
    return STATUS_OK;
}

static enum status load(void *context, struct dwarf_files *files)
{
    struct debug_info *info = context;
    info->was_read = true;
    enum status status = read_files(info, files);
    if (status != STATUS_INPUT)
        return status;
    *files = (struct dwarf_files){0};
    return do_without(info);
}

static enum status load_info(void *context, struct slice *bytes)
{
    struct debug_info *info = context;
    enum status status =
        elf_file_sections(info->file, &(struct section_request){".debug_info", bytes}, 1, 1);
    if (status != STATUS_INPUT)
        return status;
    *bytes = SLICE("");
    return do_without(info);
}

static enum status read_info(void *context, char *bytes, size_t length)
{
    struct debug_info *info = context;
    return section_stream_read(&info->packed_info, bytes, length);
}

static enum status copy_split_sections(struct arena *arena, const struct elf_file *file,
                                       struct dwarf_sections *sections)
{
    TRY(read_split_sections(file, 1, sections));
    struct slice *parts[] = {&sections->info, &sections->str, &sections->abbrev,
                             &sections->str_offsets, &sections->rnglists};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        TRY(arena_copy(arena, *parts[i], parts[i]));
    return mapped_check(&file->mapped);
}

static enum status load_split(void *context, struct arena *arena, struct slice directory,
                              struct slice name, struct dwarf_sections *sections)
{
    const struct debug_info *info = context;
    struct elf_file file = {0};
    TRY(search_split((struct file_search){arena, info->options, &file}, info->binary, directory,
                     name));
    enum status status = file.elf ? copy_split_sections(arena, &file, sections) : STATUS_INPUT;
    elf_file_close(&file);
    return status;
}

static uint64_t fingerprint(const struct debug_info *info)
{
    const struct elf_file *files[] = {info->file, &info->alternate, &info->package};
    uint64_t facts[COUNT_OF(files)][2];
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        facts[i][0] = files[i]->mapped.bytes.length;
        facts[i][1] = (uint64_t)files[i]->mapped.modified_ns;
    }
    return hash_bytes(facts, sizeof facts);
}

enum status debug_info_open(struct debug_info *info, const struct symbolize_options *options,
                            const struct elf_file *binary, const struct elf_file *file)
{
    *info = (struct debug_info){options, binary, file};
    struct arena *arena = file->arena;
    TRY(search_alternate((struct file_search){arena, options, &info->alternate}, file));
    TRY(search_package((struct file_search){arena, options, &info->package}, binary));
    if (!options->skips_cache)
        TRY(cache_open(&info->cache, arena, binary->build_id, fingerprint(info)));
    struct dwarf_source source = {
        info, load, load_info, read_info, load_split, options->threads, info->cache.path != NULL};
    struct dwarf *dwarf;
    TRY(dwarf_open_source(arena, &source, info->cache.saved, &dwarf));
    info->dwarf = dwarf;
    return STATUS_OK;
}

enum status debug_info_check(const struct debug_info *info)
{
    if (info->file)
        TRY(mapped_check(&info->file->mapped));
    TRY(mapped_check(&info->alternate.mapped));
    TRY(mapped_check(&info->package.mapped));
    return mapped_check(&info->cache.file);
}

void debug_info_save(struct debug_info *info, uint64_t lookup_count)
{
    if (!info->dwarf || !info->cache.path || !info->was_read || info->is_unreadable)
        return;
    if (lookup_count >= LARGE_QUERY_LOOKUPS && dwarf_prepare_all(info->dwarf) != STATUS_OK)
        return;
    /* A unit whose code is unknown would not be missed next time, and so not be warned of. */
    if (dwarf_has_news(info->dwarf) && dwarf_damaged_units(info->dwarf) == 0 &&
        debug_info_check(info) == STATUS_OK)
        cache_store(&info->cache, info->dwarf);
}

void debug_info_close(struct debug_info *info)
{
    section_stream_close(&info->packed_info);
    elf_file_close(&info->alternate);
    elf_file_close(&info->package);
    cache_close(&info->cache);
}
