/* Perf maps: the "START SIZE NAME" lines in which a JIT compiler names its code. */
#pragma once

#include "base/diagnostics.h"
#include "model/profile.h"

struct jit_map;

/* `name` borrows from the line. */
bool jit_map_parse_line(struct slice line, uint64_t *start, uint64_t *size_bytes,
                        struct slice *name);
/* The map for process `pid`: perf-PID.map beside the file `beside`, else in /tmp, else null. */
enum status jit_map_find(struct arena *arena, const char *beside, uint64_t pid, const char **path);
/* Damaged lines are skipped with a warning. The map lives in `arena`. */
enum status jit_map_load(struct arena *arena, const char *path, struct diagnostics *diagnostics,
                         struct jit_map **map);
/* Names the location when the map covers its address. Where lines overlap, the later one wins. */
enum status jit_map_name_location(const struct jit_map *map, struct profile *profile,
                                  uint32_t location);
