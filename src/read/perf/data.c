/* perf.data, as `perf record` writes it to a file or to a pipe. */
#include "read/readers.h"

#include <inttypes.h>
#include <sys/utsname.h>

#include "base/path.h"
#include "io/file.h"
#include "read/perf/records.h"
#include "read/perf/session.h"
#include "read/perf/stream.h"

enum {
    PIPE_HEADER_BYTES = 16,
    FILE_HEADER_BYTES = 104,
    SECTION_BYTES = 16,
    BUILD_ID_BYTES = 20,
    BUILD_ID_HAS_SIZE = 1 << 15,
    UPDATE_NAME = 2,
    /* Below this share, stacks that end early are a note: a few always do, as a process starts. */
    UNWINDING_WARNING_PERCENT = 5,
};

enum feature {
    FEATURE_TRACING_DATA = 1,
    FEATURE_BUILD_ID = 2,
    FEATURE_HOSTNAME = 3,
    FEATURE_OSRELEASE = 4,
    FEATURE_ARCH = 6,
    FEATURE_EVENT_DESC = 12,
    FEATURE_DIR_FORMAT = 24,
    FEATURE_CLOCK_DATA = 29,
};

struct section {
    uint64_t offset, size_bytes;
};

struct perf_file {
    struct reading *reading;
    struct input *input;
    struct damage *damage;
    struct perf_session *session;
    uint32_t event_count;
    uint64_t wall_ns, clock_ns; /* one moment on both clocks, from `perf record -k` */
    bool is_split;              /* `perf record --threads`: the samples are in files beside it */
    bool has_hardware_trace;
    struct utsname host;
    bool has_host_name, has_host_release; /* the same as this machine's */
};

bool perf_data_detect(const struct probe *probe)
{
    return slice_starts_with(probe->bytes, "PERFILE2") ||
           slice_starts_with(probe->bytes, "2ELIFREP") ||
           slice_starts_with(probe->bytes, "PERFFILE");
}

static struct section take_section(struct cursor *cursor)
{
    uint64_t offset = cursor_u64(cursor);
    return (struct section){offset, cursor_u64(cursor)};
}

static bool is_in_file(const struct perf_file *file, struct section section)
{
    uint64_t size_bytes = file->input->size_bytes;
    return section.offset <= size_bytes && section.size_bytes <= size_bytes - section.offset;
}

static enum status load_section(struct perf_file *file, struct section section, const char *what,
                                struct slice *bytes)
{
    if (!is_in_file(file, section))
        return FAIL(STATUS_INPUT, "%s: byte %" PRIu64 ": the file is cut short in %s; record again",
                    file->input->path, file->input->size_bytes, what);
    char *data;
    TRY(ARENA_NEW(file->reading->scratch, data, section.size_bytes));
    *bytes = (struct slice){data, section.size_bytes};
    return input_read(file->input, section.offset, data, section.size_bytes);
}

/* The structure has grown with the kernel; we need only its older fields. */
static enum status add_event(struct perf_file *file, struct slice attr_bytes, struct slice ids)
{
    struct perf_event_attr attr = {0};
    memcpy(&attr, attr_bytes.data, MIN(attr_bytes.length, sizeof attr));
    file->event_count++;
    return perf_session_add_event(file->session, &attr, SLICE(""), ids);
}

static enum status add_build_id(struct perf_file *file, struct slice record, bool *is_whole)
{
    struct cursor body = record_body(record);
    uint16_t misc = record_header(record).misc;
    cursor_u32(&body);
    struct slice id = cursor_bytes(&body, BUILD_ID_BYTES);
    size_t length = cursor_u32(&body) & 255;
    struct slice path = cursor_string(&body);
    *is_whole = !body.failed;
    if (body.failed || (misc & PERF_RECORD_MISC_CPUMODE_MASK) > PERF_RECORD_MISC_USER)
        return STATUS_OK;
    return perf_session_add_build_id(file->session, path,
                                     misc & BUILD_ID_HAS_SIZE ? slice_head(id, length) : id);
}

static enum status read_build_ids(struct perf_file *file, struct cursor *cursor)
{
    while (cursor_left(cursor) >= RECORD_HEADER_BYTES) {
        struct cursor ahead = *cursor;
        size_t size_bytes = record_header(cursor_bytes(&ahead, RECORD_HEADER_BYTES)).size;
        struct slice record = cursor_bytes(cursor, size_bytes);
        bool is_whole = false;
        if (record.length >= RECORD_HEADER_BYTES)
            TRY(add_build_id(file, record, &is_whole));
        if (!is_whole)
            cursor_fail(cursor);
    }
    return STATUS_OK;
}

static struct slice take_string(struct cursor *cursor)
{
    return padded_text(cursor_bytes(cursor, cursor_u32(cursor)));
}

static enum status read_event_names(struct perf_file *file, struct cursor *cursor)
{
    uint32_t count = cursor_u32(cursor), attr_bytes = cursor_u32(cursor);
    for (uint32_t i = 0; i < count && !cursor->failed; i++) {
        cursor_skip(cursor, attr_bytes);
        uint64_t id_count = cursor_u32(cursor);
        TRY(perf_session_name_event(file->session, i, take_string(cursor)));
        cursor_skip(cursor, 8 * id_count);
    }
    return STATUS_OK;
}

static enum status read_feature(struct perf_file *file, uint64_t feature, struct slice bytes,
                                uint64_t offset)
{
    struct cursor cursor = cursor_over(bytes);
    if (feature == FEATURE_TRACING_DATA && bytes.length > 0)
        TRY(perf_session_add_tracing_data(file->session, bytes, offset));
    else if (feature == FEATURE_BUILD_ID)
        TRY(read_build_ids(file, &cursor));
    else if (feature == FEATURE_HOSTNAME)
        file->has_host_name = slice_is(take_string(&cursor), file->host.nodename);
    else if (feature == FEATURE_OSRELEASE)
        file->has_host_release = slice_is(take_string(&cursor), file->host.release);
    else if (feature == FEATURE_ARCH)
        TRY(perf_session_set_architecture(file->session, take_string(&cursor)));
    else if (feature == FEATURE_EVENT_DESC)
        TRY(read_event_names(file, &cursor));
    else if (feature == FEATURE_CLOCK_DATA) {
        cursor_skip(&cursor, 8);
        file->wall_ns = cursor_u64(&cursor);
        file->clock_ns = cursor_u64(&cursor);
    }
    if (cursor.failed)
        damage_at_byte(file->damage, offset, "header section %" PRIu64 " is damaged; skipped",
                       feature);
    return STATUS_OK;
}

/* After the records comes a table with a section for each bit of `features`. */
static enum status read_features(struct perf_file *file, uint64_t features, uint64_t offset)
{
    const uint64_t wanted = 1 << FEATURE_TRACING_DATA | 1 << FEATURE_BUILD_ID |
                            1 << FEATURE_HOSTNAME | 1 << FEATURE_OSRELEASE | 1 << FEATURE_ARCH |
                            1 << FEATURE_EVENT_DESC | 1 << FEATURE_CLOCK_DATA;
    bool is_whole = true;
    for (unsigned feature = 0; feature < 64; feature++) {
        if (!(features >> feature & 1))
            continue;
        struct section section = {offset, SECTION_BYTES};
        struct slice bytes;
        offset += SECTION_BYTES;
        if (is_in_file(file, section)) {
            TRY(load_section(file, section, "its header", &bytes));
            struct cursor entry = cursor_over(bytes);
            section = take_section(&entry);
        }
        is_whole &= is_in_file(file, section);
        if (is_in_file(file, section) && (wanted >> feature & 1)) {
            TRY(load_section(file, section, "its header", &bytes));
            TRY(read_feature(file, feature, bytes, section.offset));
        }
    }
    if (!is_whole)
        damage_at_byte(file->damage, file->input->size_bytes,
                       "the file is cut short after its samples; build ids may be missing");
    return STATUS_OK;
}

static enum status read_piped_event(struct perf_file *file, struct slice record, bool *is_whole)
{
    struct cursor body = record_body(record), ahead = body;
    cursor_u32(&ahead);
    struct slice attr = cursor_bytes(&body, cursor_u32(&ahead));
    *is_whole = attr.length >= PERF_ATTR_SIZE_VER0;
    return *is_whole ? add_event(file, attr, cursor_bytes(&body, cursor_left(&body))) : STATUS_OK;
}

/* In a pipe, what a file keeps in its header comes as records. */
static enum status take_record(void *context, struct slice record, uint64_t offset)
{
    struct perf_file *file = context;
    uint32_t type = record_header(record).type;
    if (type < FILE_RECORD_FIRST)
        return perf_session_feed(file->session, record, offset);
    struct cursor body = record_body(record);
    uint64_t first = cursor_u64(&body);
    bool is_whole = true;
    if (type == FILE_RECORD_FINISHED_ROUND && !file->is_split) {
        TRY(perf_session_end_round(file->session));
    } else if (type == FILE_RECORD_ATTR) {
        TRY(read_piped_event(file, record, &is_whole));
    } else if (type == FILE_RECORD_BUILD_ID) {
        TRY(add_build_id(file, record, &is_whole));
    } else if (type == FILE_RECORD_FEATURE) {
        TRY(read_feature(file, first, cursor_bytes(&body, cursor_left(&body)), offset));
    } else if (type == FILE_RECORD_EVENT_UPDATE && first == UPDATE_NAME) {
        uint64_t id = cursor_u64(&body);
        TRY(perf_session_name_event_by_id(file->session, id, cursor_string(&body)));
    } else if (type == FILE_RECORD_TRACING_DATA) {
        body = record_body(record);
        struct section section = {offset + record.length, cursor_u32(&body)};
        struct slice bytes = SLICE("");
        if (is_in_file(file, section))
            TRY(load_section(file, section, "its tracing data", &bytes));
        TRY(read_feature(file, FEATURE_TRACING_DATA, bytes, offset));
    }
    file->has_hardware_trace |= type == FILE_RECORD_AUXTRACE;
    if (!is_whole)
        damage_at_byte(file->damage, offset, "a record of type %u is damaged; skipped", type);
    return STATUS_OK;
}

static enum status read_events(struct perf_file *file, uint64_t entry_bytes, struct section table)
{
    struct slice bytes, ids;
    if (entry_bytes < PERF_ATTR_SIZE_VER0 + SECTION_BYTES)
        return FAIL(STATUS_INPUT, "%s: byte 16: the header is damaged; record again",
                    file->input->path);
    TRY(load_section(file, table, "its list of events", &bytes));
    uint64_t id_bytes = 0;
    for (struct cursor cursor = cursor_over(bytes); cursor_left(&cursor) >= entry_bytes;) {
        struct slice attr = cursor_bytes(&cursor, entry_bytes - SECTION_BYTES);
        TRY(load_section(file, take_section(&cursor), "its list of events", &ids));
        if ((id_bytes += ids.length) > file->input->size_bytes)
            return FAIL(STATUS_INPUT, "%s: byte %" PRIu64 ": the events are damaged; record again",
                        file->input->path, table.offset);
        TRY(add_event(file, attr, ids));
    }
    return STATUS_OK;
}

static enum status read_parts(struct perf_file *file)
{
    for (unsigned number = 0;; number++) {
        const char *path;
        TRY(arena_format(file->reading->scratch, &path, "%s.%u", file->input->path, number));
        if (!file_exists(path)) {
            if (number == 0)
                damage_flaw(file->damage, 0, "its samples are in %s, which is missing", path);
            return STATUS_OK;
        }
        SCRATCH_INPUT(part);
        struct damage damage = {file->damage->diagnostics, path};
        TRY(input_open(&part, path, damage.diagnostics));
        TRY(stream_records(&part, 0, part.size_bytes, &damage, take_record, file));
        if (is_damaged(&damage))
            damage_flaw(file->damage, 0, "its part %u is damaged", number);
    }
}

static enum status read_seekable(struct perf_file *file)
{
    struct slice bytes;
    TRY(load_section(file, (struct section){0, FILE_HEADER_BYTES}, "its header", &bytes));
    struct cursor header = cursor_over(slice_skip(bytes, PIPE_HEADER_BYTES));
    uint64_t entry_bytes = cursor_u64(&header);
    struct section events = take_section(&header), data = take_section(&header);
    take_section(&header);
    uint64_t features = cursor_u64(&header);
    uint64_t end = data.offset + MIN(data.size_bytes, UINT64_MAX - data.offset);
    TRY(read_events(file, entry_bytes, events));
    if (data.size_bytes == 0) {
        damage_flaw(file->damage, 0,
                    "the header is unfinished, as when perf is killed or still running; the last "
                    "samples and the build ids are missing");
        end = file->input->size_bytes;
    } else if (is_in_file(file, data)) {
        TRY(read_features(file, features, end));
    }
    file->is_split = features >> FEATURE_DIR_FORMAT & 1;
    TRY(stream_records(file->input, data.offset, end, file->damage, take_record, file));
    return file->is_split ? read_parts(file) : STATUS_OK;
}

static enum status read_records(struct perf_file *file)
{
    const char *path = file->input->path;
    struct slice bytes;
    TRY(load_section(file, (struct section){0, PIPE_HEADER_BYTES}, "its header", &bytes));
    if (slice_starts_with(bytes, "2ELIFREP") || slice_starts_with(bytes, "PERFFILE"))
        return FAIL(STATUS_INPUT,
                    "%s: byte 0: perf.data %s is not supported; give the output of `perf script`",
                    path, bytes.data[0] == '2' ? "from a big-endian machine" : "of version 1");
    if (!slice_starts_with(bytes, "PERFILE2"))
        return FAIL(STATUS_INPUT, "%s: byte 0: this is no perf.data; see `profctl formats`", path);
    struct cursor header = cursor_over(slice_skip(bytes, 8));
    if (cursor_u64(&header) != PIPE_HEADER_BYTES)
        return read_seekable(file);
    return stream_records(file->input, PIPE_HEADER_BYTES, file->input->size_bytes, file->damage,
                          take_record, file);
}

static enum status tell_of_early_ends(struct reading *reading, uint64_t count, uint64_t total,
                                      const char *cause)
{
    if (count == 0)
        return STATUS_OK;
    return reading_caveat(reading, 100 * count >= UNWINDING_WARNING_PERCENT * total,
                          "%" PRIu64 " of %" PRIu64 " stacks lack their outer frames: %s", count,
                          total, cause);
}

static enum status tell_of_stacks(struct reading *reading, const struct perf_summary *summary)
{
    reading->source->lost_share = (double)(summary->lost_stacks + summary->deferred_stacks) /
                                  (double)MAX(summary->samples, 1);
    if (summary->foreign_stacks > 0)
        TRY(reading_caveat(reading, true,
                           "%" PRIu64 " copied stacks were not unwound: their registers (%s) are "
                           "not supported; record with --call-graph fp",
                           summary->foreign_stacks, summary->machine_name.data));
    if (summary->deferred_stacks > 0)
        TRY(reading_caveat(reading, true,
                           "%" PRIu64 " stacks lack their user frames, since deferred call chains "
                           "are not supported; record without `defer`, or give the output of "
                           "`perf script`",
                           summary->deferred_stacks));
    TRY(tell_of_early_ends(reading, summary->short_stacks, summary->copied_stacks,
                           "the copy of the stack ended; record with --call-graph dwarf,65528"));
    return tell_of_early_ends(reading, summary->lost_stacks - summary->foreign_stacks,
                              summary->copied_stacks,
                              "unwinding met code whose binary or frame information is missing; "
                              "give --sysroot DIR or --debug-dir DIR");
}

static enum status read_file(struct perf_file *file)
{
    struct source *source = file->reading->source;
    struct perf_summary summary;
    uname(&file->host);
    TRY(read_records(file));
    source->profile->is_of_this_host = file->has_host_name && file->has_host_release;
    TRY(perf_session_finish(file->session, &summary));
    bool is_empty = summary.samples == 0 && (!source->trace || source->trace->events.count == 0);
    if (is_empty && (is_damaged(file->damage) || file->event_count == 0))
        return FAIL(STATUS_INPUT,
                    "%s: byte %" PRIu64 ": the file is cut short or damaged before its first "
                    "sample; record again",
                    source->path, file->input->size_bytes);
    if (file->has_hardware_trace)
        warning(file->damage->diagnostics,
                "%s: its hardware trace is not decoded; make samples of it with `perf inject "
                "--itrace`",
                source->path);
    else if (is_empty)
        warning(file->damage->diagnostics,
                "%s: holds no samples; record for longer, or at a higher rate (-F)", source->path);
    TRY(tell_of_stacks(file->reading, &summary));
    source->first_sample_ns = summary.first_time_ns;
    if (file->wall_ns != 0 && summary.first_time_ns != 0)
        source->profile->time_ns =
            (int64_t)(file->wall_ns + summary.first_time_ns - file->clock_ns);
    if (!source->trace)
        return STATUS_OK;
    source->trace->facts.sample_frequency_hz = summary.sample_frequency_hz;
    source->trace->facts.lost_events = summary.lost_records;
    return trace_sort(source->trace);
}

enum status perf_data_read(struct reading *reading)
{
    const struct read_options *options = reading->options;
    struct source *source = reading->source;
    struct perf_session_options wishes = {
        .damage = &source->damage,
        .symbolize = &options->symbolize,
        .perfmap_path = options->perfmap_path,
        .recorded_ns = reading->input->fingerprint.modified_ns,
        .timed_event_count = options->skips_times && !options->wants_events ? 0 : UINT32_MAX};
    TRY(reading_new_profile(reading, &wishes.profile));
    struct event_sink sink;
    if (options->wants_events) {
        TRY(trace_new(wishes.profile, &source->trace));
        sink = trace_sink(source->trace);
        wishes.events = &sink;
    }
    struct perf_file file = {reading, reading->input, &source->damage};
    enum status status = perf_session_open(&wishes, &file.session);
    if (status == STATUS_OK)
        status = read_file(&file);
    perf_session_close(file.session);
    return status;
}
