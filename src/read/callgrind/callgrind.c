/* The format of Callgrind and Cachegrind. "KEY: VALUE" lines describe the run. "KEY=NAME" lines set
 * the object, file and function of the cost lines that follow, which hold a position and a number
 * for each event. The cost line after "calls=" is the inclusive cost of a call. */
#include "read/readers.h"

#include <inttypes.h>

#include "base/map.h"
#include "read/callgrind/graph.h"

enum {
    EVENTS_MAX = 64,
    POSITIONS_MAX = 3,
};

/* Each has numbers of its own for the names that it repeats. */
enum name_kind {
    NAME_OBJECT,
    NAME_FILE,
    NAME_FUNCTION,
    NAME_KIND_COUNT
};

/* Strings of the profile. */
struct place {
    uint32_t object, function, file;
};

struct graph_function {
    uint32_t object, name;
};

struct callgrind {
    struct reading *reading;
    struct cost_graph graph;
    struct map numbered[NAME_KIND_COUNT], units;
    ARRAY(struct graph_function) functions;
    struct index function_index;
    struct place place, callee;
    uint32_t function_file, unused_name;
    uint32_t events; /* the line that names them */
    unsigned position_count, line_position;
    uint64_t positions[POSITIONS_MAX];
    bool is_call, has_calls, has_command, has_creator, has_negatives;
    bool is_from_callgrind, is_from_profctl;
    /* Of the first event. */
    int64_t sum, summary, totals;
    bool has_summary, has_totals;
};

static bool is_lowercase_key(struct slice line, struct slice *key, char *separator)
{
    size_t length = 0;
    while (length < line.length && line.data[length] >= 'a' && line.data[length] <= 'z')
        length++;
    *key = slice_head(line, length);
    *separator = length < line.length ? line.data[length] : '\0';
    return length > 0 && (*separator == ':' || *separator == '=');
}

/* Nothing but comments and descriptions comes before the events, and a name follows them. */
bool callgrind_detect(const struct probe *probe)
{
    struct slice text = probe->text, key;
    bool has_events = false;
    char separator;
    for (struct slice line; (line = take_filled_line(&text)).length > 0;) {
        if (slice_is(line, "# callgrind format"))
            return true;
        if (line.data[0] == '#' || slice_starts_with(line, "===="))
            continue;
        if (!is_lowercase_key(line, &key, &separator))
            return false;
        if (separator == '=')
            return has_events &&
                   (slice_is(key, "fl") || slice_is(key, "fn") || slice_is(key, "ob"));
        has_events |= slice_is(key, "events");
    }
    return false;
}

/* "NAME", "(N) NAME" to give it a number, or "(N)" for a name that has one. */
static enum status take_name(struct callgrind *callgrind, enum name_kind kind, struct slice text,
                             uint32_t *name)
{
    struct slice rest = text;
    uint64_t number, known;
    if (!slice_take(&rest, "(") || !slice_take_decimal(&rest, &number) || !slice_take(&rest, ")"))
        return profile_intern(callgrind->graph.profile, text, name);
    if (rest.length > 0) {
        TRY(profile_intern(callgrind->graph.profile, slice_trim(rest), name));
        return map_put(callgrind->graph.arena, &callgrind->numbered[kind], number, *name);
    }
    if (!map_get(&callgrind->numbered[kind], number, &known))
        return FAIL(STATUS_INPUT, "no earlier line gives (%" PRIu64 ") a name; the file is damaged",
                    number);
    *name = (uint32_t)known;
    return STATUS_OK;
}

static enum status take_setting(struct callgrind *callgrind, struct slice key, struct slice value)
{
    const struct {
        const char *key;
        enum name_kind kind;
        uint32_t *name;
    } settings[] = {
        {"fn", NAME_FUNCTION, &callgrind->place.function},
        {"cfn", NAME_FUNCTION, &callgrind->callee.function},
        {"fl", NAME_FILE, &callgrind->function_file},
        {"fi", NAME_FILE, &callgrind->place.file},
        {"fe", NAME_FILE, &callgrind->place.file},
        {"cfi", NAME_FILE, &callgrind->unused_name},
        {"cfl", NAME_FILE, &callgrind->unused_name},
        {"ob", NAME_OBJECT, &callgrind->place.object},
        {"cob", NAME_OBJECT, &callgrind->callee.object},
        {"jfi", NAME_FILE, &callgrind->unused_name},
        {"jfn", NAME_FUNCTION, &callgrind->unused_name},
        {"frfn", NAME_FUNCTION, &callgrind->unused_name},
    };
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        if (!slice_is(key, settings[i].key))
            continue;
        TRY(take_name(callgrind, settings[i].kind, value, settings[i].name));
        /* Callgrind itself says when the file of inlined code ends; other writers leave that to
         * "fn". */
        if (slice_is(key, "fl") || (slice_is(key, "fn") && !callgrind->is_from_callgrind))
            callgrind->place.file = callgrind->function_file;
        return STATUS_OK;
    }
    callgrind->is_call = slice_is(key, "calls");
    if (callgrind->is_call || slice_is(key, "jump") || slice_is(key, "jcnd") ||
        slice_is(key, "rec"))
        return STATUS_OK;
    return FAIL(STATUS_INPUT, "'%.*s=' is not part of Callgrind's format",
                SLICE_FORMAT(slice_head(key, 20)));
}

static enum status take_events(struct callgrind *callgrind, struct slice names)
{
    struct profile *profile = callgrind->graph.profile;
    uint32_t line, name;
    TRY(profile_intern(profile, names, &line));
    if (callgrind->events != 0)
        return line == callgrind->events
                   ? STATUS_OK
                   : FAIL(STATUS_INPUT, "this part counts other events than the first; give each "
                                        "part a file of its own");
    callgrind->events = line;
    for (struct slice word; (word = slice_take_word(&names)).length > 0;) {
        uint64_t unit;
        if (profile->sample_types.count == EVENTS_MAX)
            return FAIL(STATUS_LIMIT, "there are more events than the limit of %d", EVENTS_MAX);
        TRY(profile_intern(profile, word, &name));
        TRY(profile_add_sample_type(profile, word,
                                    map_get(&callgrind->units, name, &unit)
                                        ? profile_text(profile, (uint32_t)unit)
                                        : SLICE("count")));
        profile->default_sample_type = profile->sample_types.items[0].type;
    }
    return STATUS_OK;
}

static enum status take_positions(struct callgrind *callgrind, struct slice names)
{
    callgrind->position_count = 0;
    callgrind->line_position = POSITIONS_MAX;
    for (struct slice word; (word = slice_take_word(&names)).length > 0;
         callgrind->position_count++) {
        if (callgrind->position_count == POSITIONS_MAX)
            return FAIL(STATUS_INPUT, "expected at most 'instr bb line' as positions");
        callgrind->line_position =
            slice_is(word, "line") ? callgrind->position_count : callgrind->line_position;
    }
    return STATUS_OK;
}

static enum status take_description(struct callgrind *callgrind, struct slice key,
                                    struct slice value)
{
    struct slice event, unit;
    int64_t number;
    if (slice_is(key, "events"))
        return take_events(callgrind, value);
    if (slice_is(key, "positions"))
        return take_positions(callgrind, value);
    callgrind->has_command |= slice_is(key, "cmd");
    if (slice_is(key, "creator")) {
        callgrind->has_creator = true;
        callgrind->is_from_callgrind = slice_starts_with(value, "callgrind-");
        callgrind->is_from_profctl = slice_is(value, "profctl");
    } else if (slice_is(key, "desc") && slice_take(&value, "Unit of ") &&
               slice_cut(value, ':', &event, &unit)) {
        uint32_t event_name, unit_name;
        TRY(profile_intern(callgrind->graph.profile, event, &event_name));
        TRY(profile_intern(callgrind->graph.profile, slice_trim(unit), &unit_name));
        return map_put(callgrind->graph.arena, &callgrind->units, event_name, unit_name);
    } else if ((slice_is(key, "totals") || slice_is(key, "summary")) &&
               slice_to_signed(slice_take_word(&value), &number)) {
        bool is_totals = slice_is(key, "totals");
        *(is_totals ? &callgrind->has_totals : &callgrind->has_summary) = true;
        return add_exactly(is_totals ? &callgrind->totals : &callgrind->summary, number);
    }
    return STATUS_OK;
}

static bool parse_number(struct slice word, uint64_t *number)
{
    return slice_starts_with(word, "0x") ? slice_to_hex(word, number)
                                         : slice_to_decimal(word, number);
}

/* A position is a number, or "+N", "-N" or "*" beside the one before. Missing events are 0. */
static bool parse_costs(struct callgrind *callgrind, struct slice line, int64_t *values)
{
    uint64_t number;
    for (unsigned i = 0; i < callgrind->position_count; i++) {
        struct slice word = slice_take_word(&line);
        bool is_after = slice_take(&word, "+"), is_before = !is_after && slice_take(&word, "-");
        if (slice_is(word, "*"))
            continue;
        if (!parse_number(word, &number))
            return false;
        uint64_t *position = &callgrind->positions[i];
        *position = is_after ? *position + number : is_before ? *position - number : number;
    }
    for (uint32_t i = 0; i < callgrind->graph.profile->sample_types.count; i++) {
        struct slice word = slice_take_word(&line);
        bool is_negative = slice_take(&word, "-");
        number = 0;
        if (word.length > 0 && !slice_is(word, ".") &&
            (!parse_number(word, &number) || number > INT64_MAX))
            return false;
        callgrind->has_negatives |= is_negative;
        values[i] = is_negative ? 0 : (int64_t)number;
    }
    return slice_trim(line).length == 0;
}

/* Callgrind tells the uses of one function apart as NAME'DEPTH and NAME'CALLER. In other names an
 * apostrophe opens a Rust lifetime or a character, after a sign or a blank. */
static struct slice without_context(struct slice name)
{
    for (size_t i = 1; i + 1 < name.length; i++)
        if (name.data[i] == '\'' && !strchr("<&(, +", name.data[i - 1]) &&
            !strchr("'>,) ", name.data[i + 1]))
            return slice_head(name, i);
    return name;
}

static enum status locate(struct callgrind *callgrind, uint32_t *id)
{
    struct profile *profile = callgrind->graph.profile;
    struct place place = callgrind->place;
    struct slice file = profile_text(profile, place.file),
                 name = profile_text(profile, place.function);
    struct source_frame frame = {.function = name.length > 0 ? without_context(name) : SLICE("???"),
                                 .file = slice_is(file, "???") ? SLICE("") : file};
    if (callgrind->line_position < POSITIONS_MAX)
        frame.line = (int32_t)(callgrind->positions[callgrind->line_position] & INT32_MAX);
    struct location location = {0};
    TRY(profile_add_source_frames(profile, &frame, 1, &location.frame));
    if (place.object != 0 && !slice_is(profile_text(profile, place.object), "???"))
        TRY(profile_add_mapping(profile,
                                (struct mapping){.path = place.object,
                                                 .has_functions = true,
                                                 .has_filenames = true,
                                                 .has_line_numbers = true},
                                &location.mapping));
    return profile_add_location(profile, location, id);
}

static enum status find_function(struct callgrind *callgrind, struct graph_function function,
                                 uint32_t *id)
{
    return INTERN(callgrind->graph.arena, &callgrind->function_index, callgrind->functions,
                  &function, sizeof function, id);
}

static enum status add_costs(struct callgrind *callgrind, struct line line)
{
    struct graph_cost cost = {.callee = NO_CALLEE};
    struct place place = callgrind->place, callee = callgrind->callee;
    bool is_call = callgrind->is_call;
    int64_t values[EVENTS_MAX];
    if (callgrind->graph.profile->sample_types.count == 0)
        return FAIL(STATUS_INPUT, "expected an 'events:' line before the costs");
    callgrind->is_call = false;
    callgrind->callee.object = is_call ? 0 : callee.object;
    if (!parse_costs(callgrind, line.text, values)) {
        damage_at_line(&callgrind->reading->source->damage, line.number,
                       "expected a position and a whole number for each event; skipped");
        return STATUS_OK;
    }
    callgrind->has_calls |= is_call;
    TRY(find_function(callgrind, (struct graph_function){place.object, place.function},
                      &cost.function));
    if (is_call)
        TRY(find_function(
            callgrind,
            (struct graph_function){callee.object ? callee.object : place.object, callee.function},
            &cost.callee));
    TRY(add_exactly(&callgrind->sum, is_call ? 0 : values[0]));
    TRY(locate(callgrind, &cost.location));
    return cost_graph_add(&callgrind->graph, cost, values);
}

static enum status add_line(struct callgrind *callgrind, struct line line)
{
    struct slice key;
    char separator;
    line.text = slice_trim(line.text);
    if (line.text.length == 0 || line.text.data[0] == '#' || slice_starts_with(line.text, "===="))
        return STATUS_OK;
    if (!is_lowercase_key(line.text, &key, &separator))
        return add_costs(callgrind, line);
    struct slice value = slice_trim(slice_skip(line.text, key.length + 1));
    enum status status =
        (separator == ':' ? take_description : take_setting)(callgrind, key, value);
    if (status != STATUS_INPUT || !line.is_unfinished)
        return status;
    damage_at_line(&callgrind->reading->source->damage, line.number,
                   "the last line is cut short; skipped");
    return STATUS_OK;
}

/* Callgrind ends with "totals:", and Cachegrind, which names no creator, with "summary:". For other
 * writers a summary may include what no line was charged with. */
static enum status check_sum(struct callgrind *callgrind)
{
    struct damage *damage = &callgrind->reading->source->damage;
    bool is_from_cachegrind =
        callgrind->has_command && !callgrind->has_creator && !callgrind->has_calls;
    bool is_exact = callgrind->has_totals || is_from_cachegrind || callgrind->is_from_profctl;
    int64_t stated = callgrind->has_totals ? callgrind->totals : callgrind->summary;
    if (!callgrind->has_totals &&
        (callgrind->is_from_callgrind || (is_from_cachegrind && !callgrind->has_summary)))
        damage_flaw(damage, 0, "is cut short before its totals, so costs are missing");
    else if (is_exact && stated != callgrind->sum && !is_damaged(damage))
        damage_flaw(damage, 0,
                    "the costs add up to %" PRId64 ", not to the stated %" PRId64
                    "; it is cut short or damaged",
                    callgrind->sum, stated);
    else if (stated - stated / 100 > callgrind->sum && !is_damaged(damage))
        return reading_caveat(callgrind->reading, true,
                              "its lines hold %" PRId64 " of the %" PRId64
                              " that its summary states",
                              callgrind->sum, stated);
    return STATUS_OK;
}

enum status callgrind_read(struct reading *reading)
{
    struct callgrind callgrind = {reading, {.arena = reading->scratch}, .position_count = 1};
    struct lines lines;
    TRY(reading_new_profile(reading, &callgrind.graph.profile));
    reading_lines(reading, &lines);
    for (struct line line; lines_next(&lines, &line);)
        TRY(reading_locate(reading, line.number, add_line(&callgrind, line)));
    TRY(lines_finish(&lines));
    if (callgrind.graph.costs.count == 0 && !callgrind.has_totals && !callgrind.has_summary)
        return reading_locate(
            reading, lines.number,
            FAIL(STATUS_INPUT,
                 "ends before its first cost; it is cut short, or is not Callgrind's format"));
    TRY(check_sum(&callgrind));
    if (callgrind.has_negatives)
        TRY(reading_caveat(reading, true,
                           "negative costs, such as memory that was freed, are read as 0"));
    if (callgrind.has_calls)
        TRY(reading_caveat(reading, false,
                           "holds calls, not stacks: flat values are exact, but a function's "
                           "callers share its costs in proportion; "
                           "valgrind --separate-callers=N keeps them apart"));
    callgrind.graph.function_count = callgrind.functions.count;
    return reading_locate(reading, lines.number, cost_graph_make_samples(&callgrind.graph));
}
