/* Failures travel up as a status; the words for the latest one wait in thread-local storage, so
 * failing never allocates. */
#pragma once

#include "profctl/status.h"

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
/* Negative, zero or positive, for sort callbacks. */
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

enum {
    MESSAGE_BYTES = 2048
};

/* Values up to STATUS_LIMIT are the exit codes. */
enum status {
    STATUS_OK = PROFCTL_OK,
    STATUS_CHECK_FAILED = 1,
    STATUS_USAGE = PROFCTL_USAGE,
    STATUS_INPUT = PROFCTL_BAD_INPUT,
    STATUS_LIMIT = PROFCTL_LIMIT,
    STATUS_CHANGED = PROFCTL_INPUT_CHANGED,
    STATUS_CLOSED = PROFCTL_OUTPUT_CLOSED,
};

#define TRY(expression)                                                                            \
    do {                                                                                           \
        enum status tried_ = (expression);                                                         \
        if (__builtin_expect(tried_ != STATUS_OK, 0))                                              \
            return tried_;                                                                         \
    } while (0)

/* Before a declaration: `release` gets the variable's address when it goes out of scope. */
#define SCOPED(release) __attribute__((cleanup(release)))

/* Records "FILE:LINE: cause; remedy" and evaluates to `code`. */
#define FAIL(code, ...) (failure_set(__VA_ARGS__), (enum status)(code))

/* The arguments may include failure_message(), to put a place in front of a cause. */
void failure_set(const char *format, ...) PRINTF_LIKE(1);
const char *failure_message(void);
