/* Copying files into a workspace and out of it. */
#pragma once

#include "base/array.h"

/* Copies a file or a link, with its mode and times, and makes the directories above `to`. */
enum status copy_file(struct arena *arena, const char *from, const char *to);
