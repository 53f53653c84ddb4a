/* Chrome's Trace Event format, which clang -ftime-trace, Node, Hermes and many others write too. It
 * holds durations, V8's sampled profiles in pieces, and samples that name a stack frame. */
#include "read/readers.h"

#include <inttypes.h>

#include "read/viewer/durations.h"
#include "read/viewer/v8_tree.h"

enum {
    COLUMN_WALL = V8_CPU + 1,
    COLUMN_CALLS,
    MICROSECOND_DECIMALS = 3,
    KEY_BYTES = 256,
};

static const struct column_type types[] = {
    {"samples", "count"}, {"cpu", "nanoseconds"}, {"wall", "nanoseconds"}, {"calls", "count"}};

struct event {
    struct json name, phase, time, duration, thread_duration, process, thread, arguments, id, frame,
        weight;
};

struct thread {
    struct slice process_id, thread_id;
    uint32_t name, labels;
    duration_array spans;
};

struct sampler {
    struct v8_tree tree;
    uint32_t thread;
};

struct framed_sample {
    struct json frame;
    int64_t time_ns, weight;
    uint32_t thread;
};

struct chrome {
    struct json_file file;
    struct columns columns;
    struct strings thread_keys, sampler_keys;
    ARRAY(struct thread) threads;   /* by id in `thread_keys`, less 1 */
    ARRAY(struct sampler) samplers; /* by id in `sampler_keys`, less 1 */
    ARRAY(struct framed_sample) samples;
    index_array locations; /* by the string id of a name */
    uint32_t latest_thread;
    int64_t end_ns;
    uint64_t async_count;
};

bool chrome_detect(const struct probe *probe)
{
    return probe_has(probe, "traceEvents") ||
           (probe_has(probe, "[].ph") && (probe_has(probe, "[].ts") || probe_has(probe, "[].pid")));
}

/* Ids are numbers to some writers and strings to others. */
static struct slice bare(struct json value)
{
    return value.type == JSON_STRING ? (struct slice){value.text.data + 1, value.text.length - 2}
                                     : value.text;
}

static enum status intern_pair(struct arena *arena, struct strings *keys, struct slice first,
                               struct slice second, uint32_t *position)
{
    char key[2 * KEY_BYTES + 1];
    first = slice_head(first, KEY_BYTES);
    second = slice_head(second, KEY_BYTES);
    memcpy(key, first.data, first.length);
    key[first.length] = '\n';
    memcpy(key + first.length + 1, second.data, second.length);
    TRY(strings_intern(arena, keys, (struct slice){key, first.length + 1 + second.length},
                       position));
    --*position;
    return STATUS_OK;
}

/* Sets `latest_thread`. */
static enum status find_thread(struct chrome *trace, const struct event *event)
{
    struct thread thread = {bare(event->process), bare(event->thread)};
    if (trace->threads.count > 0) {
        const struct thread *latest = &trace->threads.items[trace->latest_thread];
        if (slice_equal(latest->thread_id, thread.thread_id) &&
            slice_equal(latest->process_id, thread.process_id))
            return STATUS_OK;
    }
    TRY(intern_pair(trace->file.scratch, &trace->thread_keys, thread.process_id, thread.thread_id,
                    &trace->latest_thread));
    return trace->latest_thread < trace->threads.count
               ? STATUS_OK
               : ARRAY_PUSH(trace->file.scratch, trace->threads, thread);
}

static enum status locate_name(struct chrome *trace, struct json name, uint32_t *location)
{
    struct profile *profile = trace->file.profile;
    uint32_t id;
    TRY(json_file_intern(&trace->file, name, &id));
    while (trace->locations.count <= id)
        TRY(ARRAY_PUSH(trace->file.scratch, trace->locations, 0));
    if (trace->locations.items[id] == 0)
        TRY(profile_add_named_location(profile, id ? profile_text(profile, id) : SLICE("(unnamed)"),
                                       &trace->locations.items[id]));
    *location = trace->locations.items[id];
    return STATUS_OK;
}

static enum status read_time(struct chrome *trace, const struct event *event, int64_t *time_ns)
{
    if (!json_scaled(event->time, MICROSECOND_DECIMALS, time_ns))
        return json_file_reject(&trace->file, event->time.text.data,
                                "an event's \"ts\" is missing, or out of range");
    trace->end_ns = MAX(trace->end_ns, *time_ns);
    return STATUS_OK;
}

/* clang repeats its spans as sums, each on a thread of its own. */
static bool is_clang_total(const struct event *event)
{
    return slice_starts_with(event->name.text, "\"Total ") &&
           json_member(event->arguments, "avg ms").type;
}

static enum status add_span(struct chrome *trace, const struct event *event, char phase)
{
    struct duration span = {.duration_ns = phase == 'B'   ? SPAN_BEGIN
                                           : phase == 'E' ? SPAN_END
                                                          : SPAN_ENDLESS};
    struct json duration = event->duration.type ? event->duration : event->thread_duration;
    int64_t start_ns;
    if (is_clang_total(event))
        return STATUS_OK;
    TRY(read_time(trace, event, &start_ns));
    if (phase == 'X' && duration.type) {
        if (!json_scaled(duration, MICROSECOND_DECIMALS, &span.duration_ns))
            return json_file_reject(&trace->file, duration.text.data, "expected a duration");
        span.duration_ns = span.duration_ns < 0 ? SPAN_ENDLESS : span.duration_ns;
        trace->end_ns = MAX(trace->end_ns, start_ns + span.duration_ns);
    }
    span.start_key = span_key(start_ns);
    if (phase != 'E' || bare(event->name).length > 0)
        TRY(locate_name(trace, event->name, &span.location));
    if (event->arguments.text.length > 2 && slice_contains(event->arguments.text, "\"detail\""))
        TRY(json_file_intern(&trace->file, json_member(event->arguments, "detail"), &span.detail));
    TRY(find_thread(trace, event));
    return ARRAY_PUSH(trace->file.scratch, trace->threads.items[trace->latest_thread].spans, span);
}

/* The pieces of a profile come from another thread than the one that was sampled. */
static enum status add_profile_piece(struct chrome *trace, const struct event *event)
{
    struct json data = json_member(event->arguments, "data");
    bool is_whole = json_equals(event->name, "CpuProfile");
    uint32_t position;
    TRY(find_thread(trace, event));
    TRY(intern_pair(trace->file.scratch, &trace->sampler_keys, bare(event->process),
                    is_whole ? event->time.text : bare(event->id), &position));
    struct sampler added = {{&trace->file, .may_lack_nodes = true}, trace->latest_thread};
    if (position == trace->samplers.count)
        TRY(ARRAY_PUSH(trace->file.scratch, trace->samplers, added));
    struct sampler *sampler = &trace->samplers.items[position];
    if (json_equals(event->name, "Profile"))
        sampler->thread = trace->latest_thread;
    struct json_reader outer = json_reader_over(data.text);
    struct json_reader inner = json_reader_over(json_member(data, "cpuProfile").text);
    TRY(v8_read(&sampler->tree, &outer));
    return v8_read(&sampler->tree, &inner);
}

static enum status add_framed_sample(struct chrome *trace, const struct event *event)
{
    struct framed_sample sample = {event->frame, .weight = 1};
    TRY(read_time(trace, event, &sample.time_ns));
    if (event->weight.type && !json_scaled(event->weight, 0, &sample.weight))
        return json_file_reject(&trace->file, event->weight.text.data, "expected a weight");
    TRY(find_thread(trace, event));
    sample.thread = trace->latest_thread;
    return ARRAY_PUSH(trace->file.scratch, trace->samples, sample);
}

static enum status add_event(struct chrome *trace, const struct event *event)
{
    char phase = (char)(event->phase.text.length == 3 ? event->phase.text.data[1] : '\0');
    if (phase == 'X' || phase == 'B' || phase == 'E')
        return add_span(trace, event, phase);
    trace->async_count += phase == 'b' || phase == 'S';
    if (phase == 'M' && json_equals(event->name, "thread_name")) {
        TRY(find_thread(trace, event));
        return json_file_intern(&trace->file, json_member(event->arguments, "name"),
                                &trace->threads.items[trace->latest_thread].name);
    }
    if ((phase == 'P' || !event->phase.type) && event->frame.type)
        return add_framed_sample(trace, event);
    if (json_equals(event->name, "CpuProfile") ||
        (phase == 'P' &&
         (json_equals(event->name, "Profile") || json_equals(event->name, "ProfileChunk"))))
        return add_profile_piece(trace, event);
    return STATUS_OK;
}

/* A bare list may lack its closing bracket, so that a program can write it as it runs. */
static enum status read_events(struct chrome *trace, bool may_stay_open)
{
    struct json_reader *reader = &trace->file.reader;
    bool is_list = json_enter(reader, '[');
    while (is_list && !(may_stay_open && !json_peek(reader)) && json_more_items(reader)) {
        struct event event;
        if (may_stay_open && (!json_peek(reader) || *reader->at == ']'))
            break;
        if (JSON_READ_FIELDS(reader, {SLICE("name"), &event.name}, {SLICE("ph"), &event.phase},
                             {SLICE("ts"), &event.time}, {SLICE("dur"), &event.duration},
                             {SLICE("pid"), &event.process}, {SLICE("tid"), &event.thread},
                             {SLICE("args"), &event.arguments}, {SLICE("id"), &event.id},
                             {SLICE("tdur"), &event.thread_duration}, {SLICE("sf"), &event.frame},
                             {SLICE("weight"), &event.weight}))
            TRY(add_event(trace, &event));
        else if (!reader->error.is_cut)
            return json_file_reject(&trace->file, event.name.text.data, "expected an event");
    }
    if (may_stay_open && !reader->error.cause && json_peek(reader) == ']')
        reader->at++;
    else if (may_stay_open && !reader->error.cause &&
             !slice_ends_with(slice_trim(trace->file.text), "]"))
        TRY(reading_caveat(trace->file.reading, false,
                           "the list of events is not closed, so the trace may be cut"));
    return STATUS_OK;
}

static enum status read_document(struct chrome *trace, struct json *frames)
{
    struct json_file *file = &trace->file;
    bool has_events = json_peek(&file->reader) == '[';
    if (has_events)
        TRY(read_events(trace, true));
    bool is_object = !has_events && json_enter(&file->reader, '{');
    for (struct json key; is_object && json_more_members(&file->reader, &key);) {
        has_events |= json_equals(key, "traceEvents");
        if (json_equals(key, "traceEvents") || json_equals(key, "samples"))
            TRY(read_events(trace, false));
        else if (json_equals(key, "stackFrames"))
            *frames = json_read(&file->reader);
        else
            json_read(&file->reader);
    }
    if (!has_events)
        return json_file_reject(file, file->text.data, "expected \"traceEvents\"");
    if (!file->reader.error.is_cut || trace->threads.count == 0)
        return json_file_finish(file);
    damage_at_line(&file->reading->source->damage,
                   text_line_number(file->text, file->text.data + file->text.length - 1),
                   "the trace is cut short; its whole events are kept");
    return STATUS_OK;
}

/* "stackFrames" is a tree like V8's, under ids that may be any text. */
static enum status read_stack_frames(struct chrome *trace, struct json frames, struct strings *ids,
                                     struct v8_tree *tree)
{
    struct arena *scratch = trace->file.scratch;
    struct json_reader reader = json_reader_over(frames.text);
    json_enter(&reader, '{');
    for (struct json key, name, parent; json_more_members(&reader, &key);) {
        JSON_READ_FIELDS(&reader, JSON_FIELD(name), JSON_FIELD(parent));
        uint32_t id, parent_id, location;
        TRY(strings_intern(scratch, ids, bare(key), &id));
        TRY(strings_intern(scratch, ids, parent.type == JSON_NULL ? SLICE("") : bare(parent),
                           &parent_id));
        TRY(locate_name(trace, name, &location));
        TRY(v8_add_node(tree,
                        (struct v8_node){key.text.data, .id = (int32_t)id, .location = location},
                        (int32_t)parent_id));
    }
    return v8_link(tree);
}

static enum status add_framed_samples(struct chrome *trace, struct json frames)
{
    struct strings ids = {0};
    struct v8_tree tree = {&trace->file};
    TRY(read_stack_frames(trace, frames, &ids, &tree));
    ARRAY_EACH (framed, trace->samples) {
        struct sample sample = {0, trace->threads.items[framed->thread].labels, framed->time_ns};
        uint32_t id;
        bool is_known = strings_find(&ids, bare(framed->frame), &id);
        TRY(v8_stack(&tree, is_known ? (int32_t)id : -1, framed->frame.text.data, &sample.stack));
        TRY(columns_add(&trace->columns, sample, V8_SAMPLES, framed->weight));
    }
    return STATUS_OK;
}

static uint32_t id_of(struct slice text)
{
    double id;
    return slice_to_double(text, &id) && id >= 0 && id < UINT32_MAX && id == (uint32_t)id
               ? (uint32_t)id
               : UINT32_MAX;
}

static enum status label_thread(struct profile *profile, struct thread *thread)
{
    uint32_t thread_id = id_of(thread->thread_id);
    if (thread->name == 0 && thread_id == UINT32_MAX)
        TRY(profile_intern(profile, thread->thread_id, &thread->name));
    return profile_thread_labels(profile, id_of(thread->process_id), thread_id, thread->name,
                                 &thread->labels);
}

/* Beside samples, which are the default, a fault of the durations is no warning. */
static enum status explain(struct chrome *trace, const struct span_target *target)
{
    struct reading *reading = trace->file.reading;
    bool is_shown = !columns_has(&trace->columns, V8_SAMPLES);
    const struct {
        uint64_t count;
        bool is_warning;
        const char *text;
    } faults[] = {
        {target->endless_count, is_shown, "never end, and count until the trace does"},
        {target->stray_end_count, is_shown, "end without having begun, and are left out"},
        {target->clipped_count, is_shown, "outlast the one around them, and are clipped to it"},
        {is_shown ? trace->async_count : 0, false, "belong to no thread (async), and are left out"},
    };
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        if (faults[i].count > 0)
            TRY(reading_caveat(reading, faults[i].is_warning, "%" PRIu64 " of its durations %s",
                               faults[i].count, faults[i].text));
    if (!is_shown && columns_has(&trace->columns, COLUMN_WALL))
        TRY(reading_caveat(reading, false, "it holds durations too; see --sample-type wall"));
    return STATUS_OK;
}

enum status chrome_read(struct reading *reading)
{
    struct chrome trace = {.end_ns = INT64_MIN};
    struct json frames = {0};
    TRY(json_file_open(reading, &trace.file));
    TRY(columns_init(&trace.columns, trace.file.profile, types, COUNT_OF(types)));
    TRY(read_document(&trace, &frames));
    struct span_target target = {&trace.columns, COLUMN_WALL, COLUMN_CALLS, trace.end_ns};
    ARRAY_EACH (thread, trace.threads) {
        TRY(label_thread(trace.file.profile, thread));
        TRY(durations_add(&target, &thread->spans, thread->labels));
    }
    ARRAY_EACH (sampler, trace.samplers) {
        sampler->tree.labels = trace.threads.items[sampler->thread].labels;
        TRY(v8_add_samples(&sampler->tree, &trace.columns));
        if (sampler->tree.orphan_count > 0)
            damage_flaw(&reading->source->damage, 0,
                        "pieces of a sampled profile are missing, so %" PRIu64
                        " samples and calls lack their stack",
                        sampler->tree.orphan_count);
    }
    TRY(add_framed_samples(&trace, frames));
    if (trace.file.profile->samples.count == 0)
        return FAIL(STATUS_INPUT,
                    "%s:1: the trace holds no sample, and no duration of a thread; open its other "
                    "events in Perfetto",
                    reading->source->path);
    TRY(explain(&trace, &target));
    columns_finish(&trace.columns, V8_SAMPLES);
    return STATUS_OK;
}
