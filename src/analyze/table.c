#include "analyze/table.h"

#include "base/regex.h"
#include "base/sort.h"
#include "model/samples.h"

struct node_sum {
    int64_t value; /* of the samples at and below the node */
    uint32_t first_child;
    uint32_t next_sibling;
};

struct counter {
    const struct profile *profile;
    struct naming naming;
    struct table_row *rows; /* by entity */
    uint32_t *active;       /* by entity: how often it is on the current stack */
    struct node_sum *nodes;
};

static struct table_row empty_row(const struct counter *counter, uint32_t entity,
                                  enum grouping grouping)
{
    const struct profile *profile = counter->profile;
    struct table_row row = {.entity = counter->naming.entities.items[entity],
                            .appearance = UINT32_MAX,
                            .entity_id = entity};
    if (grouping == BY_LINE) {
        const struct frame *frame = &profile->frames.items[row.entity.frame];
        row.file = profile_text(profile, profile->functions.items[frame->function].file);
        row.line = frame->line;
    }
    return row;
}

static void count_flat(struct counter *counter, uint32_t sample_type)
{
    const struct profile *profile = counter->profile;
    for (uint32_t i = 0; i < profile->samples.count; i++) {
        int64_t value = profile_values(profile, i)[sample_type];
        uint32_t stack = profile->samples.items[i].stack;
        uint32_t location = profile->stacks.items[stack].location;
        struct table_row *leaf =
            &counter->rows[counter->naming.ids.items[counter->naming.first[location]]];
        leaf->flat += value;
        leaf->cum += stack == 0 ? value : 0;
        leaf->appearance = MIN(leaf->appearance, i);
        counter->nodes[stack].value += value;
    }
}

/* A name gains a node's value only where it first appears on the stack, so recursion counts once.
 */
static void visit(struct counter *counter, uint32_t node, bool is_entering)
{
    const struct naming *naming = &counter->naming;
    uint32_t location = counter->profile->stacks.items[node].location;
    for (uint32_t i = naming->first[location]; i < naming->first[location + 1]; i++) {
        uint32_t entity = naming->ids.items[i];
        if (!is_entering)
            counter->active[entity]--;
        else if (counter->active[entity]++ == 0)
            counter->rows[entity].cum += counter->nodes[node].value;
    }
}

static void count_cumulative(struct counter *counter)
{
    const struct stack_node *stacks = counter->profile->stacks.items;
    struct node_sum *nodes = counter->nodes;
    for (uint32_t node = counter->profile->stacks.count - 1; node > 0; node--) {
        struct node_sum *parent = &nodes[stacks[node].parent];
        parent->value += nodes[node].value;
        nodes[node].next_sibling = parent->first_child;
        parent->first_child = node;
    }
    for (uint32_t node = nodes[0].first_child; node != 0;) {
        visit(counter, node, true);
        uint32_t next = nodes[node].first_child;
        for (; next == 0 && node != 0; node = stacks[node].parent) {
            visit(counter, node, false);
            next = nodes[node].next_sibling;
        }
        node = next;
    }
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

enum status table_build(struct table *table, struct arena *arena, const struct profile *profile,
                        const struct table_options *options)
{
    struct value_type type = profile->sample_types.items[options->sample_type];
    *table = (struct table){.sample_type = profile_text(profile, type.type),
                            .unit = profile_text(profile, type.unit)};
    table->is_histogram = profile->is_histogram && slice_is(table->sample_type, "samples");
    struct counter counter = {.profile = profile};
    TRY(naming_init(&counter.naming, arena, profile, &options->naming));
    uint32_t count = counter.naming.entities.count;
    TRY(ARENA_NEW(arena, counter.rows, count));
    TRY(ARENA_NEW(arena, counter.active, count));
    TRY(ARENA_NEW(arena, counter.nodes, profile->stacks.count));
    for (uint32_t i = 0; i < count; i++)
        counter.rows[i] = empty_row(&counter, i, options->naming.grouping);
    TRY(profile_sum_magnitudes(profile, options->sample_type, &table->total));
    count_flat(&counter, options->sample_type);
    count_cumulative(&counter);
    if (table->is_histogram)
        table->total = profile->declared_total;
    table->is_histogram &= options->naming.grouping == BY_FUNCTION;
    for (const struct table_row *row = counter.rows; row < counter.rows + count; row++) {
        table->unresolved += row->entity.is_unresolved ? row->flat : 0;
        if (row->flat != 0 || row->cum != 0)
            TRY(ARRAY_PUSH(arena, table->rows, *row));
    }
    ARRAY_SORT(table->rows, table->is_histogram     ? compare_by_appearance
                            : options->sorts_by_cum ? compare_by_cum
                                                    : compare_by_flat);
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

enum status table_categorize(struct table *table, struct arena *arena,
                             const category_rule_array *rules, const char *origin)
{
    struct regex **patterns;
    TRY(ARENA_NEW(arena, patterns, rules->count));
    for (uint32_t i = 0; i < rules->count; i++) {
        enum status status =
            regex_compile(arena, slice_of(rules->items[i].pattern), origin, &patterns[i]);
        TRY(status == STATUS_USAGE ? STATUS_INPUT : status);
    }
    ARRAY_EACH (row, table->rows) {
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
