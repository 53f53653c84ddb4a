/* With sort.c and digest.c: code that needs no C library, so that it links for any machine, and
 * that inlines several levels deep, from a header and with LTO from the other unit. */
#define INLINED static inline __attribute__((always_inline))

struct item {
    unsigned key, weight;
};

extern volatile unsigned sink;

unsigned digest(const struct item *items, unsigned count);
__attribute__((cold)) void complain(unsigned key);

INLINED unsigned rotate(unsigned value, unsigned bits)
{
    sink = bits;
    return value << bits | value >> (32 - bits);
}

INLINED unsigned mix(unsigned state, unsigned value)
{
    if (value & 1)
        state ^= rotate(value, 5);
    return rotate(state, 13) * 5 + sink;
}

INLINED unsigned rank(const struct item *item)
{
    return item->weight ? mix(item->key, item->weight) : item->key;
}
