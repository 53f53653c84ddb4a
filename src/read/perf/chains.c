#include "read/perf/chains.h"

#include "base/hash.h"

enum {
    KNOWN_COUNT = 4096,
    WORDS_MAX_BYTES = 1024 * 1024
};

enum status chains_find(struct arena *arena, struct chain_memory *memory, struct slice words,
                        struct chain_setting setting, struct known_chain **place, bool *is_known)
{
    if (!memory->known)
        TRY(ARENA_NEW(arena, memory->known, KNOWN_COUNT));
    uint64_t hash = hash_bytes(words.data, words.length) + setting.generation;
    struct known_chain *known = *place = &memory->known[hash % KNOWN_COUNT];
    *is_known = known->length == words.length && known->setting.generation == setting.generation &&
                known->setting.kernel_generation == setting.kernel_generation &&
                known->setting.mode == setting.mode &&
                known->setting.frames_max == setting.frames_max &&
                memcmp(memory->words.items + known->position, words.data, words.length) == 0;
    return STATUS_OK;
}

enum status chains_keep(struct arena *arena, struct chain_memory *memory, struct slice words,
                        struct known_chain chain, struct known_chain *place)
{
    if (memory->words.count + words.length > WORDS_MAX_BYTES) {
        memset(memory->known, 0, KNOWN_COUNT * sizeof *memory->known);
        memory->words.count = 0;
    }
    TRY(ARRAY_RESERVE(arena, memory->words, words.length));
    chain.position = memory->words.count;
    chain.length = (uint32_t)words.length;
    memcpy(memory->words.items + chain.position, words.data, words.length);
    memory->words.count += chain.length;
    *place = chain;
    return STATUS_OK;
}
