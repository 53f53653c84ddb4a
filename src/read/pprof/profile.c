/* pprof's protobuf, without loss: samples and locations keep their order and their duplicates.
 * Records are decoded one at a time, straight into the model, so an error has a byte offset. */
#include "read/readers.h"

#include "read/pprof/decoder.h"

static inline bool has_known_shape(struct wire_field field)
{
    bool is_message = field.number <= FIELD_STRING || field.number == FIELD_PERIOD_TYPE;
    return field.number >= 1 && field.number <= FIELD_LAST &&
           (field.type == (is_message ? WIRE_BYTES : WIRE_VARINT) ||
            (field.number == FIELD_COMMENT && field.type == WIRE_BYTES));
}

static bool is_value_type(struct slice payload)
{
    struct cursor cursor = cursor_over(payload);
    while (cursor_left(&cursor) > 0) {
        struct wire_field field = wire_take_field(&cursor);
        if (field.type != WIRE_VARINT || field.number - 1 > 1)
            return false;
    }
    return !cursor.failed && payload.length > 0;
}

/* pprof has no magic number. Its fields must have the right types, and among them must be a value
 * type or, where a writer puts those last, so many records that chance is ruled out. */
bool pprof_detect(const struct probe *probe)
{
    struct cursor cursor = cursor_over(probe->bytes);
    bool has_control_byte = false;
    for (size_t i = 0; i < MIN(probe->bytes.length, 256); i++)
        has_control_byte |= (uint8_t)probe->bytes.data[i] <= '\b';
    for (int count = 0; has_control_byte && cursor_left(&cursor) > 0; count++) {
        struct wire_field field = wire_take_field(&cursor);
        if (cursor.failed || !has_known_shape(field))
            return false;
        if (field.number == FIELD_SAMPLE_TYPE || field.number == FIELD_PERIOD_TYPE)
            return is_value_type(field.payload);
        if (count == 8)
            return true;
    }
    return false;
}

static enum status split_fields(struct decoder *decoder)
{
    struct cursor cursor = cursor_over(decoder->bytes);
    while (cursor_left(&cursor) > 0) {
        const uint8_t *start = cursor.at;
        struct wire_field field = wire_take_field(&cursor);
        if (cursor.failed || (field.number <= FIELD_LAST && !has_known_shape(field))) {
            struct cursor place = {cursor.start, start, start, .failed = true};
            return cursor_check(&place, decoder->reading->source->path, "a pprof record");
        }
        if (field.number <= FIELD_STRING) {
            TRY(ARRAY_PUSH(decoder->scratch, decoder->records[field.number], field.payload));
        } else if (field.number <= FIELD_LAST ||
                   (field.number == FIELD_HEAP_CURVE && field.payload.length > 0)) {
            TRY(ARRAY_PUSH(
                decoder->scratch, decoder->header,
                (struct wire_field){field.number, field.type, field.value, field.payload}));
        }
    }
    return STATUS_OK;
}

/* Puts the place and the kind of a record in front of its failure. */
static enum status locate(const struct decoder *decoder, enum status status, const char *kind,
                          size_t offset)
{
    if (status == STATUS_OK)
        return STATUS_OK;
    if (status != STATUS_INPUT)
        return FAIL(status, "%s: %s", decoder->reading->source->path, failure_message());
    return FAIL(status, "%s: byte %zu: a %s %s; the file is cut short or damaged",
                decoder->reading->source->path, offset, kind, failure_message());
}

static enum status read_origins(struct decoder *decoder)
{
    struct source *source = decoder->reading->source;
    ARRAY_EACH (text, decoder->records[FIELD_STRING]) {
        struct slice rest = *text;
        uint64_t hash;
        source->is_from_ingest |= slice_is(rest, MARK_FROM_INGEST);
        source->is_altered |= slice_is(rest, MARK_ALTERED);
        if (slice_take(&rest, MARK_ORIGIN) && slice_to_hex(rest, &hash))
            TRY(ARRAY_PUSH(&decoder->reading->run->arena, source->origins, hash));
    }
    return STATUS_OK;
}

/* Tables that start large enough are never moved or rehashed. Each is made just before its records
 * are read, so that it is still in the processor's cache. */
static enum status reserve_for(struct decoder *decoder, enum profile_field field)
{
    struct profile *profile = decoder->profile;
    struct arena *arena = &profile->arena;
    uint32_t count = decoder->records[field].count;
    switch (field) {
    case FIELD_STRING:
        TRY(ARENA_NEW(decoder->scratch, decoder->strings, count));
        TRY(ARRAY_RESERVE(arena, profile->strings.texts, count));
        return index_reserve(arena, &profile->strings.index, count);
    case FIELD_FUNCTION:
        TRY(ARRAY_RESERVE(arena, profile->functions, count));
        return index_reserve(arena, &profile->function_index, count);
    case FIELD_LOCATION:
        TRY(ARRAY_RESERVE(arena, profile->locations, count));
        TRY(ARRAY_RESERVE(arena, profile->frames, count));
        return index_reserve(arena, &profile->frame_index, count);
    case FIELD_SAMPLE:
        TRY(ARRAY_RESERVE(arena, profile->samples, count));
        return index_reserve(arena, &profile->stack_index, count);
    default:
        return STATUS_OK;
    }
}

enum status pprof_read(struct reading *reading)
{
    static const struct record_kind {
        enum profile_field field;
        const char *name;
        enum status (*add)(struct decoder *decoder, struct slice record);
    } kinds[] = {
        {FIELD_SAMPLE_TYPE, "sample type", pprof_add_sample_type},
        {FIELD_MAPPING, "mapping", pprof_add_mapping},
        {FIELD_FUNCTION, "function", pprof_add_function},
        {FIELD_LOCATION, "location", pprof_add_location},
        {FIELD_SAMPLE, "sample", pprof_add_sample},
    };
    struct decoder decoder = {.reading = reading, .scratch = reading->scratch};
    TRY(input_load(reading->input, &decoder.bytes));
    TRY(split_fields(&decoder));
    if (decoder.records[FIELD_STRING].count == 0)
        return FAIL(STATUS_INPUT, "%s: byte %zu: the profile has no string table; it is cut short",
                    reading->source->path, decoder.bytes.length);
    TRY(reading_new_profile(reading, &decoder.profile));
    TRY(reserve_for(&decoder, FIELD_STRING));
    for (const struct record_kind *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++) {
        TRY(reserve_for(&decoder, kind->field));
        ARRAY_EACH (record, decoder.records[kind->field])
            TRY(locate(&decoder, kind->add(&decoder, *record), kind->name,
                       (size_t)(record->data - decoder.bytes.data)));
    }
    TRY(locate(&decoder, pprof_add_header(&decoder), "header field", 0));
    return read_origins(&decoder);
}
