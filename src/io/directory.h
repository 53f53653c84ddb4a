/* Listing and making directories. */
#pragma once

#include "base/array.h"

/* The names in `path`, but "." and "..", in byte order. */
enum status directory_list(struct arena *arena, const char *path, text_array *names);
/* Makes `path` and its missing parents. */
enum status directory_make(const char *path);
