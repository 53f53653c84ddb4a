/* Stands in for the loader and for the library's own memory. The program has no .eh_frame_hdr: that
 * table is the loader's, and is trusted as C++ exceptions trust it. */
#include "preload.h"

#include <link.h>

#include "base/arena.h"
#include "record/preload/preload.h"
#include "record/preload/short_rule.h"

enum {
    CODE_START = 0x1000,
    CODE_END = 0x1400,
    CODE_STEP = 47,
};

static struct slice program;

int fuzz_find_object(void *address, struct dl_find_object *object);

int fuzz_find_object(void *address, struct dl_find_object *object)
{
    static struct link_map map = {.l_name = "program"};
    (void)address;
    *object = (struct dl_find_object){.dlfo_link_map = &map};
    return 0;
}

struct slice private_file(const char *path)
{
    (void)path;
    return program;
}

void private_memory_free(void *memory, size_t size_bytes)
{
    (void)memory, (void)size_bytes;
}

enum status fuzz_preload_frames(struct slice bytes)
{
    SCRATCH_ARENA(scratch);
    TRY(arena_copy(&scratch, bytes, &program));
    for (uint64_t pc = CODE_START; pc < CODE_END; pc += CODE_STEP)
        short_rule_find(pc);
    return STATUS_OK;
}
