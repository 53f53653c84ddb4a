#include <stdlib.h>

#include "base/path.h"
#include "base/utf8.h"
#include "cli/command.h"
#include "codec/json_write.h"
#include "formats/save.h"
#include "io/file.h"
#include "io/input.h"
#include "io/replace.h"
#include "wasm/rewrite.h"
#include "wasm/run.h"
#include "wasm/snapshot.h"

struct flags {
    const char *cpuprofile, *memprofile, *pprof_addr, *sample, *rewritten;
    bool inuse, iowait, host, verbose, version;
    text_array mount, env;
};

static const struct flag_group profile_flags = FLAG_GROUP(
    "Profiles",
    {"cpuprofile", 0, "FILE", "write exact call counts and sampled time", OWN(cpuprofile)},
    {"memprofile", 0, "FILE", "write exact counts of allocated objects and bytes", OWN(memprofile)},
    {"inuse", 0, NULL, "follow frees too, to show what is still in use", OWN(inuse)},
    {"iowait", 0, NULL, "count the time spent in WASI calls, such as sleeping and reading",
     OWN(iowait)},
    {"pprof-addr", 0, "[HOST]:PORT", "serve /debug/pprof/ meanwhile (default host: loopback)",
     OWN(pprof_addr)},
    {"sample", 0, "RATE", "accepted from wzprof's command lines; counts are exact at any rate",
     OWN(sample)},
    {"host", 0, NULL, "refused: wzprof's flag for profiling the engine itself", OWN(host)},
    {"verbose", 0, NULL, "say how the guest was understood", OWN(verbose)},
    {"version", 0, NULL, "print the version, as wzprof does", OWN(version)},
    {"rewritten", 0, "FILE", "only write the module as it would be run, to inspect it",
     OWN(rewritten)});

static const struct flag_group guest_flags = FLAG_GROUP(
    "The guest",
    {"mount", 0, "HOST:GUEST", "let it use a directory; repeat it, or separate with commas",
     OWN(mount)},
    {"env", 0, "NAME[=VALUE]", "set a variable, or pass ours on; it has no others", OWN(env)});

static enum status add_mount(struct arena *arena, struct slice text, struct guest_options *options)
{
    struct slice rest = text, mode = {0};
    struct mount mount;
    if (slice_ends_with(text, ":ro"))
        return FAIL(STATUS_USAGE,
                    "--mount %.*s: Node.js cannot enforce a read-only mount; mount a copy, or a "
                    "file system that is read-only, without ':ro'",
                    SLICE_FORMAT(text));
    if (slice_cut(text, ':', &mount.host, &rest))
        slice_cut(rest, ':', &mount.guest, &mode);
    else
        mount.guest = mount.host;
    if (mount.host.length == 0 || mount.guest.length == 0 || (mode.length && !slice_is(mode, "rw")))
        return FAIL(STATUS_USAGE, "--mount: '%.*s' is not HOST:GUEST", SLICE_FORMAT(text));
    TRY(arena_copy(arena, mount.host, &mount.host));
    if (!is_directory(mount.host.data))
        return FAIL(STATUS_INPUT, "%s: no such directory to mount", mount.host.data);
    return ARRAY_PUSH(arena, options->mounts, mount);
}

/* Node.js would hand the guest other bytes. */
static enum status require_utf8(text_array words)
{
    ARRAY_EACH (word, words)
        for (struct slice rest = slice_of(*word); rest.length > 0;) {
            size_t length = utf8_character_length(rest);
            if (length == 0)
                return FAIL(STATUS_USAGE, "'%s' is not UTF-8, so Node.js cannot give it to a guest",
                            *word);
            rest = slice_skip(rest, length);
        }
    return STATUS_OK;
}

static enum status read_guest_flags(struct invocation *invocation, struct guest_options *options)
{
    struct arena *arena = &invocation->arena;
    text_array mounts = OWN_FLAGS(invocation)->mount, variables = OWN_FLAGS(invocation)->env;
    ARRAY_EACH (list, mounts)
        for (struct slice rest = slice_of(*list), mount; slice_take_until(&rest, ',', &mount);)
            TRY(add_mount(arena, mount, options));
    ARRAY_EACH (variable, variables) {
        const char *ours = getenv(*variable);
        if (!strchr(*variable, '=') && ours)
            TRY(arena_format(arena, variable, "%s=%s", *variable, ours));
        if (strchr(*variable, '='))
            TRY(ARRAY_PUSH(arena, options->environment, *variable));
    }
    options->arguments = invocation->operands;
    TRY(arena_format(arena, &options->arguments.items[0], "%.*s",
                     SLICE_FORMAT(path_base(slice_of(options->arguments.items[0])))));
    TRY(require_utf8(mounts));
    TRY(require_utf8(options->environment));
    return require_utf8(options->arguments);
}

static enum status read_address(struct arena *arena, const char *text,
                                struct guest_options *options)
{
    struct slice host, digits;
    uint64_t port;
    if (!slice_cut_last(slice_of(text), ':', &host, &digits))
        digits = host, host = SLICE("");
    if (!slice_to_decimal(digits, &port) || port > UINT16_MAX)
        return FAIL(STATUS_USAGE, "--pprof-addr: '%s' is not an address such as localhost:6060",
                    text);
    if (slice_ends_with(host, "]") && slice_take(&host, "["))
        host.length--;
    if (host.length == 0 || slice_is(host, "localhost"))
        host = SLICE("127.0.0.1");
    options->listen_port = (uint16_t)port;
    return arena_format(arena, &options->listen_host, "%.*s", SLICE_FORMAT(host));
}

static enum status read_profile_flags(struct invocation *invocation, struct guest_options *options)
{
    const char *address = OWN_FLAGS(invocation)->pprof_addr;
    const char *sample = OWN_FLAGS(invocation)->sample;
    double rate;
    if (sample && (!slice_to_double(slice_of(sample), &rate) || rate < 0 || rate > 1))
        return FAIL(STATUS_USAGE, "--sample: '%s' is not a rate from 0 to 1", sample);
    if (OWN_FLAGS(invocation)->host)
        return FAIL(STATUS_USAGE,
                    "--host: only the guest is profiled; for the engine too, run this "
                    "command under 'profctl record --cpu'");
    if (address)
        TRY(read_address(&invocation->arena, address, options));
    struct measures *measures = &options->measures;
    measures->cpu = address || OWN_FLAGS(invocation)->cpuprofile;
    measures->memory = address || OWN_FLAGS(invocation)->memprofile;
    measures->inuse = measures->memory && OWN_FLAGS(invocation)->inuse;
    options->counts_waiting = OWN_FLAGS(invocation)->iowait;
    if (!measures->cpu && !measures->memory)
        note(options->diagnostics,
             "nothing is profiled without --cpuprofile, --memprofile or --pprof-addr");
    return STATUS_OK;
}

/* So that a long run is not lost to a mistyped path. */
static enum status check_writable(const char *path, const char *module_path)
{
    struct replacement replacement;
    char buffer[1];
    if (is_same_file(path, module_path))
        return FAIL(STATUS_USAGE, "%s: is the module, and would be overwritten", path);
    if (file_exists(path) && !is_directory(path))
        return STATUS_OK;
    TRY(replacement_begin(&replacement, path, buffer, sizeof buffer));
    replacement_end(&replacement, STATUS_CHECK_FAILED);
    return STATUS_OK;
}

/* Whatever of ours goes to standard output has it to itself. */
static enum status check_outputs(const struct invocation *invocation, const char *module_path,
                                 struct guest_options *options)
{
    const char *paths[] = {OWN_FLAGS(invocation)->cpuprofile, OWN_FLAGS(invocation)->memprofile,
                           OWN_FLAGS(invocation)->rewritten};
    if (paths[0] && paths[1] && strcmp(paths[0], paths[1]) == 0 &&
        strcmp(paths[0], "/dev/null") != 0)
        return FAIL(STATUS_USAGE, "--cpuprofile and --memprofile name the same file");
    options->prints_to_stderr = invocation->flags.json;
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        if (!paths[i])
            continue;
        if (strcmp(paths[i], "-") != 0)
            TRY(check_writable(paths[i], module_path));
        else if (invocation->flags.json)
            return FAIL(STATUS_USAGE, "--json needs standard output; name a file in place of -");
        else
            options->prints_to_stderr = true;
    }
    return STATUS_OK;
}

static enum status save_rewritten(const char *path, struct slice rewritten)
{
    struct replacement replacement;
    char buffer[4096];
    TRY(replacement_begin(&replacement, path, buffer, sizeof buffer));
    output_slice(&replacement.output, rewritten);
    return replacement_end(&replacement, STATUS_OK);
}

/* An extension that names no format means pprof, as in "cpu.out". */
static enum status save_profile(struct invocation *invocation, const char *path,
                                const struct run *run)
{
    const struct format *format;
    if (format_find_writer(NULL, path, &format) != STATUS_OK || !format->needs_profile)
        TRY(format_find_writer("pprof", NULL, &format));
    struct writing writing = {.run = run, .diagnostics = invocation->diagnostics};
    return save_file(format, writing, path, invocation->flags.strict);
}

static enum status save_profiles(struct invocation *invocation, const struct plan *plan,
                                 struct slice snapshot)
{
    const char *paths[] = {OWN_FLAGS(invocation)->cpuprofile, OWN_FLAGS(invocation)->memprofile};
    const enum guest_profile kinds[] = {GUEST_PROFILE_CPU, GUEST_PROFILE_HEAP};
    SCRATCH_RUN(cpu);
    SCRATCH_RUN(heap);
    struct run *runs[] = {&cpu, &heap};
    bool is_folded = false;
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        if (paths[i])
            TRY(snapshot_to_run(plan, snapshot, kinds[i], runs[i], &is_folded));
    wasm_symbols_warn(plan->symbols, invocation->diagnostics);
    if (is_folded)
        note(invocation->diagnostics,
             "%s: too many distinct stacks, so recursion was folded; "
             "each function's own totals are unchanged",
             plan->module->path);
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        if (paths[i])
            TRY(save_profile(invocation, paths[i], runs[i]));
    return STATUS_OK;
}

static void print_outcome(struct invocation *invocation, const struct guest_outcome *outcome)
{
    struct json_writer json = json_begin(invocation->output);
    json_put_signed(&json, "status", outcome->status);
    json_put_nonempty(&json, "trap", slice_of(outcome->trap));
    json_put_nonempty(&json, "cpuprofile", slice_of(OWN_FLAGS(invocation)->cpuprofile));
    json_put_nonempty(&json, "memprofile", slice_of(OWN_FLAGS(invocation)->memprofile));
    json_end(&json);
}

static enum status run_and_save(struct invocation *invocation, const struct plan *plan,
                                struct slice rewritten, const struct guest_options *options)
{
    struct guest_outcome outcome;
    enum status status = guest_run(&invocation->arena, plan, rewritten, options, &outcome);
    invocation->program_status = outcome.status;
    TRY(status);
    TRY(save_profiles(invocation, plan, outcome.snapshot));
    if (invocation->flags.json)
        print_outcome(invocation, &outcome);
    return outcome.trap ? FAIL(STATUS_INPUT, "%s: trapped: %s", plan->module->path, outcome.trap)
                        : STATUS_OK;
}

static enum status profile_module(struct invocation *invocation, struct input *input,
                                  const struct guest_options *options)
{
    static const char *const languages[] = {
        [GUEST_NATIVE] = "native", [GUEST_GO] = "Go", [GUEST_PYTHON] = "Python"};
    struct arena *arena = &invocation->arena;
    struct slice bytes, rewritten;
    struct wasm_module module;
    struct wasm_symbols symbols;
    struct plan plan;
    TRY(input_load(input, &bytes));
    TRY(wasm_module_parse(arena, input->path, bytes, &module));
    TRY(guest_check(&module));
    TRY(wasm_symbols_open(&symbols, arena, &module));
    TRY(plan_guest(arena, &symbols, options->measures, options->diagnostics, &plan));
    TRY(rewrite_module(arena, &plan, &rewritten));
    if (OWN_FLAGS(invocation)->verbose)
        note(options->diagnostics, "%s: %u functions, %s frames, %zu bytes once rewritten",
             module.path, module.functions.count, languages[plan.language], rewritten.length);
    TRY(invocation_require_clean(invocation));
    if (OWN_FLAGS(invocation)->rewritten)
        return save_rewritten(OWN_FLAGS(invocation)->rewritten, rewritten);
    return run_and_save(invocation, &plan, rewritten, options);
}

static enum status run(struct invocation *invocation)
{
    struct guest_options options = {.diagnostics = invocation->diagnostics};
    if (OWN_FLAGS(invocation)->version) {
        output_text(invocation->output, "profctl " PROFCTL_VERSION "\n");
        return STATUS_OK;
    }
    if (invocation->operands.count == 0)
        return FAIL(STATUS_USAGE, "wasm: too few operands; usage: profctl wasm %s",
                    invocation->command->operands);
    const char *path = invocation->operands.items[0];
    TRY(read_guest_flags(invocation, &options));
    TRY(read_profile_flags(invocation, &options));
    TRY(check_outputs(invocation, path, &options));
    SCRATCH_INPUT(input);
    TRY(input_open(&input, path, invocation->diagnostics));
    return profile_module(invocation, &input, &options);
}

const struct command wasm_command = {
    .name = "wasm",
    .operands = "MODULE [ARG...]",
    .summary = "run a WASI module and profile the C, Rust, Go or Python inside it",
    .description = "Runs the module under Node.js, which is no security sandbox, and "
                   "exits with its status. Flags end at MODULE.",
    .groups = GROUPS(&profile_flags, &guest_flags),
    .examples = EXAMPLES({"profctl wasm --cpuprofile cpu.pb.gz --memprofile mem.pb.gz app.wasm",
                          "both profiles of one run"},
                         {"profctl wasm --pprof-addr :6060 --mount .:/data app.wasm /data/input",
                          "profiles for go tool pprof while it runs"}),
    .operands_max = OPERANDS_ANY,
    .stops_at_operand = true,
    .flags_bytes = sizeof(struct flags),
    .run = run,
};
