#include "codec/json_pick.h"

#define LIKELY(condition) __builtin_expect(!!(condition), 1)

/* Null when it is too long, or there is no room for it. */
static struct json_joint *learn_joint(struct json_layout *layout, struct json_joint joint,
                                      struct slice text)
{
    for (struct json_joint *known = layout->joints; known < layout->joints + layout->joint_count;
         known++)
        if (slice_equal((struct slice){known->text, known->length}, text))
            return known;
    if (text.length > JSON_JOINT_MAX_BYTES || layout->joint_count == JSON_JOINTS_MAX)
        return NULL;
    memcpy(joint.text, text.data, text.length);
    joint.length = (uint8_t)text.length;
    joint.mask = (1U << MIN(text.length, VECTOR_BYTES)) - 1;
    layout->joints[layout->joint_count] = joint;
    return &layout->joints[layout->joint_count++];
}

static bool pick_and_learn(struct json_layout *layout, json_slot_of *slot_of, struct slice text,
                           struct json *slots, struct json_picked *picked)
{
    const char *at = text.data;
    struct json_iterator members = json_iterate(text);
    *picked = (struct json_picked){0};
    if (members.closer != '}') {
        picked->error = (struct json_error){"expected a JSON object", text.data, false};
        return false;
    }
    for (struct json key, value; json_next(&members, &key, &value);
         at = value.text.data + value.text.length) {
        unsigned slot = slot_of(key);
        slots[slot] = value;
        picked->types |= 1U << value.type;
        if (layout)
            learn_joint(layout,
                        (struct json_joint){.slot = (uint8_t)slot, .is_first = at == text.data},
                        slice_between(at, value.text.data));
    }
    picked->error = members.error;
    if (layout && at != text.data && !members.error.cause)
        learn_joint(layout, (struct json_joint){.is_last = true},
                    slice_between(at, text.data + text.length));
    return !members.error.cause;
}

#ifdef HAS_VECTORS
/* For a joint that is longer than a vector, whose first is equal. */
static inline bool ends_alike(const struct json_joint *joint, const char *at)
{
    for (size_t end = joint->length; end > VECTOR_BYTES; end -= VECTOR_BYTES)
        if (vector_mask(vector_load(at + end - VECTOR_BYTES) ==
                        vector_load(joint->text + end - VECTOR_BYTES)) != UINT16_MAX)
            return false;
    return true;
}

static inline bool is_at(const struct json_joint *joint, const char *at, const char *end)
{
    if (!joint)
        return false;
    uint32_t unequal = vector_mask(vector_load(at) == vector_load(joint->text)) ^ UINT16_MAX;
    return (unequal & joint->mask) == 0 && joint->length <= end - at &&
           (LIKELY(joint->length <= VECTOR_BYTES) || ends_alike(joint, at));
}

/* The first to be seen after a joint keeps its place, so that the branches here stay predictable.
 */
__attribute__((noinline)) static struct json_joint *search_joints(struct json_layout *layout,
                                                                  struct json_joint *previous,
                                                                  const char *at, const char *end)
{
    for (struct json_joint *joint = layout->joints; joint < layout->joints + layout->joint_count;
         joint++)
        if (joint->is_first == (previous == &layout->start) && is_at(joint, at, end))
            return previous->next[previous->next[0] != NULL] = joint;
    return NULL;
}

__attribute__((noinline)) static const char *take_any_value(const struct json_layout *layout,
                                                            bool is_wanted, struct slice rest,
                                                            struct json *value)
{
    const char *closer = is_wanted && layout->knows_array && slice_starts_with(rest, "[")
                             ? memchr(rest.data, ']', rest.length)
                             : NULL;
    if (closer && layout->knows_array(layout->context, slice_between(rest.data, closer + 1))) {
        *value = (struct json){slice_between(rest.data, closer + 1), JSON_ARRAY};
        return closer + 1;
    }
    return json_take(&rest, value, &(struct json_error){0}) ? rest.data : NULL;
}

/* Short plain strings and whole numbers are passed here. Returns the value's end, or null. */
static inline const char *take_value(const struct json_layout *layout, bool is_wanted,
                                     const char *at, const char *end, struct json *value)
{
    const char *next;
    bool is_plain;
    if (*at == '"') {
        uint32_t stops = vector_mask(vector_string_stops(vector_load(at + 1)));
        if (stops == 0)
            stops = vector_mask(vector_string_stops(vector_load(at + 1 + VECTOR_BYTES)))
                        << VECTOR_BYTES |
                    1U << 31;
        next = at + __builtin_ctz(stops) + 2;
        is_plain = next[-1] == '"';
        value->type = JSON_STRING;
    } else {
        unsigned digits = (unsigned)__builtin_ctz(~vector_mask(vector_digits(vector_load(at))));
        next = at + digits;
        is_plain = digits - 1 < VECTOR_BYTES - 1 && ((*next <= ',') | (*next == '}')) &&
                   ((*at != '0') | (digits == 1));
        value->type = JSON_NUMBER;
    }
    if (!LIKELY(is_plain && next <= end))
        return take_any_value(layout, is_wanted, slice_between(at, end), value);
    value->text = slice_between(at, next);
    return next;
}

static inline bool pick_by_joints(struct json_layout *layout, struct slice text, struct json *slots,
                                  struct json_picked *picked)
{
    const char *at = text.data, *end = at + text.length;
    unsigned types = 0;
    for (struct json_joint *joint = &layout->start;;) {
        if (LIKELY(is_at(joint->next[0], at, end)))
            joint = joint->next[0];
        else if (LIKELY(is_at(joint->next[1], at, end)))
            joint = joint->next[1];
        else if (!(joint = search_joints(layout, joint, at, end)))
            return false;
        at += joint->length;
        if (joint->is_last)
            break;
        if (!(at = take_value(layout, joint->slot != 0, at, end, &slots[joint->slot])))
            return false;
        types |= 1U << slots[joint->slot].type;
    }
    picked->types = types;
    picked->error.cause = NULL;
    return at == end;
}
#endif

/* An attempt that gives up has filled only slots that the general scanner fills again. */
bool json_pick(struct json_layout *layout, json_slot_of *slot_of, struct slice text,
               struct json *slots, struct json_picked *picked)
{
#ifdef HAS_VECTORS
    if (LIKELY(layout && layout->readable_end - (text.data + text.length) > 2 * VECTOR_BYTES &&
               pick_by_joints(layout, text, slots, picked)))
        return true;
#endif
    return pick_and_learn(layout, slot_of, text, slots, picked);
}
