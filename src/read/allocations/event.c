#include "read/allocations/event.h"

enum slot {
    SLOT_KIND = 1,
    SLOT_LEN,
    SLOT_OLD_LEN,
    SLOT_NEW_LEN,
    SLOT_STACK,
    SLOT_ADDRESS,
    SLOT_OLD_ADDRESS,
};

static unsigned slot_of(struct json key)
{
    static const char *const keys[] = {"",        "kind",  "len",     "old_len",
                                       "new_len", "stack", "address", "old_address"};
    for (unsigned slot = SLOT_KIND; slot < COUNT_OF(keys); slot++)
        if (json_equals(key, keys[slot]))
            return slot;
    return 0;
}

/* The eight bytes that end with a value of at most that length, with those before it as zeros. They
 * are all in the line, since `{"len":` is the least that comes before a value. */
static inline uint64_t last_word(struct slice value)
{
    uint64_t word;
    memcpy(&word, value.data + value.length - sizeof word, sizeof word);
    return word & UINT64_MAX << (64 - 8 * value.length);
}

/* Lengths come in no order that a processor could predict, so these two do not branch on them. */
static inline bool take_length(struct json value, uint64_t *length)
{
    if (value.type != JSON_NUMBER || value.text.length > 8)
        return json_unsigned(value, length);
    uint64_t word = last_word(value.text);
    /* Of a number's signs, only digits have this bit. */
    if ((~word & 0x1010101010101010U) >> (64 - 8 * value.text.length) != 0)
        return json_unsigned(value, length);
    word &= 0x0f0f0f0f0f0f0f0fU;
    word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ffU;
    word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffffU;
    *length = (word * 10000 + (word >> 32)) & UINT32_MAX;
    return true;
}

static inline enum event_kind kind_of(struct json kind)
{
    static const char names[EVENT_OTHER][8] = {"\0\"alloc\"", "\"resize\"", "\0\0\"free\""};
    if (kind.text.length > 8) {
        return json_equals(kind, "alloc")    ? EVENT_ALLOC
               : json_equals(kind, "resize") ? EVENT_RESIZE
               : json_equals(kind, "free")   ? EVENT_FREE
                                             : EVENT_OTHER;
    }
    uint64_t word = last_word(kind.text);
    unsigned found = EVENT_OTHER;
#pragma GCC unroll 8
    for (unsigned i = 0; i < EVENT_OTHER; i++)
        found -= (memcmp(&word, names[i], sizeof word) == 0) * (EVENT_OTHER - i);
    return found;
}

const char *allocation_event_parse(struct json_layout *layout, struct slice line,
                                   struct allocation_event *event, struct json_error *error)
{
    struct json *slots = event->slots;
    struct json_picked picked;
#pragma GCC unroll 8
    for (unsigned slot = SLOT_KIND; slot < COUNT_OF(event->slots); slot++)
        slots[slot].type = JSON_ABSENT;
    if (!json_pick(layout, slot_of, line, slots, &picked))
        return (*error = picked.error).cause;
    error->cause = NULL;
    if (slots[SLOT_KIND].type != JSON_STRING)
        return "an allocation event needs a \"kind\"";
    event->kind = kind_of(slots[SLOT_KIND]);
    if (event->kind == EVENT_RESIZE)
        return take_length(slots[SLOT_OLD_LEN], &event->old_bytes) &&
                       take_length(slots[SLOT_NEW_LEN], &event->new_bytes)
                   ? NULL
                   : "\"old_len\" and \"new_len\" must be whole numbers from 0 to 2^64-1";
    uint64_t length = 0;
    if (event->kind != EVENT_OTHER && !take_length(slots[SLOT_LEN], &length))
        return "\"len\" must be a whole number from 0 to 2^64-1";
    event->new_bytes = length & -(uint64_t)(event->kind == EVENT_ALLOC);
    event->old_bytes = length - event->new_bytes;
    return NULL;
}
