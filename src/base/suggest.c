#include "base/suggest.h"

#include <stdio.h>

#include "base/status.h"

enum {
    WORD_MAX_BYTES = 63
};

static bool same_letter(char a, char b)
{
    return (a == '_' ? '-' : a | 0x20) == (b == '_' ? '-' : b | 0x20);
}

/* Insertions, deletions, substitutions and swaps of neighbours each cost one. */
static size_t edit_distance(struct slice a, struct slice b)
{
    uint8_t cost[WORD_MAX_BYTES + 1][WORD_MAX_BYTES + 1];
    for (size_t i = 0; i <= a.length; i++) {
        for (size_t j = 0; j <= b.length; j++) {
            int best = (int)(i + j);
            if (i > 0 && j > 0)
                best = MIN(MIN(cost[i - 1][j], cost[i][j - 1]) + 1,
                           cost[i - 1][j - 1] + !same_letter(a.data[i - 1], b.data[j - 1]));
            if (i > 1 && j > 1 && a.data[i - 1] == b.data[j - 2] && a.data[i - 2] == b.data[j - 1])
                best = MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = (uint8_t)best;
        }
    }
    return cost[a.length][b.length];
}

void suggestion_offer(struct suggestion *suggestion, const char *candidate)
{
    struct slice word = slice_head(suggestion->word, WORD_MAX_BYTES);
    struct slice known = slice_head(slice_of(candidate), WORD_MAX_BYTES);
    size_t distance = edit_distance(word, known);
    size_t tolerance = MAX(1, (word.length + 1) / 3);
    if (word.length >= 3 && memmem(known.data, known.length, word.data, word.length))
        distance = MIN(distance, tolerance);
    if (distance <= tolerance && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}

const char *suggestion_text(struct suggestion *suggestion, const char *prefix,
                            const char *otherwise)
{
    if (!suggestion->best)
        return otherwise;
    snprintf(suggestion->text, sizeof suggestion->text, "did you mean %s%s?", prefix,
             suggestion->best);
    return suggestion->text;
}
