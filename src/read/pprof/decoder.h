/* What the parts of the pprof reader share. Field numbers are those of proto/profile.proto. A
 * failure's words go on from "a sample", "a location" and so on. */
#pragma once

#include "base/map.h"
#include "read/pprof/wire.h"
#include "read/reader.h"

enum profile_field {
    FIELD_SAMPLE_TYPE = 1,
    FIELD_SAMPLE,
    FIELD_MAPPING,
    FIELD_LOCATION,
    FIELD_FUNCTION,
    FIELD_STRING,
    FIELD_DROP_FRAMES,
    FIELD_KEEP_FRAMES,
    FIELD_TIME,
    FIELD_DURATION,
    FIELD_PERIOD_TYPE,
    FIELD_PERIOD,
    FIELD_COMMENT,
    FIELD_DEFAULT_SAMPLE_TYPE,
    FIELD_DOC_URL,
    FIELD_LAST = FIELD_DOC_URL,
    FIELD_HEAP_CURVE = WIRE_OWN_FIRST,
};

/* The file's ids, which are nearly always 1, 2, 3…, to the model's. */
struct id_table {
    index_array dense;
    struct map sparse;
};

struct decoder {
    struct reading *reading;
    struct arena *scratch;
    struct profile *profile;
    struct slice bytes;
    record_array records[FIELD_STRING + 1];
    ARRAY(struct wire_field) header; /* the remaining fields */
    uint32_t *strings;               /* by position; 0 until interned */
    struct id_table mappings, functions, locations;
    index_array path;                         /* the previous sample's nodes, root first */
    number_array location_ids, values, times; /* of the sample in hand */
    record_array nested;                      /* its labels, or a location's frames */
};

static inline bool id_find(const struct id_table *table, uint64_t id, uint32_t *found)
{
    uint64_t value;
    if (id - 1 < table->dense.count)
        value = table->dense.items[id - 1];
    else if (!map_get(&table->sparse, id, &value))
        return false;
    *found = (uint32_t)value;
    return true;
}

/* tables.c. Each kind of record refers only to those before it. */
enum status pprof_intern(struct decoder *decoder, uint64_t position, uint32_t *id);
enum status pprof_add_sample_type(struct decoder *decoder, struct slice record);
enum status pprof_add_mapping(struct decoder *decoder, struct slice record);
enum status pprof_add_function(struct decoder *decoder, struct slice record);
enum status pprof_add_location(struct decoder *decoder, struct slice record);
enum status pprof_add_header(struct decoder *decoder);

/* samples.c */
enum status pprof_add_sample(struct decoder *decoder, struct slice record);
