#include "mix.h"

volatile unsigned sink;

__attribute__((noinline)) void complain(unsigned key)
{
    sink = mix(key, sink);
}

unsigned digest(const struct item *items, unsigned count)
{
    unsigned state = 7;
    for (unsigned i = 0; i < count; i++)
        state = mix(state, rank(&items[i]));
    return state;
}
