/* File names as text. Nothing here touches the file system. */
#pragma once

#include "base/arena.h"

/* The last component, without trailing slashes. */
struct slice path_base(struct slice path);
/* All before the last component; "." when there is nothing. */
struct slice path_directory(struct slice path);
/* Without the mark that the kernel puts after the name of a mapped file that is gone. */
struct slice path_without_deleted(struct slice path);
/* `name` inside `directory`. An empty directory, or ".", adds nothing. */
enum status path_join(struct arena *arena, struct slice directory, struct slice name,
                      const char **path);
