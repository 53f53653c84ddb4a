/* Names a profile's raw addresses. */
#pragma once

#include "model/run.h"
#include "symbolize/binary.h"

/* Gives each location without a name one, or a reason. What is wrong with a binary is kept on its
 * mappings rather than reported, since a stored copy of the profile may still have the names. */
enum status symbolize_profile(const struct symbolize_options *options, struct profile *profile);

/* Takes from `stored`, an earlier symbolization of the same recording, the names that the source's
 * profile lacks or has from a binary that changed since, and the stacks that could not be unwound
 * without that binary. The source's caveats go when `stored` answers them. */
enum status symbolize_from_stored(struct source *source, const struct profile *stored);

/* Warns of each binary that is missing or changed, with the share of `source` that it affects. */
enum status symbolize_warn(const struct profile *profile, const char *source,
                           struct diagnostics *diagnostics);

/* Notes the share of `sample_type` whose leaf has no name, its main causes, and their remedies. */
enum status symbolize_note_unresolved(const struct profile *profile, uint32_t sample_type,
                                      struct diagnostics *diagnostics);

/* The binary that symbolize_profile() would use for a mapping; STATUS_INPUT when there is none. */
enum status symbolize_open_mapping(struct arena *scratch, const struct symbolize_options *options,
                                   struct profile *profile, uint32_t mapping,
                                   struct binary *binary);

/* From `pc` in a mapping of the binary to the address as linked. False outside its code. */
bool symbolize_linked_address(const struct binary *binary, const struct mapping *mapping,
                              uint64_t pc, uint64_t *address);

/* Steps of symbolize_profile(). `address` is the location's as linked, less one for a caller. */
enum status symbolize_location(struct binary *binary, uint64_t address, struct profile *profile,
                               struct location *location);
enum status symbolize_kernel(const struct symbolize_options *options, struct profile *profile);
bool is_kernel_location(const struct profile *profile, const struct location *location);
