/* What `db list`, `db history` and `db changes` show, each as text and as JSON. */
#pragma once

#include "store/history.h"
#include "store/json.h"

/* The entries of a store that is identified. */
enum status list_write_text(struct output *output, const place_array *places);
void list_write_json(struct output *output, const place_array *places);

enum status history_write_text(struct output *output, const struct history *history);
/* One object, which the page holds too. */
void history_put_json(struct json_writer *json, const struct history *history);

enum status changes_write_text(struct output *output, const struct trends *trends,
                               const change_array *changes);
void changes_write_json(struct output *output, const struct trends *trends,
                        const change_array *changes);

/* As "a=b c=d". */
void labels_write_text(struct output *output, const pair_array *labels);
