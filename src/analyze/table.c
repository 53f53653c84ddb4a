#include "analyze/table.h"

#include "base/regex.h"
#include "base/sort.h"
#include "model/samples.h"

enum {
    INSERTED_ROWS_MAX = 100,
    FETCHED_SAMPLES = 16,
    FETCHED_NODES = 40
};

/* What a row needs while it is counted, kept small because it is visited at random. */
struct tally {
    uint64_t cum;   /* it wraps around while the entity is on the stack */
    uint32_t depth; /* how often the entity is on the current stack */
    uint32_t tail;  /* the last node of the latest tail that it was counted in */
};

/* Each node of the stack tree has a list of its samples' sum, and of its children but the one that
 * directly follows it. Most lists are empty, so the tree costs four bytes for each node. */
struct attachment {
    uint32_t next;
    uint32_t child; /* 0 for the samples */
    union {
        int64_t value;
        uint32_t next_child; /* that of `next`, to fetch its nodes ahead */
    };
};

struct counter {
    const struct profile *profile;
    uint32_t sample_type;
    struct naming naming;
    struct tally *tallies;   /* by entity */
    int64_t *flats;          /* by entity */
    uint32_t *appearances;   /* by entity */
    uint32_t *lists;         /* by node; 0 ends a list */
    uint32_t *sole_entities; /* by location: a short cut for one with no inlined frame, or 0 */
    ARRAY(struct attachment) attachments;
    uint64_t passed; /* the values of the samples that the walk has passed */
};

static enum status attach(struct counter *counter, struct arena *arena, uint32_t node,
                          uint32_t child)
{
    struct attachment added = {counter->lists[node], child};
    if (child != 0)
        added.next_child = counter->attachments.items[added.next].child;
    TRY(ARRAY_PUSH(arena, counter->attachments, added));
    counter->lists[node] = counter->attachments.count - 1;
    return STATUS_OK;
}

static enum status count_flat(struct counter *counter, struct arena *arena)
{
    const struct profile *profile = counter->profile;
    for (uint32_t i = profile->samples.count; i-- > 0;) {
        uint32_t stack = profile->samples.items[i].stack;
        uint32_t coming = profile->samples.items[i - MIN(i, FETCHED_SAMPLES)].stack;
        __builtin_prefetch(&profile->stacks.items[coming]);
        __builtin_prefetch(&counter->lists[coming]);
        uint32_t location = profile->stacks.items[stack].location;
        uint32_t leaf = counter->naming.ids.items[counter->naming.first[location]];
        int64_t value = profile_values(profile, i)[counter->sample_type];
        counter->flats[leaf] += value;
        counter->appearances[leaf] = i;
        if (stack == 0)
            counter->tallies[leaf].cum += (uint64_t)value;
        if (stack == 0 || value == 0)
            continue;
        if (counter->lists[stack] == 0)
            TRY(attach(counter, arena, stack, 0));
        counter->attachments.items[counter->lists[stack]].value += value;
    }
    return STATUS_OK;
}

/* A name gains what is passed between entering and leaving its outermost call, so recursion counts
 * once. */
static inline void pass(struct tally *tally, uint64_t passed, bool is_entering)
{
    if (is_entering)
        tally->cum -= tally->depth++ == 0 ? passed : 0;
    else
        tally->cum += --tally->depth == 0 ? passed : 0;
}

static inline void visit(struct counter *counter, uint32_t node, bool is_entering)
{
    const struct naming *naming = &counter->naming;
    uint32_t location = counter->profile->stacks.items[node].location;
    uint32_t sole = counter->sole_entities[location];
    if (sole != 0) {
        pass(&counter->tallies[sole], counter->passed, is_entering);
        return;
    }
    for (uint32_t i = naming->first[location]; i < naming->first[location + 1]; i++)
        pass(&counter->tallies[naming->ids.items[i]], counter->passed, is_entering);
}

static inline void add_once(struct tally *tally, uint32_t tail, uint64_t value)
{
    tally->cum += value & -(uint64_t)((tally->depth == 0) & (tally->tail != tail));
    tally->tail = tail;
}

/* A tail is a chain of nodes without branches, of which only the last has samples. Most nodes lie
 * in one, where a single visit does for entering and leaving. */
static void count_tail(struct counter *counter, uint32_t first, uint32_t last)
{
    const struct stack_node *nodes = counter->profile->stacks.items;
    const struct naming *naming = &counter->naming;
    const uint32_t *sole_entities = counter->sole_entities;
    struct tally *tallies = counter->tallies;
    uint64_t value = (uint64_t)counter->attachments.items[counter->lists[last]].value;
    for (uint32_t node = first; node <= last; node++) {
        uint32_t location = nodes[node].location, sole = sole_entities[location];
        if (sole != 0)
            add_once(&tallies[sole], last, value);
        else
            for (uint32_t i = naming->first[location]; i < naming->first[location + 1]; i++)
                add_once(&tallies[naming->ids.items[i]], last, value);
    }
    counter->passed += value;
}

/* Goes on from an entered node through each child that directly follows its parent. Counts their
 * tail, enters the others, and yields the last that is entered. */
static uint32_t descend(struct counter *counter, uint32_t node)
{
    const struct stack_node *nodes = counter->profile->stacks.items;
    uint32_t last = node, entered = node, count = counter->profile->stacks.count;
    for (; last + 1 < count && nodes[last + 1].parent == last; last++) {
        entered = counter->lists[last] != 0 ? last : entered;
        __builtin_prefetch(&counter->tallies[counter->sole_entities[nodes[last + 1].location]]);
    }
    if (counter->attachments.items[counter->lists[last]].child != 0)
        entered = last;
    while (node < entered)
        visit(counter, ++node, true);
    if (entered < last)
        count_tail(counter, entered + 1, last);
    return entered;
}

/* Siblings lie far apart, and waiting for each would take longer than counting it. */
static inline __attribute__((always_inline)) void fetch_ahead(const struct counter *counter,
                                                              struct attachment current)
{
    uint64_t end =
        MIN(current.next_child + (uint64_t)FETCHED_NODES, counter->profile->stacks.count);
    __builtin_prefetch(&counter->attachments.items[current.next]);
    for (uint64_t node = current.next_child; node < end; node += 8) {
        __builtin_prefetch(&counter->profile->stacks.items[node]);
        __builtin_prefetch(&counter->lists[node]);
    }
}

static enum status count_cumulative(struct counter *counter, struct arena *arena)
{
    const struct profile *profile = counter->profile;
    const uint32_t *first = counter->naming.first;
    TRY(ARENA_NEW(arena, counter->sole_entities, profile->locations.count));
    for (uint32_t id = 0; id < profile->locations.count; id++)
        if (first[id + 1] - first[id] == 1)
            counter->sole_entities[id] = counter->naming.ids.items[first[id]];
    for (uint32_t node = profile->stacks.count - 1; node > 0; node--)
        if (profile->stacks.items[node].parent != node - 1)
            TRY(attach(counter, arena, profile->stacks.items[node].parent, node));
    for (uint32_t node = descend(counter, 0); node != 0 || counter->lists[0] != 0;) {
        if (counter->lists[node] == 0) {
            visit(counter, node, false);
            node = profile->stacks.items[node].parent;
            continue;
        }
        struct attachment next = counter->attachments.items[counter->lists[node]];
        counter->lists[node] = next.next;
        if (next.child == 0) {
            counter->passed += (uint64_t)next.value;
        } else {
            fetch_ahead(counter, next);
            visit(counter, next.child, true);
            node = descend(counter, next.child);
        }
    }
    return STATUS_OK;
}

static enum status count_values(struct counter *counter, struct arena *arena)
{
    uint32_t count = counter->naming.entities.count, node_count = counter->profile->stacks.count;
    TRY(ARENA_NEW(arena, counter->tallies, count));
    TRY(ARENA_NEW(arena, counter->flats, count));
    TRY(ARENA_NEW(arena, counter->lists, node_count));
    TRY(ARRAY_PUSH(arena, counter->attachments, (struct attachment){0}));
    TRY(ARENA_NEW(arena, counter->appearances, count));
    memset(counter->appearances, 0xff, count * sizeof *counter->appearances);
    TRY(count_flat(counter, arena));
    TRY(count_cumulative(counter, arena));
    arena_release(arena, counter->lists, node_count * sizeof *counter->lists);
    return STATUS_OK;
}

static struct table_row row_of(const struct counter *counter, uint32_t entity,
                               enum grouping grouping)
{
    const struct profile *profile = counter->profile;
    struct table_row row = {.entity = counter->naming.entities.items[entity],
                            .flat = counter->flats[entity],
                            .cum = (int64_t)counter->tallies[entity].cum,
                            .appearance = counter->appearances[entity],
                            .entity_id = entity};
    if (grouping == BY_LINE) {
        const struct frame *frame = &profile->frames.items[row.entity.frame];
        row.file = profile_text(profile, profile->functions.items[frame->function].file);
        row.line = frame->line;
    }
    return row;
}

static int compare_by_appearance(const void *a_row, const void *b_row)
{
    const struct table_row *a = a_row, *b = b_row;
    return a->flat != b->flat ? ORDER(b->flat, a->flat) : ORDER(a->appearance, b->appearance);
}

static int compare_by_flat(const void *a_row, const void *b_row)
{
    const struct table_row *a = a_row, *b = b_row;
    int order = ORDER(llabs(b->flat), llabs(a->flat));
    order = order ? order : ORDER(llabs(b->cum), llabs(a->cum));
    return order ? order : entity_compare(&a->entity, &b->entity);
}

static int compare_by_cum(const void *a_row, const void *b_row)
{
    const struct table_row *a = a_row, *b = b_row;
    int order = ORDER(llabs(b->cum), llabs(a->cum));
    return order ? order : compare_by_flat(a, b);
}

typedef int row_order(const void *a_row, const void *b_row);

/* Puts `*row` among the `count` leading rows if it belongs there, which nearly every row fails at
 * one comparison. `*row` becomes the one that has no place. */
static void offer_row(struct table_row *rows, uint64_t count, row_order *compare,
                      struct table_row *row)
{
    uint64_t place = count;
    while (place > 0 && compare(row, &rows[place - 1]) < 0)
        place--;
    if (place == count)
        return;
    struct table_row last = rows[count - 1];
    memmove(rows + place + 1, rows + place, (count - 1 - place) * sizeof *rows);
    rows[place] = *row;
    *row = last;
}

static enum status add_rows(struct table *table, struct arena *arena, const struct counter *counter,
                            const struct table_options *options)
{
    row_order *compare = table->is_histogram     ? compare_by_appearance
                         : options->sorts_by_cum ? compare_by_cum
                                                 : compare_by_flat;
    uint64_t leading =
        options->sorted_count - 1 < INSERTED_ROWS_MAX ? options->sorted_count : UINT64_MAX;
    if (leading == UINT64_MAX)
        TRY(ARRAY_RESERVE(arena, table->rows, counter->naming.entities.count));
    for (uint32_t entity = 0; entity < counter->naming.entities.count; entity++) {
        struct table_row row = row_of(counter, entity, options->naming.grouping);
        table->unresolved += row.entity.is_unresolved ? row.flat : 0;
        if (row.flat == 0 && row.cum == 0)
            continue;
        bool is_surplus = ++table->row_count > leading;
        if (is_surplus)
            offer_row(table->rows.items, leading, compare, &row);
        if (!is_surplus || row.flat != 0 || options->naming.splits_objects)
            TRY(ARRAY_PUSH(arena, table->rows, row));
        if (table->row_count == leading)
            ARRAY_SORT(table->rows, compare);
    }
    if (table->row_count < leading)
        ARRAY_SORT(table->rows, compare);
    return STATUS_OK;
}

enum status table_build(struct table *table, struct arena *arena, const struct profile *profile,
                        const struct table_options *options)
{
    struct value_type type = profile->sample_types.items[options->sample_type];
    *table = (struct table){.sample_type = profile_text(profile, type.type),
                            .unit = profile_text(profile, type.unit)};
    table->is_histogram = profile->is_histogram && slice_is(table->sample_type, "samples");
    struct counter counter = {.profile = profile, .sample_type = options->sample_type};
    TRY(naming_init(&counter.naming, arena, profile, &options->naming));
    TRY(profile_total(profile, options->sample_type, &table->total));
    TRY(count_values(&counter, arena));
    if (table->is_histogram)
        table->total = profile->declared_total;
    table->is_histogram &= options->naming.grouping == BY_FUNCTION;
    return add_rows(table, arena, &counter, options);
}

static int compare_by_name_then_weight(const void *a_row, const void *b_row)
{
    const struct table_row *a = a_row, *b = b_row;
    int order = slice_compare(a->entity.name, b->entity.name);
    return order ? order : compare_by_flat(a, b);
}

/* The first of the sorted `parts` that has the name. */
static const struct table_row *find_part(const struct table *parts, struct slice name)
{
    uint32_t low = 0, high = parts->rows.count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (slice_compare(parts->rows.items[middle].entity.name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    bool is_found =
        low < parts->rows.count && slice_equal(parts->rows.items[low].entity.name, name);
    return is_found ? &parts->rows.items[low] : NULL;
}

enum status table_settle_objects(struct table *table, struct arena *arena,
                                 const struct profile *profile, struct table_options options,
                                 struct table *parts)
{
    bool is_spread = false;
    ARRAY_EACH (row, table->rows)
        is_spread |= row->entity.is_spread;
    *parts = *table;
    if (!is_spread)
        return STATUS_OK;
    options.naming.splits_objects = true;
    options.sorted_count = 1;
    TRY(table_build(parts, arena, profile, &options));
    ARRAY_SORT(parts->rows, compare_by_name_then_weight);
    ARRAY_EACH (row, table->rows) {
        const struct table_row *part =
            row->entity.is_spread ? find_part(parts, row->entity.name) : NULL;
        row->entity.object = part ? part->entity.object : row->entity.object;
    }
    return STATUS_OK;
}

static int compare_categories(const void *a_category, const void *b_category)
{
    const struct category *a = a_category, *b = b_category;
    return a->value != b->value ? ORDER(b->value, a->value) : ORDER(a->appearance, b->appearance);
}

static enum status add_to_category(struct table *table, struct arena *arena, const char *name,
                                   const struct table_row *row)
{
    ARRAY_EACH (category, table->categories) {
        if (strcmp(category->name, name) == 0) {
            category->value += row->flat;
            category->appearance = MIN(category->appearance, row->appearance);
            return STATUS_OK;
        }
    }
    return ARRAY_PUSH(arena, table->categories,
                      (struct category){name, row->flat, row->appearance});
}

enum status table_categorize(struct table *table, struct arena *arena, const struct table *parts,
                             const category_rule_array *rules, const char *origin)
{
    struct regex **patterns;
    TRY(ARENA_NEW(arena, patterns, rules->count));
    for (uint32_t i = 0; i < rules->count; i++) {
        enum status status =
            regex_compile(arena, slice_of(rules->items[i].pattern), origin, &patterns[i]);
        TRY(status == STATUS_USAGE ? STATUS_INPUT : status);
    }
    ARRAY_EACH (row, parts->rows) {
        if (row->flat == 0)
            continue;
        const char *subject;
        TRY(arena_format(arena, &subject, "%.*s:%.*s", SLICE_FORMAT(row->entity.object),
                         SLICE_FORMAT(row->entity.name)));
        const char *name = "other";
        bool is_found = false;
        for (uint32_t i = 0; i < rules->count && !is_found; i++) {
            TRY(regex_search(patterns[i], slice_of(subject), &is_found));
            name = is_found ? rules->items[i].name : name;
        }
        TRY(add_to_category(table, arena, name, row));
    }
    ARRAY_SORT(table->categories, compare_categories);
    return STATUS_OK;
}
