#include "symbolize/jit_history.h"

#include "base/sort.h"
#include "io/lines.h"
#include "symbolize/jit_map.h"

enum {
    PAGE_BITS = 12,
    CODE_BYTES_MAX = 1 << 26, /* a larger piece is no function */
};

struct jit_listing {
    uint32_t code;
    uint32_t next; /* an older one's position plus one */
};

enum status jit_history_new(struct arena *arena, struct jit_history **history)
{
    TRY(ARENA_NEW(arena, *history, 1));
    (*history)->arena = arena;
    return STATUS_OK;
}

enum status jit_history_add(struct jit_history *history, struct jit_code *code, struct slice name)
{
    struct arena *arena = history->arena;
    if (name.length > 0) {
        TRY(arena_copy(arena, name, &name));
        TRY(jit_describe(arena, name, &code->function));
    }
    if (code->size_bytes - 1 >= CODE_BYTES_MAX || code->start > UINT64_MAX - code->size_bytes)
        return STATUS_OK;
    for (uint64_t page = code->start >> PAGE_BITS;
         page <= (code->start + code->size_bytes - 1) >> PAGE_BITS; page++) {
        uint64_t next = 0;
        map_get(&history->listing_by_page, page, &next);
        TRY(ARRAY_PUSH(arena, history->listings,
                       (struct jit_listing){history->codes.count, (uint32_t)next}));
        TRY(map_put(arena, &history->listing_by_page, page, history->listings.count));
    }
    return ARRAY_PUSH(arena, history->codes, *code);
}

enum status jit_history_add_line(struct jit_history *history, struct slice line, uint64_t since_ns)
{
    struct jit_code code = {.since_ns = since_ns};
    struct slice name;
    return jit_map_parse_line(line, &code.start, &code.size_bytes, &name)
               ? jit_history_add(history, &code, name)
               : STATUS_OK;
}

enum status jit_history_add_map(struct jit_history *history, const char *path)
{
    SCRATCH_ARENA(scratch);
    SCRATCH_INPUT(input);
    struct lines lines;
    struct damage damage = {.path = path};
    TRY(input_open(&input, path, NULL));
    lines_init(&lines, &input, &scratch, &damage);
    for (struct line line; lines_next(&lines, &line) && !line.is_unfinished;)
        TRY(jit_history_add_line(history, line.text, 0));
    return lines_finish(&lines);
}

/* Yields the code that was ever at `address`, newest first. `*position` starts at 0. */
static const struct jit_code *next_code(const struct jit_history *history, uint64_t address,
                                        uint64_t *position)
{
    if (*position == 0)
        map_get(&history->listing_by_page, address >> PAGE_BITS, position);
    else
        *position = history->listings.items[*position - 1].next;
    for (; *position != 0; *position = history->listings.items[*position - 1].next) {
        const struct jit_code *code =
            &history->codes.items[history->listings.items[*position - 1].code];
        if (address - code->start < code->size_bytes)
            return code;
    }
    return NULL;
}

static struct source_frame frame_at(const struct jit_code *code, uint64_t address)
{
    struct source_frame frame = code->function;
    size_t after =
        count_keys_up_to(code->lines, code->line_count, sizeof *code->lines, address - code->start);
    if (after > 0 &&
        (frame.file.length == 0 || slice_equal(frame.file, code->lines[after - 1].file))) {
        frame.file = code->lines[after - 1].file;
        frame.line = code->lines[after - 1].line;
    }
    return frame;
}

enum jit_finding jit_history_find(const struct jit_history *history, uint64_t address,
                                  struct source_frame *frame)
{
    enum jit_finding finding = JIT_NOTHING;
    uint64_t position = 0;
    for (const struct jit_code *code; (code = next_code(history, address, &position));) {
        struct source_frame other = frame_at(code, address);
        if (finding == JIT_FOUND &&
            (!slice_equal(other.function, frame->function) ||
             !slice_equal(other.file, frame->file) || other.line != frame->line ||
             other.start_line != frame->start_line))
            return JIT_CONTESTED;
        *frame = other;
        finding = JIT_FOUND;
    }
    return finding;
}

bool jit_history_find_at(const struct jit_history *history, uint64_t address, uint64_t time_ns,
                         struct source_frame *frame)
{
    const struct jit_code *latest = NULL;
    uint64_t position = 0;
    for (const struct jit_code *code;
         !history->is_untimed && (code = next_code(history, address, &position));)
        if (code->since_ns <= time_ns && (!latest || code->since_ns > latest->since_ns))
            latest = code;
    if (latest)
        *frame = frame_at(latest, address);
    return latest != NULL;
}

bool jit_history_has_function_at(const struct jit_history *history, uint64_t address)
{
    const struct jit_code *code = next_code(history, address, &(uint64_t){0});
    return code && code->function.file.length > 0;
}
