#include "read/jfr/chunk.h"

#include "base/utf8.h"

enum {
    EVENT_METADATA = 0,
    EVENT_CONSTANTS = 1,
    NESTING_MAX = 16,
    FIELDS_MAX = 256,
    FEATURE_VARINTS = 1,
};

enum encoding {
    STRING_NULL,
    STRING_EMPTY,
    STRING_CONSTANT,
    STRING_UTF8,
    STRING_UTF16,
    STRING_LATIN1,
};

/* LEB128, except that a ninth byte gives all its eight bits. */
static uint64_t take_varint(struct cursor *cursor)
{
    uint64_t value = 0;
    for (unsigned shift = 0;; shift += 7) {
        uint64_t byte = cursor_u8(cursor);
        value |= (shift == 56 ? byte : byte & 0x7f) << shift;
        if (shift == 56 || byte < 0x80)
            return value;
    }
}

/* A count of things that each take a byte at least. */
static uint64_t take_count(struct cursor *cursor)
{
    uint64_t count = take_varint(cursor);
    if (count > cursor_left(cursor))
        cursor_fail(cursor);
    return cursor->failed ? 0 : count;
}

static void skip_string(struct cursor *cursor)
{
    uint8_t encoding = cursor_u8(cursor);
    if (encoding == STRING_UTF8 || encoding == STRING_LATIN1)
        cursor_skip(cursor, take_varint(cursor));
    else if (encoding > STRING_LATIN1)
        cursor_fail(cursor);
    for (uint64_t count = encoding == STRING_UTF16 ? take_count(cursor)
                                                   : encoding == STRING_CONSTANT;
         count > 0; count--)
        take_varint(cursor);
}

static enum status take_string(struct arena *arena, struct cursor *cursor, struct slice *text)
{
    uint8_t encoding = cursor_u8(cursor);
    uint64_t count = encoding >= STRING_UTF8 ? take_count(cursor) : 0;
    *text = encoding == STRING_UTF8 ? cursor_bytes(cursor, count) : SLICE("");
    if (encoding == STRING_UTF8 || count == 0)
        return STATUS_OK;
    char *decoded;
    TRY(ARENA_NEW(arena, decoded, count * 3 + 4));
    *text = (struct slice){decoded, 0};
    for (; count > 0; count--) {
        uint32_t unit =
            encoding == STRING_LATIN1 ? cursor_u8(cursor) : (uint16_t)take_varint(cursor);
        struct cursor after = *cursor;
        uint32_t low = is_high_surrogate(unit) && count > 1 ? (uint16_t)take_varint(&after) : 0;
        if (is_low_surrogate(low)) {
            unit = join_surrogates(unit, low);
            *cursor = after;
            count--;
        }
        text->length += utf8_encode(unit, decoded + text->length);
    }
    return STATUS_OK;
}

static void skip_field(struct cursor *cursor, const struct jfr_field *field, unsigned depth);

/* Each value must take a byte, which bounds the work by the size of the file. */
static void skip_value(struct cursor *cursor, const struct jfr_class *class, unsigned depth)
{
    if (!class || depth > NESTING_MAX || (class->kind == JFR_RECORD && class->fields.count == 0))
        cursor_fail(cursor);
    else if (class->kind == JFR_INTEGER)
        take_varint(cursor);
    else if (class->kind == JFR_FIXED)
        cursor_skip(cursor, class->fixed_bytes);
    else if (class->kind == JFR_STRING)
        skip_string(cursor);
    else
        for (uint32_t i = 0; i < class->fields.count && !cursor->failed; i++)
            skip_field(cursor, &class->fields.items[i], depth + 1);
}

static void skip_field(struct cursor *cursor, const struct jfr_field *field, unsigned depth)
{
    for (uint64_t count = field->is_array ? take_count(cursor) : 1; count > 0 && !cursor->failed;
         count--) {
        if (field->is_constant)
            take_varint(cursor);
        else
            skip_value(cursor, field->class, depth);
    }
}

static struct jfr_class *find_class(const struct jfr_chunk *chunk, uint64_t id)
{
    uint64_t position;
    return map_get(&chunk->class_positions, id, &position) ? &chunk->classes.items[position] : NULL;
}

static enum status add_class(struct jfr_chunk *chunk, struct slice name, uint64_t id)
{
    struct jfr_class class = {name, id};
    class.fixed_bytes = slice_is(name, "boolean") || slice_is(name, "byte") ? 1
                        : slice_is(name, "float")                           ? 4
                        : slice_is(name, "double")                          ? 8
                                                                            : 0;
    if (class.fixed_bytes > 0)
        class.kind = JFR_FIXED;
    else if (slice_is(name, "java.lang.String"))
        class.kind = JFR_STRING;
    else if (slice_is(name, "int") || slice_is(name, "long") || slice_is(name, "short") ||
             slice_is(name, "char"))
        class.kind = JFR_INTEGER;
    TRY(map_put(chunk->arena, &chunk->class_positions, id, chunk->classes.count));
    return ARRAY_PUSH(chunk->arena, chunk->classes, class);
}

struct metadata {
    struct cursor at;
    ARRAY(struct slice) strings;
};

static struct slice take_name(struct metadata *metadata)
{
    uint64_t index = take_varint(&metadata->at);
    if (index < metadata->strings.count)
        return metadata->strings.items[index];
    cursor_fail(&metadata->at);
    return SLICE("");
}

/* The metadata is a tree of elements with attributes, like XML. */
static enum status read_element(struct jfr_chunk *chunk, struct metadata *metadata, unsigned depth)
{
    struct slice tag = take_name(metadata);
    struct jfr_field field = {.name = SLICE("")};
    uint64_t id = 0;
    for (uint64_t count = take_count(&metadata->at); count > 0; count--) {
        struct slice key = take_name(metadata), value = take_name(metadata);
        field.name = slice_is(key, "name") ? value : field.name;
        field.is_constant |= slice_is(key, "constantPool") && slice_is(value, "true");
        field.is_array |= slice_is(key, "dimension") && !slice_is(value, "0");
        if (slice_is(key, "id") || slice_is(key, "class"))
            slice_to_decimal(value, slice_is(key, "id") ? &id : &field.class_id);
    }
    if (slice_is(tag, "class"))
        TRY(add_class(chunk, field.name, id));
    if (slice_is(tag, "field") && chunk->classes.count > 0) {
        struct jfr_class *class = &chunk->classes.items[chunk->classes.count - 1];
        TRY(ARRAY_PUSH(chunk->arena, class->fields, field));
        depth += class->fields.count > FIELDS_MAX ? NESTING_MAX : 0;
    }
    if (depth > NESTING_MAX)
        cursor_fail(&metadata->at);
    for (uint64_t count = take_count(&metadata->at); count > 0 && !metadata->at.failed; count--)
        TRY(read_element(chunk, metadata, depth + 1));
    return STATUS_OK;
}

/* An event's size counts the bytes that state it. */
static struct cursor take_event(struct cursor *events, uint64_t *type)
{
    struct cursor ahead = *events;
    struct cursor event = cursor_part(events, take_varint(&ahead));
    take_varint(&event);
    *type = take_varint(&event);
    if (event.failed)
        cursor_fail(events);
    return event;
}

static enum status read_metadata(struct jfr_chunk *chunk, uint64_t offset)
{
    struct cursor events = chunk->bytes;
    uint64_t type;
    cursor_skip(&events, offset);
    struct metadata metadata = {take_event(&events, &type)};
    if (type != EVENT_METADATA)
        cursor_fail(&metadata.at);
    for (int i = 0; i < 3; i++)
        take_varint(&metadata.at); /* its time, duration and id */
    for (uint64_t count = take_count(&metadata.at); count > 0; count--) {
        struct slice text;
        TRY(take_string(chunk->arena, &metadata.at, &text));
        TRY(ARRAY_PUSH(chunk->arena, metadata.strings, text));
    }
    TRY(read_element(chunk, &metadata, 0));
    ARRAY_EACH (class, chunk->classes) {
        chunk->string_class = class->kind == JFR_STRING ? class : chunk->string_class;
        ARRAY_EACH (field, class->fields)
            field->class = find_class(chunk, field->class_id);
    }
    return cursor_check(&metadata.at, chunk->path, "the description of the types");
}

static enum status read_constants(struct jfr_chunk *chunk, struct cursor event)
{
    for (int i = 0; i < 3; i++)
        take_varint(&event); /* its time, its duration and the way to the one before */
    cursor_u8(&event);
    for (uint64_t pools = take_count(&event); pools > 0 && !event.failed; pools--) {
        struct jfr_class *class = find_class(chunk, take_varint(&event));
        for (uint64_t count = take_count(&event); count > 0 && !event.failed; count--) {
            uint64_t key = take_varint(&event), offset = cursor_offset(&event);
            skip_value(&event, class, 0);
            if (!event.failed)
                TRY(map_put(chunk->arena, &class->constants, key, offset));
        }
    }
    return cursor_check(&event, chunk->path, "a pool of constants");
}

enum status jfr_chunk_open(struct jfr_chunk *chunk, struct arena *arena, const char *path,
                           struct cursor *file)
{
    struct cursor header = *file;
    header.is_big_endian = true;
    if (!slice_equal(cursor_bytes(&header, sizeof JFR_MAGIC),
                     (struct slice){JFR_MAGIC, sizeof JFR_MAGIC}))
        cursor_fail(&header);
    unsigned major = cursor_u16(&header), minor = cursor_u16(&header);
    uint64_t size_bytes = cursor_u64(&header);
    cursor_skip(&header, sizeof(uint64_t)); /* where the last constants are */
    uint64_t metadata_offset = cursor_u64(&header);
    *chunk = (struct jfr_chunk){arena, path, cursor_part(file, size_bytes)};
    chunk->start_ns = (int64_t)(cursor_u64(&header) & INT64_MAX);
    chunk->duration_ns = (int64_t)(cursor_u64(&header) & INT64_MAX);
    chunk->start_ticks = cursor_u64(&header);
    chunk->ticks_per_second = cursor_u64(&header);
    uint32_t features = cursor_u32(&header);
    TRY(cursor_check(&header, path, "the header of a chunk"));
    if (major < 1 || major > 2 || !(features & FEATURE_VARINTS))
        return FAIL(STATUS_INPUT,
                    "%s: byte %zu: JFR %u.%u in this encoding is not read; record with JDK 11 or "
                    "later",
                    path, cursor_offset(&chunk->bytes), major, minor);
    TRY(cursor_check(file, path, "a chunk"));
    TRY(read_metadata(chunk, metadata_offset));
    struct cursor events = chunk->bytes;
    for (cursor_skip(&events, JFR_HEADER_BYTES); cursor_left(&events) > 0;) {
        uint64_t type;
        struct cursor event = take_event(&events, &type);
        if (type == EVENT_CONSTANTS)
            TRY(read_constants(chunk, event));
    }
    return cursor_check(&events, path, "an event");
}

bool jfr_next_event(struct jfr_chunk *chunk, struct cursor *events, struct jfr_value *event)
{
    while (cursor_left(events) > 0) {
        uint64_t type;
        *event = (struct jfr_value){.at = take_event(events, &type)};
        if (type > EVENT_CONSTANTS && (event->class = find_class(chunk, type)))
            return true;
    }
    return false;
}

/* The value that a constant's key stands for. A key that has none is how null is written. */
static struct jfr_value resolve(const struct jfr_chunk *chunk, struct jfr_value value)
{
    uint64_t offset;
    if (!value.is_constant)
        return value;
    if (!value.class || !map_get(&value.class->constants, take_varint(&value.at), &offset))
        return (struct jfr_value){0};
    value = (struct jfr_value){value.class, chunk->bytes};
    cursor_seek(&value.at, offset);
    return value;
}

struct jfr_value jfr_member(struct jfr_chunk *chunk, struct jfr_value record, const char *name)
{
    record = resolve(chunk, record);
    for (uint32_t i = 0; record.class && i < record.class->fields.count; i++) {
        const struct jfr_field *field = &record.class->fields.items[i];
        struct jfr_value value = {field->class, record.at, 0, field->is_constant};
        bool is_wanted = slice_is(field->name, name);
        if (!is_wanted || !field->is_array)
            skip_field(&record.at, field, 0);
        if ((chunk->is_damaged |= record.at.failed))
            break;
        value.count = is_wanted && field->is_array ? take_count(&value.at) : 0;
        if (is_wanted)
            return value;
    }
    return (struct jfr_value){0};
}

bool jfr_next_item(struct jfr_chunk *chunk, struct jfr_value *array, struct jfr_value *item)
{
    if (array->count == 0)
        return false;
    array->count--;
    *item = *array;
    skip_field(&array->at,
               &(struct jfr_field){.class = array->class, .is_constant = array->is_constant}, 0);
    return !(chunk->is_damaged |= array->at.failed);
}

uint64_t jfr_integer(struct jfr_value value)
{
    if (value.class && (value.is_constant || value.class->kind == JFR_INTEGER))
        return take_varint(&value.at);
    return value.class && value.class->fixed_bytes == 1 ? cursor_u8(&value.at) : 0;
}

enum status jfr_text(struct jfr_chunk *chunk, struct jfr_value value, struct slice *text)
{
    *text = SLICE("");
    for (unsigned depth = 0; depth < NESTING_MAX && (value = resolve(chunk, value)).class;
         depth++) {
        struct cursor ahead = value.at;
        if (value.class->kind == JFR_STRING && cursor_u8(&ahead) != STRING_CONSTANT)
            return take_string(chunk->arena, &value.at, text);
        if (value.class->kind == JFR_STRING) {
            value = (struct jfr_value){chunk->string_class, ahead, .is_constant = true};
        } else if (value.class->fields.count == 1) {
            const struct jfr_field *field = value.class->fields.items;
            value = (struct jfr_value){field->class, value.at, .is_constant = field->is_constant};
        } else {
            break;
        }
    }
    return STATUS_OK;
}
