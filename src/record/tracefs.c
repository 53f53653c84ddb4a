#include "record/tracefs.h"

#include <fcntl.h>
#include <linux/mount.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "io/file.h"

/* Where it is not mounted, root can have a mount that is attached nowhere and that nobody sees. */
static int open_tracefs(void)
{
    if (file_exists("/sys/kernel/tracing/events"))
        return open("/sys/kernel/tracing", O_PATH | O_CLOEXEC);
    int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC), root = -1;
    if (context < 0)
        return -1;
    if (syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0)
        root = (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
    close(context);
    return root;
}

enum status tracefs_find(struct arena *arena, const char *system, const char *name,
                         struct tracepoint **tracepoint)
{
    char path[128], text[8192];
    size_t length = 0;
    snprintf(path, sizeof path, "events/%s/%s/format", system, name);
    int root = open_tracefs();
    int descriptor = root < 0 ? -1 : openat(root, path, O_RDONLY | O_CLOEXEC);
    if (root >= 0)
        close(root);
    *tracepoint = NULL;
    if (descriptor < 0)
        return STATUS_OK;
    enum status status = file_read_at(descriptor, path, 0, text, sizeof text, &length);
    close(descriptor);
    TRY(status);
    return tracepoint_parse_format(arena, slice_of(system), (struct slice){text, length},
                                   tracepoint);
}
