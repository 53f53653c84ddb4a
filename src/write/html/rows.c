#include "write/html/rows.h"

#include "base/sort.h"
#include "model/samples.h"

static enum status add_set(struct label_table *table, struct arena *arena,
                           const struct profile *profile, uint32_t labels, bool adds_pairs)
{
    for (; labels != 0; labels = profile->labels.items[labels].next) {
        const struct label *label = &profile->labels.items[labels];
        struct label_digits digits;
        struct slice key = profile_text(profile, label->key),
                     value = label_value(profile, label, &digits);
        char *text;
        uint32_t id;
        TRY(ARENA_NEW(arena, text, key.length + 1 + value.length));
        memcpy(text, key.data, key.length);
        memcpy(text + key.length + 1, value.data, value.length);
        struct slice pair = {text, key.length + 1 + value.length};
        if (adds_pairs || slice_is(key, "pprof::base")) /* which decides a total */
            TRY(strings_intern(arena, &table->pairs, pair, &id));
        else if (!strings_find(&table->pairs, pair, &id))
            continue;
        TRY(ARRAY_PUSH(arena, table->sets, id));
    }
    table->set_count++;
    return ARRAY_PUSH(arena, table->sets, 0);
}

enum status rows_build(struct rows *rows, struct arena *arena, const struct profile *profile,
                       const struct site_tree *tree, struct page_clock clock,
                       struct label_table *labels)
{
    uint32_t *numbers; /* by set of the profile, from 1 */
    *rows = (struct rows){profile, clock.tick_ns > 0};
    TRY(ARENA_NEW(arena, numbers, profile->labels.count));
    TRY(ARRAY_RESERVE(arena, rows->samples, profile->samples.count));
    for (uint32_t i = 0; i < profile->samples.count; i++) {
        struct sample sample = profile->samples.items[i];
        if (numbers[sample.labels] == 0) {
            TRY(add_set(labels, arena, profile, sample.labels, tree != NULL));
            numbers[sample.labels] = labels->set_count;
        }
        uint32_t node = tree ? tree->positions[tree->calls.node_of_stack[sample.stack]] : 0;
        uint32_t set = numbers[sample.labels] - 1;
        /* The first of two stable sorts borrows `tick` for its key. */
        TRY(ARRAY_PUSH(arena, rows->samples,
                       (struct row_of_sample){(uint64_t)set << 32 | node, i, node, set}));
    }
    TRY(ARRAY_SORT_BY_KEY(arena, rows->samples));
    ARRAY_EACH (row, rows->samples) {
        int64_t time_ns = profile->samples.items[row->sample].time_ns;
        row->tick = rows->has_times && time_ns >= clock.start_ns
                        ? (uint64_t)((time_ns - clock.start_ns) / clock.tick_ns) + 1
                        : 0;
    }
    return ARRAY_SORT_BY_KEY(arena, rows->samples);
}

enum column {
    COLUMN_NODES,
    COLUMN_SETS,
    COLUMN_TICKS,
    COLUMN_VALUES,
    COLUMN_COUNT
};

/* Values of different signs stay apart, since a total is a sum of magnitudes. */
static void put_column(const struct rows *rows, uint32_t sample_type, enum column column,
                       struct json_writer *json)
{
    const struct row_of_sample *samples = rows->samples.items;
    int64_t previous = 0;
    for (uint32_t i = 0; i < rows->samples.count;) {
        struct row_of_sample row = samples[i];
        int64_t sum = 0;
        for (; i < rows->samples.count && samples[i].tick == row.tick &&
               samples[i].node == row.node && samples[i].set == row.set;
             i++) {
            int64_t value = profile_values(rows->profile, samples[i].sample)[sample_type];
            if ((value < 0 && sum > 0) || (value > 0 && sum < 0))
                break;
            sum += value;
        }
        if (sum == 0)
            continue;
        int64_t cell = (int64_t[]){row.node, row.set, (int64_t)row.tick - 1, sum}[column];
        json_put_signed(json, NULL, cell - previous);
        previous = column == COLUMN_NODES || column == COLUMN_TICKS ? cell : 0;
    }
}

enum status rows_put(const struct rows *rows, uint32_t sample_type, struct json_writer *json)
{
    static const char *const keys[] = {"nodes", "sets", "ticks", "values"};
    int64_t bound;
    TRY(profile_sum_magnitudes(rows->profile, sample_type, &bound));
    for (enum column column = 0; column < COLUMN_COUNT; column++) {
        if ((column == COLUMN_TICKS && !rows->has_times) ||
            (column == COLUMN_SETS && rows->profile->labels.count <= 1))
            continue;
        json_open(json, keys[column], '[');
        put_column(rows, sample_type, column, json);
        json_close(json, ']');
    }
    return STATUS_OK;
}

void label_table_put(const struct label_table *labels, struct json_writer *json)
{
    json_open(json, "labels", '[');
    for (uint32_t id = 1; id < labels->pairs.texts.count; id++) {
        struct slice key, value;
        slice_cut(strings_text(&labels->pairs, id), '\0', &key, &value);
        json_open(json, NULL, '[');
        json_put_string(json, NULL, key);
        json_put_string(json, NULL, value);
        json_close(json, ']');
    }
    json_close(json, ']');
    json_open(json, "sets", '[');
    ARRAY_EACH (id, labels->sets)
        json_put_unsigned(json, NULL, *id);
    json_close(json, ']');
}
