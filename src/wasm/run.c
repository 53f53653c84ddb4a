#include "wasm/run.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "formats/save.h"
#include "io/file.h"
#include "record/spawn.h"
#include "wasm/snapshot.h"

#define NODE_REMEDY                                                                                \
    "install Node.js 18.17 or later (apt install nodejs), or name one in PROFCTL_NODE"

enum {
    EXIT_NODE_TOO_OLD = 90 /* as in host/loader.js */
};

/* As in host/supervisor.js. The kinds before these are those of enum guest_profile. */
enum message_kind {
    MESSAGE_LISTENING = GUEST_PROFILE_HEAP + 1,
    MESSAGE_REFUSAL,
    MESSAGE_WARNING,
    MESSAGE_TRAP,
    MESSAGE_END,
};

struct message_header {
    uint32_t kind, number, length;
};

/* The host inherits all but the last. */
enum descriptor {
    DESCRIPTOR_MODULE,
    DESCRIPTOR_JOB,
    DESCRIPTOR_HOST_END,
    DESCRIPTOR_OUR_END,
    DESCRIPTOR_COUNT,
};

struct host {
    struct arena *arena;
    const struct plan *plan;
    const struct guest_options *options;
    struct guest_outcome *outcome;
    const char *node;
    int descriptors[DESCRIPTOR_COUNT];
    struct relay relay;
    struct child child;
    ARRAY(char) message;
    bool is_gone; /* it has closed the channel */
};

enum status guest_check(const struct wasm_module *module)
{
    ARRAY_EACH (import, module->imports)
        if (import->kind != WASM_KIND_FUNCTION ||
            !slice_is(import->module, "wasi_snapshot_preview1"))
            return FAIL(STATUS_INPUT,
                        "%s: imports %.*s.%.*s, which WASI preview 1 does not have; build the "
                        "module for wasm32-wasi, without threads",
                        module->path, SLICE_FORMAT(import->module), SLICE_FORMAT(import->name));
    bool has_start = wasm_has_export(module, "_start", WASM_KIND_FUNCTION);
    if (has_start && wasm_has_export(module, "memory", WASM_KIND_MEMORY))
        return STATUS_OK;
    return FAIL(STATUS_INPUT, "%s: exports no %s; build a WASI command, not a library",
                module->path, has_start ? "memory" : "_start");
}

static enum status fail_system(int error)
{
    return FAIL(STATUS_LIMIT, "cannot hand the module to Node.js: %s", strerror(error));
}

static enum status hold_in_memory(struct slice bytes, int *descriptor)
{
    if ((*descriptor = memfd_create("profctl", 0)) < 0)
        return fail_system(errno);
    int error = file_write_all(*descriptor, bytes.data, bytes.length);
    lseek(*descriptor, 0, SEEK_SET);
    return error ? fail_system(error) : STATUS_OK;
}

static enum status open_descriptors(struct host *host, struct slice rewritten)
{
    int *descriptors = host->descriptors;
    struct slice job;
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, &descriptors[DESCRIPTOR_HOST_END]) != 0 ||
        fcntl(descriptors[DESCRIPTOR_OUR_END], F_SETFD, FD_CLOEXEC) != 0)
        return fail_system(errno);
    TRY(hold_in_memory(rewritten, &descriptors[DESCRIPTOR_MODULE]));
    TRY(job_describe(host->arena, host->plan, host->options, descriptors[DESCRIPTOR_MODULE],
                     descriptors[DESCRIPTOR_HOST_END], &job));
    return hold_in_memory(job, &descriptors[DESCRIPTOR_JOB]);
}

static void close_descriptors(struct host *host, enum descriptor count)
{
    for (enum descriptor i = 0; i < count; i++)
        file_close(&host->descriptors[i]);
}

static int end_with_parent(void)
{
    return prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 ? 0 : errno;
}

static enum status start(struct host *host)
{
    const char *arguments[] = {host->node, "--no-warnings", "-e", wasm_host_loader, NULL};
    TRY(arena_format(host->arena, &arguments[COUNT_OF(arguments) - 1], "%d",
                     host->descriptors[DESCRIPTOR_JOB]));
    struct spawn_plan plan = {
        .path = host->node,
        .arguments = {arguments, COUNT_OF(arguments)},
        .streams = {-1, host->options->prints_to_stderr ? STDERR_FILENO : -1, -1},
        .relay = &host->relay,
        .prepare = end_with_parent,
    };
    TRY(spawn_hold(host->arena, &plan, &host->child));
    spawn_release(&host->child);
    close_descriptors(host, DESCRIPTOR_OUR_END);
    return STATUS_OK;
}

/* Passes signals on while it waits. False when the host is gone. */
static bool receive(struct host *host, void *buffer, size_t length)
{
    struct pollfd watched[] = {{host->descriptors[DESCRIPTOR_OUR_END], POLLIN},
                               {host->relay.descriptor, POLLIN}};
    for (size_t done = 0; done < length && !host->is_gone;) {
        if (poll(watched, COUNT_OF(watched), -1) <= 0)
            continue;
        if (watched[1].revents)
            relay_take(&host->relay, host->child.id);
        if (!watched[0].revents)
            continue;
        ssize_t got = read(watched[0].fd, (char *)buffer + done, length - done);
        host->is_gone = got <= 0;
        done += (size_t)MAX(got, 0);
    }
    return !host->is_gone;
}

static enum status send_profile(const struct host *host, struct slice snapshot,
                                enum guest_profile kind)
{
    SCRATCH_RUN(run);
    const struct format *format;
    struct output output;
    struct slice bytes;
    TRY(snapshot_to_run(host->plan, snapshot, kind, &run, &(bool){0}));
    TRY(format_find_writer("pprof", NULL, &format));
    output_init_memory(&output, &run.arena);
    TRY(format_write(format, (struct writing){&output, .run = &run}));
    TRY(output_contents(&output, &bytes));
    /* If the host has gone, the next read says so. */
    uint32_t length = (uint32_t)bytes.length;
    if (file_write_all(host->descriptors[DESCRIPTOR_OUR_END], &length, sizeof length) == 0)
        file_write_all(host->descriptors[DESCRIPTOR_OUR_END], bytes.data, length);
    return STATUS_OK;
}

static enum status take_message(struct host *host, struct message_header header, struct slice body)
{
    switch (header.kind) {
    case MESSAGE_LISTENING:
        note(host->options->diagnostics, "serving profiles at %.*s", SLICE_FORMAT(body));
        return STATUS_OK;
    case MESSAGE_REFUSAL:
        return FAIL(STATUS_INPUT, "%s: %.*s", host->plan->module->path, SLICE_FORMAT(body));
    case MESSAGE_WARNING:
        warning(host->options->diagnostics, "%s: %.*s", host->plan->module->path,
                SLICE_FORMAT(body));
        return STATUS_OK;
    case MESSAGE_TRAP:
        return arena_format(host->arena, &host->outcome->trap, "%.*s", SLICE_FORMAT(body));
    case MESSAGE_END:
        host->outcome->status = (int)(header.number & 0xff);
        host->outcome->snapshot = body;
        return STATUS_OK;
    default:
        return send_profile(host, body, header.kind);
    }
}

static enum status converse(struct host *host)
{
    struct message_header header;
    while (!host->outcome->snapshot.data && receive(host, &header, sizeof header)) {
        TRY(ARRAY_RESERVE(host->arena, host->message, header.length));
        if (receive(host, host->message.items, header.length))
            TRY(take_message(host, header, (struct slice){host->message.items, header.length}));
    }
    return STATUS_OK;
}

/* The host cannot end by itself while the guest's thread is blocked in a read. */
static enum status finish(struct host *host, enum status status)
{
    int wait_status = 0;
    if (!host->is_gone)
        kill(host->child.id, SIGKILL);
    waitpid(host->child.id, &wait_status, 0);
    TRY(spawn_finish(&host->child, host->node));
    if (!host->is_gone)
        return status;
    int code = spawn_exit_code(wait_status);
    if (code == EXIT_NODE_TOO_OLD)
        return FAIL(STATUS_INPUT, "%s is too old; " NODE_REMEDY, host->node);
    host->outcome->status = WIFSIGNALED(wait_status) ? code : 0;
    return FAIL(STATUS_INPUT, "%s ended with status %d before it gave a profile", host->node, code);
}

static enum status supervise(struct host *host)
{
    TRY(relay_open(&host->relay));
    enum status status = start(host);
    if (status == STATUS_OK)
        status = finish(host, converse(host));
    relay_close(&host->relay);
    return status;
}

enum status guest_run(struct arena *arena, const struct plan *plan, struct slice rewritten,
                      const struct guest_options *options, struct guest_outcome *outcome)
{
    *outcome = (struct guest_outcome){0};
    struct host host = {arena, plan, options, outcome, .descriptors = {-1, -1, -1, -1}};
    const char *name = getenv("PROFCTL_NODE");
    name = name && *name ? name : "node";
    enum status status = program_find(arena, NULL, name, &host.node);
    if (status == STATUS_INPUT)
        return FAIL(STATUS_INPUT, "%s was not found, and guests run under it; " NODE_REMEDY, name);
    if (status == STATUS_OK)
        status = open_descriptors(&host, rewritten);
    if (status == STATUS_OK)
        status = supervise(&host);
    close_descriptors(&host, DESCRIPTOR_COUNT);
    return status;
}
