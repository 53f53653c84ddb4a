#include "formats/table.h"

#include "read/allocations/trace.h"
#include "read/histogram.h"
#include "read/pprof.h"
#include "read/rows.h"
#include "read/structured/structured.h"
#include "write/pprof.h"
#include "write/structured.h"

const struct format formats[] = {
    /* profctl's own */
    {"structured", "profctl's structured JSONL", ".jsonl", structured_detect,
     .read = structured_read, .write = structured_write, .carriage = CARRY_ENVELOPES},

    /* Profiles */
    {"histogram", "pc histogram, with its maps and perf map", .detect = histogram_detect,
     .read = histogram_read},
    {"pprof", "pprof protobuf", ".pb.gz .pprof", pprof_detect, .read = pprof_read,
     .write = pprof_write, .needs_profile = true},

    /* Measurements */
    {"allocations", "allocation trace: alloc, resize and free events",
     .detect = allocation_trace_detect, .read = allocation_trace_read},
    {"coz-analysis", "one JSON document, as in coz.analysis.json", .read = json_document_read,
     .row_kind = "coz_analysis"},
    {"jsonl", "JSON objects, one on each line, as in bench.jsonl", .detect = jsonl_detect,
     .read = jsonl_read, .carriage = CARRY_ROWS, .row_kind = "bench", .is_fallback = true},
};

const size_t format_count = COUNT_OF(formats);
