/* Addresses in one binary → functions, files, lines and inlined calls:
 *
 *   create → add_debug_directory, set_… → open → prepare, lookup, frame → destroy
 *
 * Debug files are found, and indexes cached, as by `profctl symbolize`. A call out of order is
 * PROFCTL_USAGE. One thread at a time may use a symbolizer. The first `open` installs a SIGBUS
 * handler, which survives a binary that shrinks and passes every other fault on. */
#ifndef PROFCTL_SYMBOLIZER_H
#define PROFCTL_SYMBOLIZER_H

#include <stddef.h>
#include <stdint.h>

#include "profctl/status.h"

#ifdef __cplusplus
extern "C" {
#endif

struct profctl_symbolizer;

/* What is not known is "" or 0. Later releases may add fields at the end. */
struct profctl_frame {
    const char *function; /* demangled */
    const char *linkage_name;
    const char *file;
    uint32_t line;
    uint32_t column;
    int is_inlined; /* into the next frame */
};

enum profctl_status profctl_symbolizer_create(struct profctl_symbolizer **symbolizer);
/* Saves new indexes to the cache. Null is allowed. */
void profctl_symbolizer_destroy(struct profctl_symbolizer *symbolizer);

/* Before `open`. Paths are copied. */
enum profctl_status profctl_symbolizer_add_debug_directory(struct profctl_symbolizer *symbolizer,
                                                           const char *path);
enum profctl_status profctl_symbolizer_set_sysroot(struct profctl_symbolizer *symbolizer,
                                                   const char *path);
enum profctl_status profctl_symbolizer_set_cache(struct profctl_symbolizer *symbolizer, int is_on);
void profctl_symbolizer_set_message_handler(struct profctl_symbolizer *symbolizer,
                                            profctl_message_handler *handler, void *context);

enum profctl_status profctl_symbolizer_open(struct profctl_symbolizer *symbolizer,
                                            const char *path);

/* Optional: indexes on several threads what lookups of these addresses will need. */
enum profctl_status profctl_symbolizer_prepare(struct profctl_symbolizer *symbolizer,
                                               const uint64_t *addresses, size_t count);
/* `address` is as linked; for a caller, pass its return address less one. An address without a
 * name is no failure: it has no frames, and a reason. */
enum profctl_status profctl_symbolizer_lookup(struct profctl_symbolizer *symbolizer,
                                              uint64_t address);
/* The latest lookup's frames, the innermost at 0; null past the last. Valid until the next. */
const struct profctl_frame *profctl_symbolizer_frame(const struct profctl_symbolizer *symbolizer,
                                                     size_t position);
/* Why the latest lookup has no frames: "no_segment" or "no_symbol". Otherwise "". */
const char *profctl_symbolizer_reason(const struct profctl_symbolizer *symbolizer);

#ifdef __cplusplus
}
#endif

#endif
