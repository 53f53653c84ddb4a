/* The `profile` and `sample` rows of structured.jsonl. */
#include <inttypes.h>
#include <stdio.h>

#include "write/structured.h"

static void put_known_text(struct json_writer *json, const char *key, const struct profile *profile,
                           uint32_t id)
{
    json_put_nonempty(json, key, profile_text(profile, id));
}

static void put_nonzero(struct json_writer *json, const char *key, int64_t value)
{
    if (value != 0)
        json_put_signed(json, key, value);
}

static void put_flag(struct json_writer *json, const char *key, bool is_set)
{
    if (is_set)
        json_put_bool(json, key, true);
}

static void put_value_type(struct json_writer *json, const char *key, const struct profile *profile,
                           struct value_type type)
{
    json_open(json, key, '{');
    json_put_string(json, "type", profile_text(profile, type.type));
    json_put_string(json, "unit", profile_text(profile, type.unit));
    json_close(json, '}');
}

static void put_mapping(struct json_writer *json, const struct profile *profile,
                        const struct mapping *mapping)
{
    json_open(json, NULL, '{');
    put_known_text(json, "object", profile, mapping->object);
    put_known_text(json, "path", profile, mapping->path);
    json_put_address(json, "start", mapping->start);
    json_put_address(json, "limit", mapping->limit);
    json_put_address(json, "offset", mapping->file_offset);
    put_known_text(json, "permissions", profile, mapping->permissions);
    put_known_text(json, "build_id", profile, mapping->build_id);
    /* Without a build id, these are all that can tell the file from a later one. */
    if (mapping->build_id == 0 && mapping->inode != 0) {
        json_put_unsigned(json, "inode", mapping->inode);
        put_nonzero(json, "recorded_ns", mapping->recorded_ns);
    }
    json_put_nonempty(json, "problem", slice_of(unresolved_name(mapping->problem)));
    put_known_text(json, "problem_text", profile, mapping->problem_text);
    put_flag(json, "has_functions", mapping->has_functions);
    put_flag(json, "has_filenames", mapping->has_filenames);
    put_flag(json, "has_line_numbers", mapping->has_line_numbers);
    put_flag(json, "has_inline_frames", mapping->has_inline_frames);
    json_close(json, '}');
}

static void put_heap_curve(struct json_writer *json, const struct profile *profile)
{
    if (profile->heap_curve.count == 0)
        return;
    json_open(json, "heap_curve", '[');
    ARRAY_EACH (point, profile->heap_curve) {
        json_open(json, NULL, '{');
        json_put_signed(json, "time_ns", point->time_ns);
        json_put_signed(json, "live_bytes", point->live_bytes);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void put_header(struct json_writer *json, const struct profile *profile, const char *format,
                       uint64_t source_hash, bool omits_samples)
{
    char hash[17];
    snprintf(hash, sizeof hash, "%016" PRIx64, source_hash);
    json_open(json, NULL, '{');
    json_open(json, "sample_types", '[');
    ARRAY_EACH (type, profile->sample_types)
        put_value_type(json, NULL, profile, *type);
    json_close(json, ']');
    json_put_text(json, "format", format);
    json_put_text(json, "source_hash", hash);
    json_put_unsigned(json, "sample_count", profile->samples.count);
    put_flag(json, "samples_omitted", omits_samples);
    if (profile->is_histogram)
        json_put_signed(json, "histogram_total", profile->declared_total);
    put_known_text(json, "default_sample_type", profile, profile->default_sample_type);
    if (profile->period_type.type != 0 || profile->period_type.unit != 0)
        put_value_type(json, "period_type", profile, profile->period_type);
    put_nonzero(json, "period", profile->period);
    put_nonzero(json, "time_ns", profile->time_ns);
    put_nonzero(json, "duration_ns", profile->duration_ns);
    put_known_text(json, "drop_frames", profile, profile->drop_frames);
    put_known_text(json, "keep_frames", profile, profile->keep_frames);
    put_known_text(json, "doc_url", profile, profile->doc_url);
    put_heap_curve(json, profile);
    json_open(json, "comments", '[');
    ARRAY_EACH (comment, profile->comments)
        json_put_string(json, NULL, profile_text(profile, *comment));
    json_close(json, ']');
    json_open(json, "mappings", '[');
    for (uint32_t id = 1; id < profile->mappings.count; id++)
        put_mapping(json, profile, &profile->mappings.items[id]);
    json_close(json, ']');
    json_close(json, '}');
}

static void put_label_value(struct json_writer *json, const char *key,
                            const struct profile *profile, const struct label *label)
{
    if (label->text != 0) {
        json_put_string(json, key, profile_text(profile, label->text));
    } else if (label->unit == 0) {
        json_put_signed(json, key, label->number);
    } else {
        json_open(json, key, '{');
        json_put_signed(json, "value", label->number);
        put_known_text(json, "unit", profile, label->unit);
        json_close(json, '}');
    }
}

/* The first label from `id` on that has `key`, or 0. */
static uint32_t find_key(const struct label *labels, uint32_t id, uint32_t key)
{
    while (id != 0 && labels[id].key != key)
        id = labels[id].next;
    return id;
}

void labels_put_json(struct json_writer *json, const struct profile *profile, uint32_t first,
                     label_writer *put_value)
{
    const struct label *labels = profile->labels.items;
    json_open(json, "labels", '{');
    for (uint32_t id = first; id != 0; id = labels[id].next) {
        uint32_t key = labels[id].key;
        if (find_key(labels, first, key) != id)
            continue;
        bool is_list = find_key(labels, labels[id].next, key) != 0;
        json_put_key(json, profile_text(profile, key));
        if (is_list)
            json_open(json, NULL, '[');
        for (uint32_t at = id; at != 0; at = find_key(labels, labels[at].next, key))
            put_value(json, NULL, profile, &labels[at]);
        if (is_list)
            json_close(json, ']');
    }
    json_close(json, '}');
}

/* What only profctl needs, to rebuild the location, goes on its outermost frame. */
static void put_placement(struct json_writer *json, const struct profile *profile,
                          const struct location *location)
{
    if (location->mapping != 0)
        json_put_unsigned(json, "mapping", location->mapping - 1);
    if (location->object_address != 0)
        json_put_address(json, "pc", location->address);
    if (location->symbol_address != 0)
        json_put_address(json, "symbol_address", location->symbol_address);
    put_flag(json, "return_address", location->flags & LOCATION_RETURN_ADDRESS);
    put_flag(json, "jit", location->flags & LOCATION_JIT);
    put_flag(json, "folded", location->flags & LOCATION_FOLDED);
    put_flag(json, "by_frames", location->flags & LOCATION_BY_FRAMES);
    put_known_text(json, "jit_module", profile, location->jit_module);
    json_put_nonempty(json, "reason", slice_of(unresolved_name(location->reason)));
}

static void put_location(struct json_writer *json, const struct profile *profile,
                         const struct location *location)
{
    uint32_t id = location->frame;
    do {
        const struct frame *frame = &profile->frames.items[id];
        const struct function *function = &profile->functions.items[frame->function];
        json_open(json, NULL, '{');
        if (id != 0)
            json_put_string(json, "function", profile_text(profile, function->name));
        put_known_text(json, "file", profile, function->file);
        put_nonzero(json, "line", frame->line);
        json_put_bool(json, "inlined", frame->caller != 0);
        put_known_text(json, "symbol", profile, location->symbol);
        json_put_string(json, "object", profile_object_name(profile, location));
        if (location_stable_address(location) != 0)
            json_put_address(json, "address", location_stable_address(location));
        put_known_text(json, "linkage_name", profile, function->linkage_name);
        put_nonzero(json, "column", frame->column);
        put_nonzero(json, "start_line", function->start_line);
        if ((id = frame->caller) == 0)
            put_placement(json, profile, location);
        json_close(json, '}');
    } while (id != 0);
}

static void put_sample(struct json_writer *json, const struct profile *profile, uint32_t position)
{
    const struct sample *sample = &profile->samples.items[position];
    json_open(json, NULL, '{');
    json_open(json, "values", '{');
    for (uint32_t type = 0; type < profile->sample_types.count; type++) {
        json_put_key(json, profile_text(profile, profile->sample_types.items[type].type));
        json_put_signed(json, NULL, profile_values(profile, position)[type]);
    }
    json_close(json, '}');
    labels_put_json(json, profile, sample->labels, put_label_value);
    json_open(json, "stack", '[');
    for (uint32_t node = sample->stack; node != 0; node = profile->stacks.items[node].parent)
        put_location(json, profile,
                     &profile->locations.items[profile->stacks.items[node].location]);
    json_close(json, ']');
    if (sample->time_ns != SAMPLE_UNTIMED)
        json_put_signed(json, "time_ns", sample->time_ns);
    json_close(json, '}');
}

void structured_put_profile(struct envelope *envelope, const struct profile *profile,
                            const char *format, uint64_t source_hash)
{
    struct json_writer json = envelope_begin(envelope, "profile", 0);
    put_header(&json, profile, format, source_hash, envelope->omits_samples);
    envelope_end(envelope);
    for (uint32_t i = 0;
         i < profile->samples.count && !envelope->omits_samples && envelope->output->error == 0;
         i++) {
        json = envelope_begin(envelope, "sample", 0);
        put_sample(&json, profile, i);
        envelope_end(envelope);
    }
}
