/* One chunk of a JDK Flight Recorder file. A chunk describes its own types, and its events refer to
 * constants that may come anywhere in it. So fields are found by name, and decoded only when asked
 * for. The arena owns the tables, and values borrow from the file's bytes. */
#pragma once

#include "base/array.h"
#include "base/cursor.h"
#include "base/map.h"

#define JFR_MAGIC "FLR"

enum {
    JFR_HEADER_BYTES = 68
};

struct jfr_field {
    struct slice name;
    uint64_t class_id;
    const struct jfr_class *class;
    bool is_constant; /* it holds the key of a constant */
    bool is_array;
};

struct jfr_class {
    struct slice name;
    uint64_t id;
    enum {
        JFR_RECORD,
        JFR_INTEGER,
        JFR_FIXED,
        JFR_STRING
    } kind;
    uint8_t fixed_bytes;
    ARRAY(struct jfr_field) fields;
    struct map constants; /* from a key to the offset of its value */
};

struct jfr_chunk {
    struct arena *arena;
    const char *path;
    struct cursor bytes; /* at its start; offsets are those of the file */
    int64_t start_ns, duration_ns;
    uint64_t start_ticks, ticks_per_second;
    ARRAY(struct jfr_class) classes;
    struct map class_positions; /* by id */
    const struct jfr_class *string_class;
    bool is_damaged; /* sticky: some value could not be decoded */
};

/* Absent when `class` is null. Every function takes an absent value, and yields nothing. */
struct jfr_value {
    const struct jfr_class *class;
    struct cursor at;
    uint64_t count; /* of an array, the items that are left */
    bool is_constant;
};

/* Takes the chunk at the front of `file`. */
enum status jfr_chunk_open(struct jfr_chunk *chunk, struct arena *arena, const char *path,
                           struct cursor *file);
/* Takes the next event from `events`, which starts as `chunk->bytes` past the header. */
bool jfr_next_event(struct jfr_chunk *chunk, struct cursor *events, struct jfr_value *event);

struct jfr_value jfr_member(struct jfr_chunk *chunk, struct jfr_value record, const char *name);
/* Takes the next item of an array. */
bool jfr_next_item(struct jfr_chunk *chunk, struct jfr_value *array, struct jfr_value *item);
/* An integer, a boolean, or a constant's key; 0 for anything else. */
uint64_t jfr_integer(struct jfr_value value);
/* As UTF-8. A record that only wraps a string, as a symbol does, stands for it. */
enum status jfr_text(struct jfr_chunk *chunk, struct jfr_value value, struct slice *text);
