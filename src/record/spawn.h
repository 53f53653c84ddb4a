/* Starts a program in two steps, so that it can be watched from its first instruction, and hands
 * the signals that would end profctl on to it. */
#pragma once

#include <signal.h>
#include <sys/types.h>

#include "base/array.h"

/* SIGINT, SIGQUIT, SIGTERM and SIGHUP. */
extern const int stop_signals[4];

/* While a relay is open, those and SIGCHLD only wake `descriptor`. */
struct relay {
    int descriptor;
    sigset_t earlier_mask;
    int stop_signal; /* the latest that asked to stop, or 0 */
};

enum status relay_open(struct relay *relay);
/* Takes what has arrived, and sends it on to `child`, if that is not 0. A key that was pressed is
 * not sent, since the terminal has told the child too. */
void relay_take(struct relay *relay, pid_t child);
void relay_close(struct relay *relay);

struct spawn_plan {
    const char *path;
    text_array arguments;
    text_array environment;        /* "NAME=VALUE", each in place of ours of that name */
    const char *working_directory; /* null keeps ours */
    int streams[3];                /* the standard descriptors; -1 keeps ours */
    const struct relay *relay;
    /* Null forks from here. Else the relay, path, arguments and directory must be older than it. */
    const struct child *spawner;
    /* Runs in the child just before exec, and returns 0 or an errno value. May be null. */
    int (*prepare)(void);
};

struct child {
    pid_t id;
    int channel;
};

/* Finds `name` as a shell in `working_directory` would. That is absolute, or null for ours. */
enum status program_find(struct arena *arena, const char *working_directory, const char *name,
                         const char **path);
/* The kernel starts a child's peak memory from the size of the process that forked it, so children
 * can be forked for us by a copy of this process, made while it is small. spawn_cancel() ends it.
 */
enum status spawner_open(struct child *spawner);
/* Makes a child that waits for spawn_release(). */
enum status spawn_hold(struct arena *arena, const struct spawn_plan *plan, struct child *child);
void spawn_release(const struct child *child);
/* Ends and reaps a child that was never released. */
void spawn_cancel(const struct child *child);
/* Once the child has ended: fails if it never became the program. */
enum status spawn_finish(const struct child *child, const char *path);
/* A status of wait(2) as a shell gives it. */
int spawn_exit_code(int wait_status);

struct end_text {
    char text[64];
};

/* "exited with status 3", "was killed by signal 11 (Segmentation fault)". */
struct end_text spawn_describe_end(int wait_status);
