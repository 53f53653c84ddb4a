#include "read/structured/profile_rows.h"

#include "model/heap_curve.h"

static enum status intern_value(struct profile_rows *rows, struct json value, uint32_t *id)
{
    struct slice text;
    TRY(json_text(rows->scratch, value, &text));
    return profile_intern(rows->profile, text, id);
}

static enum status intern_member(struct profile_rows *rows, struct json object, const char *key,
                                 uint32_t *id)
{
    return intern_value(rows, json_member(object, key), id);
}

/* Members that are left out stand for 0. */
static int64_t signed_or_zero(struct json value)
{
    int64_t number;
    return json_signed(value, &number) ? number : 0;
}

static uint64_t address_or_zero(struct json value)
{
    uint64_t address;
    return json_address(value, &address) ? address : 0;
}

static enum unresolved reason_of(struct json value)
{
    for (enum unresolved reason = 0; reason < UNRESOLVED_COUNT; reason++)
        if (json_equals(value, unresolved_name(reason)))
            return reason;
    return UNRESOLVED_NONE;
}

static enum status read_value_type(struct profile_rows *rows, struct json object,
                                   struct value_type *type)
{
    TRY(intern_member(rows, object, "type", &type->type));
    return intern_member(rows, object, "unit", &type->unit);
}

static enum status add_mapping(struct profile_rows *rows, struct json object)
{
    struct mapping mapping = {
        .start = address_or_zero(json_member(object, "start")),
        .limit = address_or_zero(json_member(object, "limit")),
        .file_offset = address_or_zero(json_member(object, "offset")),
        .recorded_ns = signed_or_zero(json_member(object, "recorded_ns")),
        .inode = address_or_zero(json_member(object, "inode")),
        .problem = reason_of(json_member(object, "problem")),
        .has_functions = json_member(object, "has_functions").type == JSON_TRUE,
        .has_filenames = json_member(object, "has_filenames").type == JSON_TRUE,
        .has_line_numbers = json_member(object, "has_line_numbers").type == JSON_TRUE,
        .has_inline_frames = json_member(object, "has_inline_frames").type == JSON_TRUE,
    };
    TRY(intern_member(rows, object, "path", &mapping.path));
    TRY(intern_member(rows, object, "build_id", &mapping.build_id));
    TRY(intern_member(rows, object, "permissions", &mapping.permissions));
    TRY(intern_member(rows, object, "object", &mapping.object));
    TRY(intern_member(rows, object, "problem_text", &mapping.problem_text));
    uint32_t id;
    TRY(profile_add_mapping(rows->profile, mapping, &id));
    return ARRAY_PUSH(rows->scratch, rows->mappings, id);
}

static enum status read_lists(struct profile_rows *rows, struct json row)
{
    struct profile *profile = rows->profile;
    JSON_EACH (item, json_member(row, "sample_types")) {
        struct value_type type;
        TRY(read_value_type(rows, item, &type));
        TRY(ARRAY_PUSH(&profile->arena, profile->sample_types, type));
    }
    JSON_EACH (item, json_member(row, "mappings"))
        TRY(add_mapping(rows, item));
    JSON_EACH (item, json_member(row, "comments")) {
        uint32_t comment;
        TRY(intern_value(rows, item, &comment));
        TRY(ARRAY_PUSH(&profile->arena, profile->comments, comment));
    }
    JSON_EACH (item, json_member(row, "heap_curve")) {
        struct heap_point point = {signed_or_zero(json_member(item, "time_ns")),
                                   signed_or_zero(json_member(item, "live_bytes"))};
        TRY(heap_curve_append(profile, point));
    }
    return ARENA_NEW(rows->scratch, rows->values, profile->sample_types.count);
}

enum status profile_rows_begin(struct profile_rows *rows, struct reading *reading,
                               struct source *source, struct json row)
{
    *rows = (struct profile_rows){.scratch = reading->scratch};
    if (json_member(row, "sample_types").type != JSON_ARRAY)
        return FAIL(STATUS_INPUT, "a profile row needs \"sample_types\"");
    TRY(run_new_profile(reading->run, &rows->profile));
    struct profile *profile = source->profile = rows->profile;
    uint32_t format;
    TRY(intern_member(rows, row, "format", &format));
    source->format = profile_text(profile, format).data;
    source->hash = address_or_zero(json_member(row, "source_hash"));
    rows->expected_samples = (uint64_t)signed_or_zero(json_member(row, "sample_count"));
    profile->is_histogram =
        json_signed(json_member(row, "histogram_total"), &profile->declared_total);
    profile->period = signed_or_zero(json_member(row, "period"));
    profile->time_ns = signed_or_zero(json_member(row, "time_ns"));
    profile->duration_ns = signed_or_zero(json_member(row, "duration_ns"));
    TRY(read_value_type(rows, json_member(row, "period_type"), &profile->period_type));
    TRY(intern_member(rows, row, "default_sample_type", &profile->default_sample_type));
    TRY(intern_member(rows, row, "drop_frames", &profile->drop_frames));
    TRY(intern_member(rows, row, "keep_frames", &profile->keep_frames));
    TRY(intern_member(rows, row, "doc_url", &profile->doc_url));
    TRY(ARRAY_PUSH(rows->scratch, rows->locations_by_text, 0));
    return read_lists(rows, row);
}

static enum status add_frame(struct profile_rows *rows, struct json object)
{
    struct source_frame frame = {
        .line = (int32_t)signed_or_zero(json_member(object, "line")),
        .column = (int32_t)signed_or_zero(json_member(object, "column")),
        .start_line = (int32_t)signed_or_zero(json_member(object, "start_line")),
    };
    struct json function = json_member(object, "function");
    TRY(json_text(rows->scratch, function, &frame.function));
    TRY(json_text(rows->scratch, json_member(object, "linkage_name"), &frame.linkage_name));
    TRY(json_text(rows->scratch, json_member(object, "file"), &frame.file));
    return function.type == JSON_STRING ? ARRAY_PUSH(rows->scratch, rows->frames, frame)
                                        : STATUS_OK;
}

/* A frame that names no mapping, as in a file written by hand, still has its object. */
static enum status find_mapping(struct profile_rows *rows, struct json frame,
                                struct location *location)
{
    uint64_t position;
    if (json_unsigned(json_member(frame, "mapping"), &position)) {
        if (position >= rows->mappings.count)
            return FAIL(STATUS_INPUT, "a frame names a mapping that its profile row lacks");
        location->mapping = rows->mappings.items[position];
        return STATUS_OK;
    }
    struct json object = json_member(frame, "object");
    if (object.type != JSON_STRING || json_equals(object, "?") || (location->flags & LOCATION_JIT))
        return STATUS_OK;
    struct mapping mapping = {0};
    TRY(intern_value(rows, object, &mapping.path));
    return profile_add_mapping(rows->profile, mapping, &location->mapping);
}

static uint32_t flag_if(struct json frame, const char *key, enum location_flag flag)
{
    return json_member(frame, key).type == JSON_TRUE ? flag : 0;
}

/* `text` is a location's frames, separated by commas; the last is the one not inlined. */
static enum status decode_location(struct profile_rows *rows, struct slice text, uint32_t *id)
{
    rows->frames.count = 0;
    struct json frame = {0};
    for (struct json_error error; text.length > 0 && json_take(&text, &frame, &error);) {
        TRY(add_frame(rows, frame));
        text = slice_skip(slice_trim_start(text), 1);
    }
    struct location location = {
        .address = address_or_zero(json_member(frame, "address")),
        .symbol_address = address_or_zero(json_member(frame, "symbol_address")),
        .reason = reason_of(json_member(frame, "reason")),
        .flags = flag_if(frame, "return_address", LOCATION_RETURN_ADDRESS) |
                 flag_if(frame, "jit", LOCATION_JIT) | flag_if(frame, "folded", LOCATION_FOLDED) |
                 flag_if(frame, "by_frames", LOCATION_BY_FRAMES),
    };
    uint64_t pc;
    if (json_address(json_member(frame, "pc"), &pc)) {
        location.object_address = location.address;
        location.address = pc;
    }
    TRY(find_mapping(rows, frame, &location));
    TRY(intern_member(rows, frame, "symbol", &location.symbol));
    TRY(intern_member(rows, frame, "jit_module", &location.jit_module));
    TRY(profile_add_source_frames(rows->profile, rows->frames.items, rows->frames.count,
                                  &location.frame));
    return profile_add_location(rows->profile, location, id);
}

static enum status add_location(struct profile_rows *rows, struct slice text)
{
    uint32_t known, location;
    TRY(strings_intern(rows->scratch, &rows->location_texts, text, &known));
    while (known >= rows->locations_by_text.count)
        TRY(ARRAY_PUSH(rows->scratch, rows->locations_by_text, 0));
    if ((location = rows->locations_by_text.items[known]) == 0)
        TRY(decode_location(rows, text, &location));
    rows->locations_by_text.items[known] = location;
    return ARRAY_PUSH(rows->scratch, rows->locations, location);
}

static enum status read_stack(struct profile_rows *rows, struct json list, uint32_t *stack)
{
    rows->locations.count = 0;
    const char *start = NULL;
    JSON_EACH (frame, list) {
        start = start ? start : frame.text.data;
        if (frame.type != JSON_OBJECT)
            return FAIL(STATUS_INPUT, "a frame must be an object");
        if (json_member(frame, "inlined").type == JSON_TRUE)
            continue;
        TRY(add_location(rows, slice_between(start, frame.text.data + frame.text.length)));
        start = NULL;
    }
    if (start)
        return FAIL(STATUS_INPUT, "the stack ends in an inlined frame");
    return profile_add_stack_leaf_first(rows->profile, rows->locations.items, rows->locations.count,
                                        stack);
}

/* A label is a string, a number, or a number with its unit in an object. */
static enum status add_label(struct profile_rows *rows, struct json key, struct json value)
{
    struct label label = {0};
    TRY(intern_value(rows, key, &label.key));
    TRY(intern_value(rows, value, &label.text));
    TRY(intern_member(rows, value, "unit", &label.unit));
    label.number = signed_or_zero(value.type == JSON_OBJECT ? json_member(value, "value") : value);
    return ARRAY_PUSH(rows->scratch, rows->labels, label);
}

static enum status read_labels(struct profile_rows *rows, struct json object, uint32_t *labels)
{
    rows->labels.count = 0;
    JSON_EACH_MEMBER (key, value, object) {
        if (value.type != JSON_ARRAY)
            TRY(add_label(rows, key, value));
        else
            JSON_EACH (item, value)
                TRY(add_label(rows, key, item));
    }
    for (*labels = 0; rows->labels.count > 0;) {
        struct label label = rows->labels.items[--rows->labels.count];
        label.next = *labels;
        TRY(profile_add_label(rows->profile, label, labels));
    }
    return STATUS_OK;
}

/* Types may share a name. Their values are written in the types' order, so `next` tells which. */
static bool find_value(const struct profile *profile, struct slice name, uint32_t next,
                       uint32_t *position)
{
    *position = next;
    return (next < profile->sample_types.count &&
            slice_equal(profile_text(profile, profile->sample_types.items[next].type), name)) ||
           profile_find_sample_type(profile, name, position);
}

static enum status read_values(struct profile_rows *rows, struct json object)
{
    const struct profile *profile = rows->profile;
    if (object.type != JSON_OBJECT)
        return FAIL(STATUS_INPUT, "a sample row needs \"values\"");
    memset(rows->values, 0, profile->sample_types.count * sizeof *rows->values);
    uint32_t next = 0;
    JSON_EACH_MEMBER (key, value, object) {
        struct slice name;
        uint32_t position;
        TRY(json_text(rows->scratch, key, &name));
        if (!find_value(profile, name, next, &position) ||
            !json_signed(value, &rows->values[position]))
            return FAIL(STATUS_INPUT, "the value '%.*s' is no whole number of a declared type",
                        SLICE_FORMAT(name));
        next = position + 1;
    }
    return STATUS_OK;
}

enum status profile_rows_add_sample(struct profile_rows *rows, struct json row)
{
    if (!rows->profile)
        return FAIL(STATUS_INPUT, "a sample row has no profile row before it");
    struct sample sample = {.time_ns = SAMPLE_UNTIMED};
    struct json values = {0};
    JSON_EACH_MEMBER (key, value, row) {
        if (json_equals(key, "values"))
            values = value;
        else if (json_equals(key, "labels"))
            TRY(read_labels(rows, value, &sample.labels));
        else if (json_equals(key, "stack"))
            TRY(read_stack(rows, value, &sample.stack));
        else if (json_equals(key, "time_ns"))
            json_signed(value, &sample.time_ns);
    }
    TRY(read_values(rows, values));
    return profile_append_sample(rows->profile, sample, rows->values);
}
