/* An allocator with the name and the signature of TinyGo's. */
static char heap[4096];
static unsigned used;
void *volatile kept;

void *allocate(unsigned size, void *layout) __asm__("runtime.alloc");

__attribute__((noinline)) void *allocate(unsigned size, void *layout)
{
    kept = layout;
    return heap + (used += size) - size;
}

int main(int count, char **words)
{
    kept = allocate(100 * (unsigned)count, words);
    kept = allocate(20 * (unsigned)count, heap);
    return 0;
}
