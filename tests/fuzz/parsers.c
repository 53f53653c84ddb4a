#include "parsers.h"

#include "analyze/suppressions.h"
#include "formats/artifact.h"
#include "model/events_stream.h"
#include "read/config.h"
#include "read/maps.h"
#include "store/store.h"
#include "store/verify.h"
#include "symbolize/jit_map.h"
#include "symbolize/short_name.h"
#include "wasm/rewrite.h"

static const struct symbolize_options confined = {.sysroot = "empty",
                                                  .kallsyms = "input",
                                                  .skips_cache = true,
                                                  .skips_servers = true,
                                                  .threads = 1};

static enum status ignore_events(void *context, struct event *events, size_t count)
{
    (void)context, (void)events, (void)count;
    return STATUS_OK;
}

static void forget_events(void *context)
{
    (void)context;
}

static enum status read_path(const char *path, struct trial trial)
{
    /* As the commands set them. */
    static const struct read_options uses[] = {
        {0},
        {.streams_rows = true},
        {.keeps_rows = true, .wants_events = true},
        {.skips_times = true, .skips_labels = true},
        {.wants_events = true, .visits_events = true},
    };
    struct read_options options = uses[trial.turn % COUNT_OF(uses)];
    options.format = trial.format;
    options.symbolize = confined;
    SCRATCH_RUN(run);
    SCOPED(artifact_close) struct artifact artifact = {path, .is_operand = true};
    TRY(artifact_read(&artifact, &options, &run));
    const struct trace *trace = artifact.source ? artifact.source->trace : NULL;
    if (!trace || !trace->stream)
        return STATUS_OK;
    return trace_visit(trace, &(struct event_visitor){ignore_events, forget_events, NULL, true});
}

enum status parse_artifact(struct trial trial)
{
    return read_path("input", trial);
}

enum status parse_criterion(struct trial trial)
{
    return read_path("new", trial);
}

enum status parse_maps(struct trial trial)
{
    (void)trial;
    SCRATCH_RUN(run);
    struct source source = {.path = "cpu.hist"};
    struct reading reading = {.input = &(struct input){0},
                              .options = &(struct read_options){0},
                              .run = &run,
                              .source = &source,
                              .scratch = &run.arena};
    struct address_space space = {.arena = &run.arena};
    TRY(reading_new_profile(&reading, &space.profile));
    TRY(maps_load(&reading, "input", &space));
    uint32_t location;
    return address_space_locate(&space, 0x7f0000001110, false, &location);
}

enum status parse_perf_map(struct trial trial)
{
    (void)trial;
    SCRATCH_RUN(run);
    struct jit_map *map;
    struct profile *profile;
    uint32_t location;
    TRY(jit_map_load(&run.arena, "input", NULL, &map));
    TRY(run_new_profile(&run, &profile));
    TRY(profile_add_location(profile, (struct location){.address = 0x7f0000001110}, &location));
    return jit_map_name_location(map, profile, location);
}

enum status parse_catalog(struct trial trial)
{
    (void)trial;
    SCRATCH_ARENA(arena);
    return catalog_load(&arena, "input", &(struct catalog){0});
}

enum status parse_suppressions(struct trial trial)
{
    (void)trial;
    SCRATCH_ARENA(arena);
    return suppressions_read(&arena, "input", NULL, &(struct suppressions){0});
}

enum status parse_categories(struct trial trial)
{
    (void)trial;
    SCRATCH_ARENA(arena);
    return categories_load(&arena, "input", &(category_rule_array){0});
}

enum status parse_names(struct trial trial)
{
    SCRATCH_ARENA(arena);
    struct slice text, name, result;
    TRY(text_load_file(&arena, "input", &text));
    while (slice_take_until(&text, ';', &name)) {
        TRY(arena_copy(&arena, name, &name));
        TRY(demangle(&arena, name, &name));
        TRY(short_name(&arena, name, &result));
        TRY(fit_name(&arena, name, trial.turn % 80, &result));
    }
    return STATUS_OK;
}

/* In an odd turn, each lookup does its own indexing. */
static enum status look_up(struct binary *binary, struct trial trial)
{
    /* Of the seeds: a wasm module, a small C program, a Go program, and a kernel. */
    static const uint64_t addresses[] = {
        0x5,      0x20,     0x60,     0x14c,    0x200,    0x400,
        0x1050,   0x1150,   0x1180,   0x11a0,   0x11d0,   0x1210,
        0x401020, 0x40b000, 0x420010, 0x444444, 0x455550, 0xffffffff81000110};
    struct resolution resolution;
    enum status status =
        trial.turn % 2 ? STATUS_OK : binary_prepare(binary, addresses, COUNT_OF(addresses), true);
    for (size_t i = 0; i < COUNT_OF(addresses) && status == STATUS_OK; i++)
        status = binary_resolve(binary, addresses[i], &resolution);
    if (status == STATUS_OK)
        status = binary_check(binary);
    binary_close(binary);
    return status;
}

enum status parse_binary(struct trial trial)
{
    struct binary binary;
    TRY(binary_open(&binary, &confined, "input"));
    return look_up(&binary, trial);
}

enum status parse_kallsyms(struct trial trial)
{
    struct binary binary;
    TRY(binary_open_kernel(&binary, &confined));
    return look_up(&binary, trial);
}

static enum status load_no_sections(void *context, struct dwarf_files *files)
{
    (void)context;
    *files = (struct dwarf_files){0};
    return STATUS_OK;
}

enum status fuzz_symbol_cache(struct slice bytes)
{
    SCRATCH_ARENA(arena);
    struct dwarf *dwarf;
    struct dwarf_source source = {.load = load_no_sections, .threads = 1};
    source_frame_array frames = {0};
    TRY(arena_copy(&arena, bytes, &bytes));
    TRY(dwarf_open_source(&arena, &source, bytes, &dwarf));
    for (uint64_t address = 0x1000; address < 0x1400; address += 47)
        TRY(dwarf_find_frames(dwarf, address, &frames));
    return STATUS_OK;
}

enum status parse_wasm(struct trial trial)
{
    static const struct measures measures[] = {
        {.cpu = true}, {.memory = true, .inuse = true}, {.cpu = true, .memory = true}};
    size_t choice = trial.turn / 2 % (COUNT_OF(measures) + 1);
    if (choice == COUNT_OF(measures))
        return parse_binary(trial);
    SCRATCH_ARENA(arena);
    SCRATCH_INPUT(input);
    struct slice bytes;
    struct wasm_module module;
    struct wasm_symbols symbols;
    struct plan plan;
    TRY(input_open(&input, "input", NULL));
    TRY(input_load(&input, &bytes));
    TRY(wasm_module_parse(&arena, "input", bytes, &module));
    TRY(wasm_symbols_open(&symbols, &arena, &module));
    TRY(plan_guest(&arena, &symbols, measures[choice], NULL, &plan));
    return rewrite_module(&arena, &plan, &bytes);
}

enum status parse_store(struct trial trial)
{
    if (trial.turn % 2)
        return read_path("input", trial);
    SCOPED(store_close) struct store store;
    TRY(store_open(&store, "input"));
    ARRAY_EACH (block, store.blocks)
        TRY(block_verify(block, NULL, NULL));
    return STATUS_OK;
}
