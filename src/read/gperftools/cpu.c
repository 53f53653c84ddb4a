/* Machine words: the header 0, 3, 0, period in microseconds, 0; then count, depth and addresses for
 * each stack; then 0, 1, 0; then the maps as text. */
#include "base/cursor.h"
#include "base/path.h"
#include "read/gperftools/gperftools.h"

struct words {
    struct cursor cursor;
    size_t width;
    uint64_t period_us;
};

static uint64_t take_word(struct words *words)
{
    return cursor_uint(&words->cursor, words->width);
}

static bool take_header(struct slice bytes, struct words *words)
{
    for (unsigned layout = 0; layout < 4; layout++) {
        *words = (struct words){cursor_over(bytes), layout & 1 ? 4 : 8, 0};
        words->cursor.is_big_endian = layout & 2;
        uint64_t header[5];
        for (size_t i = 0; i < COUNT_OF(header); i++)
            header[i] = take_word(words);
        words->period_us = header[3];
        if (!words->cursor.failed && header[1] == 3 && (header[0] | header[2] | header[4]) == 0 &&
            header[3] - 1 < UINT32_MAX)
            return true;
    }
    return false;
}

bool gperftools_cpu_detect(const struct probe *probe)
{
    return take_header(probe->bytes, &(struct words){0});
}

/* False at the trailer, and where the file is cut. */
static bool take_record(struct words *words, uint64_t *count, struct words *stack)
{
    *count = take_word(words);
    uint64_t depth = take_word(words);
    *stack = *words;
    stack->cursor = cursor_part(&words->cursor, MIN(depth, UINT32_MAX) * words->width);
    struct words first = *stack;
    return !words->cursor.failed && !(*count == 0 && depth == 1 && take_word(&first) == 0);
}

/* The address after the leaf's, or 0. */
static uint64_t take_first_caller(struct words stack)
{
    take_word(&stack);
    return take_word(&stack);
}

/* Some unwinders leave the C library's signal trampoline under each leaf. As in pprof, it is the
 * first caller of all but a 32nd of the stacks; but one in the program is a true caller. */
static enum status find_trampoline(struct address_space *space, struct words records,
                                   uint64_t *trampoline)
{
    struct map counts = {0};
    struct words stack;
    uint64_t record_count = 0, most = 0, common = 0;
    for (uint64_t weight; take_record(&records, &weight, &stack); record_count++) {
        uint64_t caller = take_first_caller(stack), count = 0;
        map_get(&counts, caller, &count);
        TRY(map_put(space->arena, &counts, caller, ++count));
        common = count > most ? caller : common;
        most = MAX(most, count);
    }
    const struct announced_mapping *found = address_space_find(space, common);
    struct slice name = path_base(profile_text(space->profile, found ? found->mapping.path : 0));
    bool is_system = slice_starts_with(name, "libc.") || slice_starts_with(name, "libc-") ||
                     slice_starts_with(name, "libpthread") || slice_is(name, "[vdso]");
    *trampoline =
        record_count > 1 && most >= record_count - record_count / 32 && is_system ? common : 0;
    return STATUS_OK;
}

static enum status add_record(struct address_space *space, index_array *locations,
                              struct words stack, uint64_t count, uint64_t trampoline)
{
    struct profile *profile = space->profile;
    int64_t values[2];
    if (__builtin_mul_overflow(count, 1, &values[0]) ||
        __builtin_mul_overflow(count, profile->period, &values[1]))
        return FAIL(STATUS_INPUT, "a sample's count overflows 64 bits");
    locations->count = 0;
    uint64_t pc = 0;
    for (size_t level = 0; cursor_left(&stack.cursor) > 0; level++) {
        uint64_t address = take_word(&stack);
        pc = level == 0 ? address : pc;
        if (level == 1 && address == trampoline && trampoline != 0)
            continue;
        if (level <= 2 && locations->count == 1 && address == pc)
            continue; /* some unwinders list the interrupted pc again */
        uint32_t location;
        TRY(address_space_locate(space, address, level > 0, &location));
        TRY(ARRAY_PUSH(space->arena, *locations, location));
    }
    struct sample sample = {.time_ns = SAMPLE_UNTIMED};
    TRY(profile_add_stack_leaf_first(profile, locations->items, locations->count, &sample.stack));
    return profile_accumulate_sample(profile, sample, values, NULL);
}

enum status gperftools_cpu_read(struct reading *reading)
{
    struct source *source = reading->source;
    struct slice bytes;
    struct words words, stack;
    TRY(input_load(reading->input, &bytes));
    if (!take_header(bytes, &words))
        return FAIL(STATUS_INPUT, "%s: byte 0: the gperftools header is cut short or damaged",
                    source->path);
    struct address_space space = {.arena = reading->scratch};
    TRY(reading_new_profile(reading, &space.profile));
    struct profile *profile = space.profile;
    TRY(profile_add_sample_type(profile, SLICE("samples"), SLICE("count")));
    TRY(profile_add_sample_type(profile, SLICE("cpu"), SLICE("nanoseconds")));
    profile->period_type = profile->sample_types.items[1];
    profile->period = (int64_t)words.period_us * 1000;

    struct words end = words;
    uint64_t count, record_count = 0;
    while (take_record(&end, &count, &stack))
        record_count++;
    if (end.cursor.failed && record_count == 0)
        return cursor_check(&end.cursor, source->path, "the first stack");
    if (end.cursor.failed)
        damage_at_byte(
            &source->damage, cursor_offset(&end.cursor),
            "the profile is cut short or damaged; its later samples and memory map are lost");
    else
        TRY(gperftools_read_maps(reading, slice_skip(bytes, cursor_offset(&end.cursor)), &space));
    uint64_t trampoline;
    TRY(find_trampoline(&space, words, &trampoline));
    for (index_array locations = {0}; take_record(&words, &count, &stack);) {
        enum status status = add_record(&space, &locations, stack, count, trampoline);
        if (status != STATUS_OK)
            return FAIL(status, "%s: byte %zu: %s", source->path, cursor_offset(&stack.cursor),
                        failure_message());
    }
    return STATUS_OK;
}
