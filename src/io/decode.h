/* Undoes gzip, zstd and UTF-16, each known by its first bytes, so that readers see plain bytes. The
 * result replaces the bytes of the input, which owns it. */
#pragma once

#include "io/spool.h"

/* Whether a file that starts with `head` needs decode_input(). */
bool is_encoded(struct slice head);
/* Replaces the bytes of `input` until they are plain. */
enum status decode_input(struct input *input);

/* A stream that is cut short yields what came before the cut, and sets `input->stream_damage`. */
enum status decompress_gzip(struct input *input, struct spool *spool);
enum status decompress_zstd(struct input *input, struct spool *spool);
/* A whole gzip stream in memory. False unless it fills `plain` exactly. */
bool gunzip_exactly(struct slice stored, char *plain, size_t plain_bytes);
