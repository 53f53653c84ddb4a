#include "read/allocations/event.h"

/* Reads up to seven digits at once from `word`, the eight bytes at the front of `text`. */
static inline bool take_short_length(struct slice *text, uint64_t word, uint64_t *length)
{
    word ^= 0x3030303030303030U;
    uint64_t others = ((word + 0x7676767676767676U) | word) & 0x8080808080808080U;
    unsigned digits = others ? (unsigned)__builtin_ctzll(others) / 8 : 0;
    if (digits == 0 || digits > text->length || (digits > 1 && (word & 0xff) == 0))
        return false;
    word <<= 64 - 8 * digits;
    word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ffU;
    word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffffU;
    *length = (word * 10000 + (word >> 32)) & UINT32_MAX;
    *text = (struct slice){text->data + digits, text->length - digits};
    return true;
}

/* Eight bytes of the line always precede `text`, so near its end the word is read from there. */
static inline bool take_length(struct slice *text, uint64_t *length)
{
    size_t back = text->length < 8 ? 8 - text->length : 0;
    if (back == 8)
        return false;
    uint64_t word;
    memcpy(&word, text->data - back, sizeof word);
    return take_short_length(text, word >> 8 * back, length);
}

/* The shape in which the contract writes events needs no general scanner. */
static inline bool parse_common_shape(struct slice line, struct allocation_event *event)
{
    if (slice_take(&line, "{\"kind\":\"alloc\",\"len\":")) {
        event->kind = EVENT_ALLOC;
        return take_length(&line, &event->new_bytes) && slice_is(line, "}");
    }
    if (slice_take(&line, "{\"kind\":\"free\",\"len\":")) {
        event->kind = EVENT_FREE;
        return take_length(&line, &event->old_bytes) && slice_is(line, "}");
    }
    event->kind = EVENT_RESIZE;
    return slice_take(&line, "{\"kind\":\"resize\",\"old_len\":") &&
           take_length(&line, &event->old_bytes) && slice_take(&line, ",\"new_len\":") &&
           take_length(&line, &event->new_bytes) && slice_is(line, "}");
}

struct length_fields {
    struct json kind, len, old_len, new_len;
};

static const char *interpret(const struct length_fields *fields, struct allocation_event *event)
{
    event->old_bytes = event->new_bytes = 0;
    if (fields->kind.type != JSON_STRING)
        return "an allocation event needs a \"kind\"";
    if (json_equals(fields->kind, "resize")) {
        event->kind = EVENT_RESIZE;
        return json_unsigned(fields->old_len, &event->old_bytes) &&
                       json_unsigned(fields->new_len, &event->new_bytes)
                   ? NULL
                   : "\"old_len\" and \"new_len\" must be whole numbers from 0 to 2^64-1";
    }
    event->kind = json_equals(fields->kind, "alloc")  ? EVENT_ALLOC
                  : json_equals(fields->kind, "free") ? EVENT_FREE
                                                      : EVENT_OTHER;
    uint64_t *length = event->kind == EVENT_ALLOC ? &event->new_bytes : &event->old_bytes;
    return event->kind == EVENT_OTHER || json_unsigned(fields->len, length)
               ? NULL
               : "\"len\" must be a whole number from 0 to 2^64-1";
}

static const char *parse_any_shape(struct slice line, struct allocation_event *event,
                                   struct json_error *error)
{
    struct length_fields fields;
    fields.kind.type = fields.len.type = fields.old_len.type = fields.new_len.type = JSON_ABSENT;
    struct json_iterator members = json_iterate(line);
    for (struct json key, value; json_next(&members, &key, &value);) {
        if (json_equals(key, "kind"))
            fields.kind = value;
        else if (json_equals(key, "len"))
            fields.len = value;
        else if (json_equals(key, "address"))
            event->address = value;
        else if (json_equals(key, "stack"))
            event->stack = value;
        else if (json_equals(key, "old_len"))
            fields.old_len = value;
        else if (json_equals(key, "new_len"))
            fields.new_len = value;
        else if (json_equals(key, "old_address"))
            event->old_address = value;
    }
    *error = members.error;
    return error->cause ? error->cause : interpret(&fields, event);
}

const char *allocation_event_parse(struct slice line, struct allocation_event *event,
                                   struct json_error *error)
{
    event->old_bytes = event->new_bytes = 0;
    event->stack.type = event->address.type = event->old_address.type = JSON_ABSENT;
    return parse_common_shape(line, event) ? NULL : parse_any_shape(line, event, error);
}
