/* pprof's protobuf, without loss: samples and locations keep their order and their duplicates.
 * The top level is walked here, and protobuf-c unpacks one record at a time. So an error has a byte
 * offset, and the unpacked form of the whole profile never exists. */
#include "read/readers.h"

#include <inttypes.h>

#include "base/cursor.h"
#include "base/map.h"
#include "model/heap_curve.h"
#include "profile.pb-c.h"

enum field {
    FIELD_SAMPLE_TYPE = 1,
    FIELD_SAMPLE,
    FIELD_MAPPING,
    FIELD_LOCATION,
    FIELD_FUNCTION,
    FIELD_STRING,
    FIELD_PERIOD_TYPE = 11,
    FIELD_COMMENT = 13,
    FIELD_LAST = 15,
    FIELD_HEAP_CURVE = 1000,
};

enum sample_field {
    SAMPLE_LOCATION = 1,
    SAMPLE_VALUE,
    SAMPLE_LABEL,
    SAMPLE_TIME = 1000,
};

enum wire_type {
    WIRE_VARINT = 0,
    WIRE_64_BITS = 1,
    WIRE_BYTES = 2,
    WIRE_32_BITS = 5
};

struct wire_field {
    uint64_t number;
    enum wire_type type;
    struct slice payload; /* of a varint too */
};

typedef ARRAY(uint64_t) number_array;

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
    ARRAY(struct slice) records[FIELD_STRING + 1];
    ARRAY(char) header; /* the remaining fields, as a message of their own */
    uint32_t *strings;  /* by position; 0 until interned */
    struct id_table mappings, functions, locations;
    index_array path;                         /* the previous sample's nodes, root first */
    number_array location_ids, values, times; /* these four are the current sample's */
    ARRAY(struct slice) labels;
    ProtobufCAllocator allocator;
    char *room; /* for the record being unpacked */
    size_t room_bytes, room_used;
};

static struct wire_field take_field(struct cursor *cursor)
{
    uint64_t tag = cursor_uleb(cursor);
    struct wire_field field = {tag >> 3, (enum wire_type)(tag & 7), {0}};
    const uint8_t *start = cursor->at;
    if (field.type == WIRE_BYTES) {
        field.payload = cursor_bytes(cursor, cursor_uleb(cursor));
    } else if (field.type == WIRE_VARINT) {
        cursor_uleb(cursor);
        field.payload = (struct slice){(const char *)start, (size_t)(cursor->at - start)};
    } else if (field.type == WIRE_64_BITS || field.type == WIRE_32_BITS) {
        cursor_skip(cursor, field.type == WIRE_64_BITS ? 8 : 4);
    } else {
        cursor_fail(cursor);
    }
    return field;
}

static bool has_known_shape(struct wire_field field)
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
        struct wire_field field = take_field(&cursor);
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
        struct wire_field field = take_field(&cursor);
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
        struct cursor start = cursor;
        struct wire_field field = take_field(&cursor);
        if (cursor.failed || field.number == 0 ||
            (field.number <= FIELD_LAST && !has_known_shape(field))) {
            start.failed = true;
            return cursor_check(&start, decoder->reading->source->path, "a pprof record");
        }
        if (field.number <= FIELD_STRING) {
            TRY(ARRAY_PUSH(decoder->scratch, decoder->records[field.number], field.payload));
        } else if (field.number <= FIELD_LAST ||
                   (field.number == FIELD_HEAP_CURVE && field.payload.length > 0)) {
            size_t length = (size_t)(cursor.at - start.at);
            TRY(ARRAY_RESERVE(decoder->scratch, decoder->header, length));
            memcpy(decoder->header.items + decoder->header.count, start.at, length);
            decoder->header.count += (uint32_t)length;
        }
    }
    return STATUS_OK;
}

static void *take_room(void *context, size_t bytes)
{
    struct decoder *decoder = context;
    bytes = (bytes + 7) & ~(size_t)7;
    if (bytes > decoder->room_bytes - decoder->room_used || !decoder->room) {
        size_t grown = MAX(bytes + 2 * decoder->room_bytes, 4096);
        if (!(decoder->room = arena_allocate(decoder->scratch, grown, 1)))
            return NULL;
        decoder->room_bytes = grown;
        decoder->room_used = 0;
    }
    decoder->room_used += bytes;
    return decoder->room + decoder->room_used - bytes;
}

static void keep_room(void *context, void *memory)
{
    (void)context, (void)memory;
}

/* The message lasts until the next one is unpacked. */
static enum status unpack(struct decoder *decoder, const ProtobufCMessageDescriptor *descriptor,
                          struct slice record, const void **message)
{
    decoder->room_used = 0;
    *message = protobuf_c_message_unpack(descriptor, &decoder->allocator, record.length,
                                         (const uint8_t *)record.data);
    if (*message)
        return STATUS_OK;
    return decoder->room ? FAIL(STATUS_INPUT, "cannot be decoded") : STATUS_LIMIT;
}

static enum status intern(struct decoder *decoder, int64_t position, uint32_t *id)
{
    uint32_t count = decoder->records[FIELD_STRING].count;
    if (position < 0 || position >= count)
        return FAIL(STATUS_INPUT, "refers to string %" PRId64 " of %u", position, count);
    if (decoder->strings[position] == 0)
        TRY(profile_intern(decoder->profile, decoder->records[FIELD_STRING].items[position],
                           &decoder->strings[position]));
    *id = decoder->strings[position];
    return STATUS_OK;
}

static bool id_find(const struct id_table *table, uint64_t id, uint32_t *found)
{
    uint64_t value;
    if (id - 1 < table->dense.count)
        value = table->dense.items[id - 1];
    else if (!map_get(&table->sparse, id, &value))
        return false;
    *found = (uint32_t)value;
    return true;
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

static enum status read_value_type(struct decoder *decoder, const Pprof__ValueType *message,
                                   struct value_type *type)
{
    TRY(intern(decoder, message->type_text, &type->type));
    return intern(decoder, message->unit_text, &type->unit);
}

static enum status add_sample_type(struct decoder *decoder, const void *message)
{
    struct value_type type;
    TRY(read_value_type(decoder, message, &type));
    return ARRAY_PUSH(&decoder->profile->arena, decoder->profile->sample_types, type);
}

static enum status add_mapping(struct decoder *decoder, const void *unpacked)
{
    const Pprof__Mapping *message = unpacked;
    struct mapping mapping = {.start = message->start,
                              .limit = message->limit,
                              .file_offset = message->file_offset,
                              .has_functions = message->has_functions,
                              .has_filenames = message->has_filenames,
                              .has_line_numbers = message->has_line_numbers,
                              .has_inline_frames = message->has_inline_frames};
    TRY(intern(decoder, message->path_text, &mapping.path));
    TRY(intern(decoder, message->build_id_text, &mapping.build_id));
    TRY(intern(decoder, message->object_text, &mapping.object));
    TRY(intern(decoder, message->permissions_text, &mapping.permissions));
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
    return id_define(decoder->scratch, &decoder->mappings, message->id, id);
}

static int32_t clamp_line(int64_t line)
{
    return (int32_t)MAX(MIN(line, INT32_MAX), INT32_MIN);
}

static enum status add_function(struct decoder *decoder, const void *unpacked)
{
    const Pprof__Function *message = unpacked;
    struct function function = {.start_line = clamp_line(message->start_line)};
    TRY(intern(decoder, message->name_text, &function.name));
    TRY(intern(decoder, message->linkage_name_text, &function.linkage_name));
    TRY(intern(decoder, message->file_text, &function.file));
    uint32_t id;
    TRY(profile_add_function(decoder->profile, function, &id));
    return id_define(decoder->scratch, &decoder->functions, message->id, id);
}

static enum status add_location(struct decoder *decoder, const void *unpacked)
{
    const Pprof__Location *message = unpacked;
    struct profile *profile = decoder->profile;
    struct location location = {message->address + (message->is_return_address != 0),
                                message->object_address, message->symbol_address,
                                .flags =
                                    (message->is_folded ? LOCATION_FOLDED : 0U) |
                                    (message->is_jit ? LOCATION_JIT : 0U) |
                                    (message->is_return_address ? LOCATION_RETURN_ADDRESS : 0U)};
    if (message->symbol_text != 0) {
        TRY(intern(decoder, message->symbol_text, &location.symbol));
        TRY(intern(decoder, message->jit_module_text, &location.jit_module));
    }
    location.flags |= location.symbol || location.object_address ? LOCATION_BY_FRAMES : 0U;
    /* pprof takes an unknown mapping for none, and some writers rely on that. */
    id_find(&decoder->mappings, message->mapping_id, &location.mapping);
    for (size_t i = message->n_frames; i > 0; i--) {
        const Pprof__Frame *line = message->frames[i - 1];
        struct frame frame = {0, location.frame, clamp_line(line->line), clamp_line(line->column)};
        if (!id_find(&decoder->functions, line->function_id, &frame.function))
            return FAIL(STATUS_INPUT, "refers to function %" PRIu64 ", which is missing",
                        line->function_id);
        TRY(profile_add_frame(profile, frame, &location.frame));
    }
    if (location.frame == 0 && profile->mappings.items[location.mapping].has_functions)
        location.reason = UNRESOLVED_NO_SYMBOL; /* its writer looked already */
    TRY(id_define(decoder->scratch, &decoder->locations, message->id, profile->locations.count));
    return ARRAY_PUSH(&profile->arena, profile->locations, location);
}

/* Neighbouring samples tend to share their outer frames, which then need no lookup. */
static enum status add_stack(struct decoder *decoder, uint32_t *stack)
{
    struct profile *profile = decoder->profile;
    uint32_t depth = decoder->location_ids.count, shared = decoder->path.count;
    if (depth > STACK_DEPTH_MAX)
        return FAIL(STATUS_LIMIT, "a sample has a stack deeper than the limit of %d",
                    STACK_DEPTH_MAX);
    decoder->path.count = 0;
    TRY(ARRAY_RESERVE(decoder->scratch, decoder->path, depth));
    uint32_t *path = decoder->path.items, node = 0;
    for (uint32_t level = 0; level < depth; level++) {
        uint64_t id = decoder->location_ids.items[depth - 1 - level];
        uint32_t location;
        if (!id_find(&decoder->locations, id, &location))
            return FAIL(STATUS_INPUT, "refers to location %" PRIu64 ", which is missing", id);
        if (level >= shared || profile->stacks.items[path[level]].location != location) {
            shared = 0;
            TRY(profile_add_stack(profile, node, location, &path[level]));
        }
        node = path[level];
    }
    decoder->path.count = depth;
    *stack = node;
    return STATUS_OK;
}

static enum status add_label(struct decoder *decoder, struct slice record, uint32_t *labels)
{
    const void *unpacked;
    TRY(unpack(decoder, &pprof__label__descriptor, record, &unpacked));
    const Pprof__Label *message = unpacked;
    struct label label = {.number = message->number, .next = *labels};
    TRY(intern(decoder, message->key_text, &label.key));
    TRY(intern(decoder, message->value_text, &label.text));
    TRY(intern(decoder, message->unit_text, &label.unit));
    return profile_add_label(decoder->profile, label, labels);
}

/* A repeated number comes packed or one by one; either way the payload is varints. */
static enum status take_numbers(struct arena *arena, struct wire_field field, number_array *numbers)
{
    const uint8_t *bytes = (const uint8_t *)field.payload.data;
    TRY(ARRAY_RESERVE(arena, *numbers, field.payload.length + 1));
    uint64_t *next = numbers->items + numbers->count, number = 0;
    unsigned shift = 0;
    /* Without a branch on each number's length, which cannot be predicted. */
    for (size_t i = 0; i < field.payload.length && shift < 64; i++) {
        uint64_t continues = bytes[i] >> 7;
        *next = number |= (uint64_t)(bytes[i] & 0x7f) << shift;
        next += 1 - continues;
        number &= -continues;
        shift = (shift + 7) & (unsigned)-continues;
    }
    numbers->count = (uint32_t)(next - numbers->items);
    bool is_numeric = field.type == WIRE_VARINT || field.type == WIRE_BYTES;
    return is_numeric && shift == 0 ? STATUS_OK : FAIL(STATUS_INPUT, "cannot be decoded");
}

static enum status split_sample(struct decoder *decoder, struct slice record)
{
    decoder->location_ids.count = decoder->values.count = decoder->labels.count =
        decoder->times.count = 0;
    for (struct cursor cursor = cursor_over(record); cursor_left(&cursor) > 0;) {
        struct wire_field field = take_field(&cursor);
        if (cursor.failed || field.number == 0 ||
            (field.number == SAMPLE_LABEL && field.type != WIRE_BYTES))
            return FAIL(STATUS_INPUT, "cannot be decoded");
        if (field.number == SAMPLE_LOCATION)
            TRY(take_numbers(decoder->scratch, field, &decoder->location_ids));
        else if (field.number == SAMPLE_VALUE)
            TRY(take_numbers(decoder->scratch, field, &decoder->values));
        else if (field.number == SAMPLE_TIME)
            TRY(take_numbers(decoder->scratch, field, &decoder->times));
        else if (field.number == SAMPLE_LABEL)
            TRY(ARRAY_PUSH(decoder->scratch, decoder->labels, field.payload));
    }
    return STATUS_OK;
}

/* Samples are most of a profile, so they are decoded here and not by protobuf-c. */
static enum status add_sample(struct decoder *decoder, const void *record)
{
    struct profile *profile = decoder->profile;
    TRY(split_sample(decoder, *(const struct slice *)record));
    if (decoder->values.count != profile->sample_types.count)
        return FAIL(STATUS_INPUT, "has %u values for %u sample types", decoder->values.count,
                    profile->sample_types.count);
    struct sample sample = {.time_ns = decoder->times.count ? (int64_t)decoder->times.items[0]
                                                            : SAMPLE_UNTIMED};
    TRY(add_stack(decoder, &sample.stack));
    for (uint32_t i = decoder->labels.count; i > 0; i--)
        TRY(add_label(decoder, decoder->labels.items[i - 1], &sample.labels));
    return profile_append_sample(profile, sample, (const int64_t *)decoder->values.items);
}

static enum status add_header(struct decoder *decoder, const void *unpacked)
{
    const Pprof__Profile *message = unpacked;
    struct profile *profile = decoder->profile;
    profile->time_ns = message->time_ns;
    profile->duration_ns = message->duration_ns;
    profile->period = message->period;
    if (message->period_type)
        TRY(read_value_type(decoder, message->period_type, &profile->period_type));
    for (size_t i = 0; i < message->n_comment_texts; i++) {
        uint32_t comment;
        TRY(intern(decoder, message->comment_texts[i], &comment));
        TRY(ARRAY_PUSH(&profile->arena, profile->comments, comment));
    }
    for (size_t i = 0; i + 1 < message->n_heap_curve; i += 2)
        TRY(heap_curve_append(
            profile, (struct heap_point){message->heap_curve[i], message->heap_curve[i + 1]}));
    TRY(intern(decoder, message->drop_frames_text, &profile->drop_frames));
    TRY(intern(decoder, message->keep_frames_text, &profile->keep_frames));
    TRY(intern(decoder, message->doc_url_text, &profile->doc_url));
    return intern(decoder, message->default_sample_type_text, &profile->default_sample_type);
}

struct record_kind {
    enum field field;
    const char *name;
    const ProtobufCMessageDescriptor *descriptor; /* null gives `add` the record's slice */
    enum status (*add)(struct decoder *decoder, const void *unpacked);
};

static enum status read_record(struct decoder *decoder, const struct record_kind *kind,
                               struct slice record, size_t offset)
{
    const void *message = &record;
    enum status status =
        kind->descriptor ? unpack(decoder, kind->descriptor, record, &message) : STATUS_OK;
    if (status == STATUS_OK)
        status = kind->add(decoder, message);
    if (status == STATUS_OK)
        return STATUS_OK;
    if (status != STATUS_INPUT)
        return FAIL(status, "%s: %s", decoder->reading->source->path, failure_message());
    return FAIL(status, "%s: byte %zu: a %s %s; the file is cut short or damaged",
                decoder->reading->source->path, offset, kind->name, failure_message());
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

/* Indexes that start large enough are never rehashed. */
static enum status reserve_indexes(struct decoder *decoder)
{
    struct profile *profile = decoder->profile;
    struct arena *arena = &profile->arena;
    TRY(index_reserve(arena, &profile->strings.index, decoder->records[FIELD_STRING].count));
    TRY(index_reserve(arena, &profile->function_index, decoder->records[FIELD_FUNCTION].count));
    TRY(index_reserve(arena, &profile->frame_index, decoder->records[FIELD_LOCATION].count));
    return index_reserve(arena, &profile->stack_index, decoder->records[FIELD_SAMPLE].count);
}

enum status pprof_read(struct reading *reading)
{
    /* Each kind refers only to those before it. */
    static const struct record_kind kinds[] = {
        {FIELD_SAMPLE_TYPE, "sample type", &pprof__value_type__descriptor, add_sample_type},
        {FIELD_MAPPING, "mapping", &pprof__mapping__descriptor, add_mapping},
        {FIELD_FUNCTION, "function", &pprof__function__descriptor, add_function},
        {FIELD_LOCATION, "location", &pprof__location__descriptor, add_location},
        {FIELD_SAMPLE, "sample", NULL, add_sample},
    };
    static const struct record_kind header = {0, "header field", &pprof__profile__descriptor,
                                              add_header};
    struct decoder decoder = {.reading = reading, .scratch = reading->scratch};
    decoder.allocator = (ProtobufCAllocator){take_room, keep_room, &decoder};
    TRY(input_load(reading->input, &decoder.bytes));
    TRY(split_fields(&decoder));
    if (decoder.records[FIELD_STRING].count == 0)
        return FAIL(STATUS_INPUT, "%s: byte %zu: the profile has no string table; it is cut short",
                    reading->source->path, decoder.bytes.length);
    TRY(reading_new_profile(reading, &decoder.profile));
    TRY(reserve_indexes(&decoder));
    TRY(ARENA_NEW(decoder.scratch, decoder.strings, decoder.records[FIELD_STRING].count));
    for (const struct record_kind *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++)
        ARRAY_EACH (record, decoder.records[kind->field])
            TRY(read_record(&decoder, kind, *record, (size_t)(record->data - decoder.bytes.data)));
    if (decoder.header.count > 0)
        TRY(read_record(&decoder, &header,
                        (struct slice){decoder.header.items, decoder.header.count}, 0));
    return read_origins(&decoder);
}
