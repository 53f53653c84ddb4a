/* The views of `report`, each as text and as JSON. All start with the same totals. */
#pragma once

#include "analyze/breakdown.h"
#include "analyze/disassembly.h"
#include "analyze/filter.h"
#include "analyze/peek.h"
#include "analyze/tree_walk.h"
#include "codec/json_write.h"

struct view {
    struct output *output;
    bool is_json;
    struct totals totals;
    uint64_t limit; /* of rows; 0 for none */
    size_t columns; /* that names are shortened to fit; 0 keeps them whole */
};

void view_write_table(const struct view *view, const struct table *table);
void view_write_tree(const struct view *view, struct tree_walk *walk);
void view_write_peek(const struct view *view, const peeked_array *functions);
void view_write_listing(const struct view *view, const listing *functions);
void view_write_disassembly(const struct view *view, const disassembly *functions);
void view_write_stacks(const struct view *view, const struct profile *profile,
                       const struct stack_sums *sums);
void view_write_tags(const struct view *view, const struct profile *profile, const tag_array *tags);

/* What the views share. */

enum {
    VIEW_SHARE_COLUMNS = 19 /* what view_put_share() takes */
};

/* How many of `count` rows are within the limit. */
uint32_t view_row_count(const struct view *view, uint32_t count);
double view_percent(int64_t value, int64_t whole);
/* The first lines of the text. They mention the limit when it cuts `count` rows short. */
void view_put_heading(const struct view *view, uint32_t count);
/* The line that names the flat and cumulative columns, and the `last` one. */
void view_put_column_names(const struct view *view, const char *last);
/* Two columns: the value, and its share of `whole`. */
void view_put_share(const struct view *view, int64_t value, int64_t whole);
/* The entity's label, as the end of a line of which `used` columns are taken. */
void view_put_label(const struct view *view, size_t used, const struct entity *entity);
/* A whole line under view_put_column_names(). */
void view_put_row(const struct view *view, int64_t flat, int64_t cum, const struct entity *entity);

/* Opens the document and writes the totals. */
struct json_writer view_begin_json(const struct view *view);
/* Opens an object with the entity's "name" and "object", and the "start" of stripped code. */
void view_open_entity(struct json_writer *json, const struct entity *entity);
