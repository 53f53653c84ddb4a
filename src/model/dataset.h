/* Everything that a command's inputs held, kept apart by source so that a verdict can say where. */
#pragma once

#include "base/diagnostics.h"
#include "base/units.h"
#include "model/allocations.h"
#include "model/benchmarks.h"

#define STRUCTURED_SCHEMA "tiny.profiling.structured/v1"
#define STRUCTURED_FILE_NAME "structured.jsonl"
#define RECORD_FILE_NAME "record.jsonl"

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

/* One artifact. Its text and tables are owned by the dataset's arena. */
struct source {
    const char *path;     /* for messages */
    const char *name;     /* the envelope's "source" */
    const char *format;   /* the reader's name */
    const char *workload; /* when the artifact itself names one, else null */
    uint64_t hash;        /* of the artifact's plain bytes; set for a source with a profile */
    bool is_console;      /* stdout.txt or stderr.txt: its damage and its witness do not count */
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
struct dataset {
    struct arena arena;
    ARRAY(struct source *) sources;
    ARRAY(struct profile *) owned_profiles;
};

/* `name` and `path` are copied. */
enum status dataset_add_source(struct dataset *dataset, struct slice name, const char *path,
                               struct diagnostics *diagnostics, struct source **source);
/* An empty profile that lives as long as the dataset. */
enum status dataset_new_profile(struct dataset *dataset, struct profile **profile);
/* All the sources' profiles as one; null when there is none. */
enum status dataset_merge_profiles(struct dataset *dataset, struct profile **merged);
void dataset_deinit(struct dataset *dataset);

void witness_offer(struct witness *witness, struct number bytes, uint64_t line);
/* The dataset's witness; `*source` is where it is from. */
struct witness dataset_witness(const struct dataset *dataset, const struct source **source);
