/* Listing, making and removing directories. */
#pragma once

#include "base/array.h"

/* The names in `path`, but "." and "..", in byte order. */
enum status directory_list(struct arena *arena, const char *path, text_array *names);
/* Makes `path` and its missing parents. */
enum status directory_make(const char *path);
/* Removes `path` and all in it, if it is there. Links are removed, and never followed. */
enum status directory_remove(const char *path);
