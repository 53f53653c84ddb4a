#include "store/entry.h"

#include "analyze/growth.h"

enum {
    ENTRY_TIME = 1,
    ENTRY_RUN = 2,
    ENTRY_FLAGS = 3,
    ENTRY_NAME = 4,
    ENTRY_FORMAT = 5,
    ENTRY_WORKLOAD = 6,
    ENTRY_DAMAGE = 7,
    ENTRY_HASH = 8,
    ENTRY_LABEL_COUNT = 9,
    ENTRY_LABELS = 10,
    ENTRY_BENCHMARK_COUNT = 11,
    ENTRY_METRICS_KNOWN = 12,
    ENTRY_METRICS = 13,
    ENTRY_WITNESS = 14,
    ENTRY_PARTITION = 15,
    PROFILE_PARTITION_NAME = 16,
    PROFILE_CHUNK = 17,
    PROFILE_SAMPLE_COUNT = 18,
    PROFILE_TOTAL = 19,
    PROFILE_TYPE_COUNT = 20,
    PROFILE_TYPES = 21,
    PROFILE_KEY_COUNT = 22,
    PROFILE_KEYS = 23,
    PROFILE_COMMENT_COUNT = 24,
    PROFILE_COMMENTS = 25,
    PROFILE_TEXTS = 26,
    PROFILE_PERIOD = 27,
    PROFILE_TIME = 28,
    PROFILE_DURATION = 29,
    PROFILE_DECLARED_TOTAL = 30,
    PLACEMENT_COUNT = 31,
    PLACEMENT_MAPPING = 32,
    PLACEMENT_START = 33,
    PLACEMENT_INODE = 34,
    PLACEMENT_RECORDED = 35,
    PROFILE_SPAN = 36,
    ENTRY_ID = 37,
    ENTRY_ADDED = 38,
    ENTRY_PART = 39,
    ENTRY_KEY = 40,
    ENTRY_EDITS = 41,
};

enum {
    FLAG_HISTOGRAM = 1,
    FLAG_WHOLE_WITNESS = 2,
    FLAG_REAL_WITNESS = 4,
    FLAG_TIMED = 8,
    FLAG_EDITED = 16,
};

/* A metric's bit in ENTRY_METRICS_KNOWN is its position here. */
static const enum allocation_metric stored_metrics[] = {
    METRIC_ALLOCATIONS,  METRIC_FREES,      METRIC_ALLOCATED_BYTES, METRIC_PEAK_LIVE_BYTES,
    METRIC_LEAKED_BYTES, METRIC_LOST_BYTES, METRIC_MAPPED_BYTES};
_Static_assert(COUNT_OF(stored_metrics) == ALLOCATION_METRIC_COUNT, "store the new metric");

uint32_t header_run_count(const struct profile_header *header)
{
    ARRAY_EACH (comment, header->comments) {
        uint64_t count = comment_run_count(*comment);
        if (count > 0)
            return (uint32_t)MIN(count, UINT32_MAX);
    }
    return 1;
}

int entry_compare(const struct entry *a, const struct entry *b)
{
    int order = ORDER(a->time_ns, b->time_ns);
    order = order ? order : ORDER(a->origin.added_ns, b->origin.added_ns);
    order = order ? order : ORDER(a->origin.part, b->origin.part);
    return order ? order : ORDER(a->origin.id, b->origin.id);
}

const struct slice *entry_label(const struct entry *entry, struct slice key)
{
    ARRAY_EACH (label, entry->labels)
        if (slice_equal(label->key, key))
            return &label->value;
    return NULL;
}

bool entry_find_sample_type(const struct entry *entry, struct slice name, uint32_t *position)
{
    const pair_array *types = &entry->profile.sample_types;
    struct slice wanted = name.length > 0 ? name : entry->profile.default_sample_type;
    for (*position = 0; *position < types->count && wanted.length > 0; (*position)++)
        if (slice_equal(types->items[*position].key, wanted))
            return true;
    *position = types->count - 1;
    return name.length == 0 && types->count > 0;
}

bool entry_add_allocations(const struct entry *entry, struct allocation_totals *sums)
{
    sums->known |= entry->allocations.known;
    for (enum allocation_metric metric = 0; metric < ALLOCATION_METRIC_COUNT; metric++) {
        uint64_t value = entry->allocations.values[metric], *sum = &sums->values[metric];
        if (metric == METRIC_PEAK_LIVE_BYTES)
            *sum = MAX(*sum, value);
        else if (__builtin_add_overflow(*sum, value, sum))
            return false;
    }
    return true;
}

/* A list is its length in `column` and its texts in the next. */
static void put_pairs(struct columns_out *out, unsigned column, const pair_array *pairs)
{
    column_put(out, column, pairs->count);
    ARRAY_EACH (pair, *pairs) {
        column_put_text(out, column + 1, pair->key);
        column_put_text(out, column + 1, pair->value);
    }
}

static enum status get_pairs(struct columns_in *in, unsigned column, struct arena *arena,
                             pair_array *pairs)
{
    for (uint32_t left = column_get_count(in, column, column + 1); left > 0; left--) {
        struct text_pair pair = {.key = column_get_text(in, column + 1)};
        pair.value = column_get_text(in, column + 1);
        TRY(ARRAY_PUSH(arena, *pairs, pair));
    }
    return STATUS_OK;
}

static void put_list(struct columns_out *out, unsigned column, const slice_list *texts)
{
    column_put(out, column, texts->count);
    ARRAY_EACH (text, *texts)
        column_put_text(out, column + 1, *text);
}

static enum status get_list(struct columns_in *in, unsigned column, struct arena *arena,
                            slice_list *texts)
{
    for (uint32_t left = column_get_count(in, column, column + 1); left > 0; left--)
        TRY(ARRAY_PUSH(arena, *texts, column_get_text(in, column + 1)));
    return STATUS_OK;
}

static void put_header(struct columns_out *out, const struct profile_header *header,
                       int64_t entry_time_ns)
{
    column_put_text(out, PROFILE_PARTITION_NAME, header->partition_name);
    column_put(out, PROFILE_CHUNK, header->chunk);
    column_put(out, PROFILE_SAMPLE_COUNT, header->sample_count);
    column_put_signed(out, PROFILE_TOTAL, header->total);
    put_pairs(out, PROFILE_TYPE_COUNT, &header->sample_types);
    put_list(out, PROFILE_KEY_COUNT, &header->label_keys);
    put_list(out, PROFILE_COMMENT_COUNT, &header->comments);
    column_put_text(out, PROFILE_TEXTS, header->period_type.key);
    column_put_text(out, PROFILE_TEXTS, header->period_type.value);
    column_put_text(out, PROFILE_TEXTS, header->default_sample_type);
    column_put_text(out, PROFILE_TEXTS, header->drop_frames);
    column_put_text(out, PROFILE_TEXTS, header->keep_frames);
    column_put_text(out, PROFILE_TEXTS, header->doc_url);
    column_put_signed(out, PROFILE_PERIOD, header->period);
    column_put_signed(out, PROFILE_TIME,
                      (int64_t)((uint64_t)header->time_ns - (uint64_t)entry_time_ns));
    column_put_delta(out, PROFILE_DURATION, (uint64_t)header->duration_ns);
    column_put_signed(out, PROFILE_DECLARED_TOTAL, header->declared_total);
    if (header->is_timed) {
        column_put_signed(out, PROFILE_SPAN, header->first_ns);
        column_put_signed(out, PROFILE_SPAN, header->last_ns);
    }
    column_put(out, PLACEMENT_COUNT, header->placements.count);
    ARRAY_EACH (placement, header->placements) {
        column_put(out, PLACEMENT_MAPPING, placement->mapping);
        column_put(out, PLACEMENT_START, placement->start);
        column_put(out, PLACEMENT_INODE, placement->inode);
        column_put_delta(out, PLACEMENT_RECORDED, (uint64_t)placement->recorded_ns);
    }
}

static enum status get_header(struct columns_in *in, struct arena *arena,
                              struct profile_header *header, int64_t entry_time_ns)
{
    header->partition_name = column_get_text(in, PROFILE_PARTITION_NAME);
    header->chunk = column_get_below(in, PROFILE_CHUNK, UINT32_MAX);
    header->sample_count = column_get_below(in, PROFILE_SAMPLE_COUNT, UINT32_MAX);
    header->total = column_get_signed(in, PROFILE_TOTAL);
    TRY(get_pairs(in, PROFILE_TYPE_COUNT, arena, &header->sample_types));
    TRY(get_list(in, PROFILE_KEY_COUNT, arena, &header->label_keys));
    TRY(get_list(in, PROFILE_COMMENT_COUNT, arena, &header->comments));
    if (header->sample_types.count == 0)
        columns_fail(in);
    header->period_type.key = column_get_text(in, PROFILE_TEXTS);
    header->period_type.value = column_get_text(in, PROFILE_TEXTS);
    header->default_sample_type = column_get_text(in, PROFILE_TEXTS);
    header->drop_frames = column_get_text(in, PROFILE_TEXTS);
    header->keep_frames = column_get_text(in, PROFILE_TEXTS);
    header->doc_url = column_get_text(in, PROFILE_TEXTS);
    header->period = column_get_signed(in, PROFILE_PERIOD);
    header->time_ns =
        (int64_t)((uint64_t)column_get_signed(in, PROFILE_TIME) + (uint64_t)entry_time_ns);
    header->duration_ns = (int64_t)column_get_delta(in, PROFILE_DURATION);
    header->declared_total = column_get_signed(in, PROFILE_DECLARED_TOTAL);
    if (header->is_timed) {
        header->first_ns = column_get_signed(in, PROFILE_SPAN);
        header->last_ns = column_get_signed(in, PROFILE_SPAN);
    }
    for (uint32_t left = column_get_count(in, PLACEMENT_COUNT, PLACEMENT_MAPPING); left > 0;
         left--) {
        struct placement placement = {column_get_below(in, PLACEMENT_MAPPING, UINT32_MAX)};
        placement.start = column_get(in, PLACEMENT_START);
        placement.inode = column_get(in, PLACEMENT_INODE);
        placement.recorded_ns = (int64_t)column_get_delta(in, PLACEMENT_RECORDED);
        TRY(ARRAY_PUSH(arena, header->placements, placement));
    }
    return STATUS_OK;
}

static void put_allocations(struct columns_out *out, const struct allocation_totals *totals)
{
    uint64_t known = 0;
    for (unsigned bit = 0; bit < COUNT_OF(stored_metrics); bit++) {
        if (totals->known >> stored_metrics[bit] & 1) {
            known |= 1U << bit;
            column_put(out, ENTRY_METRICS, totals->values[stored_metrics[bit]]);
        }
    }
    column_put(out, ENTRY_METRICS_KNOWN, known);
}

static void get_allocations(struct columns_in *in, struct allocation_totals *totals)
{
    uint64_t known = column_get(in, ENTRY_METRICS_KNOWN);
    for (unsigned bit = 0; bit < COUNT_OF(stored_metrics); bit++) {
        if (known >> bit & 1) {
            totals->known |= 1U << stored_metrics[bit];
            totals->values[stored_metrics[bit]] = column_get(in, ENTRY_METRICS);
        }
    }
}

static void put_origin(struct columns_out *out, const struct entry *entry)
{
    column_put_fixed(out, ENTRY_ID, entry->origin.id);
    column_put_delta(out, ENTRY_ADDED, entry->origin.added_ns);
    column_put(out, ENTRY_PART, entry->origin.part);
    column_put_text(out, ENTRY_KEY, entry->origin.key);
    for (uint32_t i = 0; entry->edits_ns && i < entry->labels.count; i++)
        column_put(out, ENTRY_EDITS, entry->edits_ns[i]);
}

static enum status get_origin(struct columns_in *in, struct arena *arena, bool is_edited,
                              struct entry *entry)
{
    entry->origin.id = column_get_fixed(in, ENTRY_ID);
    entry->origin.added_ns = column_get_delta(in, ENTRY_ADDED);
    entry->origin.part = column_get_below(in, ENTRY_PART, UINT32_MAX);
    entry->origin.key = column_get_text(in, ENTRY_KEY);
    if (!is_edited)
        return STATUS_OK;
    uint64_t *edits_ns;
    TRY(ARENA_NEW(arena, edits_ns, entry->labels.count));
    for (uint32_t i = 0; i < entry->labels.count; i++)
        edits_ns[i] = column_get(in, ENTRY_EDITS);
    entry->edits_ns = edits_ns;
    return STATUS_OK;
}

void entry_encode(struct columns_out *out, const struct entry *entry)
{
    const struct witness *witness = &entry->witness;
    uint64_t flags = (entry->profile.is_histogram ? FLAG_HISTOGRAM : 0U) |
                     (entry->profile.is_timed ? FLAG_TIMED : 0U) |
                     (entry->edits_ns ? FLAG_EDITED : 0U);
    if (witness->is_known && witness->bytes.is_integer) {
        flags |= FLAG_WHOLE_WITNESS;
        column_put_fixed(out, ENTRY_WITNESS, witness->bytes.integer);
    } else if (witness->is_known) {
        flags |= FLAG_REAL_WITNESS;
        column_put_real(out, ENTRY_WITNESS, witness->bytes.real);
    }
    out->rows++;
    column_put_delta(out, ENTRY_TIME, (uint64_t)entry->time_ns);
    column_put_delta(out, ENTRY_RUN, entry->run);
    column_put(out, ENTRY_FLAGS, flags);
    column_put_text(out, ENTRY_NAME, entry->name);
    column_put_text(out, ENTRY_FORMAT, entry->format);
    column_put_text(out, ENTRY_WORKLOAD, entry->workload);
    column_put_text(out, ENTRY_DAMAGE, entry->damage);
    column_put_fixed(out, ENTRY_HASH, entry->hash);
    put_pairs(out, ENTRY_LABEL_COUNT, &entry->labels);
    put_origin(out, entry);
    column_put(out, ENTRY_BENCHMARK_COUNT, entry->benchmark_count);
    put_allocations(out, &entry->allocations);
    column_put(out, ENTRY_PARTITION, entry->profile.partition);
    if (entry_has_profile(entry))
        put_header(out, &entry->profile, entry->time_ns);
}

static enum status get_entry(struct columns_in *in, struct arena *arena, uint32_t version,
                             struct entry *entry)
{
    *entry = (struct entry){.time_ns = (int64_t)column_get_delta(in, ENTRY_TIME)};
    entry->run = columns_bound(in, column_get_delta(in, ENTRY_RUN), UINT32_MAX);
    uint64_t flags = column_get(in, ENTRY_FLAGS);
    entry->profile.is_histogram = flags & FLAG_HISTOGRAM;
    entry->profile.is_timed = flags & FLAG_TIMED;
    if (flags & FLAG_WHOLE_WITNESS)
        witness_offer(&entry->witness, number_from_integer(column_get_fixed(in, ENTRY_WITNESS)), 0);
    else if (flags & FLAG_REAL_WITNESS)
        witness_offer(&entry->witness, number_from_real(column_get_real(in, ENTRY_WITNESS)), 0);
    entry->name = column_get_text(in, ENTRY_NAME);
    entry->format = column_get_text(in, ENTRY_FORMAT);
    entry->workload = column_get_text(in, ENTRY_WORKLOAD);
    entry->damage = column_get_text(in, ENTRY_DAMAGE);
    entry->hash = column_get_fixed(in, ENTRY_HASH);
    TRY(get_pairs(in, ENTRY_LABEL_COUNT, arena, &entry->labels));
    if (version > 1)
        TRY(get_origin(in, arena, flags & FLAG_EDITED, entry));
    entry->benchmark_count = column_get_below(in, ENTRY_BENCHMARK_COUNT, UINT32_MAX);
    get_allocations(in, &entry->allocations);
    entry->profile.partition = column_get_below(in, ENTRY_PARTITION, UINT32_MAX);
    return entry_has_profile(entry) ? get_header(in, arena, &entry->profile, entry->time_ns)
                                    : STATUS_OK;
}

enum status entries_decode(struct columns_in *in, struct arena *arena, uint32_t version,
                           entry_array *entries, unsigned *last_column)
{
    *last_column = version > 1 ? ENTRY_EDITS : PROFILE_SPAN;
    while (columns_have_row(in) && !in->columns[ENTRY_HASH].failed) {
        TRY(ARRAY_RESERVE(arena, *entries, 1));
        TRY(get_entry(in, arena, version, &entries->items[entries->count++]));
    }
    ARRAY_EACH (entry, *entries)
        columns_bound(in, entry->run, entries->count);
    return STATUS_OK;
}
