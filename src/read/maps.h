/* Copies of /proc/PID/maps. */
#pragma once

#include "model/address_space.h"
#include "read/reader.h"

/* Adds "START-END PERMISSIONS OFFSET DEVICE INODE PATH" to `space`. `*is_valid` is false, and
 * nothing is added, for any other line. */
enum status maps_add_line(struct address_space *space, struct slice line, int64_t recorded_ns,
                          bool *is_valid);

/* Sets the range, offset and inode of `mapping`. The slices borrow from `line`. */
bool maps_parse_line(struct slice line, struct mapping *mapping, struct slice *permissions,
                     struct slice *path);

/* The maps file of the artifact being read: --maps, else STEM.maps or STEM.EXT.maps, else null. */
enum status maps_find(struct reading *reading, const char **path);
/* Damaged lines are skipped with a warning. */
enum status maps_load(struct reading *reading, const char *path, struct address_space *space);
