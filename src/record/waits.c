#include "record/waits.h"

#include <errno.h>

#include "base/hash.h"
#include "base/time.h"
#include "model/calls.h"
#include "read/perf/records.h"
#include "record/proc.h"

enum {
    /* After a look we rest this many times as long, which bounds the cost of many threads. */
    REST_FACTOR = 20,
    LOOKS_MAX = 100,
    /* While a program only computes, each look just takes a CPU from it. So a pause lasts one
     * period for every so many samples since the last wait. What can pass unseen in it is then a
     * small part of the time. */
    BUSY_SAMPLES_PER_PERIOD = 32,
    PAUSE_PERIODS_MAX = 8,
};

struct switched_thread {
    pid_t process_id, thread_id;
    uint64_t time_ns; /* of its latest switch */
    bool is_blocked;
    uint8_t look_count;
};

static enum status note_switch(struct waits *waits, struct switched_thread news)
{
    uint64_t position = waits->switched.count;
    if (!map_get(&waits->position_by_thread, (uint64_t)news.thread_id, &position)) {
        TRY(ARRAY_PUSH(&waits->arena, waits->switched, news));
        return map_put(&waits->arena, &waits->position_by_thread, (uint64_t)news.thread_id,
                       position);
    }
    if (waits->switched.items[position].time_ns <= news.time_ns)
        waits->switched.items[position] = news;
    return STATUS_OK;
}

enum status waits_add(struct waits *waits, pid_t process_id, pid_t thread_id)
{
    return note_switch(waits, (struct switched_thread){process_id, thread_id, 0, true});
}

/* Out of memory a wait goes unseen, which the profile then shows. */
static void see(void *context, enum stream stream, struct slice record)
{
    struct waits *waits = context;
    struct perf_event_header header = record_header(record);
    waits->busy_count += stream == STREAM_CPU && header.type == PERF_RECORD_SAMPLE;
    if (stream != STREAM_SWITCHES || header.type != PERF_RECORD_SWITCH)
        return;
    struct cursor trailer = record_body(record);
    struct switched_thread news = {.process_id = (pid_t)cursor_u32(&trailer)};
    news.thread_id = (pid_t)cursor_u32(&trailer);
    news.time_ns = cursor_u64(&trailer);
    news.is_blocked = header.misc & PERF_RECORD_MISC_SWITCH_OUT &&
                      !(header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);
    if (news.is_blocked)
        waits->busy_count = 0;
    note_switch(waits, news);
}

bool waits_parse_call(struct slice text, struct blocked_thread *thread)
{
    uint64_t words[CALL_ARGUMENTS + 2];
    size_t count = 0;
    text = slice_trim(text);
    if (!slice_to_signed(slice_take_word(&text), &thread->call))
        return false;
    while (count < COUNT_OF(words) && slice_to_hex(slice_take_word(&text), &words[count]))
        count++;
    if (count != 2 && count != COUNT_OF(words))
        return false;
    thread->first_argument = count > 2 ? words[0] : 0;
    thread->stack_pointer = words[count - 2];
    thread->pc = words[count - 1];
    return thread->pc != 0;
}

/* The thread may wake during the copy. Its switch record will tell, and the sample is then dropped.
 * False when a later look may do better: it had not quite left its CPU, or the backlog was full. */
static bool take_stack(struct waits *waits, struct backlog *backlog,
                       const struct switched_thread *switched)
{
    char text[256];
    struct blocked_thread thread = {switched->process_id, switched->thread_id,
                                    .seen_ns = clock_ns(CLOCK_MONOTONIC)};
    struct slice line = proc_read(thread.thread_id, "syscall", text, sizeof text);
    waits->refusal_count += line.length == 0 && (errno == EPERM || errno == EACCES);
    if (!waits_parse_call(line, &thread))
        return !slice_starts_with(line, "running");
    return backlog_add(backlog, stream_sample_waiting(&thread, waits->stack_bytes, &waits->buffer));
}

/* The pauses vary, so that the looks cannot fall in step with the program. */
static uint64_t look(void *context, struct backlog *backlog, uint64_t now_ns)
{
    struct waits *waits = context;
    if (now_ns < waits->next_ns)
        return waits->next_ns;
    uint64_t periods = MIN(waits->busy_count / BUSY_SAMPLES_PER_PERIOD, PAUSE_PERIODS_MAX);
    uint64_t mean_ns = MAX(periods, 1) * waits->period_ns;
    uint64_t pause_ns = mean_ns / 2 + hash_integer(now_ns) % mean_ns;
    uint64_t before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    uint32_t count = waits->switched.count;
    waits->switched.count = 0;
    for (uint32_t i = 0; i < count; i++) {
        struct switched_thread switched = waits->switched.items[i];
        map_remove(&waits->position_by_thread, (uint64_t)switched.thread_id, &(uint64_t){0});
        if (switched.is_blocked && !take_stack(waits, backlog, &switched) &&
            ++switched.look_count < LOOKS_MAX)
            note_switch(waits, switched);
    }
    if (count > 0) {
        uint64_t rest_ns = REST_FACTOR * (clock_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns);
        pause_ns = MAX(pause_ns, rest_ns);
    }
    return waits->next_ns = now_ns + pause_ns;
}

struct lookout waits_lookout(struct waits *waits)
{
    return (struct lookout){waits, see, look};
}

void waits_deinit(struct waits *waits)
{
    arena_deinit(&waits->arena);
}
