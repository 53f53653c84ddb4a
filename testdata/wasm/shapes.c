/* Allocations and calls of known shapes. The tests find each line by the mark at its end. */
#include <stdio.h>
#include <stdlib.h>

#define OUTLINED __attribute__((noinline))
#define INLINED static inline __attribute__((always_inline))

void *volatile kept;
const char *volatile digits = "42";

OUTLINED void direct(void)
{
    kept = malloc(10); /* @direct */
}

OUTLINED void inner(void)
{
    kept = malloc(20); /* @inner */
}

OUTLINED void outer(void)
{
    inner(); /* @outer */
    kept = NULL;
}

INLINED void folded(void)
{
    kept = malloc(30); /* @folded */
}

OUTLINED void holder(void)
{
    folded(); /* @holder */
}

INLINED long parse(void)
{
    return strtol(digits, NULL, 10); /* @parse */
}

int main(void)
{
    direct(); /* @main-direct */
    outer();  /* @main-outer */
    holder(); /* @main-holder */
    long sum = 0;
    for (int i = 0; i < 1234; i++)
        sum += parse(); /* @main-parse */
    return sum != 1234 * 42;
}
