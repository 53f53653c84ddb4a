/* A library that was deleted can be opened by root alone, but what a process has loaded of it can
 * be read from that process. That is its build id, its exported symbols and its frame information.
 */
#pragma once

#include <sys/types.h>

#include "base/slice.h"

/* A descriptor of an ELF file made of what `thread` has mapped of the file with `inode`; or -1. */
int loaded_image_copy(pid_t thread, uint64_t inode);

enum {
    LOADED_IMAGE_SPARE_BYTES = 512
};

/* Gives the loaded bytes of a 64-bit file, which was loaded at `base`, the section headers that
 * they lack. `size_bytes` is a multiple of 8, and the spare bytes follow. False when it is no such
 * file. */
bool loaded_image_add_sections(char *image, size_t size_bytes, uint64_t base);
