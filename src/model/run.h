/* A run is all that some operands held, as a list of sources, so that a verdict can say where its
 * evidence came from. A recording, a store and each side of a comparison are all runs.
 *
 * Readers fill the sources, and run/load.h gives each its role and takes from it what another
 * source counts. From then on a run is const: a query works on copies. Its arena owns the sources
 * and their text, and run_deinit() frees their profiles too. */
#pragma once

#include "base/diagnostics.h"
#include "base/units.h"
#include "model/allocations.h"
#include "model/benchmarks.h"

#define STRUCTURED_SCHEMA "tiny.profiling.structured/v1"
#define STRUCTURED_FILE_NAME "structured.jsonl"
#define RECORD_FILE_NAME "record.jsonl"
#define STDOUT_FILE_NAME "stdout.txt"
#define STDERR_FILE_NAME "stderr.txt"
#define CPU_FILE_NAME "cpu.pb.gz"
#define WALL_FILE_NAME "wall.pb.gz"
#define HEAP_FILE_NAME "heap.pb.gz"
#define EVENTS_FILE_NAME "events.parquet"

/* Strings that nothing refers to, in a pprof that profctl wrote: pprof itself never shows them. */
#define MARK_ORIGIN "profctl:origin:" /* then the hash of a source that it was converted from */
#define MARK_FROM_INGEST "profctl:ingest"
#define MARK_ALTERED "profctl:altered"

/* A row that is carried without being understood. */
struct row {
    const char *kind;
    uint64_t line;     /* 0 for a row that profctl made */
    struct slice json; /* one line */
};

/* The most bytes that a benchmark says it allocated. */
struct witness {
    bool is_known;
    struct number bytes;
    uint64_t line; /* 0 when it comes from a harness's result */
};

/* What a reader has to say of its profile's stacks or names. It waits until the profile is known to
 * be used, since another form of the recording may have what this one lacks. */
struct caveat {
    bool is_warning; /* else a note */
    const char *text;
};

enum role {
    ROLE_COUNTED,
    ROLE_REPEATED, /* another form of a counted source: it keeps only what that one lacks */
    ROLE_OUTDATED, /* from an earlier run: it keeps nothing */
};

/* One artifact. Its text and tables are owned by the run's arena. */
struct source {
    const char *path;      /* for messages */
    const char *name;      /* the envelope's "source" */
    const char *format;    /* the reader's name */
    const char *workload;  /* when the artifact itself names one, else null */
    const char *processor; /* that it was measured on, when the artifact says so, else null */
    uint64_t hash;         /* of the artifact's plain bytes; set for a source with a profile */
    bool is_console;       /* stdout.txt or stderr.txt: its damage and its witness do not count */
    enum role role;
    bool is_stored;        /* it came out of a store */
    uint32_t summed_count; /* the stored profiles that its profile is the sum of; else 0 */
    bool is_recorded;      /* record.jsonl lists it */
    const char *repeats;   /* the name of the file that record.jsonl says it repeats, or null */
    bool lacks_samples;    /* its profile was left out by --no-samples */
    bool is_from_ingest;
    bool is_altered;          /* profctl wrote it through filters */
    ARRAY(uint64_t) origins;  /* the hashes of what profctl converted it from */
    uint64_t first_sample_ns; /* on perf's clock, which its files and texts share; else 0 */
    struct damage damage;
    ARRAY(struct caveat) caveats;
    double lost_share; /* of its stacks, those whose callers another form may have */

    struct profile *profile; /* or null */
    struct trace *trace;     /* or null; its stacks are in `profile` */
    struct benchmarks benchmarks;
    /* Read from rows that are copied as they are, such as bench_end: never written again. */
    struct benchmarks row_benchmarks;
    struct allocation_totals allocations;
    struct witness row_witness;
    ARRAY(struct row) rows;
};

/* A zeroed value is empty. */
struct run {
    struct arena arena;
    ARRAY(struct source *) sources;
    ARRAY(struct profile *) owned_profiles;
};

/* `name` and `path` are copied. */
enum status run_add_source(struct run *run, struct slice name, const char *path,
                           struct diagnostics *diagnostics, struct source **source);
/* An empty profile that lives as long as the run. */
enum status run_new_profile(struct run *run, struct profile **profile);
void run_deinit(struct run *run);
/* Declares an empty run that is freed when it goes out of scope. */
#define SCRATCH_RUN(name) SCOPED(run_deinit) struct run name = {0}
/* For whoever needs the run's profiles: warns of each that --no-samples left out. */
void run_warn_of_omissions(const struct run *run, struct diagnostics *diagnostics);

void witness_offer(struct witness *witness, struct number bytes, uint64_t line);
/* The run's witness; `*source` is where it is from. */
struct witness run_witness(const struct run *run, const struct source **source);
