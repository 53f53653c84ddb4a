/* Gzipped pprof.
 * The model's ids are written as they are. A message is the sum of its pieces on the wire, so each
 * record is packed as a Profile of its own, and nothing is built twice in memory. */
#include "write/writer.h"

#include <inttypes.h>
#include <stdio.h>

#include "profile.pb-c.h"

struct encoder {
    ProtobufCBuffer buffer; /* first, so that the callback can find the rest */
    struct output wire;
    struct arena *arena;
    const struct profile *profile;
    ARRAY(uint64_t) ids;
    ARRAY(Pprof__Label) labels;
    ARRAY(Pprof__Frame) frames;
    ARRAY(void *) pointers;
};

static void append(ProtobufCBuffer *buffer, size_t length, const uint8_t *data)
{
    output_bytes(&((struct encoder *)buffer)->wire, data, length);
}

/* Packs a Profile whose list `field` holds the one `item`. */
#define PUT_ITEM(encoder, field, item)                                                             \
    do {                                                                                           \
        Pprof__Profile piece = PPROF__PROFILE__INIT;                                               \
        __typeof__(item) only = (item);                                                            \
        piece.n_##field = 1;                                                                       \
        piece.field = &only;                                                                       \
        pprof__profile__pack_to_buffer(&piece, &(encoder)->buffer);                                \
    } while (0)

static enum status point_at(struct encoder *encoder, void *items, uint32_t count, size_t item_bytes)
{
    encoder->pointers.count = 0;
    for (uint32_t i = 0; i < count; i++)
        TRY(ARRAY_PUSH(encoder->arena, encoder->pointers, (char *)items + i * item_bytes));
    return STATUS_OK;
}

static Pprof__ValueType value_type_message(struct value_type type)
{
    Pprof__ValueType message = PPROF__VALUE_TYPE__INIT;
    message.type_text = type.type;
    message.unit_text = type.unit;
    return message;
}

static enum status put_sample(struct encoder *encoder, uint32_t position)
{
    const struct profile *profile = encoder->profile;
    const struct sample *sample = &profile->samples.items[position];
    encoder->ids.count = encoder->labels.count = 0;
    for (uint32_t node = sample->stack; node != 0; node = profile->stacks.items[node].parent)
        TRY(ARRAY_PUSH(encoder->arena, encoder->ids, profile->stacks.items[node].location));
    for (uint32_t id = sample->labels; id != 0; id = profile->labels.items[id].next) {
        const struct label *label = &profile->labels.items[id];
        Pprof__Label message = PPROF__LABEL__INIT;
        message.key_text = label->key;
        message.value_text = label->text;
        message.number = label->number;
        message.unit_text = label->unit;
        TRY(ARRAY_PUSH(encoder->arena, encoder->labels, message));
    }
    TRY(point_at(encoder, encoder->labels.items, encoder->labels.count, sizeof(Pprof__Label)));
    Pprof__Sample message = PPROF__SAMPLE__INIT;
    message.n_location_ids = encoder->ids.count;
    message.location_ids = encoder->ids.items;
    message.n_values = profile->sample_types.count;
    message.values = profile_values(profile, position);
    message.n_labels = encoder->labels.count;
    message.labels = (Pprof__Label **)encoder->pointers.items;
    message.n_time_ns = sample->time_ns != SAMPLE_UNTIMED;
    message.time_ns = (int64_t *)&sample->time_ns;
    PUT_ITEM(encoder, samples, &message);
    return STATUS_OK;
}

static void put_mapping(struct encoder *encoder, uint32_t id)
{
    const struct mapping *mapping = &encoder->profile->mappings.items[id];
    Pprof__Mapping message = PPROF__MAPPING__INIT;
    message.id = id;
    message.start = mapping->start;
    message.limit = mapping->limit;
    message.file_offset = mapping->file_offset;
    message.path_text = mapping->path;
    message.build_id_text = mapping->build_id;
    message.has_functions = mapping->has_functions;
    message.has_filenames = mapping->has_filenames;
    message.has_line_numbers = mapping->has_line_numbers;
    message.has_inline_frames = mapping->has_inline_frames;
    message.object_text = mapping->object;
    message.permissions_text = mapping->permissions;
    PUT_ITEM(encoder, mappings, &message);
}

/* pprof has no mark for JIT code, so that gets a mapping of its own, after all the others. Its name
 * follows the profile's strings. */
static bool put_jit_mapping(struct encoder *encoder)
{
    const struct profile *profile = encoder->profile;
    Pprof__Mapping message = PPROF__MAPPING__INIT;
    message.id = profile->mappings.count;
    message.limit = UINT64_MAX;
    message.path_text = profile->strings.texts.count;
    ARRAY_EACH (location, profile->locations)
        message.has_functions |= (location->flags & LOCATION_JIT) != 0;
    if (message.has_functions)
        PUT_ITEM(encoder, mappings, &message);
    return message.has_functions;
}

static enum status put_location(struct encoder *encoder, uint32_t id)
{
    const struct profile *profile = encoder->profile;
    const struct location *location = &profile->locations.items[id];
    encoder->frames.count = 0;
    for (uint32_t at = location->frame; at != 0; at = profile->frames.items[at].caller) {
        Pprof__Frame message = PPROF__FRAME__INIT;
        message.function_id = profile->frames.items[at].function;
        message.line = profile->frames.items[at].line;
        message.column = profile->frames.items[at].column;
        TRY(ARRAY_PUSH(encoder->arena, encoder->frames, message));
    }
    TRY(point_at(encoder, encoder->frames.items, encoder->frames.count, sizeof(Pprof__Frame)));
    Pprof__Location message = PPROF__LOCATION__INIT;
    message.id = id;
    message.mapping_id =
        location->flags & LOCATION_JIT ? profile->mappings.count : location->mapping;
    /* pprof looks an address up as it is, so a caller's must lie inside the call. */
    message.address = location->address - (location->flags & LOCATION_RETURN_ADDRESS);
    message.is_folded = (location->flags & LOCATION_FOLDED) != 0;
    message.object_address = location->object_address;
    message.symbol_address = location->symbol_address;
    message.symbol_text = location->symbol;
    message.jit_module_text = location->jit_module;
    message.is_return_address = (location->flags & LOCATION_RETURN_ADDRESS) != 0;
    message.is_jit = (location->flags & LOCATION_JIT) != 0;
    message.n_frames = encoder->frames.count;
    message.frames = (Pprof__Frame **)encoder->pointers.items;
    PUT_ITEM(encoder, locations, &message);
    return STATUS_OK;
}

static void put_function(struct encoder *encoder, uint32_t id)
{
    const struct function *function = &encoder->profile->functions.items[id];
    Pprof__Function message = PPROF__FUNCTION__INIT;
    message.id = id;
    message.name_text = function->name;
    message.linkage_name_text = function->linkage_name;
    message.file_text = function->file;
    message.start_line = function->start_line;
    PUT_ITEM(encoder, functions, &message);
}

static void put_string(struct encoder *encoder, struct slice text)
{
    ProtobufCBinaryData bytes = {text.length, (uint8_t *)text.data};
    PUT_ITEM(encoder, strings, bytes);
}

static void put_origin(struct encoder *encoder, uint64_t hash)
{
    char mark[64];
    snprintf(mark, sizeof mark, MARK_ORIGIN "%016" PRIx64, hash);
    put_string(encoder, slice_of(mark));
}

/* Lets a directory that holds both this file and its sources count them once. A source that is
 * itself a conversion passes its own marks on. */
static void put_origins(struct encoder *encoder, const struct writing *writing)
{
    if (writing->is_from_ingest)
        put_string(encoder, SLICE(MARK_FROM_INGEST));
    bool is_altered = writing->query && query_alters(writing->query);
    for (uint32_t i = 0; writing->run && i < writing->run->sources.count; i++) {
        const struct source *source = writing->run->sources.items[i];
        if (!source->profile)
            continue;
        is_altered |= source->is_altered;
        ARRAY_EACH (origin, source->origins)
            put_origin(encoder, *origin);
        if (source->origins.count == 0 && source->hash != 0)
            put_origin(encoder, source->hash);
    }
    if (is_altered)
        put_string(encoder, SLICE(MARK_ALTERED));
}

static void put_header(struct encoder *encoder)
{
    const struct profile *profile = encoder->profile;
    ARRAY_EACH (comment, profile->comments)
        PUT_ITEM(encoder, comment_texts, (int64_t)*comment);
    Pprof__ValueType period_type = value_type_message(profile->period_type);
    Pprof__Profile message = PPROF__PROFILE__INIT;
    message.drop_frames_text = profile->drop_frames;
    message.keep_frames_text = profile->keep_frames;
    message.time_ns = profile->time_ns;
    message.duration_ns = profile->duration_ns;
    message.period_type = &period_type;
    message.period = profile->period;
    message.default_sample_type_text = profile->default_sample_type;
    message.doc_url_text = profile->doc_url;
    pprof__profile__pack_to_buffer(&message, &encoder->buffer);
}

static enum status put_heap_curve(struct encoder *encoder)
{
    Pprof__Profile message = PPROF__PROFILE__INIT;
    TRY(ARENA_NEW(encoder->arena, message.heap_curve,
                  2 * (size_t)encoder->profile->heap_curve.count + 1));
    ARRAY_EACH (point, encoder->profile->heap_curve) {
        message.heap_curve[message.n_heap_curve++] = point->time_ns;
        message.heap_curve[message.n_heap_curve++] = point->live_bytes;
    }
    pprof__profile__pack_to_buffer(&message, &encoder->buffer);
    return STATUS_OK;
}

static enum status encode(struct encoder *encoder)
{
    const struct profile *profile = encoder->profile;
    ARRAY_EACH (type, profile->sample_types) {
        Pprof__ValueType message = value_type_message(*type);
        PUT_ITEM(encoder, sample_types, &message);
    }
    for (uint32_t i = 0; i < profile->samples.count; i++)
        TRY(put_sample(encoder, i));
    for (uint32_t id = 1; id < profile->mappings.count; id++)
        put_mapping(encoder, id);
    bool has_jit = put_jit_mapping(encoder);
    for (uint32_t id = 1; id < profile->locations.count; id++)
        TRY(put_location(encoder, id));
    for (uint32_t id = 1; id < profile->functions.count; id++)
        put_function(encoder, id);
    ARRAY_EACH (text, profile->strings.texts)
        put_string(encoder, *text);
    if (has_jit)
        put_string(encoder, SLICE("jit"));
    put_header(encoder);
    return put_heap_curve(encoder);
}

enum status pprof_write(struct writing *writing)
{
    struct encoder encoder = {
        .buffer = {append}, .arena = writing->scratch, .profile = writing->profile};
    output_init_memory(&encoder.wire, writing->scratch);
    TRY(encode(&encoder));
    put_origins(&encoder, writing);
    struct slice wire;
    TRY(output_contents(&encoder.wire, &wire));
    SCOPED(compressor_close) struct compressor gzip = {0};
    TRY(compressor_open(&gzip, writing->scratch, COMPRESSION_GZIP, wire.length));
    output_slice(writing->output, compressor_pack(&gzip, wire));
    return STATUS_OK;
}
