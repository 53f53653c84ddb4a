/* Libraries that are loaded when a feature first needs them. Linking them would slow every start,
 * and would keep profctl from starting at all where one is absent. A library stays loaded.
 *
 *     static struct { LIBRARY_FUNCTION(XML_Parse); } expat;
 *     static const struct library_symbol symbols[] = {LIBRARY_SYMBOL(expat, XML_Parse)};
 *     TRY(library_load(LIBRARY_EXPAT, symbols, COUNT_OF(symbols)));
 *     expat.XML_Parse(...);
 */
#pragma once

#include <stddef.h>

#include "base/status.h"

enum library {
    LIBRARY_SNAPPY,
    LIBRARY_DEBUGINFOD,
    LIBRARY_EXPAT,
    LIBRARY_CURL,
    LIBRARY_CAPSTONE,
    LIBRARY_COUNT,
};

struct library_description {
    const char *name;
    const char *purpose;    /* Completes "... needs the library". */
    const char *sonames[3]; /* Tried in order, up to the first null. */
    const char *package;    /* What brings it on Debian and Ubuntu. */
};

struct library_symbol {
    const char *name;
    void *pointer; /* The address of a function pointer, which starts as null. */
};

/* A member with the name and the type of a function that the library's header declares. */
#define LIBRARY_FUNCTION(name) __typeof__(name) *name
#define LIBRARY_SYMBOL(functions, member)                                                          \
    {                                                                                              \
        .name = #member, .pointer = &(functions).member                                            \
    }

const struct library_description *library_describe(enum library library);

/* Loads the library and sets each pointer that is still null. Any thread may call it, as often as
 * it likes. The failure is STATUS_LIMIT, and names the package to install. */
enum status library_load(enum library library, const struct library_symbol *symbols, size_t count);
