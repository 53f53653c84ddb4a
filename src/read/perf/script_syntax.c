#include "read/perf/script_syntax.h"

#include "base/path.h"
#include "base/time.h"
#include "read/perf/tally.h"

enum {
    WORDS_MAX = 16,     /* a name has at most 8, and the other fields 7 */
    ADDRESS_WIDTH = 17, /* " %16x" */
    PERIOD_WIDTH = 10,
};

static struct slice without_offset(struct slice text)
{
    struct slice before, after;
    uint64_t offset;
    return slice_cut_last(text, '+', &before, &after) && slice_starts_with(after, "0x") &&
                   slice_to_hex(after, &offset)
               ? before
               : text;
}

/* Both a symbol and a path can hold spaces and parentheses. */
static void split_object(struct slice text, struct script_frame *frame)
{
    frame->symbol = text;
    if (!slice_ends_with(text, ")"))
        return;
    size_t depth = 0, at = text.length;
    do {
        at--;
        depth += text.data[at] == ')';
        depth -= text.data[at] == '(';
    } while (at > 0 && depth > 0);
    if (depth > 0 || (at > 0 && text.data[at - 1] != ' '))
        return;
    struct slice object = slice_between(text.data + at + 1, text.data + text.length - 1);
    if (slice_contains(object, " ") && object.data[0] != '/' && object.data[0] != '[')
        return;
    frame->symbol = slice_head(text, at);
    frame->is_inlined = slice_is(object, "inlined");
    if (!frame->is_inlined && !slice_is(object, "[unknown]") && !slice_is(object, "unknown"))
        frame->object = without_offset(object);
    frame->object = path_without_deleted(frame->object);
}

static bool is_address(struct slice word, uint64_t *address)
{
    return !slice_starts_with(word, "0x") && slice_to_hex(word, address);
}

bool script_parse_frame(struct slice line, struct script_frame *frame)
{
    *frame = (struct script_frame){0};
    if (!is_address(slice_take_word(&line), &frame->address))
        return false;
    split_object(slice_trim(line), frame);
    frame->symbol = without_offset(slice_trim(frame->symbol));
    return true;
}

/* "1070.824533:". perf prints six or nine decimals; edited text may have fewer. */
static bool parse_time(struct slice word, uint64_t *time_ns)
{
    uint64_t seconds, fraction;
    if (!slice_take_decimal(&word, &seconds) || !slice_take(&word, ".") || seconds > UINT32_MAX)
        return false;
    size_t digits = word.length - 1;
    if (digits > 9 || !slice_take_decimal(&word, &fraction) || !slice_is(word, ":"))
        return false;
    while (digits++ < 9)
        fraction *= 10;
    *time_ns = seconds * NANOSECONDS_PER_SECOND + fraction;
    return true;
}

static bool take_id(struct slice *text, uint32_t *id)
{
    uint64_t value = UINT32_MAX;
    bool is_valid = slice_take(text, "-1") || slice_take_decimal(text, &value);
    *id = (uint32_t)value;
    return is_valid && value <= UINT32_MAX;
}

static bool take_ids(struct slice *text, const char *separator, uint32_t *pid, uint32_t *tid)
{
    return take_id(text, pid) && slice_take(text, separator) && take_id(text, tid);
}

static bool parse_thread(struct slice word, struct script_header *header)
{
    uint32_t pid = UINT32_MAX, tid;
    if (!(slice_contains(word, "/") ? take_ids(&word, "/", &pid, &tid) : take_id(&word, &tid)) ||
        word.length > 0)
        return false;
    header->pid = pid;
    header->tid = tid;
    return true;
}

static bool is_cpu(struct slice word)
{
    uint32_t cpu;
    return slice_take(&word, "[") && take_id(&word, &cpu) && slice_is(word, "]");
}

static bool is_mode(struct slice word)
{
    return word.length == 1 && strchr("KUHGg", word.data[0]);
}

struct word {
    struct slice text;
    size_t width; /* with the blanks before it */
};

static bool take_word(struct slice *line, struct word *word)
{
    size_t length = line->length;
    word->text = slice_take_word(line);
    word->width = length - line->length;
    return word->text.length > 0;
}

static bool is_wide_address(struct word word)
{
    uint64_t address;
    return word.width >= ADDRESS_WIDTH && is_address(word.text, &address);
}

/* How many words are fields, before a tracepoint's text or the sample's address. */
static size_t count_fields(const struct word *words, size_t count)
{
    uint64_t number;
    size_t end = 0;
    while (end < count && !parse_time(words[end].text, &number))
        end++;
    if (end < count) {
        end++;
        end += end < count && !is_wide_address(words[end]) &&
               slice_to_decimal(words[end].text, &number);
        return end + (end < count && slice_ends_with(words[end].text, ":"));
    }
    for (end = 0; end < count && !is_wide_address(words[end]); end++)
        if (slice_ends_with(words[end].text, ":"))
            return end + 1;
    return end;
}

/* From the right, since only the name, on the left, has no fixed shape. */
static void parse_fields(const struct word *words, size_t count, struct script_header *header)
{
    uint64_t time_ns;
    if (count > 0 && slice_ends_with(words[count - 1].text, ":") &&
        !parse_time(words[count - 1].text, &time_ns)) {
        count--;
        header->event = slice_head(words[count].text, words[count].text.length - 1);
    }
    bool follows_time = count > 1 && parse_time(words[count - 2].text, &time_ns);
    header->has_period = count > 0 && (follows_time || words[count - 1].width >= PERIOD_WIDTH) &&
                         slice_to_decimal(words[count - 1].text, &header->period);
    count -= header->has_period;
    header->has_time = count > 0 && parse_time(words[count - 1].text, &header->time_ns);
    if (header->has_time) {
        struct slice seconds, fraction;
        slice_cut(words[--count].text, '.', &seconds, &fraction);
        header->is_time_whole =
            fraction.length == strlen("824533:") || fraction.length == strlen("824533000:");
    }
    count -= count > 1 && is_mode(words[count - 1].text);
    header->has_cpu = count > 0 && is_cpu(words[count - 1].text);
    count -= header->has_cpu;
    header->has_thread = count > 0 && parse_thread(words[count - 1].text, header);
    count -= header->has_thread;
    if (count > 0)
        header->name = slice_between(words[0].text.data,
                                     words[count - 1].text.data + words[count - 1].text.length);
}

void script_parse_header(struct slice line, struct script_header *header)
{
    *header = (struct script_header){.pid = UINT32_MAX, .tid = UINT32_MAX};
    struct word words[WORDS_MAX], word;
    size_t count = 0;
    for (struct slice rest = line; count < WORDS_MAX && take_word(&rest, &words[count]);)
        count++;
    count = count_fields(words, count);
    parse_fields(words, count, header);
    const char *end = line.data + line.length;
    struct slice rest = line;
    if (count > 0)
        rest = slice_between(words[count - 1].text.data + words[count - 1].text.length, end);
    /* A data address, or a tracepoint's text, comes before the sample's own address. */
    bool is_tracepoint = slice_contains(event_base_name(header->event), ":");
    struct slice frame = is_tracepoint ? SLICE("") : rest;
    while (take_word(&rest, &word)) {
        bool is_bare_pointer = word.width == word.text.length + 1 && !slice_ends_with(line, "])");
        if (!is_wide_address(word) || (is_tracepoint && is_bare_pointer))
            continue;
        frame = slice_between(word.text.data, end);
        /* Only the kernel's addresses fill the column; any other such word is a large count. */
        header->is_frame_padded =
            word.width <= ADDRESS_WIDTH + 1 && word.text.length >= 6 && word.text.data[0] != '0' &&
            (word.text.length < ADDRESS_WIDTH - 1 || word.text.data[0] == 'f');
    }
    header->has_frame = script_parse_frame(frame, &header->frame);
}

struct slice script_find_record(struct slice line)
{
    const char *mark = "PERF_RECORD_";
    const char *found = line.length ? memmem(line.data, line.length, mark, strlen(mark)) : NULL;
    return found ? slice_between(found + strlen(mark), line.data + line.length) : SLICE("");
}

static bool parse_identity(struct slice text, char *build_id, size_t capacity,
                           struct map_event *event)
{
    struct slice first = slice_take_word(&text);
    if (!slice_take(&first, "<"))
        return first.length == 0 || slice_to_decimal(slice_take_word(&text), &event->inode);
    size_t length = 0;
    for (uint64_t byte; length < capacity && slice_to_hex(slice_head(first, 2), &byte);
         first = slice_skip(first, 2))
        build_id[length++] = (char)byte;
    event->build_id = (struct slice){build_id, length};
    return slice_is(first, ">");
}

/* "PID/TID: [0xSTART(0xLENGTH) @ OFFSET IDENTITY]: PERMISSIONS PATH" */
static enum status apply_mapping(struct tasks *tasks, struct slice text, bool *is_valid)
{
    struct map_event event = {0};
    struct slice identity;
    char build_id[20];
    uint32_t pid, tid;
    *is_valid = take_ids(&text, "/", &pid, &tid) && slice_take(&text, ": [") &&
                slice_take_hex(&text, &event.start) && slice_take(&text, "(") &&
                slice_take_hex(&text, &event.length) && slice_take(&text, ") @ ") &&
                slice_take_hex(&text, &event.file_offset) &&
                slice_cut(text, ']', &identity, &text) && slice_take(&text, ":") &&
                parse_identity(identity, build_id, sizeof build_id, &event);
    if (!*is_valid)
        return STATUS_OK;
    event.permissions = slice_take_word(&text);
    event.path = slice_trim(text);
    if (pid == UINT32_MAX)
        return tasks_map(tasks, &tasks->kernel, &event);
    struct thread *thread;
    TRY(tasks_thread(tasks, pid, tid, &thread));
    return tasks_map(tasks, thread->process, &event);
}

enum status script_apply_record(struct tasks *tasks, struct slice record, uint64_t *lost_count,
                                bool *is_valid)
{
    uint32_t pid, tid, parent_pid, parent_tid;
    struct thread *thread, *parent;
    uint64_t lost;
    struct slice name;
    *is_valid = true;
    if (slice_take(&record, "MMAP2 ") || slice_take(&record, "MMAP "))
        return apply_mapping(tasks, record, is_valid);
    if (slice_take(&record, "LOST lost ") && slice_take_decimal(&record, &lost)) {
        *lost_count += lost;
    } else if (slice_take(&record, "COMM")) {
        *is_valid =
            slice_cut_last(record, ':', &name, &record) && take_ids(&record, "/", &pid, &tid);
        if (*is_valid)
            TRY(tasks_thread(tasks, pid, tid, &thread));
        if (*is_valid && slice_starts_with(name, " exec:"))
            tasks_exec(tasks, thread->process);
    } else if (slice_take(&record, "FORK(")) {
        *is_valid = take_ids(&record, ":", &pid, &tid) && slice_take(&record, "):(") &&
                    take_ids(&record, ":", &parent_pid, &parent_tid);
        if (!*is_valid)
            return STATUS_OK;
        TRY(tasks_thread(tasks, parent_pid, parent_tid, &parent));
        TRY(tasks_thread(tasks, pid, tid, &thread));
        return tasks_fork(tasks, parent, thread);
    }
    return STATUS_OK;
}
