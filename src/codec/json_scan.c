/* The grammar is written once, over three ways to skip runs of plain characters and digits. Each
 * entry point is compiled for each way, with the choice folded in as a constant. */
#include "codec/json.h"

#include "base/utf8.h"
#include "base/vector.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#define INLINE static inline __attribute__((always_inline))

/* Scanning functions return where they stopped, or null with `error` set. */
struct scan {
    const char *end;
    struct json_error *error;
    enum json_path path;
};

INLINE const char *reject(struct scan scan, const char *at, const char *cause)
{
    bool is_cut = at >= scan.end;
    *scan.error = (struct json_error){is_cut ? "the text ends inside a value" : cause, at, is_cut};
    return NULL;
}

INLINE char peek(struct scan scan, const char *at)
{
    return (char)(at < scan.end ? *at : '\0');
}

INLINE const char *skip_space(struct scan scan, const char *at)
{
    while (at < scan.end && (uint8_t)*at <= ' ' && is_space(*at))
        at++;
    return at;
}

#ifdef __x86_64__
/* Stops at the first byte that is not plain, or with less than a vector left. */
__attribute__((target("avx2"))) static const char *skip_plain_avx2(const char *at, const char *end)
{
    for (; end - at >= 32; at += 32) {
        __m256i bytes = _mm256_loadu_si256((const void *)at);
        __m256i marks = _mm256_or_si256(_mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('"')),
                                        _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('\\')));
        marks = _mm256_or_si256(marks, _mm256_cmpgt_epi8(_mm256_set1_epi8(' '), bytes));
        unsigned mask = (unsigned)_mm256_movemask_epi8(marks);
        if (mask)
            return at + __builtin_ctz(mask);
    }
    return at;
}
#endif

/* Plain is ASCII that stands for itself in a string. */
INLINE const char *skip_plain(struct scan scan, const char *at)
{
#ifdef HAS_VECTORS
    while (scan.path != JSON_PATH_PORTABLE && scan.end - at >= VECTOR_BYTES) {
        uint32_t stops = vector_mask(vector_string_stops(vector_load(at)));
        if (stops)
            return at + __builtin_ctz(stops);
        at += VECTOR_BYTES;
#ifdef __x86_64__
        if (scan.path == JSON_PATH_AVX2)
            at = skip_plain_avx2(at, scan.end);
#endif
    }
#endif
    while (at < scan.end && (int8_t)*at >= ' ' && *at != '"' && *at != '\\')
        at++;
    return at;
}

INLINE const char *skip_digits(struct scan scan, const char *at)
{
#ifdef HAS_VECTORS
    if (scan.path != JSON_PATH_PORTABLE && scan.end - at >= VECTOR_BYTES) {
        uint32_t others = vector_mask(~vector_digits(vector_load(at)));
        if (others)
            return at + __builtin_ctz(others);
    }
#endif
    while (at < scan.end && is_digit(*at))
        at++;
    return at;
}

/* Samples come as long lists of whole numbers. This passes several "DIGITS," or "DIGITS, " at a
 * time, and leaves anything else, right or wrong, to the general grammar. */
INLINE const char *skip_whole_items(struct scan scan, const char *at)
{
#ifdef HAS_VECTORS
    while (scan.path != JSON_PATH_PORTABLE && scan.end - at >= 2 * VECTOR_BYTES) {
        vector low = vector_load(at), high = vector_load(at + VECTOR_BYTES);
        uint32_t digits = vector_pair_mask(vector_digits(low), vector_digits(high));
        uint32_t commas = vector_pair_mask(low == ',', high == ',');
        uint32_t zeros = vector_pair_mask(low == '0', high == '0');
        uint32_t spaces = vector_pair_mask(low == ' ', high == ' ') & (commas << 1 | 1);
        uint32_t starts = (commas | spaces) << 1 | 1;
        uint32_t faults = ~(digits | commas | spaces) | (starts & (commas | (zeros & digits >> 1)));
        commas &= (faults - 1) & ~faults;
        if (commas != 0)
            at += 32 - __builtin_clz(commas);
        if (commas == 0 || faults != 0)
            break;
    }
#endif
    return skip_space(scan, at);
}

/* One escape or one character that is not ASCII. */
static const char *scan_special(const char *at, const char *end, struct json_error *error)
{
    struct scan scan = {end, error, JSON_PATH_PORTABLE};
    if (at >= end || (uint8_t)*at < ' ')
        return reject(scan, at, "a control character in a string");
    if (*at != '\\') {
        size_t length = utf8_character_length(slice_between(at, end));
        return length ? at + length : reject(scan, at, "a string that is not UTF-8");
    }
    char escaped = peek(scan, ++at);
    if (escaped != 'u')
        return escaped && strchr("\"\\/bfnrt", escaped) ? at + 1
                                                        : reject(scan, at, "an unknown escape");
    for (int i = 0; i < 4; i++)
        if (hex_digit(peek(scan, ++at)) < 0)
            return reject(scan, at, "expected four hexadecimal digits");
    return at + 1;
}

INLINE const char *scan_string(struct scan scan, const char *at)
{
    for (at++; at; at = scan_special(at, scan.end, scan.error)) {
        at = skip_plain(scan, at);
        if (__builtin_expect(peek(scan, at) == '"', 1))
            return at + 1;
    }
    return NULL;
}

INLINE const char *scan_number(struct scan scan, const char *at)
{
    at += *at == '-';
    const char *next = skip_digits(scan, at);
    if (next == at)
        return reject(scan, at, "expected a digit");
    if (*at == '0' && next > at + 1)
        return reject(scan, at, "a number with a leading zero");
    if (peek(scan, next) == '.') {
        at = next + 1;
        if ((next = skip_digits(scan, at)) == at)
            return reject(scan, at, "expected a digit");
    }
    if ((peek(scan, next) | 0x20) == 'e') {
        at = next + 1;
        at += peek(scan, at) == '+' || peek(scan, at) == '-';
        if ((next = skip_digits(scan, at)) == at)
            return reject(scan, at, "expected a digit");
    }
    return next;
}

INLINE const char *scan_scalar(struct scan scan, const char *at, enum json_type *type)
{
    char first = peek(scan, at);
    if (first == '"') {
        *type = JSON_STRING;
        return scan_string(scan, at);
    }
    if (is_digit(first) || first == '-') {
        *type = JSON_NUMBER;
        return scan_number(scan, at);
    }
    *type = first == 't' ? JSON_TRUE : first == 'f' ? JSON_FALSE : JSON_NULL;
    for (const char *word = first == 't' ? "true" : first == 'f' ? "false" : "null"; *word; word++)
        if (peek(scan, at++) != *word)
            return reject(scan, at - 1, "expected a value");
    return at;
}

/* A member's name and its colon. */
INLINE const char *scan_key(struct scan scan, const char *at, struct slice *key)
{
    if (peek(scan, at) != '"')
        return reject(scan, at, "expected a name in double quotes");
    const char *next = scan_string(scan, at);
    if (!next)
        return NULL;
    *key = slice_between(at, next);
    next = skip_space(scan, next);
    return peek(scan, next) == ':' ? skip_space(scan, next + 1)
                                   : reject(scan, next, "expected ':'");
}

INLINE const char *reject_separator(struct scan scan, const char *at, char closer)
{
    return reject(scan, at, closer == '}' ? "expected ',' or '}'" : "expected ',' or ']'");
}

/* In ASCII, each closing bracket is two after its opening one. */
INLINE char closer_of(char opener)
{
    return (char)(opener + 2);
}

INLINE const char *scan_container(struct scan scan, const char *at)
{
    char outer[JSON_DEPTH_MAX];
    size_t depth = 0;
    char closer = '\0';
    for (;;) {
        if (closer == ']' && is_digit(peek(scan, at)))
            at = skip_whole_items(scan, at);
        char first = peek(scan, at);
        bool needs_item = false;
        enum json_type type;
        if (first == '{' || first == '[') {
            if (depth == JSON_DEPTH_MAX)
                return reject(scan, at, "nesting deeper than the limit of 1024");
            outer[depth++] = closer;
            closer = closer_of(first);
            at = skip_space(scan, at + 1);
            needs_item = peek(scan, at) != closer;
        } else if (!(at = scan_scalar(scan, at, &type))) {
            return NULL;
        }
        while (!needs_item) {
            at = skip_space(scan, at);
            if ((needs_item = peek(scan, at) == ',')) {
                at = skip_space(scan, at + 1);
                break;
            }
            if (depth == 0 || peek(scan, at) != closer)
                return reject_separator(scan, at, closer);
            at++;
            closer = outer[--depth];
            if (depth == 0)
                return at;
        }
        struct slice key;
        if (closer == '}' && !(at = scan_key(scan, at, &key)))
            return NULL;
    }
}

INLINE const char *scan_value(struct scan scan, const char *at, struct json *value)
{
    char first = peek(scan, at);
    value->type = first == '{' ? JSON_OBJECT : JSON_ARRAY;
    const char *next = first == '{' || first == '[' ? scan_container(scan, at)
                                                    : scan_scalar(scan, at, &value->type);
    value->text = slice_between(at, next ? next : at);
    return next;
}

INLINE const char *scan_item(struct scan scan, struct json_iterator *iterator, struct json *key,
                             struct json *value)
{
    const char *at = skip_space(scan, iterator->at);
    if (peek(scan, at) == iterator->closer) {
        at = skip_space(scan, at + 1);
        return at == scan.end ? NULL : reject(scan, at, "text after the value");
    }
    if (!iterator->is_first) {
        if (peek(scan, at) != ',')
            return reject_separator(scan, at, iterator->closer);
        at = skip_space(scan, at + 1);
    }
    iterator->is_first = false;
    *key = (struct json){.type = iterator->closer == '}' ? JSON_STRING : JSON_ABSENT};
    if (iterator->closer == '}' && !(at = scan_key(scan, at, &key->text)))
        return NULL;
    return scan_value(scan, at, value);
}

struct variant {
    const char *(*value)(struct slice text, struct json *value, struct json_error *error);
    const char *(*item)(struct json_iterator *iterator, struct json *key, struct json *value);
};

#define DEFINE_VARIANT(name, path, ...)                                                            \
    __VA_ARGS__ static const char *name##_value(struct slice text, struct json *value,             \
                                                struct json_error *error)                          \
    {                                                                                              \
        return scan_value((struct scan){text.data + text.length, error, path}, text.data, value);  \
    }                                                                                              \
    __VA_ARGS__ static const char *name##_item(struct json_iterator *iterator, struct json *key,   \
                                               struct json *value)                                 \
    {                                                                                              \
        struct scan scan = {iterator->end, &iterator->error, path};                                \
        return scan_item(scan, iterator, key, value);                                              \
    }                                                                                              \
    static const struct variant name = {name##_value, name##_item}

DEFINE_VARIANT(portable, JSON_PATH_PORTABLE, );
#ifdef HAS_VECTORS
DEFINE_VARIANT(vectors, JSON_PATH_VECTORS, );
#endif
#ifdef __x86_64__
DEFINE_VARIANT(avx2, JSON_PATH_AVX2, __attribute__((target("avx2,bmi"))));
#endif

static const struct variant *chosen = &portable;

bool json_use_path(enum json_path path)
{
    const struct variant *wanted = path == JSON_PATH_PORTABLE ? &portable : NULL;
#ifdef HAS_VECTORS
    if (path == JSON_PATH_VECTORS)
        wanted = &vectors;
#endif
#ifdef __x86_64__
    __builtin_cpu_init();
    if (path == JSON_PATH_AVX2 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi"))
        wanted = &avx2;
#endif
    chosen = wanted ? wanted : chosen;
    return wanted != NULL;
}

__attribute__((constructor)) static void choose_path(void)
{
    if (!json_use_path(JSON_PATH_AVX2))
        json_use_path(JSON_PATH_VECTORS);
}

bool json_take(struct slice *text, struct json *value, struct json_error *error)
{
    *error = (struct json_error){0};
    struct slice rest = text->data ? slice_trim_start(*text) : SLICE("");
    if (!chosen->value(rest, value, error))
        return false;
    *text = slice_skip(rest, value->text.length);
    return true;
}

bool json_parse(struct slice text, struct json *value, struct json_error *error)
{
    if (!json_take(&text, value, error))
        return false;
    text = slice_trim_start(text);
    if (text.length > 0)
        *error = (struct json_error){"text after the value", text.data, false};
    return text.length == 0;
}

struct json_iterator json_iterate(struct slice text)
{
    text = slice_trim_start(text);
    if (text.length == 0 || (text.data[0] != '{' && text.data[0] != '['))
        return (struct json_iterator){.error = {"expected '{' or '['", text.data, false}};
    return (struct json_iterator){.at = text.data + 1,
                                  .end = text.data + text.length,
                                  .closer = closer_of(text.data[0]),
                                  .is_first = true};
}

bool json_next(struct json_iterator *iterator, struct json *key, struct json *value)
{
    struct json unwanted;
    if (iterator->closer && (iterator->at = chosen->item(iterator, key ? key : &unwanted, value)))
        return true;
    iterator->closer = '\0';
    return false;
}
