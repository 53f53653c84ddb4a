/* The demo's benchmark: counts the words of a generated text. Usage: wordcount RUN_DIRECTORY */
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "instruments.h"

#define APART __attribute__((noipa))

enum {
    ROUNDS = 5,
    WORDS = 3000000,
    VOCABULARY = 2000,
    BUCKETS = 512,
    WORD_BYTES = 24
};

struct entry {
    char *word;
    uint32_t next;
    uint32_t count;
};

struct table {
    uint32_t buckets[BUCKETS];
    struct entry *entries;
    uint32_t count;
    uint32_t capacity;
};

static inline uint32_t next_random(uint64_t *state)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(*state >> 33);
}

APART static void generate_word(uint64_t *state, char word[WORD_BYTES])
{
    uint64_t spelling = next_random(state) % VOCABULARY;
    uint32_t length = 4 + next_random(&spelling) % (WORD_BYTES - 5);
    for (uint32_t i = 0; i < length; i++)
        word[i] = (char)('a' + next_random(&spelling) % 26);
    word[length] = '\0';
}

APART static uint32_t hash_word(const char *word)
{
    uint32_t hash = 2166136261U;
    for (; *word; word++)
        hash = (hash ^ (uint8_t)*word) * 16777619U;
    return hash;
}

APART static bool is_same_word(const char *a, const char *b)
{
    while (*a && *a == *b)
        a++, b++;
    return *a == *b;
}

APART static char *copy_word(const char *word)
{
    size_t bytes = strlen(word) + 1;
    return memcpy(traced_resize(NULL, 0, bytes), word, bytes);
}

APART static void grow_table(struct table *table)
{
    size_t old_bytes = table->capacity * sizeof *table->entries;
    table->capacity = table->capacity ? table->capacity * 4 : 64;
    table->entries =
        traced_resize(table->entries, old_bytes, table->capacity * sizeof *table->entries);
}

APART static void count_word(struct table *table, const char *word)
{
    uint32_t *bucket = &table->buckets[hash_word(word) % BUCKETS];
    for (uint32_t id = *bucket; id != 0; id = table->entries[id - 1].next) {
        if (is_same_word(table->entries[id - 1].word, word)) {
            table->entries[id - 1].count++;
            return;
        }
    }
    if (table->count == table->capacity)
        grow_table(table);
    table->entries[table->count] = (struct entry){copy_word(word), *bucket, 1};
    *bucket = ++table->count;
}

APART static void run_round(void)
{
    struct table table = {0};
    uint64_t state = 1;
    for (int i = 0; i < WORDS; i++) {
        char word[WORD_BYTES];
        generate_word(&state, word);
        count_word(&table, word);
    }
    for (uint32_t i = 0; i < table.count; i++)
        traced_free(table.entries[i].word, strlen(table.entries[i].word) + 1);
    traced_free(table.entries, table.capacity * sizeof *table.entries);
}

static long long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

int main(int argc, char **argv)
{
    if (argc != 2 || chdir(argv[1]) != 0) {
        fputs("usage: wordcount RUN_DIRECTORY\n", stderr);
        return 2;
    }
    printf("counting %d words, %d times\n", WORDS, ROUNDS);
    FILE *results = open_artifact("bench.jsonl");
    fputs("{\"event\":\"bench_end\",\"name\":\"wordcount\",\"sample_ns\":[", results);
    instruments_start();
    for (int round = 0; round < ROUNDS; round++) {
        long long start = now_ns();
        run_round();
        fprintf(results, "%s%lld", round ? "," : "", now_ns() - start);
    }
    instruments_stop();
    fprintf(results, "],\"alloc_bytes\":%zu}\n", traced_bytes() / ROUNDS);
    return fclose(results) != 0;
}
