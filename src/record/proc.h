/* What /proc says of a process or a thread. A process may end at any moment, so what cannot be read
 * is empty rather than a failure. */
#pragma once

#include "record/record.h"

/* From /proc/ID/stat. */
struct process_state {
    pid_t id, parent;
    char name[16];
    bool is_zombie; /* all its threads have ended */
    char letter;    /* of its first thread: R for running, Z for ended, and so on */
    uint64_t thread_count;
    uint64_t user_ns, kernel_ns;
    uint64_t start_ns;    /* since the machine started */
    int processor;        /* where it last ran; -1 when the text is cut short */
    uint64_t children_ns; /* of those that it has waited for */
};

typedef ARRAY(struct process_state) process_state_array;

/* The start of /proc/ID/NAME, in `buffer`. Empty, with errno set, when it cannot be read. */
struct slice proc_read(pid_t id, const char *name, char *buffer, size_t capacity_bytes);
/* The same for any path. */
struct slice proc_read_start(const char *path, char *buffer, size_t capacity_bytes);
/* All of that file, in `arena`. */
enum status proc_load(struct arena *arena, pid_t id, const char *name, struct slice *text);
/* The value of a line such as "Tgid:" in /proc/ID/status. */
struct slice proc_status_field(struct slice status, const char *name);
bool proc_parse_state(struct slice stat, struct process_state *state);
/* False when it has gone. */
bool proc_read_state(pid_t id, struct process_state *state);
/* Each appends. */
enum status proc_list_threads(struct arena *arena, pid_t process, pid_array *threads);
enum status proc_list_descendants(struct arena *arena, pid_t ancestor, pid_array excluded,
                                  process_state_array *descendants);
/* A setting such as "kernel/perf_event_paranoid"; `otherwise` where there is none. */
int64_t proc_setting(const char *name, int64_t otherwise);
/* Copies memory of another process, as far as it is mapped. It neither stops nor signals it. */
size_t proc_copy_memory(pid_t id, uint64_t address, void *buffer, size_t size_bytes);
