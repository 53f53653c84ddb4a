/* The readers that need no header of their own. Each is described at the top of its file. */
#pragma once

#include "read/reader.h"

#define READER(name)                                                                               \
    bool name##_detect(const struct probe *probe);                                                 \
    enum status name##_read(struct reading *reading)

READER(allocation_trace);
READER(bpftrace);
READER(callgrind);
READER(chrome);
READER(cprofile);
READER(cpuprofile);
READER(dtrace);
READER(firefox);
READER(folded);
READER(folded_diff);
READER(go_text);
READER(heapprofile);
READER(heaptrack);
READER(histogram);
READER(jfr);
READER(perf_data);
READER(perf_script);
READER(pprof);
READER(speedscope);
READER(structured);
READER(trace);
