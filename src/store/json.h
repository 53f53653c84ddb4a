/* What the JSON of the `db` commands and the data of their pages share. */
#pragma once

#include "codec/json_write.h"
#include "store/changes.h"

/* The members "time", "time_ns" and "labels". */
void entry_write_json_place(struct json_writer *json, const struct entry *entry);
/* The same, with "id" and any "key", in a store that is identified. */
void entry_write_json_run(struct json_writer *json, const struct entry *entry);
/* The members "dimension", "scale" and "rate", by which a page shows values of the unit. */
void unit_write_json(struct json_writer *json, struct slice unit);
/* The members "name", "package", "metric", "unit" and "better". */
void series_write_json(struct json_writer *json, const struct benchmark *series);
/* The members "verdict" and "functions", with their "sample_type" and "sample_unit". */
void change_write_json_cause(struct json_writer *json, const struct change *change);
