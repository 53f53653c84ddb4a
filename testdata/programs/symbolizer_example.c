#include <profctl/symbolizer.h>
#include <stdio.h>
#include <stdlib.h>

int main(int count, char **words)
{
    struct profctl_symbolizer *symbolizer = NULL;
    const struct profctl_frame *frame;
    int failed = count != 3 || profctl_symbolizer_create(&symbolizer) ||
                 profctl_symbolizer_open(symbolizer, words[1]) ||
                 profctl_symbolizer_lookup(symbolizer, strtoull(words[2], NULL, 16));
    for (size_t i = 0; !failed && (frame = profctl_symbolizer_frame(symbolizer, i)); i++)
        printf("%s at %s:%u\n", frame->function, frame->file, frame->line);
    profctl_symbolizer_destroy(symbolizer);
    return failed;
}
