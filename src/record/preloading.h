/* profctl's side of the preloaded library: puts it where programs can load it, and reads the ledger
 * that they fill. */
#pragma once

#include <sys/types.h>

#include "record/record.h"

/* A zeroed value is not installed. */
struct preload {
    const char *path;
    const char *directory; /* null when the library is in memory */
    int descriptor;
};

/* A zeroed value is not created. */
struct shared_ledger {
    struct ledger *memory;
    uint64_t capacity_bytes;
    int descriptor;
};

/* Zeros for what is no ELF file, such as a script. */
struct program_traits {
    bool is_static;       /* no loader runs it, so nothing can be preloaded */
    const char *own_heap; /* an allocator inside it that is not malloc, or null */
    bool has_musl;
    const char *sanitizer; /* the name of one that replaces malloc, or null */
    bool must_load_first;  /* its sanitizer ends a program that has another library preloaded */
};

struct program_traits program_inspect(const char *path);
/* Fails for a dynamically linked program in which the library could not do its work. */
enum status program_require_preloadable(const char *path, bool counts_allocations);

enum status preload_install(struct preload *preload, struct arena *arena);
void preload_remove(struct preload *preload);
/* Appends the variables that make a program load the library and find the ledger. */
enum status preload_environment(const struct preload *preload, const struct shared_ledger *ledger,
                                struct arena *arena, text_array *environment);

enum status ledger_create(struct shared_ledger *ledger, bool counts_allocations,
                          uint64_t timer_period_ns);
void ledger_destroy(struct shared_ledger *ledger);
/* Fails when the ledger's numbers for `process` would be wrong, and warns of children that they
 * leave out. */
enum status ledger_check(const struct shared_ledger *ledger, const struct record_options *options,
                         struct recording *recording, pid_t process);

/* Sets the recording's heap profile, and its last run's metrics. */
enum status ledger_read_heap(const struct shared_ledger *ledger,
                             const struct record_options *options, struct recording *recording);
/* Adds to its CPU profile and its trace. */
enum status ledger_read_ticks(const struct shared_ledger *ledger,
                              const struct record_options *options, struct recording *recording);
