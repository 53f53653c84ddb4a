/* Names the methods that HotSpot interprets, which its perf map calls "Interpreter". The JVM
 * exports tables of its own structures for debuggers, so no offset is fixed here. All memory comes
 * through a callback, and none is trusted. */
#pragma once

#include "base/arena.h"

/* The exports that describe the tables, in the order of HOTSPOT_SYMBOLS. */
#define HOTSPOT_SYMBOLS                                                                            \
    "gHotSpotVMStructs", "gHotSpotVMStructEntryArrayStride",                                       \
        "gHotSpotVMStructEntryTypeNameOffset", "gHotSpotVMStructEntryFieldNameOffset",             \
        "gHotSpotVMStructEntryOffsetOffset", "gHotSpotVMStructEntryAddressOffset",                 \
        "gHotSpotVMTypes", "gHotSpotVMTypeEntryArrayStride", "gHotSpotVMTypeEntryTypeNameOffset",  \
        "gHotSpotVMTypeEntrySizeOffset"

enum {
    HOTSPOT_FIELD_COUNT = 11,
    /* An interpreted frame keeps its method this far below its frame pointer. */
    HOTSPOT_METHOD_SLOT_BYTES = 24,
};

/* Set `read` and `context`, and zero the rest. */
struct hotspot {
    bool (*read)(void *context, uint64_t address, void *buffer, size_t size_bytes);
    void *context;
    uint64_t fields[HOTSPOT_FIELD_COUNT], pool_header_bytes;
    uint64_t interpreter_start, interpreter_limit;
};

/* False until the JVM has made its interpreter. `symbols` are the addresses of HOTSPOT_SYMBOLS. */
bool hotspot_start(struct hotspot *hotspot, const uint64_t *symbols);
/* As the perf map has it: "long a.Hot.run(int, byte[])". Empty when `method` is none. */
enum status hotspot_name_method(const struct hotspot *hotspot, struct arena *arena, uint64_t method,
                                struct slice *name);
