#include "record/saving.h"

#include "formats/save.h"
#include "record/directory.h"
#include "symbolize/symbolize.h"

/* The program's vdso is ours, unless it has 32 bits. */
static enum status identify_vdso(const struct symbolize_options *options, struct profile *profile)
{
    struct binary vdso;
    enum status status = binary_open_vdso(&vdso, options);
    if (status != STATUS_OK)
        return status == STATUS_INPUT ? STATUS_OK : status;
    uint32_t build_id;
    status = profile_intern(profile, vdso.file.build_id, &build_id);
    binary_close(&vdso);
    TRY(status);
    ARRAY_EACH (mapping, profile->mappings)
        if (slice_is(profile_text(profile, mapping->path), "[vdso]") && mapping->start > UINT32_MAX)
            mapping->build_id = build_id;
    return STATUS_OK;
}

/* It is the running kernel, which may hide its addresses from this user. */
static enum status name_kernel(struct symbolize_options options, struct profile *profile)
{
    if (options.is_disabled || options.kallsyms)
        return STATUS_OK;
    options.kallsyms = "/proc/kallsyms";
    enum status status = symbolize_kernel(&options, profile);
    return status == STATUS_INPUT ? STATUS_OK : status;
}

enum status recording_symbolize(const struct record_options *options, struct recording *recording,
                                struct profile *profile)
{
    TRY(identify_vdso(&recording->symbolize, profile));
    TRY(name_kernel(recording->symbolize, profile));
    TRY(symbolize_profile(&recording->symbolize, profile));
    return symbolize_warn(profile, recording->directory, options->read.diagnostics);
}

enum status recording_save_profile(const struct record_options *options,
                                   struct recording *recording, const struct profile *profile,
                                   const char *name)
{
    const char *path;
    const struct format *format;
    TRY(run_directory_path(recording, name, &path));
    TRY(format_find_writer(NULL, path, &format));
    struct writing writing = {.profile = profile, .diagnostics = options->read.diagnostics};
    return save_file(format, writing, path, false);
}
