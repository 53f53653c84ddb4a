/* Stacks as lists of names, and samples by thread in order of time: what the viewers' formats with
 * a timeline are written from. Everything lives in the caller's arena. */
#pragma once

#include "analyze/naming.h"

struct paths {
    const struct profile *profile;
    struct arena *arena;
    struct naming naming;
    index_array path; /* the entities of the latest stack, root first */
};

enum status paths_init(struct paths *paths, struct arena *arena, const struct profile *profile,
                       struct naming_options options);
/* Fills `paths->path`. */
enum status paths_follow(struct paths *paths, uint32_t stack);

struct thread_sample {
    int64_t process_id, thread_id; /* 0 when unknown */
    uint32_t thread_name;          /* a string of the profile */
    uint32_t stack;
    int64_t time_ns;
    int64_t value;
};

typedef ARRAY(struct thread_sample) thread_sample_array;

/* Those with a value of `sample_type`, sorted. */
enum status thread_samples_collect(thread_sample_array *samples, struct arena *arena,
                                   const struct profile *profile, uint32_t sample_type);
/* By thread, then by time. */
void thread_samples_sort(thread_sample_array *samples);
/* How many samples from position `first` on are of that one's thread. */
uint32_t thread_samples_span(const thread_sample_array *samples, uint32_t first);
