/* The public symbolizer: a binary behind an opaque handle. */
#include "profctl/symbolizer.h"
#include "symbolize/binary.h"

struct profctl_symbolizer {
    struct arena arena;
    struct diagnostics diagnostics;
    struct symbolize_options options;
    struct binary binary;
    bool is_open;
    ARRAY(struct profctl_frame) frames;
    enum unresolved reason;
};

static enum status require_open(const struct profctl_symbolizer *symbolizer, bool is_open)
{
    if (symbolizer->is_open == is_open)
        return STATUS_OK;
    return FAIL(STATUS_USAGE, "this call must come %s profctl_symbolizer_open",
                is_open ? "after" : "before");
}

enum profctl_status profctl_symbolizer_create(struct profctl_symbolizer **symbolizer)
{
    struct arena arena = {0};
    if (ARENA_NEW(&arena, *symbolizer, 1) != STATUS_OK)
        return PROFCTL_LIMIT;
    (*symbolizer)->arena = arena;
    (*symbolizer)->options.diagnostics = &(*symbolizer)->diagnostics;
    return PROFCTL_OK;
}

void profctl_symbolizer_destroy(struct profctl_symbolizer *symbolizer)
{
    if (!symbolizer)
        return;
    if (symbolizer->is_open)
        binary_close(&symbolizer->binary);
    arena_deinit(&symbolizer->arena);
}

static enum status copy_setting(struct profctl_symbolizer *symbolizer, const char *path,
                                const char **copy)
{
    TRY(require_open(symbolizer, false));
    return arena_format(&symbolizer->arena, copy, "%s", path);
}

enum profctl_status profctl_symbolizer_add_debug_directory(struct profctl_symbolizer *symbolizer,
                                                           const char *path)
{
    enum status status = copy_setting(symbolizer, path, &path);
    if (status == STATUS_OK)
        status = ARRAY_PUSH(&symbolizer->arena, symbolizer->options.debug_directories, path);
    return (enum profctl_status)status;
}

enum profctl_status profctl_symbolizer_set_sysroot(struct profctl_symbolizer *symbolizer,
                                                   const char *path)
{
    return (enum profctl_status)copy_setting(symbolizer, path, &symbolizer->options.sysroot);
}

enum profctl_status profctl_symbolizer_set_cache(struct profctl_symbolizer *symbolizer, int is_on)
{
    enum status status = require_open(symbolizer, false);
    if (status == STATUS_OK)
        symbolizer->options.skips_cache = !is_on;
    return (enum profctl_status)status;
}

void profctl_symbolizer_set_message_handler(struct profctl_symbolizer *symbolizer,
                                            profctl_message_handler *handler, void *context)
{
    symbolizer->diagnostics.handler = handler;
    symbolizer->diagnostics.context = context;
}

enum profctl_status profctl_symbolizer_open(struct profctl_symbolizer *symbolizer, const char *path)
{
    enum status status = require_open(symbolizer, false);
    if (status == STATUS_OK)
        status = binary_open(&symbolizer->binary, &symbolizer->options, path);
    symbolizer->is_open |= status == STATUS_OK;
    return (enum profctl_status)status;
}

enum profctl_status profctl_symbolizer_prepare(struct profctl_symbolizer *symbolizer,
                                               const uint64_t *addresses, size_t count)
{
    enum status status = require_open(symbolizer, true);
    if (status == STATUS_OK)
        status = binary_prepare(&symbolizer->binary, addresses, count, false);
    return (enum profctl_status)status;
}

static const char *text_of(struct slice text)
{
    return text.length > 0 ? text.data : "";
}

static enum status look_up(struct profctl_symbolizer *symbolizer, uint64_t address)
{
    symbolizer->frames.count = 0;
    symbolizer->reason = UNRESOLVED_NONE;
    TRY(require_open(symbolizer, true));
    struct resolution found;
    TRY(binary_find_frames(&symbolizer->binary, address, &found));
    TRY(binary_check(&symbolizer->binary));
    for (size_t i = 0; i < found.frame_count; i++) {
        struct source_frame frame = found.frames[i];
        TRY(ARRAY_PUSH(&symbolizer->arena, symbolizer->frames,
                       (struct profctl_frame){text_of(frame.function), text_of(frame.linkage_name),
                                              text_of(frame.file), (uint32_t)frame.line,
                                              (uint32_t)frame.column, i + 1 < found.frame_count}));
    }
    if (found.frame_count == 0)
        symbolizer->reason = binary_reason(&symbolizer->binary, address);
    return STATUS_OK;
}

enum profctl_status profctl_symbolizer_lookup(struct profctl_symbolizer *symbolizer,
                                              uint64_t address)
{
    return (enum profctl_status)look_up(symbolizer, address);
}

const struct profctl_frame *profctl_symbolizer_frame(const struct profctl_symbolizer *symbolizer,
                                                     size_t position)
{
    return position < symbolizer->frames.count ? &symbolizer->frames.items[position] : NULL;
}

const char *profctl_symbolizer_reason(const struct profctl_symbolizer *symbolizer)
{
    return unresolved_name(symbolizer->reason);
}
