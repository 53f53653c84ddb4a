#include "record/family.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum status family_list(const struct family *family, struct arena *arena,
                        process_state_array *members)
{
    return proc_list_descendants(arena, getpid(), family->strangers, members);
}

enum status family_disown(struct family *family, process_state_array members)
{
    ARRAY_EACH (member, members)
        TRY(ARRAY_PUSH(family->arena, family->strangers, member->id));
    return STATUS_OK;
}

enum status family_open(struct family *family, struct arena *arena)
{
    *family = (struct family){arena};
    process_state_array inherited = {0};
    /* A shell that became profctl by exec may have had jobs. */
    if (waitid(P_ALL, 0, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT) == 0)
        TRY(family_list(family, arena, &inherited));
    TRY(family_disown(family, inherited));
    TRY(ARRAY_RESERVE(arena, family->strangers, 1));
    TRY(spawner_open(&family->spawner));
    family->strangers.items[family->strangers.count++] = family->spawner.id;
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    return STATUS_OK;
}

void family_close(struct family *family)
{
    prctl(PR_SET_CHILD_SUBREAPER, 0);
    spawn_cancel(&family->spawner);
}
