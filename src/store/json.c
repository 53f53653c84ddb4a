#include "store/json.h"

#include "base/time.h"
#include "store/identity.h"
#include "write/diff.h"

void entry_write_json_place(struct json_writer *json, const struct entry *entry)
{
    json_put_text(json, "time", time_format(entry->time_ns).text);
    json_put_signed(json, "time_ns", entry->time_ns);
    json_open(json, "labels", '{');
    ARRAY_EACH (label, entry->labels) {
        json_put_key(json, label->key);
        json_put_string(json, NULL, label->value);
    }
    json_close(json, '}');
}

void entry_write_json_run(struct json_writer *json, const struct entry *entry)
{
    json_put_text(json, "id", run_id_text(entry->origin.id).text);
    json_put_nonempty(json, "key", entry->origin.key);
    entry_write_json_place(json, entry);
}

void unit_write_json(struct json_writer *json, struct slice unit)
{
    uint64_t scale;
    bool is_rate = slice_ends_with(unit, "/s");
    unit.length -= is_rate ? strlen("/s") : 0;
    enum dimension dimension = unit_lookup(unit, &scale);
    json_put_text(json, "dimension",
                  dimension == DIMENSION_TIME    ? "time"
                  : dimension == DIMENSION_BYTES ? "bytes"
                                                 : "count");
    json_put_unsigned(json, "scale", scale);
    json_put_bool(json, "rate", is_rate);
}

void series_write_json(struct json_writer *json, const struct benchmark *series)
{
    json_put_string(json, "name", series->name);
    json_put_nonempty(json, "package", series->package);
    json_put_string(json, "metric", series->metric);
    json_put_string(json, "unit", series->unit);
    json_put_text(json, "better", series->is_higher_better ? "higher" : "lower");
}

void change_write_json_cause(struct json_writer *json, const struct change *change)
{
    json_put_text(json, "verdict", change->is_worse ? "regressed" : "improved");
    functions_put_json(json, &change->growth, "sample_unit", 0);
}
