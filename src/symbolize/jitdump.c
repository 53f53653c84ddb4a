/* Jitdump files, as Linux's tools/perf/Documentation/jitdump-specification.txt describes them. */
#include "base/cursor.h"
#include "base/sort.h"
#include "symbolize/jit_history.h"

enum {
    MAGIC = 0x4a695444,
    HEADER_BYTES = 40,
    RECORD_HEADER_BYTES = 16,
    FLAG_PROCESSOR_CLOCK = 1,
    /* V8 adds to each line's address the size of the ELF header that `perf inject` would write. */
    V8_LINE_SHIFT_BYTES = 0x40,
};

enum record_kind {
    CODE_LOAD,
    CODE_MOVE,
    CODE_LINES,
};

struct dump {
    struct jit_history *history;
    struct arena scratch;
    struct strings *files;
    struct map code_by_index;
    struct map lines_by_address; /* where the record of lines starts that precedes that code */
    struct cursor whole;
};

static enum status read_lines(struct dump *dump, uint64_t offset, uint64_t origin,
                              struct jit_code *code)
{
    struct arena *arena = dump->history->arena;
    struct cursor at = dump->whole;
    cursor_seek(&at, offset + 4);
    struct cursor record = cursor_part(&at, cursor_u32(&at) - 8);
    cursor_skip(&record, 16);
    ARRAY(struct jit_line) lines = {0};
    uint32_t file = 0;
    for (uint64_t left = cursor_u64(&record); left > 0; left--) {
        struct jit_line line = {cursor_u64(&record) - origin};
        line.line = (int32_t)(cursor_u32(&record) & INT32_MAX);
        cursor_skip(&record, 4);
        struct slice name = cursor_string(&record);
        if (record.failed)
            break;
        slice_take(&name, "file://");
        if (!slice_is(name, "\xff")) /* which means the same file again */
            TRY(strings_intern(arena, dump->files, name, &file));
        line.file = strings_text(dump->files, file);
        TRY(ARRAY_PUSH(arena, lines, line));
    }
    TRY(ARRAY_SORT_BY_KEY(&dump->scratch, lines));
    code->lines = lines.items;
    code->line_count = lines.count;
    return STATUS_OK;
}

static enum status load_code(struct dump *dump, struct cursor *record, uint64_t time_ns)
{
    cursor_skip(record, 16); /* the process, the thread, and the address once more */
    struct jit_code code = {cursor_u64(record), .since_ns = time_ns};
    code.size_bytes = cursor_u64(record);
    uint64_t index = cursor_u64(record), offset;
    struct slice name = cursor_string(record);
    if (record->failed || name.length == 0)
        return STATUS_OK;
    TRY(jit_describe(&dump->scratch, name, &code.function));
    bool is_v8 = !slice_equal(code.function.function, name);
    if (map_remove(&dump->lines_by_address, code.start, &offset))
        TRY(read_lines(dump, offset, code.start + (is_v8 ? V8_LINE_SHIFT_BYTES : 0), &code));
    uint32_t position = dump->history->codes.count;
    TRY(jit_history_add(dump->history, &code, name));
    return position < dump->history->codes.count
               ? map_put(&dump->scratch, &dump->code_by_index, index, position)
               : STATUS_OK;
}

static enum status move_code(struct dump *dump, struct cursor *record, uint64_t time_ns)
{
    cursor_skip(record, 24); /* the process, the thread, the new address once more, and the old */
    uint64_t start = cursor_u64(record), position;
    cursor_skip(record, 8);
    if (!map_get(&dump->code_by_index, cursor_u64(record), &position) || record->failed)
        return STATUS_OK;
    struct jit_code code = dump->history->codes.items[position];
    code.start = start;
    code.since_ns = time_ns;
    return jit_history_add(dump->history, &code, SLICE(""));
}

static enum status read_records(struct dump *dump, struct cursor file, struct damage *damage)
{
    while (cursor_left(&file) > 0) {
        uint64_t offset = cursor_offset(&file);
        uint32_t kind = cursor_u32(&file), size_bytes = cursor_u32(&file);
        uint64_t time_ns = cursor_u64(&file);
        struct cursor record = cursor_part(&file, (uint64_t)size_bytes - RECORD_HEADER_BYTES);
        if (file.failed) {
            damage_at_byte(damage, offset,
                           "a record is cut short or damaged, so later code has no names");
            break;
        }
        if (kind == CODE_LOAD)
            TRY(load_code(dump, &record, time_ns));
        else if (kind == CODE_MOVE)
            TRY(move_code(dump, &record, time_ns));
        else if (kind == CODE_LINES)
            TRY(map_put(&dump->scratch, &dump->lines_by_address, cursor_u64(&record), offset));
        if (record.failed)
            damage_at_byte(damage, offset, "a record does not hold its fields; skipped");
    }
    return STATUS_OK;
}

enum status jit_history_add_dump(struct jit_history *history, struct slice bytes,
                                 struct damage *damage)
{
    struct cursor file = cursor_over(bytes);
    uint32_t magic = cursor_u32(&file);
    file.is_big_endian = magic == __builtin_bswap32(MAGIC);
    struct dump dump = {history, .whole = file};
    cursor_skip(&file, 4);
    uint32_t header_bytes = cursor_u32(&file);
    cursor_skip(&file, 20);
    history->is_untimed |= cursor_u64(&file) & FLAG_PROCESSOR_CLOCK;
    cursor_seek(&file, header_bytes);
    if (file.failed || header_bytes < HEADER_BYTES || (magic != MAGIC && !file.is_big_endian)) {
        damage_at_byte(damage, 0, "expected the header of a jitdump file; its code has no names");
        return STATUS_OK;
    }
    TRY(ARENA_NEW(history->arena, dump.files, 1));
    enum status status = read_records(&dump, file, damage);
    arena_deinit(&dump.scratch);
    return status;
}
