#include "read/perf/records.h"

enum {
    TRAILER_FIELDS = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
                     PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER,
    READ_TIMES = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
    READ_LOST = 1 << 4,
    BRANCH_HAS_INDEX = 1 << 17,
    BRANCH_HAS_COUNTERS = 1 << 19,
};

/* Each flag stands for one 64-bit word. */
static size_t bytes_of(uint64_t flags)
{
    size_t bytes = 0;
    for (; flags != 0; flags &= flags - 1)
        bytes += 8;
    return bytes;
}

static inline uint64_t word_at(struct slice record, size_t offset)
{
    struct cursor cursor = cursor_over(record);
    cursor_seek(&cursor, offset);
    return cursor_u64(&cursor);
}

static inline uint64_t word_if(struct cursor *cursor, uint64_t is_present)
{
    return is_present ? cursor_u64(cursor) : 0;
}

static inline struct slice take_items(struct cursor *cursor, uint64_t count, size_t item_bytes)
{
    return cursor_bytes(cursor, MIN(count, UINT32_MAX) * item_bytes);
}

uint64_t record_event_id(const struct perf_event_attr *attr, struct slice record)
{
    uint64_t type = attr->sample_type;
    bool is_sample = record_header(record).type == PERF_RECORD_SAMPLE;
    if (!is_sample && !attr->sample_id_all)
        return 0;
    if (type & PERF_SAMPLE_IDENTIFIER)
        return word_at(record, is_sample ? RECORD_HEADER_BYTES : record.length - 8);
    if (!(type & PERF_SAMPLE_ID))
        return 0;
    uint64_t before = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
    uint64_t onward = PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
    return word_at(record, is_sample ? RECORD_HEADER_BYTES + bytes_of(type & before)
                                     : record.length - bytes_of(type & onward));
}

uint64_t record_time_ns(const struct perf_event_attr *attr, struct slice record)
{
    uint64_t type = attr->sample_type;
    if (!(type & PERF_SAMPLE_TIME))
        return 0;
    if (record_header(record).type != PERF_RECORD_SAMPLE)
        return record_parse_trailer(attr, record).time_ns;
    uint64_t before = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID;
    return word_at(record, RECORD_HEADER_BYTES + bytes_of(type & before));
}

static inline void take_thread_and_time(struct cursor *cursor, uint64_t type,
                                        struct perf_sample *sample)
{
    uint64_t ids = word_if(cursor, type & PERF_SAMPLE_TID);
    sample->pid = (uint32_t)ids;
    sample->tid = (uint32_t)(ids >> 32);
    sample->time_ns = word_if(cursor, type & PERF_SAMPLE_TIME);
}

static inline void take_ids_and_cpu(struct cursor *cursor, uint64_t type,
                                    struct perf_sample *sample)
{
    cursor_skip(cursor, bytes_of(type & (PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID)));
    sample->cpu = type & PERF_SAMPLE_CPU ? (uint32_t)cursor_u64(cursor) : UINT32_MAX;
}

struct perf_sample record_parse_trailer(const struct perf_event_attr *attr, struct slice record)
{
    uint64_t type = attr->sample_id_all ? attr->sample_type & TRAILER_FIELDS : 0;
    struct perf_sample sample = {.misc = record_header(record).misc};
    struct cursor cursor = record_body(record);
    cursor_seek(&cursor, cursor_left(&cursor) - bytes_of(type));
    take_thread_and_time(&cursor, type, &sample);
    take_ids_and_cpu(&cursor, type, &sample);
    return sample;
}

/* Outside a group, the times lie between the value and its id. */
static size_t counter_bytes(uint64_t format)
{
    return 8 + bytes_of(format & (PERF_FORMAT_ID | READ_LOST)) +
           (format & PERF_FORMAT_GROUP ? 0 : bytes_of(format & READ_TIMES));
}

static struct slice take_counters(struct cursor *cursor, uint64_t format)
{
    uint64_t count = 1;
    if (format & PERF_FORMAT_GROUP) {
        count = cursor_u64(cursor);
        cursor_skip(cursor, bytes_of(format & READ_TIMES));
    }
    return take_items(cursor, count, counter_bytes(format));
}

bool record_take_counter(const struct perf_event_attr *attr, struct slice *counters,
                         uint64_t *value, uint64_t *id)
{
    uint64_t format = attr->read_format;
    size_t bytes = counter_bytes(format);
    if (counters->length < bytes || !(format & PERF_FORMAT_ID))
        return false;
    *value = word_at(*counters, 0);
    *id = word_at(*counters, bytes - 8 - bytes_of(format & READ_LOST));
    *counters = slice_skip(*counters, bytes);
    return true;
}

/* Empty when the branches are no call stack. */
static struct slice take_calls(struct cursor *cursor, uint64_t type)
{
    uint64_t count = cursor_u64(cursor);
    word_if(cursor, type & BRANCH_HAS_INDEX);
    struct slice branches = take_items(cursor, count, sizeof(struct perf_branch_entry));
    if (type & BRANCH_HAS_COUNTERS)
        take_items(cursor, count, 8);
    return type & PERF_SAMPLE_BRANCH_CALL_STACK ? branches : SLICE("");
}

/* Every field is set in turn, and the cursor stays in registers: this runs for each sample. */
__attribute__((flatten)) bool record_parse_sample(const struct perf_event_attr *attr,
                                                  struct slice record, struct perf_sample *sample)
{
    uint64_t type = attr->sample_type;
    struct cursor cursor = record_body(record);
    const struct slice none = {0};
    sample->misc = record_header(record).misc;
    word_if(&cursor, type & PERF_SAMPLE_IDENTIFIER);
    sample->ip = word_if(&cursor, type & PERF_SAMPLE_IP);
    take_thread_and_time(&cursor, type, sample);
    sample->address = word_if(&cursor, type & PERF_SAMPLE_ADDR);
    take_ids_and_cpu(&cursor, type, sample);
    sample->period = type & PERF_SAMPLE_PERIOD ? cursor_u64(&cursor)
                     : attr->freq              ? 1
                                               : attr->sample_period;
    sample->counters = type & PERF_SAMPLE_READ ? take_counters(&cursor, attr->read_format) : none;
    sample->callchain =
        type & PERF_SAMPLE_CALLCHAIN ? take_items(&cursor, cursor_u64(&cursor), 8) : none;
    sample->raw = type & PERF_SAMPLE_RAW ? cursor_bytes(&cursor, cursor_u32(&cursor)) : none;
    sample->calls =
        type & PERF_SAMPLE_BRANCH_STACK ? take_calls(&cursor, attr->branch_sample_type) : none;
    sample->registers_abi = word_if(&cursor, type & PERF_SAMPLE_REGS_USER);
    sample->registers = sample->registers_abi != PERF_SAMPLE_REGS_ABI_NONE
                            ? cursor_bytes(&cursor, bytes_of(attr->sample_regs_user))
                            : none;
    sample->stack = none;
    if (type & PERF_SAMPLE_STACK_USER) {
        struct slice room = cursor_bytes(&cursor, cursor_u64(&cursor));
        sample->stack = slice_head(room, word_if(&cursor, room.length));
    }
    return !cursor.failed;
}
