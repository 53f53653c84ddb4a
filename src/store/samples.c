#include "store/samples.h"

#include "base/sort.h"

enum {
    SAMPLES_FLAGS = 1,
    SAMPLE_STACK = 2,
    SAMPLE_LABELS = 3,
    SAMPLE_IS_TIMED = 4,
    SAMPLE_TIME = 5,
    TYPE_CODING = 6,
    TYPE_FACTOR = 7,
    SAMPLE_VALUES = 8, /* and up: one for each type, the last for all that are left */
};

enum {
    SAMPLES_ARE_SORTED = 1,
    SAMPLES_HAVE_LABELS = 2,
    SAMPLES_HAVE_TIMES = 4,
};

enum {
    CODING_SCALED = 0,   /* a stored number times the factor */
    CODING_MULTIPLE = 1, /* the previous type's value times the factor, as CPU time is of samples */
};

struct ordered {
    uint64_t key;
    uint32_t sample;
};

static unsigned values_column(uint32_t type)
{
    return SAMPLE_VALUES + MIN(type, SAMPLES_LAST_COLUMN - SAMPLE_VALUES);
}

static int64_t wrapping_product(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a * (uint64_t)b);
}

/* `values` points at the type's first value; they are `stride` apart. */
static bool find_multiple(const int64_t *values, size_t stride, uint32_t count, int64_t *factor)
{
    const int64_t *previous = values - 1;
    *factor = 0;
    for (size_t at = 0; at < count * stride && *factor == 0; at += stride)
        *factor = previous[at] > 0 ? values[at] / previous[at] : 0;
    for (size_t at = 0; at < count * stride; at += stride)
        if (values[at] != wrapping_product(previous[at], *factor))
            return false;
    return true;
}

static int64_t common_divisor(const int64_t *values, size_t stride, uint32_t count)
{
    uint64_t divisor = 0;
    for (size_t at = 0; at < count * stride && divisor != 1; at += stride) {
        uint64_t other = values[at] < 0 ? 0 - (uint64_t)values[at] : (uint64_t)values[at];
        while (other != 0) {
            uint64_t rest = divisor % other;
            divisor = other;
            other = rest;
        }
    }
    return divisor == 0 || divisor > INT64_MAX ? 1 : (int64_t)divisor;
}

static void put_values(struct columns_out *out, const struct member *member,
                       const struct ordered *order, uint32_t type)
{
    uint32_t count = member->entry->profile.sample_count;
    size_t stride = member->entry->profile.sample_types.count;
    const int64_t *values = member->values + type;
    int64_t factor;
    bool is_multiple = type > 0 && find_multiple(values, stride, count, &factor);
    if (!is_multiple)
        factor = common_divisor(values, stride, count);
    column_put(out, TYPE_CODING, is_multiple ? CODING_MULTIPLE : CODING_SCALED);
    column_put_signed(out, TYPE_FACTOR, factor);
    for (uint32_t i = 0; i < count && !is_multiple; i++)
        column_put_signed(out, values_column(type), values[order[i].sample * stride] / factor);
}

static void put_sample(struct columns_out *out, uint64_t flags, struct sample sample,
                       uint32_t previous_stack)
{
    if (flags & SAMPLES_ARE_SORTED)
        column_put(out, SAMPLE_STACK, sample.stack - previous_stack);
    else
        column_put_reference(out, SAMPLE_STACK, sample.stack);
    if (flags & SAMPLES_HAVE_LABELS)
        column_put(out, SAMPLE_LABELS, sample.labels);
    if (flags & SAMPLES_HAVE_TIMES)
        column_put(out, SAMPLE_IS_TIMED, sample.time_ns != SAMPLE_UNTIMED);
    if (sample.time_ns != SAMPLE_UNTIMED)
        column_put_delta(out, SAMPLE_TIME, (uint64_t)sample.time_ns);
}

enum status samples_encode(struct columns_out *out, struct arena *scratch,
                           const struct member *member)
{
    const struct profile_header *header = &member->entry->profile;
    uint32_t count = header->sample_count;
    struct ordered *order;
    uint64_t flags = 0;
    TRY(ARENA_NEW(scratch, order, count));
    for (uint32_t i = 0; i < count; i++) {
        struct sample sample = member->samples[i];
        order[i] = (struct ordered){(uint64_t)sample.stack << 32 | sample.labels, i};
        flags |= (sample.labels ? SAMPLES_HAVE_LABELS : 0U) |
                 (sample.time_ns != SAMPLE_UNTIMED ? SAMPLES_HAVE_TIMES : 0U);
    }
    /* A histogram's report breaks ties by order. */
    if (!header->is_histogram && !(flags & SAMPLES_HAVE_TIMES)) {
        flags |= SAMPLES_ARE_SORTED;
        TRY(sort_by_key(scratch, order, count, sizeof *order));
    }
    out->rows += count;
    column_put(out, SAMPLES_FLAGS, flags);
    for (uint32_t i = 0; i < count; i++)
        put_sample(out, flags, member->samples[order[i].sample],
                   i > 0 ? member->samples[order[i - 1].sample].stack : 0);
    for (uint32_t type = 0; type < header->sample_types.count && count > 0; type++)
        put_values(out, member, order, type);
    return STATUS_OK;
}

static void get_values(struct columns_in *in, const struct member *member, uint32_t type)
{
    size_t stride = member->entry->profile.sample_types.count;
    size_t end = member->entry->profile.sample_count * stride;
    uint32_t coding = column_get_below(in, TYPE_CODING, type > 0 ? CODING_MULTIPLE + 1 : 1);
    int64_t factor = column_get_signed(in, TYPE_FACTOR);
    for (size_t at = type; at < end; at += stride)
        member->values[at] =
            wrapping_product(coding == CODING_MULTIPLE ? member->values[at - 1]
                                                       : column_get_signed(in, values_column(type)),
                             factor);
}

/* Passes over a profile that is not wanted, none of whose columns carries state to the next. */
static void skip_samples(struct columns_in *in, const struct profile_header *header, uint64_t flags)
{
    uint32_t count = header->sample_count;
    column_skip(in, SAMPLE_STACK, count);
    column_skip(in, SAMPLE_LABELS, flags & SAMPLES_HAVE_LABELS ? count : 0);
    for (uint32_t type = 0; type < header->sample_types.count && count > 0; type++) {
        bool is_stored = column_get(in, TYPE_CODING) != CODING_MULTIPLE;
        column_skip(in, TYPE_FACTOR, 1);
        column_skip(in, values_column(type), is_stored ? count : 0);
    }
}

enum status samples_decode(struct columns_in *in, struct arena *arena, const index_array *stacks,
                           uint32_t label_count, struct member *member)
{
    const struct profile_header *header = &member->entry->profile;
    uint32_t count = header->sample_count;
    if (count > cursor_left(&in->columns[SAMPLE_STACK]) ||
        (count > 0 && header->sample_types.count > cursor_left(&in->columns[TYPE_CODING])))
        return FAIL(STATUS_INPUT, "it holds fewer samples than its entries say");
    uint64_t flags = column_get(in, SAMPLES_FLAGS);
    if (!member->entry->is_selected && flags & SAMPLES_ARE_SORTED &&
        !(flags & SAMPLES_HAVE_TIMES)) {
        skip_samples(in, header, flags);
        return STATUS_OK;
    }
    TRY(ARENA_NEW(arena, member->samples, count));
    TRY(ARENA_NEW(arena, member->values, (size_t)count * header->sample_types.count));
    for (uint32_t i = 0, stack = 0; i < count; i++) {
        stack = flags & SAMPLES_ARE_SORTED
                    ? columns_bound(in, stack + column_get(in, SAMPLE_STACK), stacks->count)
                    : column_get_reference(in, SAMPLE_STACK, stacks->count);
        struct sample *sample = &member->samples[i];
        *sample = (struct sample){stacks->items[stack], 0, SAMPLE_UNTIMED};
        if (flags & SAMPLES_HAVE_LABELS)
            sample->labels = column_get_below(in, SAMPLE_LABELS, label_count);
        if (flags & SAMPLES_HAVE_TIMES && column_get(in, SAMPLE_IS_TIMED))
            sample->time_ns = (int64_t)column_get_delta(in, SAMPLE_TIME);
    }
    for (uint32_t type = 0; type < header->sample_types.count && count > 0; type++)
        get_values(in, member, type);
    return STATUS_OK;
}
