#include "write/paths.h"

#include "base/sort.h"
#include "model/samples.h"

enum status paths_init(struct paths *paths, struct arena *arena, const struct profile *profile,
                       struct naming_options options)
{
    *paths = (struct paths){profile, arena};
    options.joins_homonyms = true;
    return naming_init(&paths->naming, arena, profile, &options);
}

enum status paths_follow(struct paths *paths, uint32_t stack)
{
    const struct naming *naming = &paths->naming;
    index_array *path = &paths->path;
    path->count = 0;
    for (; stack != 0; stack = paths->profile->stacks.items[stack].parent) {
        uint32_t location = paths->profile->stacks.items[stack].location;
        for (uint32_t i = naming->first[location]; i < naming->first[location + 1]; i++)
            TRY(ARRAY_PUSH(paths->arena, *path, naming->ids.items[i]));
    }
    for (uint32_t low = 0, high = path->count; low + 1 < high; low++, high--) {
        uint32_t entity = path->items[low];
        path->items[low] = path->items[high - 1];
        path->items[high - 1] = entity;
    }
    return STATUS_OK;
}

static struct label label_or_zero(const struct profile *profile, uint32_t labels, const char *key)
{
    const struct label *label = label_find(profile, labels, slice_of(key));
    return label ? *label : (struct label){0};
}

enum status thread_samples_collect(thread_sample_array *samples, struct arena *arena,
                                   const struct profile *profile, uint32_t sample_type)
{
    for (uint32_t i = 0; i < profile->samples.count; i++) {
        const struct sample *sample = &profile->samples.items[i];
        struct thread_sample added = {
            label_or_zero(profile, sample->labels, LABEL_PROCESS_ID).number,
            label_or_zero(profile, sample->labels, LABEL_THREAD_ID).number,
            label_or_zero(profile, sample->labels, LABEL_THREAD_NAME).text,
            sample->stack,
            sample->time_ns,
            profile_values(profile, i)[sample_type]};
        if (added.value != 0)
            TRY(ARRAY_PUSH(arena, *samples, added));
    }
    thread_samples_sort(samples);
    return STATUS_OK;
}

/* A thread is known by its ids, or for want of them by its name. */
static int compare_threads(const struct thread_sample *a, const struct thread_sample *b)
{
    if (a->process_id != b->process_id)
        return ORDER(a->process_id, b->process_id);
    if (a->thread_id != b->thread_id || a->thread_id != 0)
        return ORDER(a->thread_id, b->thread_id);
    return ORDER(a->thread_name, b->thread_name);
}

static int compare_samples(const void *left, const void *right)
{
    const struct thread_sample *a = left, *b = right;
    int order = compare_threads(a, b);
    order = order != 0 ? order : ORDER(a->time_ns, b->time_ns);
    order = order != 0 ? order : ORDER(a->stack, b->stack);
    return order != 0 ? order : ORDER(a->value, b->value);
}

void thread_samples_sort(thread_sample_array *samples)
{
    ARRAY_SORT(*samples, compare_samples);
}

uint32_t thread_samples_span(const thread_sample_array *samples, uint32_t first)
{
    uint32_t end = first;
    while (end < samples->count &&
           compare_threads(&samples->items[first], &samples->items[end]) == 0)
        end++;
    return end - first;
}
