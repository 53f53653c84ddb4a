/* The lines that `perf script` prints. Its -F flag can leave out any field, so fields are told by
 * their shape, and where that is not enough by the width that perf pads them to. */
#pragma once

#include "read/perf/tasks.h"

/* "ADDRESS SYMBOL+0x1f (OBJECT)". Slices borrow from the line. */
struct script_frame {
    uint64_t address;
    struct slice symbol; /* empty when it was not asked for */
    struct slice object;
    bool is_inlined;
};

/* "NAME PID/TID [CPU] TIME: PERIOD EVENT:", and for a sample without a call chain its one frame. */
struct script_header {
    struct slice name, event;
    uint32_t pid, tid; /* UINT32_MAX when absent; a lone number is the thread's */
    uint64_t time_ns, period;
    bool has_thread, has_cpu, has_time, has_period, has_frame;
    bool is_time_whole;   /* it has as many decimals as perf prints */
    bool is_frame_padded; /* as only perf would: a long address, right-aligned in 16 columns */
    struct script_frame frame;
};

bool script_parse_frame(struct slice line, struct script_frame *frame);
/* Any text is a header of some kind: at worst, all of it is the name. */
void script_parse_header(struct slice line, struct script_header *header);
/* What follows "PERF_RECORD_" in a line of --show-mmap-events and the like; else empty. */
struct slice script_find_record(struct slice line);
/* Applies such a record. Lost samples are added to `*lost_count`. */
enum status script_apply_record(struct tasks *tasks, struct slice record, uint64_t *lost_count,
                                bool *is_valid);
