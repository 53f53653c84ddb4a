/* A partition's strings, functions, frames, locations, mappings and sample labels.
 *
 * In memory they are the tables of a `struct profile` in shared form, which does not depend on
 * where a process loaded its files: a location's address counts from its mapping's start, a
 * mapping's `limit` is its size, and its `start` only tells equal mappings of one process apart. */
#pragma once

#include "store/block.h"

/* Writes the six sections. Locations are stored by address, so `*location_numbers` yields each
 * one's stored id; it lives in `scratch`. Mappings and labels keep their ids. */
enum status symbols_encode(struct block_writer *writer, uint32_t partition,
                           const struct profile *tables, struct arena *scratch,
                           uint32_t **location_numbers);

/* Fills `tables`, which is freshly initialized. Its hash indexes stay empty, so a record that is
 * added later may repeat one that is there. */
enum status symbols_decode(struct block *block, uint32_t partition, struct profile *tables);
