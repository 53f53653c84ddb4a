/* What the readers of profiles that are one JSON document share: the text, the profile being made,
 * and failures that name their place. The text lives as long as the reading. */
#pragma once

#include "codec/json_reader.h"
#include "read/reader.h"

struct json_file {
    struct reading *reading;
    struct arena *scratch;
    struct profile *profile;
    struct slice text;
    struct json_reader reader; /* at the start of the text, once opened */
};

/* Loads the text, and gives the source an empty profile. */
enum status json_file_open(struct reading *reading, struct json_file *file);
/* Fails for what stands at `position` in the text. A fault of syntax that the file's reader met is
 * reported instead, since it explains whatever seems to be missing. */
enum status json_file_reject(const struct json_file *file, const char *position, const char *cause);
/* Fails unless the file's reader has read one whole value, and nothing follows it. */
enum status json_file_finish(struct json_file *file);
/* Interns a string's text in the profile; any other value is the empty string. */
enum status json_file_intern(struct json_file *file, struct json string, uint32_t *id);

/* A line or column; 0 when it is absent or out of range. */
static inline int32_t json_position(struct json value)
{
    uint64_t position;
    return json_unsigned(value, &position) && position <= INT32_MAX ? (int32_t)position : 0;
}
