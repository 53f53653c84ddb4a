/* Prints addresses inside itself, then its maps, for tests to build artifacts from:
 *   "pc NAME ADDRESS" and "stack NAME RETURN_ADDRESS...". */
#include <execinfo.h>
#include <stdio.h>
#include <stdlib.h>

#define APART __attribute__((noinline))

volatile int sink;

APART static void print_stack(const char *name)
{
    void *stack[3];
    int depth = backtrace(stack, 3);
    printf("stack %s", name);
    for (int i = 1; i < depth; i++)
        printf(" %p", stack[i]);
    putchar('\n');
}

static inline __attribute__((always_inline)) void innermost(void)
{
    print_stack("inlined");
    sink += 1;
}

static inline __attribute__((always_inline)) void middle(void)
{
    innermost();
    sink += 2;
}

APART void outer(void)
{
    middle();
    sink += 3;
}

APART __attribute__((noreturn)) void finish(void)
{
    print_stack("noreturn");
    FILE *maps = fopen("/proc/self/maps", "r");
    for (int c; (c = getc(maps)) != EOF;)
        putchar(c);
    exit(0);
}

/* Its last instruction is a call, so the return address lies past its end. */
APART void ends_in_call(void)
{
    sink += 4;
    finish();
}

APART void neighbour(void)
{
    sink += 5;
}

void weak_alias(void) __attribute__((weak, alias("neighbour")));

int landmarks(void)
{
    printf("pc outer %p\npc neighbour %p\npc print_stack %p\n", (void *)outer, (void *)neighbour,
           (void *)print_stack);
    outer();
    ends_in_call();
    return 1;
}

#ifndef LIBRARY
int main(void)
{
    return landmarks();
}
#endif
