#include "codec/parquet/schema.h"

static const struct annotation {
    enum converted_type converted;
    enum logical_type logical;
    int width_bits;
} annotations[] = {
    [PARQUET_U8] = {CONVERTED_UINT_8, LOGICAL_INTEGER, 8},
    [PARQUET_U32] = {CONVERTED_UINT_32, LOGICAL_INTEGER, 32},
    [PARQUET_U64] = {CONVERTED_UINT_64, LOGICAL_INTEGER, 64},
    [PARQUET_I32] = {CONVERTED_NONE, LOGICAL_NONE, 32},
    [PARQUET_I64] = {CONVERTED_NONE, LOGICAL_NONE, 64},
    [PARQUET_F64] = {CONVERTED_NONE, LOGICAL_NONE, 64},
    [PARQUET_TIMESTAMP_US] = {CONVERTED_TIMESTAMP_MICROS, LOGICAL_TIMESTAMP, 64},
    [PARQUET_STRING] = {CONVERTED_UTF8, LOGICAL_STRING},
    [PARQUET_STRING_LIST] = {CONVERTED_LIST, LOGICAL_LIST},
    [PARQUET_STRING_VIEW_LIST] = {CONVERTED_LIST, LOGICAL_LIST},
    [PARQUET_STRING_MAP] = {CONVERTED_MAP, LOGICAL_MAP},
};

enum physical_type physical_type_of(enum parquet_type type)
{
    int width_bits = annotations[type].width_bits;
    if (width_bits == 0)
        return PHYSICAL_BYTE_ARRAY;
    if (type == PARQUET_F64)
        return PHYSICAL_DOUBLE;
    return width_bits == 64 ? PHYSICAL_INT64 : PHYSICAL_INT32;
}

static void put_logical_type(struct thrift_writer *thrift, struct annotation annotation)
{
    enum {
        UNIT_MICROSECONDS = 2
    };
    thrift_open(thrift, 10);
    thrift_open(thrift, (uint8_t)annotation.logical);
    if (annotation.logical == LOGICAL_INTEGER) {
        thrift_put_integer(thrift, 1, THRIFT_BYTE, annotation.width_bits);
        thrift_put_bool(thrift, 2, false); /* isSigned */
    } else if (annotation.logical == LOGICAL_TIMESTAMP) {
        thrift_put_bool(thrift, 1, true); /* isAdjustedToUTC */
        thrift_open(thrift, 2);
        thrift_open(thrift, UNIT_MICROSECONDS);
        thrift_close(thrift);
        thrift_close(thrift);
    }
    thrift_close(thrift);
    thrift_close(thrift);
}

static void put_element(struct thrift_writer *thrift, struct parquet_field field)
{
    struct annotation annotation = annotations[field.type];
    bool is_group = field.type > PARQUET_STRING;
    thrift_open(thrift, 0);
    if (!is_group)
        thrift_put_integer(thrift, 1, THRIFT_I32, physical_type_of(field.type));
    thrift_put_integer(thrift, 3, THRIFT_I32,
                       field.is_nullable ? REPETITION_OPTIONAL : REPETITION_REQUIRED);
    thrift_put_binary(thrift, 4, slice_of(field.name));
    if (is_group)
        thrift_put_integer(thrift, 5, THRIFT_I32, 1);
    if (annotation.converted != CONVERTED_NONE)
        thrift_put_integer(thrift, 6, THRIFT_I32, annotation.converted);
    if (annotation.logical != LOGICAL_NONE)
        put_logical_type(thrift, annotation);
    thrift_close(thrift);
}

static void put_group(struct thrift_writer *thrift, const char *name, bool is_repeated,
                      size_t child_count)
{
    thrift_open(thrift, 0);
    if (is_repeated)
        thrift_put_integer(thrift, 3, THRIFT_I32, REPETITION_REPEATED);
    thrift_put_binary(thrift, 4, slice_of(name));
    thrift_put_integer(thrift, 5, THRIFT_I32, (int64_t)child_count);
    thrift_close(thrift);
}

void schema_put(struct thrift_writer *thrift, uint8_t id, const struct parquet_field *fields,
                size_t count)
{
    size_t element_count = 1 + count;
    for (size_t i = 0; i < count; i++)
        element_count +=
            2U * is_list_type(fields[i].type) + 3U * (fields[i].type == PARQUET_STRING_MAP);
    thrift_put_list(thrift, id, THRIFT_STRUCT, element_count);
    put_group(thrift, "schema", false, count);
    for (size_t i = 0; i < count; i++) {
        put_element(thrift, fields[i]);
        if (is_list_type(fields[i].type)) {
            put_group(thrift, "list", true, 1);
            put_element(thrift, (struct parquet_field){"item", PARQUET_STRING, true});
        } else if (fields[i].type == PARQUET_STRING_MAP) {
            put_group(thrift, "key_value", true, 2);
            put_element(thrift, (struct parquet_field){"key", PARQUET_STRING, false});
            put_element(thrift, (struct parquet_field){"value", PARQUET_STRING, true});
        }
    }
}

void schema_put_path(struct thrift_writer *thrift, uint8_t id, const struct parquet_field *field,
                     unsigned leaf)
{
    thrift_put_list(thrift, id, THRIFT_BINARY, field->type > PARQUET_STRING ? 3 : 1);
    thrift_put_binary(thrift, 0, slice_of(field->name));
    if (is_list_type(field->type)) {
        thrift_put_binary(thrift, 0, SLICE("list"));
        thrift_put_binary(thrift, 0, SLICE("item"));
    } else if (field->type == PARQUET_STRING_MAP) {
        thrift_put_binary(thrift, 0, SLICE("key_value"));
        thrift_put_binary(thrift, 0, leaf == 0 ? SLICE("key") : SLICE("value"));
    }
}
