/* Each parser by itself, on the file `input` in the working directory. `turn` varies the options.
 * They return whatever the parser does, and a refusal is no fault. */
#pragma once

#include "base/slice.h"
#include "base/status.h"

struct trial {
    const char *format; /* for parse_artifact(); null to detect it */
    size_t turn;
};

typedef enum status parser(struct trial trial);

parser parse_artifact, parse_criterion, parse_maps, parse_perf_map, parse_catalog,
    parse_suppressions, parse_names, parse_categories, parse_binary, parse_wasm, parse_kallsyms,
    parse_store;

/* An entry of the cache, after its header. Its checksums must stop whatever is damaged. */
enum status fuzz_symbol_cache(struct slice bytes);
