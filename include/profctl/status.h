/* What every profctl function returns, and how a caller hears about problems. */
#ifndef PROFCTL_STATUS_H
#define PROFCTL_STATUS_H

#ifdef __cplusplus
extern "C" {
#endif

/* Later releases may add values: treat an unknown one as a failure. */
enum profctl_status {
    PROFCTL_OK = 0,
    PROFCTL_USAGE = 2,         /* a wrong argument, or a call out of order */
    PROFCTL_BAD_INPUT = 3,     /* an input is missing or unreadable */
    PROFCTL_LIMIT = 4,         /* a limit, memory, or a failed write */
    PROFCTL_INPUT_CHANGED = 5, /* an input changed after it was measured */
    PROFCTL_OUTPUT_CLOSED = 6, /* the reader of an output pipe went away */
};

/* Why this thread's last call failed. Valid until the thread's next profctl call. */
const char *profctl_error_message(void);

enum profctl_severity {
    PROFCTL_NOTE = 0,    /* only informs */
    PROFCTL_WARNING = 1, /* the answer may be incomplete */
};

/* Receives one line of text, valid during the call. It may hold control characters. */
typedef void profctl_message_handler(void *context, enum profctl_severity severity,
                                     const char *message);

#ifdef __cplusplus
}
#endif

#endif
