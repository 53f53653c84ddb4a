/* A file mapped into memory, for binaries, of which a lookup touches little. Reading a mapped file
 * that has shrunk raises SIGBUS; here the lost pages read as zeros instead, and mapped_check()
 * reports the change. Any other SIGBUS goes to the handler that was there before. */
#pragma once

#include "base/slice.h"
#include "base/status.h"

/* A zeroed value is closed. */
struct mapped_file {
    const char *path; /* borrowed */
    struct slice bytes;
    uint64_t inode;
    int64_t modified_ns;
    struct mapped_guard *guard;
};

/* Only for regular files. After a failure there is nothing to close. */
enum status mapped_open(struct mapped_file *file, const char *path);
void mapped_close(struct mapped_file *file);
/* STATUS_CHANGED when the file was written to. One that was replaced or deleted is still whole. */
enum status mapped_check(const struct mapped_file *file);
/* Lets the pages of `part` leave our memory. They come back when they are read. */
void mapped_forget(const struct mapped_file *file, struct slice part);
