/* How soon a thread of profctl gets a CPU when it wakes. Each function is for the calling thread,
 * and returns whether the kernel agreed. */
#pragma once

#include <stdbool.h>

/* Ahead of every ordinary thread. It needs root, or a limit that allows it. */
bool priority_become_real_time(void);
/* A short time slice, which any user may ask for. On Linux 6.12 and later, it gets an early turn.
 */
bool priority_shorten_slice(void);
