#include "mix.h"

static struct item table[64];

INLINED void insert(struct item *items, unsigned at)
{
    for (; at > 0 && rank(&items[at - 1]) > rank(&items[at]); at--) {
        unsigned key = items[at].key;
        items[at].key = items[at - 1].key;
        items[at - 1].key = key;
    }
}

__attribute__((noinline)) static void sort(struct item *items, unsigned count)
{
    for (unsigned i = 1; i < count; i++) {
        if (items[i].key == 0xdead) {
            complain(rank(&items[i]));
            complain(i);
        }
        insert(items, i);
    }
}

int main(void)
{
    for (unsigned i = 0; i < 64; i++)
        table[i].key = mix(i, sink);
    sort(table, sink & 63);
    return digest(table, sink & 63) == 1;
}
