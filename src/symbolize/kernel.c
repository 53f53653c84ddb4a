/* Names a profile's kernel addresses from --kallsyms, or from the running kernel. */
#include <fcntl.h>
#include <unistd.h>

#include "symbolize/symbolize.h"

#define KERNEL_HALF 0xffff000000000000U
#define KERNEL_PATH "[kernel.kallsyms]"

bool is_kernel_location(const struct profile *profile, const struct location *location)
{
    struct slice path = profile_text(profile, profile->mappings.items[location->mapping].path);
    return slice_starts_with(path, "[kernel") ||
           (location->address >= KERNEL_HALF && !slice_is(path, "[vsyscall]"));
}

/* The kernel moves with each boot. perf records where `_text` was, as the mapping's offset. */
static uint64_t shift_since(const struct mapping *mapping, const struct symbol *text,
                            const struct symbol *stext)
{
    if (!text || mapping->file_offset < KERNEL_HALF ||
        (stext && stext->start == mapping->file_offset))
        return 0;
    return text->start - mapping->file_offset;
}

static enum status name_locations(struct binary *kernel, struct profile *profile, bool is_verified)
{
    const struct symbol *text = symbols_find_named(&kernel->symbols, SLICE("_text"));
    const struct symbol *stext = symbols_find_named(&kernel->symbols, SLICE("_stext"));
    struct mapping whole = {.start = KERNEL_HALF, .limit = UINT64_MAX};
    uint64_t shift = 0;
    ARRAY_EACH (mapping, profile->mappings)
        if (shift == 0 && slice_starts_with(profile_text(profile, mapping->path), "[kernel"))
            shift = shift_since(mapping, text, stext);
    if (shift != 0 && !is_verified)
        warning(kernel->options->diagnostics,
                "%s: is from another boot than the profile, so names are right only if the kernel "
                "is the same, and modules have none",
                kernel->path);
    for (uint32_t id = 1; id < profile->locations.count; id++) {
        struct location *location = &profile->locations.items[id];
        if (location_is_named(location) || !is_kernel_location(profile, location))
            continue;
        if (location->mapping == 0) {
            TRY(profile_intern(profile, SLICE(KERNEL_PATH), &whole.path));
            TRY(profile_add_mapping(profile, whole, &location->mapping));
        }
        const struct mapping *mapping = &profile->mappings.items[location->mapping];
        uint64_t pc = location->address - (location->flags & LOCATION_RETURN_ADDRESS);
        if (shift == 0 || (shift_since(mapping, text, stext) == shift && pc < mapping->limit))
            TRY(symbolize_location(kernel, pc + shift, profile, location));
    }
    return STATUS_OK;
}

/* Any other kernel's symbols would give wrong names. The build id decides; perf leaves it out of
 * pipes and compressed files, and then the host's name and release do. */
static enum status find_whether_running(struct profile *profile, bool *is_running)
{
    *is_running = profile->is_of_this_host;
    ARRAY_EACH (mapping, profile->mappings)
        if (slice_starts_with(profile_text(profile, mapping->path), "[kernel"))
            *is_running &= mapping->build_id == 0;
    char notes[4096];
    int descriptor = open("/sys/kernel/notes", O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return STATUS_OK;
    ssize_t length = read(descriptor, notes, sizeof notes);
    close(descriptor);
    struct slice id = build_id_in_notes(cursor_over((struct slice){notes, (size_t)MAX(length, 0)}));
    TRY(build_id_text(&profile->arena, id, &id));
    ARRAY_EACH (mapping, profile->mappings)
        *is_running |= slice_starts_with(profile_text(profile, mapping->path), "[kernel") &&
                       build_ids_match(profile_text(profile, mapping->build_id), id);
    return STATUS_OK;
}

enum status symbolize_kernel(const struct symbolize_options *options, struct profile *profile)
{
    bool is_needed = false, is_running = false;
    for (uint32_t id = 1; id < profile->locations.count && !is_needed; id++)
        is_needed = !location_is_named(&profile->locations.items[id]) &&
                    is_kernel_location(profile, &profile->locations.items[id]);
    if (is_needed && !options->kallsyms)
        TRY(find_whether_running(profile, &is_running));
    if (!is_needed || (!options->kallsyms && !is_running))
        return STATUS_OK;
    struct symbolize_options chosen = *options;
    chosen.kallsyms = is_running ? "/proc/kallsyms" : options->kallsyms;
    struct binary kernel;
    enum status status = binary_open_kernel(&kernel, &chosen);
    /* The kernel may hide its addresses from this user. */
    if (status != STATUS_OK)
        return status == STATUS_INPUT && is_running ? STATUS_OK : status;
    status = name_locations(&kernel, profile, is_running);
    binary_close(&kernel);
    return status;
}
