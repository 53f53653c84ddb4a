/* jemalloc's heap profile, which descends from gperftools': "heap_v2/RATE" and the totals, then for
 * each stack "@ ADDRESS..." and "t*: COUNTS", then the maps. "tN: COUNTS" repeats those by thread.
 */
#include "base/path.h"
#include "read/gperftools/gperftools.h"

/* Where jemalloc is linked in, only names tell its frames from the program's. */
#define OWN_FUNCTIONS                                                                              \
    "(je_|_rjem_|_rjem_je_)?(malloc|calloc|realloc|aligned_alloc|posix_memalign|memalign|valloc|"  \
    "mallocx|rallocx|xallocx|malloc_default)|operator new(\\[\\])?"

struct dump {
    struct reading *reading;
    struct address_space space;
    uint64_t sampling_bytes;
    bool has_totals;
    int64_t totals[HEAP_VALUE_COUNT];
    uint64_t stack_line; /* of the stack that waits for its counts, or 0 */
    index_array locations;
};

bool jemalloc_detect(const struct probe *probe)
{
    return slice_starts_with(slice_trim_start(probe->text), "heap_v2/");
}

static bool is_in_jemalloc(const struct address_space *space, uint64_t address)
{
    const struct announced_mapping *found = address_space_find(space, address);
    return found && slice_starts_with(path_base(profile_text(space->profile, found->mapping.path)),
                                      "libjemalloc");
}

static void abandon_stack(struct dump *dump)
{
    if (dump->stack_line != 0)
        damage_at_line(&dump->reading->source->damage, dump->stack_line,
                       "expected 't*: N: N [N: N]' after this stack; skipped");
    dump->stack_line = 0;
}

static enum status take_stack(struct dump *dump, struct slice line, uint64_t number)
{
    abandon_stack(dump);
    dump->locations.count = 0;
    for (struct slice word; (word = slice_take_word(&line)).length > 0;) {
        uint64_t address;
        uint32_t location;
        if (!slice_to_hex(word, &address)) {
            damage_at_line(&dump->reading->source->damage, number,
                           "expected '@ ADDRESS...'; skipped");
            return STATUS_OK;
        }
        if (dump->locations.count == 0 && is_in_jemalloc(&dump->space, address))
            continue;
        TRY(address_space_locate(&dump->space, address, true, &location));
        TRY(ARRAY_PUSH(dump->space.arena, dump->locations, location));
    }
    dump->stack_line = number;
    return STATUS_OK;
}

/* Without prof_accum, jemalloc counts only what is in use. */
static enum status add_sample_types(struct dump *dump)
{
    struct profile *profile = dump->space.profile;
    if (dump->totals[HEAP_ALLOC_OBJECTS] > 0) {
        TRY(heap_add_sample_types(profile));
        profile->default_sample_type = 0;
        return STATUS_OK;
    }
    TRY(profile_add_sample_type(profile, SLICE("inuse_objects"), SLICE("count")));
    return profile_add_sample_type(profile, SLICE("inuse_space"), SLICE("bytes"));
}

static enum status take_counts(struct dump *dump, struct slice line, uint64_t number)
{
    struct profile *profile = dump->space.profile;
    int64_t values[HEAP_VALUE_COUNT];
    bool is_valid = gperftools_take_values(&line, dump->has_totals ? values : dump->totals);
    if (!dump->has_totals) {
        dump->has_totals = true;
        return is_valid ? add_sample_types(dump)
                        : FAIL(STATUS_INPUT, "the totals are cut short or damaged");
    }
    if (!is_valid || dump->stack_line == 0) {
        damage_at_line(&dump->reading->source->damage, number,
                       "expected a stack, and then 't*: N: N [N: N]'; skipped");
        dump->stack_line = 0;
        return STATUS_OK;
    }
    dump->stack_line = 0;
    gperftools_undo_sampling(dump->sampling_bytes, values);
    struct sample sample = {.time_ns = SAMPLE_UNTIMED};
    TRY(profile_add_stack_leaf_first(profile, dump->locations.items, dump->locations.count,
                                     &sample.stack));
    return profile_accumulate_sample(profile, sample,
                                     values + HEAP_VALUE_COUNT - profile->sample_types.count, NULL);
}

static enum status take_line(struct dump *dump, struct slice line, uint64_t number)
{
    uint64_t thread;
    if (slice_take(&line, "t*:"))
        return take_counts(dump, line, number);
    if (dump->has_totals && slice_take(&line, "@"))
        return take_stack(dump, line, number);
    if (line.length > 0 && !(slice_take(&line, "t") && slice_take_decimal(&line, &thread)))
        damage_at_line(&dump->reading->source->damage, number,
                       "expected a stack or its counts; skipped");
    return STATUS_OK;
}

enum status jemalloc_read(struct reading *reading)
{
    struct dump dump = {reading, .space.arena = reading->scratch};
    struct slice text, header;
    TRY(text_load(reading->scratch, reading->input, &reading->source->damage, &text));
    uint64_t number = text_line_number(text, slice_trim_start(text).data);
    text = slice_trim_start(text);
    if (!slice_cut(text, '\n', &header, &text) || !slice_take(&header, "heap_v2/") ||
        !slice_to_decimal(slice_trim(header), &dump.sampling_bytes))
        return reading_locate(
            reading, number,
            FAIL(STATUS_INPUT,
                 "expected 'heap_v2/RATE'; the file is cut short, or is not jemalloc's"));
    TRY(reading_new_profile(reading, &dump.space.profile));
    TRY(profile_intern(dump.space.profile, SLICE(OWN_FUNCTIONS), &dump.space.profile->drop_frames));
    struct slice stacks = gperftools_before_maps(text);
    TRY(gperftools_read_maps(reading, slice_skip(text, stacks.length), &dump.space));
    for (struct slice line; slice_take_until(&stacks, '\n', &line);) {
        number++;
        TRY(reading_locate(reading, number, take_line(&dump, slice_trim(line), number)));
    }
    abandon_stack(&dump);
    return dump.has_totals ? STATUS_OK
                           : reading_locate(reading, number,
                                            FAIL(STATUS_INPUT, "is cut short before its totals"));
}
