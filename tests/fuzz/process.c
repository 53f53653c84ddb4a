/* What `record` reads from a running process, which no command takes from a file. */
#include "process.h"

#include "read/perf/tracepoints.h"
#include "record/loaded_image.h"
#include "record/proc.h"
#include "record/waits.h"
#include "unwind.h"

enum status fuzz_proc_line(struct slice bytes)
{
    proc_parse_state(bytes, &(struct process_state){0});
    waits_parse_call(bytes, &(struct blocked_thread){0});
    return STATUS_OK;
}

/* The bytes are a `format` file of tracefs, a perf.data's list of those, and a sample's raw data.
 */
enum status fuzz_tracepoint(struct slice bytes)
{
    SCRATCH_ARENA(scratch);
    struct tracepoint *tracepoint;
    TRY(tracepoint_parse_format(&scratch, SLICE("sched"), bytes, &tracepoint));
    tracepoint_read(tracepoint, bytes, "pid", &(uint64_t){0});
    return tracepoints_parse(&scratch, bytes, &(tracepoint_array){0}, &(bool){0});
}

enum status fuzz_loaded_image(struct slice bytes)
{
    SCRATCH_ARENA(scratch);
    size_t size_bytes = bytes.length & ~(size_t)7;
    char *image;
    TRY(ARENA_NEW(&scratch, image, size_bytes + LOADED_IMAGE_SPARE_BYTES));
    if (size_bytes > 0)
        memcpy(image, bytes.data, size_bytes);
    return loaded_image_add_sections(image, size_bytes, 0)
               ? fuzz_frame_tables((struct slice){image, size_bytes + LOADED_IMAGE_SPARE_BYTES})
               : STATUS_OK;
}
