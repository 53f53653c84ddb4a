#include "base/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

struct regex {
    pcre2_code *code;
    pcre2_match_data *match;
    pcre2_match_context *context;
    struct slice pattern;
};

static void *allocate(size_t bytes, void *arena)
{
    return arena_allocate(arena, bytes, 1);
}

static void keep(void *memory, void *arena)
{
    (void)memory, (void)arena;
}

static enum status explain(enum status status, const char *origin, struct slice pattern, int error)
{
    PCRE2_UCHAR cause[200];
    pcre2_get_error_message(error, cause, sizeof cause);
    return FAIL(status, "%s: regular expression '%.*s': %s", origin, SLICE_FORMAT(pattern),
                (const char *)cause);
}

enum status regex_compile(struct arena *arena, struct slice pattern, const char *origin,
                          struct regex **regex)
{
    struct regex *made;
    TRY(ARENA_NEW(arena, made, 1));
    TRY(arena_copy(arena, pattern, &made->pattern));
    pcre2_general_context *memory = pcre2_general_context_create(allocate, keep, arena);
    pcre2_compile_context *context = memory ? pcre2_compile_context_create(memory) : NULL;
    if (!context)
        return STATUS_LIMIT;
    int error;
    PCRE2_SIZE offset;
    made->code = pcre2_compile((PCRE2_SPTR)made->pattern.data, pattern.length,
                               PCRE2_MATCH_INVALID_UTF | PCRE2_UCP, &error, &offset, context);
    if (!made->code)
        return explain(error == PCRE2_ERROR_HEAP_FAILED ? STATUS_LIMIT : STATUS_USAGE, origin,
                       pattern, error);
    made->match = pcre2_match_data_create(1, memory);
    made->context = pcre2_match_context_create(memory);
    *regex = made;
    return made->match && made->context ? STATUS_OK : STATUS_LIMIT;
}

enum status regex_search(struct regex *regex, struct slice text, bool *is_found)
{
    int result = pcre2_match(regex->code, (PCRE2_SPTR)(text.data ? text.data : ""), text.length, 0,
                             0, regex->match, regex->context);
    *is_found = result >= 0;
    if (result >= 0 || result == PCRE2_ERROR_NOMATCH)
        return STATUS_OK;
    return explain(STATUS_LIMIT, "cannot search", regex->pattern, result);
}
