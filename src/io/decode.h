/* Undoes compression and foreign text encodings, found from the first bytes. */
#pragma once

#include "io/spool.h"

/* Replaces the bytes of `input` until they are plain. */
enum status decode_input(struct input *input);

/* A cut or corrupt stream yields what came before, and sets `input->stream_damage`. */
enum status decompress_gzip(struct input *input, struct spool *spool);
enum status decompress_zstd(struct input *input, struct spool *spool);
