/* All of a pprof but its samples: strings, types, mappings, functions, locations, the header. */
#include <inttypes.h>

#include "model/heap_curve.h"
#include "read/pprof/decoder.h"

enum status pprof_intern(struct decoder *decoder, uint64_t position, uint32_t *id)
{
    uint32_t count = decoder->records[FIELD_STRING].count;
    if (position >= count)
        return FAIL(STATUS_INPUT, "refers to string %" PRId64 " of %u", (int64_t)position, count);
    if (decoder->strings[position] == 0)
        TRY(profile_intern(decoder->profile, decoder->records[FIELD_STRING].items[position],
                           &decoder->strings[position]));
    *id = decoder->strings[position];
    return STATUS_OK;
}

static enum status id_define(struct arena *arena, struct id_table *table, uint64_t id,
                             uint32_t value)
{
    uint32_t earlier;
    if (id == 0 || id_find(table, id, &earlier))
        return FAIL(STATUS_INPUT, "has the id %" PRIu64 ", which is reserved or taken", id);
    return id == table->dense.count + 1UL ? ARRAY_PUSH(arena, table->dense, value)
                                          : map_put(arena, &table->sparse, id, value);
}

/* Sets only the fields that `record` has, since protobuf merges a message that comes in pieces. */
static enum status read_value_type(struct decoder *decoder, struct slice record,
                                   struct value_type *type)
{
    enum {
        TYPE = 1,
        UNIT
    };
    for (struct cursor cursor = cursor_over(record); cursor_left(&cursor) > 0;) {
        struct wire_field field = wire_take_field(&cursor);
        if (cursor.failed || (field.number <= UNIT && field.type != WIRE_VARINT))
            return wire_fail();
        if (field.number <= UNIT)
            TRY(pprof_intern(decoder, field.value,
                             field.number == TYPE ? &type->type : &type->unit));
    }
    return STATUS_OK;
}

enum status pprof_add_sample_type(struct decoder *decoder, struct slice record)
{
    struct value_type type = {0};
    TRY(read_value_type(decoder, record, &type));
    return ARRAY_PUSH(&decoder->profile->arena, decoder->profile->sample_types, type);
}

enum status pprof_add_mapping(struct decoder *decoder, struct slice record)
{
    enum {
        ID = 1,
        START,
        LIMIT,
        FILE_OFFSET,
        PATH,
        BUILD_ID,
        HAS_FUNCTIONS,
        HAS_FILENAMES,
        HAS_LINE_NUMBERS,
        HAS_INLINE_FRAMES
    };
    enum {
        OBJECT,
        PERMISSIONS,
        OWN_COUNT
    };
    struct wire_message message;
    TRY(wire_read_message(record, (struct wire_shape){HAS_INLINE_FRAMES, OWN_COUNT}, &message, NULL,
                          NULL));
    const uint64_t *fields = message.fields;
    struct mapping mapping = {.start = fields[START],
                              .limit = fields[LIMIT],
                              .file_offset = fields[FILE_OFFSET],
                              .has_functions = fields[HAS_FUNCTIONS],
                              .has_filenames = fields[HAS_FILENAMES],
                              .has_line_numbers = fields[HAS_LINE_NUMBERS],
                              .has_inline_frames = fields[HAS_INLINE_FRAMES]};
    TRY(pprof_intern(decoder, fields[PATH], &mapping.path));
    TRY(pprof_intern(decoder, fields[BUILD_ID], &mapping.build_id));
    TRY(pprof_intern(decoder, message.own[OBJECT], &mapping.object));
    TRY(pprof_intern(decoder, message.own[PERMISSIONS], &mapping.permissions));
    /* A binary with no build id to compare is suspect when it is newer than the profile's file. */
    mapping.recorded_ns = decoder->reading->input->fingerprint.modified_ns;
    uint32_t id;
    struct profile *profile = decoder->profile;
    uint32_t next = profile->mappings.count;
    TRY(profile_add_mapping(profile, mapping, &id));
    if (id != next) { /* a repeated mapping stays repeated */
        mapping.object = profile->mappings.items[id].object;
        TRY(ARRAY_PUSH(&profile->arena, profile->mappings, mapping));
        id = next;
    }
    return id_define(decoder->scratch, &decoder->mappings, fields[ID], id);
}

static int32_t clamp_line(uint64_t line)
{
    return (int32_t)MAX(MIN((int64_t)line, INT32_MAX), INT32_MIN);
}

enum status pprof_add_function(struct decoder *decoder, struct slice record)
{
    enum {
        ID = 1,
        NAME,
        LINKAGE_NAME,
        FILE_NAME,
        START_LINE
    };
    struct wire_message message;
    TRY(wire_read_message(record, (struct wire_shape){START_LINE}, &message, NULL, NULL));
    struct function function = {.start_line = clamp_line(message.fields[START_LINE])};
    TRY(pprof_intern(decoder, message.fields[NAME], &function.name));
    TRY(pprof_intern(decoder, message.fields[LINKAGE_NAME], &function.linkage_name));
    TRY(pprof_intern(decoder, message.fields[FILE_NAME], &function.file));
    uint32_t id;
    TRY(profile_add_function(decoder->profile, function, &id));
    return id_define(decoder->scratch, &decoder->functions, message.fields[ID], id);
}

/* `*id` is its caller, and becomes the frame. */
static enum status add_frame(struct decoder *decoder, struct slice record, uint32_t *id)
{
    enum {
        FUNCTION = 1,
        LINE,
        COLUMN
    };
    struct wire_message message;
    TRY(wire_read_message(record, (struct wire_shape){COLUMN}, &message, NULL, NULL));
    struct frame frame = {0, *id, clamp_line(message.fields[LINE]),
                          clamp_line(message.fields[COLUMN])};
    if (!id_find(&decoder->functions, message.fields[FUNCTION], &frame.function))
        return FAIL(STATUS_INPUT, "refers to function %" PRIu64 ", which is missing",
                    message.fields[FUNCTION]);
    return profile_add_frame(decoder->profile, frame, id);
}

enum status pprof_add_location(struct decoder *decoder, struct slice record)
{
    enum {
        ID = 1,
        MAPPING,
        ADDRESS,
        FRAMES,
        IS_FOLDED
    };
    enum {
        OBJECT_ADDRESS,
        SYMBOL_ADDRESS,
        SYMBOL,
        JIT_MODULE,
        IS_RETURN_ADDRESS,
        IS_JIT,
        OWN_COUNT
    };
    struct wire_message message;
    TRY(wire_read_message(record, (struct wire_shape){IS_FOLDED, OWN_COUNT, FRAMES}, &message,
                          decoder->scratch, &decoder->nested));
    struct profile *profile = decoder->profile;
    const uint64_t *fields = message.fields, *own = message.own;
    struct location location = {
        fields[ADDRESS] + (own[IS_RETURN_ADDRESS] != 0), own[OBJECT_ADDRESS], own[SYMBOL_ADDRESS],
        .flags = (fields[IS_FOLDED] ? LOCATION_FOLDED : 0U) | (own[IS_JIT] ? LOCATION_JIT : 0U) |
                 (own[IS_RETURN_ADDRESS] ? LOCATION_RETURN_ADDRESS : 0U)};
    if (own[SYMBOL] != 0) {
        TRY(pprof_intern(decoder, own[SYMBOL], &location.symbol));
        TRY(pprof_intern(decoder, own[JIT_MODULE], &location.jit_module));
    }
    location.flags |= location.symbol || location.object_address ? LOCATION_BY_FRAMES : 0U;
    /* pprof takes an unknown mapping for none, and some writers rely on that. */
    id_find(&decoder->mappings, fields[MAPPING], &location.mapping);
    for (uint32_t i = decoder->nested.count; i > 0; i--)
        TRY(add_frame(decoder, decoder->nested.items[i - 1], &location.frame));
    if (location.frame == 0 && profile->mappings.items[location.mapping].has_functions)
        location.reason = UNRESOLVED_NO_SYMBOL; /* its writer looked already */
    TRY(id_define(decoder->scratch, &decoder->locations, fields[ID], profile->locations.count));
    return ARRAY_PUSH(&profile->arena, profile->locations, location);
}

enum status pprof_add_header(struct decoder *decoder)
{
    struct profile *profile = decoder->profile;
    uint64_t fields[FIELD_LAST + 1] = {0};
    number_array comments = {0}, curve = {0};
    ARRAY_EACH (field, decoder->header) {
        if (field->number == FIELD_PERIOD_TYPE)
            TRY(read_value_type(decoder, field->payload, &profile->period_type));
        else if (field->number == FIELD_COMMENT)
            TRY(wire_take_numbers(decoder->scratch, field->type, field->payload, &comments));
        else if (field->number == FIELD_HEAP_CURVE)
            TRY(wire_take_numbers(decoder->scratch, field->type, field->payload, &curve));
        else
            fields[field->number] = field->value;
    }
    profile->time_ns = (int64_t)fields[FIELD_TIME];
    profile->duration_ns = (int64_t)fields[FIELD_DURATION];
    profile->period = (int64_t)fields[FIELD_PERIOD];
    ARRAY_EACH (position, comments) {
        uint32_t comment;
        TRY(pprof_intern(decoder, *position, &comment));
        TRY(ARRAY_PUSH(&profile->arena, profile->comments, comment));
    }
    for (uint32_t i = 0; i + 1 < curve.count; i += 2)
        TRY(heap_curve_append(
            profile, (struct heap_point){(int64_t)curve.items[i], (int64_t)curve.items[i + 1]}));
    TRY(pprof_intern(decoder, fields[FIELD_DROP_FRAMES], &profile->drop_frames));
    TRY(pprof_intern(decoder, fields[FIELD_KEEP_FRAMES], &profile->keep_frames));
    TRY(pprof_intern(decoder, fields[FIELD_DOC_URL], &profile->doc_url));
    return pprof_intern(decoder, fields[FIELD_DEFAULT_SAMPLE_TYPE], &profile->default_sample_type);
}
