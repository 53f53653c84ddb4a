/* System calls on files, retried and with their errors put into words. */
#pragma once

#include "base/slice.h"
#include "base/status.h"

bool file_exists(const char *path);
bool is_directory(const char *path);
/* Whether both name one regular file, under whatever links. */
bool is_same_file(const char *left, const char *right);

/* Reads until `capacity` bytes or the end of the file. */
enum status file_read_at(int descriptor, const char *path, uint64_t offset, void *buffer,
                         size_t capacity, size_t *length);
/* Returns 0, or an errno value. */
int file_write_all(int descriptor, const void *data, size_t length);
/* $TMPDIR, or else /tmp. */
const char *temporary_directory(void);
/* A nameless file in $TMPDIR that goes away when it is closed. */
enum status file_open_scratch(int *descriptor);
/* Closes it unless it is negative, and leaves -1. Suits SCOPED. */
void file_close(int *descriptor);
