/* Stands in for libFuzzer: runs $FUZZ_TARGET on each file given, by absolute path. */
#include <stdint.h>
#include <stdio.h>

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int main(int argc, char **argv)
{
    LLVMFuzzerInitialize(&argc, &argv);
    for (int i = 1; i < argc; i++) {
        static uint8_t data[4 << 20];
        FILE *file = fopen(argv[i], "r");
        if (!file)
            return 2;
        size_t size = fread(data, 1, sizeof data, file);
        fclose(file);
        fprintf(stderr, "replaying %s\n", argv[i]);
        LLVMFuzzerTestOneInput(data, size);
    }
    return 0;
}
