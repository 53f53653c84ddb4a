/* The text that `perf script` prints, with any choice of fields. */
#include "read/readers.h"

#include <inttypes.h>

#include "read/perf/script_syntax.h"
#include "read/perf/tally.h"

#define KERNEL_START (1ULL << 63)
/* No file is this long, and no linker puts a program this low. */
#define OFFSET_MAX (1ULL << 31)
#define ADDRESS_MIN (1ULL << 21)

enum {
    EVENTS_MAX = 4096,
    NAME_MAX_BYTES = 64,
    RELATIVE_START_NS = 1000000000, /* an earlier first sample means `--reltime` */
};

/* Texts are strings of the profile. */
struct pending_frame {
    uint64_t address;
    uint32_t symbol, object, file;
    int32_t line;
    bool is_inlined;
    bool is_unknown; /* perf looked for a symbol, and found none */
};

/* The sample whose lines are being read. */
struct pending_sample {
    bool is_open, has_chain;
    bool is_vague; /* its header could be any text, so only frames make it a sample */
    uint64_t line, time_ns, period;
    uint32_t event;
    struct thread *thread;
};

/* What a call chain's frames have: offsets in their files as from perf 6.1, or the addresses that
 * the process saw as from perf 6.12. The text does not say which. */
enum chain_form {
    CHAINS_UNSEEN,
    CHAINS_OF_OFFSETS,
    CHAINS_OF_ADDRESSES,
    CHAINS_UNCLEAR,
};

struct script {
    struct reading *reading;
    struct profile *profile;
    struct tasks tasks;
    struct tally tally;
    struct strings event_names;
    struct map event_by_name;
    struct pending_sample sample;
    ARRAY(struct pending_frame) frames; /* leaf first */
    uint64_t lost_count, nameless_count;
    bool has_chains;
    enum chain_form chain_form;
};

static bool is_frame_line(struct slice line, struct script_frame *frame)
{
    return slice_starts_with(line, "\t") && script_parse_frame(line, frame);
}

static bool is_vague(const struct script_header *header)
{
    return !header->has_time && !(header->has_frame && header->name.length < NAME_MAX_BYTES) &&
           !(header->event.length > 0 && (header->has_thread || header->has_period));
}

/* Pasted text loses the tab before a frame, so then the frame's object has to tell. */
static bool is_bare_frame(struct slice line, const struct script_header *header,
                          struct script_frame *frame)
{
    bool is_sample = header->has_time || (header->name.length > 0 && header->has_thread &&
                                          (header->has_frame || header->event.length > 0));
    return !is_sample && slice_ends_with(slice_trim(line), ")") && script_parse_frame(line, frame);
}

static struct slice take_content_line(struct slice *text)
{
    for (struct slice line; slice_take_until(text, '\n', &line);)
        if (slice_trim(line).length > 0 && line.data[0] != '#')
            return line;
    return SLICE("");
}

bool perf_script_detect(const struct probe *probe)
{
    struct slice text = probe->text;
    struct slice first = take_content_line(&text), second = take_content_line(&text);
    struct script_header header;
    struct script_frame frame;
    if (slice_starts_with(script_find_record(first), "MMAP") ||
        slice_starts_with(script_find_record(first), "COMM"))
        return true;
    script_parse_header(first, &header);
    if (header.name.length >= NAME_MAX_BYTES)
        return false;
    if ((header.is_time_whole ||
         (header.has_time && header.has_period && header.event.length > 0)) &&
        (header.has_thread || (!header.has_cpu && header.has_period)))
        return true;
    struct script_header next;
    script_parse_header(second, &next);
    if (!is_vague(&header) && header.event.length > 0 && is_bare_frame(second, &next, &frame))
        return true;
    /* Without a time or an event, only perf's padding tells this text from any other. */
    if (is_frame_line(second, &frame))
        return second.length > 16 && hex_digit(second.data[16]) >= 0 &&
               (second.length == 17 || second.data[17] == ' ');
    return header.has_frame && (header.is_time_whole || header.is_frame_padded);
}

static enum status add_frame(struct script *script, const struct script_frame *frame)
{
    struct pending_frame added = {frame->address, .is_inlined = frame->is_inlined,
                                  .is_unknown = slice_is(frame->symbol, "[unknown]")};
    /* perf ends a chain that it could not unwind with this. */
    if (frame->address == UINT64_MAX)
        return STATUS_OK;
    if (script->frames.count == STACK_DEPTH_MAX)
        return FAIL(STATUS_LIMIT, "a stack is deeper than the limit of %d", STACK_DEPTH_MAX);
    if (!added.is_unknown)
        TRY(profile_intern(script->profile, frame->symbol, &added.symbol));
    TRY(profile_intern(script->profile, frame->object, &added.object));
    return ARRAY_PUSH(script->reading->scratch, script->frames, added);
}

/* "  FILE:LINE", below the frame that it belongs to. */
static enum status add_source_line(struct script *script, struct slice text)
{
    struct pending_frame *frame = &script->frames.items[script->frames.count - 1];
    struct slice file, number;
    uint64_t line;
    text = slice_trim(text);
    frame->is_inlined |= slice_ends_with(text, " (inlined)");
    if (!slice_cut_last(text, ':', &file, &number) || !slice_take_decimal(&number, &line) ||
        line == 0 || line > INT32_MAX)
        return STATUS_OK;
    frame->line = (int32_t)line;
    return profile_intern(script->profile, file, &frame->file);
}

static bool is_perf_map(struct slice object)
{
    return slice_contains(object, "/perf-") && slice_ends_with(object, ".map");
}

/* The whole object, so that an address is an offset in its file. */
static enum status add_object(struct script *script, const struct pending_frame *frame,
                              struct location *location)
{
    struct mapping mapping = {.limit = KERNEL_START, .path = frame->object};
    if (is_perf_map(profile_text(script->profile, frame->object))) {
        location->flags |= frame->symbol ? LOCATION_JIT : 0;
        mapping.path = 0;
        TRY(profile_intern(script->profile, SLICE("jit"), &mapping.object));
    }
    if (frame->address >= KERNEL_START)
        mapping = (struct mapping){KERNEL_START, UINT64_MAX, .path = frame->object};
    mapping.has_functions = frame->symbol != 0;
    return frame->object ? profile_add_mapping(script->profile, mapping, &location->mapping)
                         : STATUS_OK;
}

/* `frames` are a function and, before it, those that were inlined into it. */
static enum status locate_named(struct script *script, const struct pending_frame *frames,
                                uint32_t count, uint32_t *id)
{
    struct location location = {frames->address};
    TRY(add_object(script, &frames[count - 1], &location));
    while (count-- > 0) {
        struct function function = {.name = frames[count].symbol, .file = frames[count].file};
        struct frame frame = {.caller = location.frame, .line = frames[count].line};
        TRY(profile_add_function(script->profile, function, &frame.function));
        TRY(profile_add_frame(script->profile, frame, &location.frame));
    }
    return profile_add_location(script->profile, location, id);
}

/* Without the pid field, a thread can be placed only when one process has mappings. */
static const struct process *process_of(const struct script *script)
{
    const struct process *own = script->sample.thread->process, *only = NULL;
    if (own->pid != UINT32_MAX)
        return own;
    ARRAY_EACH (process, script->tasks.processes) {
        if ((*process)->space.regions.count > 0 && only)
            return own;
        only = (*process)->space.regions.count > 0 ? *process : only;
    }
    return only ? only : own;
}

static bool is_image(struct slice object)
{
    return (slice_starts_with(object, "/") && !is_perf_map(object)) || slice_is(object, "[vdso]");
}

/* A program that is linked at a fixed place can have numbers that would do as either. */
static enum status find_chain_form(struct script *script)
{
    SCRATCH_ARENA(scratch);
    struct lines lines;
    struct script_frame frame;
    lines_init(&lines, script->reading->input, &scratch, NULL);
    script->chain_form = CHAINS_UNCLEAR;
    for (struct line line; script->chain_form == CHAINS_UNCLEAR && lines_next(&lines, &line);) {
        if (!script_parse_frame(line.text, &frame) || !is_image(frame.object) ||
            frame.address >= KERNEL_START || frame.symbol.length > 0)
            continue;
        if (frame.address > OFFSET_MAX)
            script->chain_form = CHAINS_OF_ADDRESSES;
        else if (frame.address < ADDRESS_MIN || slice_contains(frame.object, ".so"))
            script->chain_form = CHAINS_OF_OFFSETS;
    }
    return lines_finish(&lines);
}

/* Outside a call chain, perf always prints the address that the process saw. */
static enum status locate_raw(struct script *script, const struct pending_frame *frame,
                              bool is_return_address, uint32_t *id)
{
    struct slice object = profile_text(script->profile, frame->object);
    bool is_kernel = frame->address >= KERNEL_START;
    const struct process *process = is_kernel ? &script->tasks.kernel : process_of(script);
    const struct announced_mapping *mapped = address_space_find(&process->space, frame->address);
    bool is_jit = is_perf_map(object);
    bool is_in_chain = script->sample.has_chain && is_image(object);
    if (is_in_chain && !frame->is_unknown && script->chain_form == CHAINS_UNSEEN)
        TRY(find_chain_form(script));
    bool is_offset = is_in_chain && script->chain_form == CHAINS_OF_OFFSETS;
    bool is_address = !is_in_chain || script->chain_form == CHAINS_OF_ADDRESSES;
    bool is_placed = is_kernel || is_jit || (mapped && is_address);
    if (is_placed && !frame->is_unknown)
        return tasks_locate(&script->tasks, process, frame->address, is_return_address, id);
    struct location location = {frame->address};
    TRY(add_object(script, frame, &location));
    if (frame->is_unknown || !is_offset)
        location.reason = frame->is_unknown ? UNRESOLVED_NO_SYMBOL : UNRESOLVED_NO_MAPPING;
    else if (is_return_address)
        location.flags = LOCATION_RETURN_ADDRESS;
    script->nameless_count += !is_return_address && location.reason == UNRESOLVED_NO_MAPPING;
    return profile_add_location(script->profile, location, id);
}

static enum status close_sample(struct script *script)
{
    struct pending_sample *sample = &script->sample;
    const struct pending_frame *frames = script->frames.items;
    uint32_t stack = 0, location, labels;
    if (!sample->is_open)
        return STATUS_OK;
    sample->is_open = false;
    if (sample->is_vague && !sample->has_chain) {
        damage_at_line(&script->reading->source->damage, sample->line,
                       "expected a sample of `perf script`; skipped");
        return STATUS_OK;
    }
    for (uint32_t end = script->frames.count, first; end > 0; end = first) {
        first = end - 1;
        while (first > 0 && frames[first].symbol != 0 && frames[first - 1].symbol != 0 &&
               frames[first - 1].is_inlined && frames[first - 1].address == frames[first].address)
            first--;
        bool is_return_address = first > 0 && (frames[first].address >= KERNEL_START) ==
                                                  (frames[first - 1].address >= KERNEL_START);
        TRY(frames[first].symbol
                ? locate_named(script, frames + first, end - first, &location)
                : locate_raw(script, frames + first, is_return_address, &location));
        TRY(profile_add_stack(script->profile, stack, location, &stack));
    }
    script->frames.count = 0;
    TRY(tasks_labels(&script->tasks, sample->thread, &labels));
    return tally_add(&script->tally, sample->event, stack, labels, sample->time_ns, sample->period);
}

static enum status find_event(struct script *script, const struct script_header *header,
                              uint32_t *event)
{
    struct arena *arena = script->reading->scratch;
    uint32_t name;
    uint64_t position = script->tally.events.count;
    TRY(strings_intern(arena, &script->event_names, header->event, &name));
    if (!map_get(&script->event_by_name, name, &position)) {
        position = script->tally.events.count;
        if (position == EVENTS_MAX)
            return FAIL(STATUS_LIMIT, "there are more than %d events; record fewer", EVENTS_MAX);
        struct tally_event added = {strings_text(&script->event_names, name), .is_hidden = true,
                                    .lacks_period = !header->has_period};
        TRY(ARRAY_PUSH(arena, script->tally.events, added));
        TRY(map_put(arena, &script->event_by_name, name, position));
    }
    *event = (uint32_t)position;
    return STATUS_OK;
}

static enum status open_sample(struct script *script, const struct script_header *header,
                               uint64_t line)
{
    TRY(close_sample(script));
    struct pending_sample *sample = &script->sample;
    *sample = (struct pending_sample){true, .is_vague = is_vague(header), .line = line,
                                      .time_ns = MAX(header->time_ns, header->has_time),
                                      .period = header->has_period ? header->period : 1};
    script->frames.count = 0;
    const struct thread *known = tasks_find_thread(&script->tasks, header->tid);
    uint32_t pid = header->pid == UINT32_MAX && known ? known->process->pid : header->pid;
    TRY(tasks_thread(&script->tasks, pid, header->tid, &sample->thread));
    TRY(tasks_rename(&script->tasks, sample->thread, header->name));
    TRY(find_event(script, header, &sample->event));
    return header->has_frame ? add_frame(script, &header->frame) : STATUS_OK;
}

static enum status add_chain_frame(struct script *script, const struct script_frame *frame,
                                   uint64_t line)
{
    if (!script->sample.is_open) {
        /* With `-F ip,sym` there are no headers. Where there are, this frame has lost its own. */
        if (script->tally.sample_count > 0 && !script->sample.is_vague) {
            damage_at_line(&script->reading->source->damage, line,
                           "a frame outside any sample; skipped");
            return STATUS_OK;
        }
        struct script_header header;
        script_parse_header(SLICE(""), &header);
        TRY(open_sample(script, &header, line));
    }
    if (!script->sample.has_chain)
        script->frames.count = 0;
    script->has_chains = script->sample.has_chain = true;
    return add_frame(script, frame);
}

static enum status add_record(struct script *script, struct slice record, uint64_t line)
{
    bool is_valid;
    TRY(close_sample(script));
    TRY(script_apply_record(&script->tasks, slice_trim(record), &script->lost_count, &is_valid));
    if (!is_valid)
        damage_at_line(&script->reading->source->damage, line, "a damaged record; skipped");
    return STATUS_OK;
}

static enum status add_line(struct script *script, struct line line)
{
    struct damage *damage = &script->reading->source->damage;
    struct slice text = line.text;
    struct script_frame frame;
    struct script_header header;
    bool is_cut = line.is_unfinished && text.length > 0 && !slice_ends_with(text, ")");
    if (slice_starts_with(text, "#") || (slice_trim(text).length == 0 && !is_cut))
        return close_sample(script);
    if (is_cut) {
        damage_at_line(damage, line.number, "the last line is cut short; its sample is skipped");
        script->sample.is_open &= !script->sample.has_chain && text.data[0] != '\t';
        return STATUS_OK;
    }
    if (is_frame_line(text, &frame))
        return add_chain_frame(script, &frame, line.number);
    if (script_find_record(text).length > 0)
        return add_record(script, script_find_record(text), line.number);
    script_parse_header(text, &header);
    bool is_indented = is_space(text.data[0]) && script->sample.is_open && !header.has_time;
    /* A chain's tabs may have been turned into spaces, or dropped. */
    if (script->sample.is_open && (script->sample.has_chain || script->frames.count == 0) &&
        (is_indented ? script_parse_frame(text, &frame) : is_bare_frame(text, &header, &frame)))
        return add_chain_frame(script, &frame, line.number);
    if (is_indented && text.data[0] == ' ' && script->frames.count > 0 && is_vague(&header))
        return add_source_line(script, text);
    if (is_vague(&header) && script->sample.is_open && !script->sample.is_vague) {
        damage_at_line(damage, line.number, "expected a sample or a frame; skipped");
        return STATUS_OK;
    }
    return open_sample(script, &header, line.number);
}

static enum status finish(struct script *script)
{
    const struct read_options *options = script->reading->options;
    const char *path = script->reading->source->path;
    bool awaits_chain = script->has_chains && script->frames.count == 0;
    if (script->sample.is_open && (script->sample.has_chain || awaits_chain))
        note(options->diagnostics, "%s: no blank line ends the last stack, so it may be cut", path);
    TRY(reading_locate(script->reading, script->sample.line, close_sample(script)));
    if (script->tally.sample_count == 0)
        return FAIL(STATUS_INPUT,
                    "%s:1: holds no whole sample; it is cut short, or not from `perf script`",
                    path);
    if (script->lost_count > 0)
        warning(options->diagnostics,
                "%s: the kernel lost %" PRIu64 " samples; record with a larger buffer (-m)", path,
                script->lost_count);
    if (script->nameless_count > 0 && !options->symbolize.is_disabled)
        TRY(reading_caveat(script->reading, true,
                           "%" PRIu64 " samples have neither a symbol nor a mapping; give the "
                           "perf.data, or run `perf script -F +sym,+dso`",
                           script->nameless_count));
    if (script->tally.first_time_ns > RELATIVE_START_NS)
        script->reading->source->first_sample_ns = script->tally.first_time_ns;
    TRY(tasks_finish(&script->tasks, &options->symbolize, path, options->perfmap_path));
    return reading_locate(script->reading, script->sample.line, tally_finish(&script->tally));
}

enum status perf_script_read(struct reading *reading)
{
    struct script script = {reading};
    TRY(reading_new_profile(reading, &script.profile));
    TRY(tasks_init(&script.tasks, reading->scratch, script.profile));
    script.tally =
        (struct tally){reading->scratch, script.profile, .timed_event_count = UINT32_MAX};
    struct lines lines;
    reading_lines(reading, &lines);
    for (struct line line; lines_next(&lines, &line);)
        TRY(reading_locate(reading, line.number, add_line(&script, line)));
    TRY(lines_finish(&lines));
    return finish(&script);
}
