#include "symbolize/short_name.h"

#include "base/utf8.h"

#define ELLIPSIS "…"

struct shortener {
    struct slice rest;
    char *text;
    size_t length;
    size_t start;                /* of the result in `text`, after any return type */
    size_t word_start;           /* after the latest space that may end a return type */
    unsigned space_count, depth; /* the latter of the brackets that are kept */
    bool marks_gaps;
    bool follows_name, follows_arguments, has_met_parameters, has_met_dot;
};

static bool is_word_character(char c)
{
    return is_digit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_' || c == '$' ||
           (c & 0x80);
}

static bool take_any(struct slice *text, const char *const *choices)
{
    for (; *choices; choices++)
        if (slice_take(text, *choices))
            return true;
    return false;
}

static bool starts_with_any(struct slice text, const char *const *choices)
{
    return take_any(&text, choices);
}

/* The length of the identifier at the front. The sign of an operator is part of it. */
static size_t word_length(struct slice text)
{
    static const char *const signs[] = {
        "<=>", "<<=", ">>=", "->*", "<<", ">>", "<=", ">=", "->", "()", "[]", "<", ">", NULL};
    size_t length = 0;
    while (length < text.length && is_word_character(text.data[length]))
        length++;
    struct slice rest = slice_skip(text, length);
    if (slice_is(slice_head(text, length), "operator") && !take_any(&rest, signs))
        while (rest.length > 0 && rest.data[0] && strchr("+-*/%^&|~!=,", rest.data[0]))
            rest = slice_skip(rest, 1);
    return text.length - rest.length;
}

/* The length of the brackets at the front, with what they hold; 0 when they never close. Within
 * other brackets, '<' and '>' may be comparisons. */
static size_t group_length(struct slice text)
{
    size_t others = 0, angles = 0;
    for (size_t at = 0; at < text.length;) {
        struct slice rest = slice_skip(text, at);
        size_t skipped = slice_starts_with(rest, "->") ? 2 : word_length(rest);
        char c = skipped > 0 ? '\0' : text.data[at];
        at += MAX(skipped, 1);
        if (c == '(' || c == '[')
            others++;
        else if ((c == ')' || c == ']') && others-- == 0)
            return 0;
        else if (others == 0 && (c == '<' || c == '>'))
            angles = c == '<' ? angles + 1 : angles - 1;
        if (others == 0 && angles == 0)
            return at;
    }
    return 0;
}

static void append(struct shortener *shortener, struct slice text)
{
    memcpy(shortener->text + shortener->length, text.data, text.length);
    shortener->length += text.length;
}

static void keep(struct shortener *shortener, size_t length)
{
    append(shortener, slice_head(shortener->rest, length));
    shortener->rest = slice_skip(shortener->rest, length);
}

/* A name that its producer cut short ends within the brackets. */
static void drop_group(struct shortener *shortener, bool is_marked)
{
    size_t length = group_length(shortener->rest);
    struct slice group = slice_head(shortener->rest, length ? length : SIZE_MAX);
    if (is_marked && shortener->marks_gaps) {
        append(shortener, slice_head(group, 1));
        append(shortener, group.length > 2 ? SLICE(ELLIPSIS) : SLICE(""));
        append(shortener, slice_skip(group, length ? length - 1 : SIZE_MAX));
    }
    shortener->rest = slice_skip(shortener->rest, group.length);
}

/* Only a C++ template and a Java method are written with their return type. */
static void drop_parameters(struct shortener *shortener)
{
    static const char *const qualifiers[] = {" const", " volatile", " &&", " &", " noexcept", NULL};
    if (!shortener->has_met_parameters && shortener->depth == 0) {
        if (shortener->follows_arguments || (shortener->has_met_dot && shortener->space_count == 1))
            shortener->start = shortener->word_start;
        shortener->has_met_parameters = true;
    }
    drop_group(shortener, true);
    while (take_any(&shortener->rest, qualifiers))
        ;
}

/* Rust writes `f::<T>`. What else may follow "::" names a scope or a function. */
static bool take_turbofish(struct slice *text)
{
    static const char *const names[] = {"::<impl ",   "::<lambda",  "::<unnamed",   "::<init>",
                                        "::<clinit>", "::<module>", "::<anonymous", NULL};
    return slice_starts_with(*text, "::<") && !starts_with_any(*text, names) &&
           slice_take(text, "::");
}

static void keep_sign(struct shortener *shortener)
{
    char c = shortener->rest.data[0];
    bool is_after_name = shortener->follows_name;
    bool is_arrow = slice_starts_with(shortener->rest, "->");
    keep(shortener, is_arrow ? 2 : 1);
    /* These end `new[]`, `<init>`, LLVM's 'lambda', and the type of a conversion operator. */
    shortener->follows_name = ((c == ']' || c == '>') && shortener->depth > 0) ||
                              (is_after_name && c && strchr("'*&", c));
    shortener->follows_arguments = false;
    if (c == '(' || c == '<' || c == '{' || c == '[')
        shortener->depth++;
    else if (c == ')' || c == '>' || c == '}' || c == ']')
        shortener->depth -= shortener->depth > 0;
    else if (c == '.')
        shortener->has_met_dot = true;
    else if (c == ' ' && shortener->depth == 0) {
        shortener->word_start = shortener->length;
        shortener->space_count++;
        shortener->has_met_dot = false;
    }
}

/* The space in `operator new` ends no return type, and that in `operator< <int>` goes. */
static void keep_word(struct shortener *shortener, size_t length)
{
    struct slice word = slice_head(shortener->rest, length);
    keep(shortener, length);
    if (slice_is(word, "operator") && slice_starts_with(shortener->rest, " "))
        keep(shortener, 1);
    else if (slice_starts_with(word, "operator<") && slice_starts_with(shortener->rest, " <"))
        shortener->rest = slice_skip(shortener->rest, 1);
    shortener->follows_name = true;
    shortener->follows_arguments = false;
}

static void step(struct shortener *shortener)
{
    static const char *const go_arguments[] = {"[go.shape.", "[...]", NULL};
    struct slice *rest = &shortener->rest;
    bool follows_name = shortener->follows_name;
    if (shortener->length == 0 && slice_starts_with(*rest, "decltype (")) {
        slice_take(rest, "decltype ");
        drop_group(shortener, false);
    } else if (word_length(*rest) > 0) {
        keep_word(shortener, word_length(*rest));
    } else if (follows_name && slice_starts_with(*rest, "[abi:")) {
        drop_group(shortener, false);
    } else if (follows_name && (take_turbofish(rest) || rest->data[0] == '<' ||
                                starts_with_any(*rest, go_arguments))) {
        drop_group(shortener, true);
        shortener->follows_arguments = true;
    } else if (follows_name && rest->data[0] == '(') {
        drop_parameters(shortener);
    } else {
        keep_sign(shortener);
    }
}

static enum status shorten(struct arena *arena, struct slice name, bool marks_gaps,
                           struct slice *result)
{
    struct shortener shortener = {name, .marks_gaps = marks_gaps};
    /* A mark is at most two bytes longer than the three or more that it stands for. */
    TRY(ARENA_NEW(arena, shortener.text, (marks_gaps ? 2 : 1) * name.length + 1));
    while (shortener.rest.length > 0)
        step(&shortener);
    *result = slice_between(shortener.text + shortener.start, shortener.text + shortener.length);
    *result = result->length > 0 ? *result : name;
    return STATUS_OK;
}

enum status short_name(struct arena *arena, struct slice name, struct slice *result)
{
    return shorten(arena, name, false, result);
}

/* What follows the name's outermost scope, from the separator on; empty when there is no scope. A
 * dot may also begin the compiler's mark on a copy of a function: `parse.cold`, `parse.isra.0`. */
static struct slice without_outer_scope(struct slice name, bool is_cxx)
{
    bool has_suffix = is_digit(name.data[name.length - 1]) || slice_ends_with(name, ".cold");
    for (size_t at = 1; at + 1 < name.length; at++) {
        struct slice rest = slice_skip(name, at);
        if (slice_starts_with(rest, "operator ") || slice_starts_with(rest, " [clone"))
            break;
        if (is_cxx ? slice_starts_with(rest, "::")
                   : (rest.data[0] == '/' || (rest.data[0] == '.' && !has_suffix)) &&
                         is_word_character(rest.data[1]))
            return rest;
    }
    return SLICE("");
}

enum status fit_name(struct arena *arena, struct slice name, size_t width, struct slice *result)
{
    *result = name;
    if (utf8_count(name) > width)
        TRY(shorten(arena, name, true, result));
    bool is_cxx = slice_contains(*result, "::");
    struct slice kept = *result;
    size_t count = utf8_count(kept);
    if (count <= width)
        return STATUS_OK;
    for (struct slice inner;
         count >= width && (inner = without_outer_scope(kept, is_cxx)).length > 0; kept = inner)
        count -= utf8_count(slice_between(kept.data, inner.data));
    if (kept.length == result->length)
        return STATUS_OK;
    const char *marked;
    TRY(arena_format(arena, &marked, ELLIPSIS "%.*s", SLICE_FORMAT(kept)));
    *result = slice_of(marked);
    return STATUS_OK;
}
