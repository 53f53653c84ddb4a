/* Arrow's schema message, a FlatBuffer. Offsets point forward, so each parent is written first,
 * and its slot is filled in when the child starts. Every scalar gets a slot of four bytes. */
#include "codec/parquet/schema.h"

enum arrow_type {
    ARROW_INT = 2,
    ARROW_FLOAT = 3,
    ARROW_UTF8 = 5,
    ARROW_TIMESTAMP = 10,
    ARROW_LIST = 12,
    ARROW_STRUCT = 13,
    ARROW_MAP = 17,
    ARROW_UTF8_VIEW = 24,
};

enum {
    SLOT_BYTES = 4,
    PRECISION_DOUBLE = 2,
    METADATA_V5 = 4,
    HEADER_SCHEMA = 1,
    UNIT_MICROSECOND = 2,
};

#define ABSENT UINT32_MAX
#define LATER 0 /* an offset that is not known yet */

struct arrow_field {
    const char *name;
    bool is_nullable;
    enum arrow_type type;
    uint32_t width_bits;
    bool is_signed;
    size_t child_count;
    const struct arrow_field *children;
};

static void put_word(struct output *output, uint32_t value)
{
    output_bytes(output, &value, sizeof value);
}

static void pad(struct output *output, size_t alignment)
{
    output_bytes(output, (char[8]){0}, -output->length % alignment);
}

static void set_word(struct output *output, size_t position, size_t value)
{
    if (output->error == 0)
        memcpy(output->buffer + position, &(uint32_t){(uint32_t)value}, SLOT_BYTES);
}

static void point_here(struct output *output, size_t slot)
{
    set_word(output, slot, output->length - slot);
}

static size_t slot_at(size_t first, size_t position)
{
    return first + position * SLOT_BYTES;
}

/* Returns the first slot. */
static size_t put_table(struct output *output, size_t from, const uint32_t *slots, size_t count)
{
    size_t layout = output->length;
    uint16_t sizes[] = {(uint16_t)(4 + 2 * count), (uint16_t)slot_at(4, count)};
    output_bytes(output, sizes, sizeof sizes);
    for (size_t i = 0; i < count; i++)
        output_bytes(output, &(uint16_t){slots[i] == ABSENT ? 0 : (uint16_t)slot_at(4, i)}, 2);
    pad(output, SLOT_BYTES);
    point_here(output, from);
    put_word(output, (uint32_t)(output->length - layout));
    size_t first = output->length;
    output_bytes(output, slots, count * SLOT_BYTES);
    return first;
}

static size_t put_vector(struct output *output, size_t from, size_t count)
{
    point_here(output, from);
    put_word(output, (uint32_t)count);
    size_t first = output->length;
    for (size_t i = 0; i < count; i++)
        put_word(output, LATER);
    return first;
}

static void put_string(struct output *output, size_t from, struct slice text)
{
    point_here(output, from);
    put_word(output, (uint32_t)text.length);
    output_slice(output, text);
    output_char(output, '\0');
    pad(output, SLOT_BYTES);
}

static void put_field(struct output *output, size_t from, const struct arrow_field *field)
{
    uint32_t slots[] = {LATER, field->is_nullable, field->type, LATER, ABSENT, LATER};
    size_t table = put_table(output, from, slots, COUNT_OF(slots));
    put_string(output, table, slice_of(field->name));
    if (field->type == ARROW_TIMESTAMP) {
        size_t type =
            put_table(output, slot_at(table, 3), (uint32_t[]){UNIT_MICROSECOND, LATER}, 2);
        put_string(output, slot_at(type, 1), SLICE("UTC"));
    } else if (field->type == ARROW_FLOAT) {
        put_table(output, slot_at(table, 3), (uint32_t[]){PRECISION_DOUBLE}, 1);
    } else {
        put_table(output, slot_at(table, 3), (uint32_t[]){field->width_bits, field->is_signed},
                  field->type == ARROW_INT ? 2 : 0);
    }
    size_t children = put_vector(output, slot_at(table, 5), field->child_count);
    for (size_t i = 0; i < field->child_count; i++)
        put_field(output, slot_at(children, i), &field->children[i]);
}

static struct arrow_field translate(const struct parquet_field *field)
{
    static const struct arrow_field item = {"item", true, ARROW_UTF8};
    static const struct arrow_field view_item = {"item", true, ARROW_UTF8_VIEW};
    static const struct arrow_field pair[] = {{"key", false, ARROW_UTF8},
                                              {"value", true, ARROW_UTF8}};
    static const struct arrow_field entries = {"key_value", false, ARROW_STRUCT, .child_count = 2,
                                               .children = pair};
    static const struct arrow_field types[] = {
        [PARQUET_U8] = {.type = ARROW_INT, .width_bits = 8},
        [PARQUET_U32] = {.type = ARROW_INT, .width_bits = 32},
        [PARQUET_U64] = {.type = ARROW_INT, .width_bits = 64},
        [PARQUET_I32] = {.type = ARROW_INT, .width_bits = 32, .is_signed = true},
        [PARQUET_I64] = {.type = ARROW_INT, .width_bits = 64, .is_signed = true},
        [PARQUET_F64] = {.type = ARROW_FLOAT},
        [PARQUET_TIMESTAMP_US] = {.type = ARROW_TIMESTAMP},
        [PARQUET_STRING] = {.type = ARROW_UTF8},
        [PARQUET_STRING_LIST] = {.type = ARROW_LIST, .child_count = 1, .children = &item},
        [PARQUET_STRING_VIEW_LIST] = {.type = ARROW_LIST, .child_count = 1, .children = &view_item},
        [PARQUET_STRING_MAP] = {.type = ARROW_MAP, .child_count = 1, .children = &entries},
    };
    struct arrow_field translated = types[field->type];
    translated.name = field->name;
    translated.is_nullable = field->is_nullable;
    return translated;
}

static void put_base64(struct output *output, struct slice bytes)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (; bytes.length > 0; bytes = slice_skip(bytes, 3)) {
        uint32_t group = 0;
        for (size_t i = 0; i < 3; i++)
            group = group << 8 | (i < bytes.length ? (uint8_t)bytes.data[i] : 0U);
        for (size_t i = 0; i < 4; i++)
            output_bytes(output, i <= bytes.length ? &digits[group >> (18 - 6 * i) & 63] : "=", 1);
    }
}

enum status arrow_schema_encode(struct arena *arena, const struct parquet_field *fields,
                                size_t field_count, const struct parquet_key *keys,
                                size_t key_count, struct slice *base64)
{
    struct output output, text;
    output_init_memory(&output, arena);
    put_word(&output, UINT32_MAX); /* a message follows, after its length */
    put_word(&output, LATER);
    size_t root = output.length;
    put_word(&output, LATER);
    size_t message = put_table(&output, root, (uint32_t[]){METADATA_V5, HEADER_SCHEMA, LATER}, 3);
    size_t schema = put_table(&output, slot_at(message, 2), (uint32_t[]){ABSENT, LATER, LATER}, 3);
    size_t first = put_vector(&output, slot_at(schema, 1), field_count);
    for (size_t i = 0; i < field_count; i++) {
        struct arrow_field field = translate(&fields[i]);
        put_field(&output, slot_at(first, i), &field);
    }
    first = put_vector(&output, slot_at(schema, 2), key_count);
    for (size_t i = 0; i < key_count; i++) {
        size_t pair = put_table(&output, slot_at(first, i), (uint32_t[]){LATER, LATER}, 2);
        put_string(&output, pair, keys[i].name);
        put_string(&output, slot_at(pair, 1), keys[i].value);
    }
    pad(&output, 8);
    set_word(&output, SLOT_BYTES, output.length - root);
    struct slice bytes;
    TRY(output_contents(&output, &bytes));
    output_init_memory(&text, arena);
    put_base64(&text, bytes);
    return output_contents(&text, base64);
}
