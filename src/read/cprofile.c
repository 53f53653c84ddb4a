/* What Python's cProfile and profile modules save: a marshalled dictionary from each function,
 * (file, line, name), to (primitive calls, calls, own seconds, inclusive seconds, callers).
 * cProfile gives the four numbers for each caller too; profile gives only a count. */
#include "read/readers.h"

#include <math.h>

#include "read/callgrind/graph.h"

enum {
    MARSHAL_IS_KEPT = 0x80, /* a later object may refer to this one by its number */
    NESTING_MAX = 8,
    SIGNATURE_BYTES = 8,
};

enum kind {
    KIND_UNFINISHED,
    KIND_END, /* of a dictionary */
    KIND_NUMBER,
    KIND_TEXT,
    KIND_TUPLE,
    KIND_DICTIONARY, /* its items are keys and values in turn */
};

struct object {
    enum kind kind;
    double number;
    struct slice text;
    struct object *items;
    uint32_t count;
};

enum {
    TYPE_CALLS,
    TYPE_TIME,
    TYPE_COUNT
};

struct cprofile {
    struct reading *reading;
    struct slice whole, rest;
    ARRAY(struct object) kept;
    struct cost_graph graph;
};

bool cprofile_detect(const struct probe *probe)
{
    struct slice start = slice_head(probe->bytes, SIGNATURE_BYTES);
    if (start.length < SIGNATURE_BYTES || (start.data[0] & 0x7f) != '{' || start.data[2] != 3)
        return false;
    bool is_small = (start.data[1] & 0x7f) == ')';
    char first = (char)(start.data[is_small ? 3 : 6] & 0x7f);
    return (is_small || (start.data[1] & 0x7f) == '(') && first != 0 && strchr("zZaAuts", first);
}

static enum status reject(const struct cprofile *file, const char *cause)
{
    return FAIL(STATUS_INPUT, "%s: byte %td: %s; the file is damaged, or is not cProfile's",
                file->reading->source->path, file->rest.data - file->whole.data, cause);
}

static enum status take_bytes(struct cprofile *file, size_t length, struct slice *bytes)
{
    if (length > file->rest.length)
        return reject(file, "it is cut short");
    *bytes = slice_head(file->rest, length);
    file->rest = slice_skip(file->rest, length);
    return STATUS_OK;
}

static enum status take_number(struct cprofile *file, size_t length, uint64_t *number)
{
    struct slice bytes = {0};
    TRY(take_bytes(file, length, &bytes));
    for (*number = 0; length-- > 0;)
        *number = *number << 8 | (uint8_t)bytes.data[length];
    return STATUS_OK;
}

/* A count of 15-bit digits, the least first. */
static enum status take_long(struct cprofile *file, double *number)
{
    uint64_t count, digit;
    TRY(take_number(file, 4, &count));
    if (count > 4)
        return reject(file, "a count is negative or too large");
    for (int i = 0; i < (int)count; i++) {
        TRY(take_number(file, 2, &digit));
        *number += ldexp((double)digit, 15 * i);
    }
    return STATUS_OK;
}

static enum status take_object(struct cprofile *file, unsigned depth, struct object *object);

/* A dictionary has no `count`, but a mark at its end. */
static enum status take_items(struct cprofile *file, unsigned depth, uint64_t count,
                              struct object *object)
{
    ARRAY(struct object) items = {0};
    while (object->kind == KIND_DICTIONARY || items.count < count) {
        struct object item;
        TRY(take_object(file, depth + 1, &item));
        if (item.kind == KIND_END && (object->kind == KIND_TUPLE || items.count % 2 != 0))
            return reject(file, "a value is missing");
        if (item.kind == KIND_END)
            break;
        TRY(ARRAY_PUSH(file->reading->scratch, items, item));
    }
    object->items = items.items;
    object->count = items.count;
    return STATUS_OK;
}

static enum status take_body(struct cprofile *file, unsigned depth, char code,
                             struct object *object)
{
    uint64_t number = 0;
    size_t size_bytes = strchr("zZ)", code)        ? 1
                        : strchr("gI", code)       ? 8
                        : strchr("aAuts(ir", code) ? 4
                                                   : 0;
    TRY(take_number(file, size_bytes, &number));
    *object = (struct object){KIND_NUMBER};
    switch (code) {
    case '0':
        object->kind = KIND_END;
        return STATUS_OK;
    case 'i':
    case 'I':
        object->number = code == 'i' ? (int32_t)number : (double)(int64_t)number;
        return STATUS_OK;
    case 'l':
        return take_long(file, &object->number);
    case 'g':
        memcpy(&object->number, &number, sizeof number);
        return STATUS_OK;
    case '(':
    case ')':
    case '{':
        object->kind = code == '{' ? KIND_DICTIONARY : KIND_TUPLE;
        return take_items(file, depth, number, object);
    case 'c':
        return FAIL(
            STATUS_INPUT,
            "%s: holds compiled code, as `python -m profile` writes; run `python -m cProfile`",
            file->reading->source->path);
    case 'r':
        if (number >= file->kept.count || file->kept.items[number].kind == KIND_UNFINISHED)
            return reject(file, "a reference leads nowhere");
        *object = file->kept.items[number];
        return STATUS_OK;
    default:
        object->kind = KIND_TEXT;
        return code && strchr("zZaAuts", code)
                   ? take_bytes(file, number, &object->text)
                   : reject(file, "a value is of a type that Python 3's profiles do not hold");
    }
}

static enum status take_object(struct cprofile *file, unsigned depth, struct object *object)
{
    uint64_t code;
    uint32_t position = file->kept.count;
    if (depth > NESTING_MAX)
        return reject(file, "values are nested too deeply");
    TRY(take_number(file, 1, &code));
    if (code & MARSHAL_IS_KEPT)
        TRY(ARRAY_PUSH(file->reading->scratch, file->kept, (struct object){KIND_UNFINISHED}));
    TRY(take_body(file, depth, (char)(code & 0x7f), object));
    if (code & MARSHAL_IS_KEPT)
        file->kept.items[position] = *object;
    return STATUS_OK;
}

/* Whether it is a tuple whose items are as `shape` says: n for a number, t for text, d for a
 * dictionary. */
static bool has_shape(const struct object *object, const char *shape)
{
    bool fits = object->kind == KIND_TUPLE && object->count == strlen(shape);
    for (uint32_t i = 0; fits && i < object->count; i++)
        fits = object->items[i].kind == (shape[i] == 'n'   ? KIND_NUMBER
                                         : shape[i] == 't' ? KIND_TEXT
                                                           : KIND_DICTIONARY);
    return fits;
}

static enum status find_function(struct cprofile *file, const struct object *key,
                                 struct graph_cost *cost)
{
    if (!has_shape(key, "tnt") || !(key->items[1].number >= 0 && key->items[1].number <= INT32_MAX))
        return reject(file, "a function is not named by file, line and name");
    int32_t line = (int32_t)key->items[1].number;
    struct source_frame frame = {key->items[2].text, .line = line, .start_line = line};
    frame.file = slice_is(key->items[0].text, "~") ? SLICE("") : key->items[0].text; /* built in */
    *cost = (struct graph_cost){.callee = NO_CALLEE};
    TRY(profile_add_frame_location(file->graph.profile, &frame, &cost->location));
    cost->function = cost->location;
    file->graph.function_count = MAX(file->graph.function_count, cost->location + 1);
    return STATUS_OK;
}

/* A clock that steps back leaves a time a hair below 0. */
static enum status add_cost(struct cprofile *file, struct graph_cost cost, double calls,
                            double seconds)
{
    if (!(calls >= 0 && calls < 0x1p60 && fabs(seconds) < 1e9))
        return reject(file, "a count or a time is out of range");
    int64_t values[TYPE_COUNT] = {
        [TYPE_CALLS] = (int64_t)calls, [TYPE_TIME] = llround(fmax(seconds, 0) * 1e9)};
    return cost_graph_add(&file->graph, cost, values);
}

static enum status add_function(struct cprofile *file, const struct object *key,
                                const struct object *numbers)
{
    struct graph_cost own, call;
    if (!has_shape(numbers, "nnnnd"))
        return reject(file, "a function lacks its counts, times or callers");
    TRY(find_function(file, key, &own));
    double calls = numbers->items[1].number, inclusive_seconds = numbers->items[3].number;
    TRY(add_cost(file, own, calls, numbers->items[2].number));
    const struct object *callers = &numbers->items[4];
    for (uint32_t i = 0; i < callers->count; i += 2) {
        const struct object *edge = &callers->items[i + 1];
        if (edge->kind != KIND_NUMBER && !has_shape(edge, "nnnn"))
            return reject(file, "a caller lacks its counts or times");
        TRY(find_function(file, &callers->items[i], &call));
        call.callee = own.function;
        TRY(edge->kind == KIND_NUMBER
                ? add_cost(file, call, 0, inclusive_seconds * edge->number / fmax(calls, 1))
                : add_cost(file, call, 0, edge->items[3].number));
    }
    return STATUS_OK;
}

enum status cprofile_read(struct reading *reading)
{
    struct cprofile file = {reading, .graph = {reading->scratch}};
    struct object functions;
    TRY(input_load(reading->input, &file.whole));
    file.rest = file.whole;
    TRY(take_object(&file, 0, &functions));
    if (functions.kind != KIND_DICTIONARY || file.rest.length > 0)
        return reject(&file, "expected one dictionary of functions");
    TRY(reading_new_profile(reading, &file.graph.profile));
    TRY(profile_add_sample_type(file.graph.profile, SLICE("calls"), SLICE("count")));
    TRY(profile_add_sample_type(file.graph.profile, SLICE("time"), SLICE("nanoseconds")));
    for (uint32_t i = 0; i < functions.count; i += 2)
        TRY(add_function(&file, &functions.items[i], &functions.items[i + 1]));
    TRY(reading_caveat(reading, false,
                       "holds calls, not stacks: flat values are exact, but a function's callers "
                       "share its time in proportion, and `calls` has no callers"));
    return reading_locate(reading, 1, cost_graph_make_samples(&file.graph));
}
