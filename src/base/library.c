#include "base/library.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

static const struct library_description descriptions[LIBRARY_COUNT] = {
    [LIBRARY_SNAPPY] = {"snappy", "Parquet", {"libsnappy.so.1"}, "libsnappy1v5"},
    [LIBRARY_DEBUGINFOD] = {"debuginfod",
                            "fetching from DEBUGINFOD_URLS",
                            {"libdebuginfod.so.1"},
                            "libdebuginfod1"},
    [LIBRARY_EXPAT] = {"expat", "reading XML", {"libexpat.so.1"}, "libexpat1"},
    [LIBRARY_CURL] = {"curl", "reading a URL", {"libcurl.so.4", "libcurl-gnutls.so.4"}, "libcurl4"},
    [LIBRARY_CAPSTONE] = {"capstone",
                          "disassembly",
                          {"libcapstone.so.5", "libcapstone.so.4"},
                          "libcapstone5 or libcapstone4"},
};

const struct library_description *library_describe(enum library library)
{
    return &descriptions[library];
}

static enum status open_library(const struct library_description *description, void **handle)
{
    /* A library that is there and broken says more than one that is absent. */
    char cause[256] = "";
    for (size_t i = 0; i < COUNT_OF(description->sonames) && description->sonames[i]; i++) {
        const char *soname = description->sonames[i];
        if ((*handle = dlopen(soname, RTLD_NOW | RTLD_LOCAL)))
            return STATUS_OK;
        const char *error = dlerror();
        if (error && strncmp(error, soname, strlen(soname)) != 0)
            snprintf(cause, sizeof cause, " (%s)", error);
    }
    return FAIL(STATUS_LIMIT, "%s needs %s, which cannot be loaded%s; install %s",
                description->purpose, description->sonames[0], cause, description->package);
}

static enum status find_symbols(const struct library_description *description, void *handle,
                                const struct library_symbol *symbols, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        void *address;
        memcpy(&address, symbols[i].pointer, sizeof address);
        if (address) /* Another thread may be calling through it. */
            continue;
        if (!(address = dlsym(handle, symbols[i].name)))
            return FAIL(STATUS_LIMIT, "%s needs %s, which this lib%s lacks; install a newer %s",
                        description->purpose, symbols[i].name, description->name,
                        description->package);
        memcpy(symbols[i].pointer, &address, sizeof address);
    }
    return STATUS_OK;
}

enum status library_load(enum library library, const struct library_symbol *symbols, size_t count)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static void *handles[LIBRARY_COUNT];
    pthread_mutex_lock(&lock);
    enum status status =
        handles[library] ? STATUS_OK : open_library(&descriptions[library], &handles[library]);
    if (status == STATUS_OK)
        status = find_symbols(&descriptions[library], handles[library], symbols, count);
    pthread_mutex_unlock(&lock);
    return status;
}
