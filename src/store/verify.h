/* Checks every byte of a block. */
#pragma once

#include "store/block.h"

/* Is told of each fault; the words are in failure_message(). */
typedef enum status fault_handler(void *context, const struct block *block);

/* Loads the block, checks every checksum, and decodes everything. With a handler, each STATUS_INPUT
 * goes to it and is no failure. */
enum status block_verify(struct block *block, fault_handler *handle, void *context);
