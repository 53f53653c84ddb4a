/* The code that a JIT compiler made, with the time from which each piece was at its address: from a
 * jitdump file, or from a perf map that was read as it grew. It lives in the arena that made it. */
#pragma once

#include "base/diagnostics.h"
#include "base/map.h"
#include "model/profile.h"

struct jit_line {
    uint64_t offset_bytes; /* from the code's start */
    struct slice file;
    int32_t line;
};

struct jit_code {
    uint64_t start, size_bytes, since_ns;
    struct source_frame function;
    const struct jit_line *lines; /* in the order of their offsets */
    uint32_t line_count;
};

struct jit_history {
    struct arena *arena;
    ARRAY(struct jit_code) codes;
    ARRAY(struct jit_listing) listings; /* each page has a list of the code that touches it */
    struct map listing_by_page;
    /* A binary without symbols, some of whose code this names too, as V8 does its interpreter. */
    const char *stripped_path;
    bool is_untimed; /* its times are on no clock that the samples have */
};

enum status jit_history_new(struct arena *arena, struct jit_history **history);
/* Copies `name`, and makes `code->function` of it. */
enum status jit_history_add(struct jit_history *history, struct jit_code *code, struct slice name);
/* A line of a perf map; anything else is skipped. */
enum status jit_history_add_line(struct jit_history *history, struct slice line, uint64_t since_ns);
/* A whole perf map, of code that never moved. */
enum status jit_history_add_map(struct jit_history *history, const char *path);
/* jitdump.c. What is whole of a damaged file is used, with a warning. */
enum status jit_history_add_dump(struct jit_history *history, struct slice bytes,
                                 struct damage *damage);

enum jit_finding {
    JIT_NOTHING,
    JIT_FOUND,
    JIT_CONTESTED, /* different code was there at different times */
};

/* What was at `address` at every time that anything was. */
enum jit_finding jit_history_find(const struct jit_history *history, uint64_t address,
                                  struct source_frame *frame);
bool jit_history_find_at(const struct jit_history *history, uint64_t address, uint64_t time_ns,
                         struct source_frame *frame);
/* Whether a function with a source file was ever there, rather than a stub or nothing. */
bool jit_history_has_function_at(const struct jit_history *history, uint64_t address);

/* jit_name.c */

/* V8 calls a function "JS:*parse /app/a.js:3:15" in one tier and "JS:~parse /app/a.js:3:15" in
 * another: both are `parse`, in that file. Any other name stays. The frame borrows from `name`. */
enum status jit_describe(struct arena *arena, struct slice name, struct source_frame *frame);
/* Makes `*location` JIT code with that name. */
enum status jit_name_location(struct profile *profile, struct source_frame frame,
                              struct location *location);
/* The same for a copy of a location, whose id replaces `*id`. */
enum status jit_rename(struct profile *profile, struct source_frame frame, uint32_t *id);
/* Applies jit_describe() to the locations that a perf map named. */
enum status jit_drop_tier_marks(struct profile *profile);
