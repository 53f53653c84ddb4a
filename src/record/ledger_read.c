#include "record/ledger_read.h"

#include "base/time.h"
#include "model/address_space.h"
#include "read/maps.h"
#include "symbolize/jit_map.h"
#include "symbolize/python/names.h"

struct ledger_reader ledger_reader_of(const struct shared_ledger *ledger,
                                      const struct record_options *options,
                                      struct recording *recording, struct profile *profile)
{
    uint64_t used_bytes = ledger->memory->used_bytes;
    return (struct ledger_reader){.start = (const char *)ledger->memory,
                                  .used_bytes = MIN(used_bytes, ledger->capacity_bytes),
                                  .offset = sizeof(struct ledger),
                                  .options = options,
                                  .recording = recording,
                                  .profile = profile};
}

static void reader_deinit(struct ledger_reader *reader)
{
    arena_deinit(&reader->scratch);
}

/* The bytes of the entry at `offset`; empty where there is none. */
static struct slice entry_at(const struct ledger_reader *reader, uint64_t offset)
{
    if (offset % 8 != 0 || offset > reader->used_bytes ||
        reader->used_bytes - offset < sizeof(struct ledger_entry))
        return SLICE("");
    uint32_t size_bytes = ((const struct ledger_entry *)(reader->start + offset))->size_bytes;
    bool fits = size_bytes % 8 == 0 && size_bytes <= reader->used_bytes - offset;
    return (struct slice){reader->start + offset, fits ? size_bytes : 0};
}

bool ledger_take_header(struct slice *entry, enum ledger_kind kind, void *header,
                        size_t header_bytes)
{
    if (entry->length < header_bytes || ((const struct ledger_entry *)entry->data)->kind != kind)
        return false;
    memcpy(header, entry->data, header_bytes);
    *entry = slice_skip(*entry, header_bytes);
    return true;
}

bool ledger_next_entry(struct ledger_reader *reader, struct slice *entry)
{
    *entry = entry_at(reader, reader->offset);
    reader->offset += MAX(entry->length, 8);
    return reader->offset <= reader->used_bytes;
}

/* Maps each process whose latest program is not counted to the offset that says so. */
static enum status find_missed(struct ledger_reader *reader, struct map *missed, bool *was_loaded)
{
    for (struct slice entry; ledger_next_entry(reader, &entry);) {
        const struct ledger_program *program = (const void *)entry.data;
        uint32_t kind = entry.length >= sizeof *program ? program->entry.kind : LEDGER_UNFINISHED;
        *was_loaded |= kind == LEDGER_LOADED || kind == LEDGER_OWN_MALLOC;
        if (kind == LEDGER_UNFINISHED || program->process.id == 0)
            continue;
        if (kind == LEDGER_LOADED)
            map_remove(missed, program->process.id, &(uint64_t){0});
        else if (kind == LEDGER_LAUNCHED || kind == LEDGER_OWN_MALLOC)
            TRY(map_put(&reader->scratch, missed, program->process.id,
                        (uint64_t)(entry.data - reader->start)));
    }
    return STATUS_OK;
}

static const char *why_missed(const struct ledger_program *program)
{
    return program->entry.kind == LEDGER_OWN_MALLOC
               ? "has a malloc of its own built in, as a sanitizer does"
               : "did not load profctl's library: it is static, is built with musl or a sanitizer, "
                 "or has another user or environment";
}

static enum status check_programs(struct ledger_reader *reader, pid_t process)
{
    const struct recording *recording = reader->recording;
    struct map missed = {0};
    bool was_loaded = false;
    TRY(find_missed(reader, &missed, &was_loaded));
    if (!was_loaded)
        return FAIL(STATUS_INPUT,
                    "%s: did not load profctl's library, so nothing was counted; it, or its "
                    "interpreter, is static, setuid, built with musl or a sanitizer, or not built "
                    "for this machine's glibc",
                    recording->program_path);
    if (!reader->options->wants_allocations || missed.count == 0)
        return STATUS_OK;
    uint64_t found = 0;
    bool is_main = map_get(&missed, (uint64_t)process, &found);
    for (size_t i = 0; found == 0; i++)
        found = missed.entries[i].key != 0 ? missed.entries[i].value : 0;
    const struct ledger_program *program = (const void *)(reader->start + found);
    if (is_main)
        return FAIL(STATUS_INPUT,
                    "%.*s: %s, so its allocations cannot be counted; leave --alloc out",
                    PROCESS_NAME(program->process), why_missed(program));
    if (recording->run_count == 1)
        warning(reader->options->read.diagnostics,
                "%s: the allocations leave out %zu of the program's children; %.*s %s",
                recording->directory, (size_t)missed.count, PROCESS_NAME(program->process),
                why_missed(program));
    return STATUS_OK;
}

static enum status tell_of_python(struct ledger_reader *reader, const struct ledger *ledger)
{
    const struct record_options *options = reader->options;
    const char *directory = reader->recording->directory, *advice;
    /* Where it samples, the runtimes' capture says so. */
    if (ledger->unknown_python != 0 && !is_sampled(options)) {
        TRY(python_version_advice(&reader->scratch, ledger->unknown_python - 1, &advice));
        note(options->read.diagnostics, "%s: a process is CPython, but %s", directory, advice);
    }
    if (ledger->has_late_python)
        note(options->read.diagnostics,
             "%s: a process loaded libpython with dlopen, so %s shows only its C functions; link "
             "the program to that library, or put the library in LD_PRELOAD",
             directory, options->wants_allocations ? "--alloc" : "the timer");
    if (ledger->has_python_pools && options->wants_allocations)
        note(options->read.diagnostics,
             "%s: CPython serves objects of up to 512 bytes from its own pools, which show only in "
             "mapped_space; set PYTHONMALLOC=malloc to count each",
             directory);
    return STATUS_OK;
}

enum status ledger_check(const struct shared_ledger *ledger, const struct record_options *options,
                         struct recording *recording, pid_t process)
{
    if (ledger->memory->is_incomplete)
        return FAIL(STATUS_LIMIT,
                    "%s: memory ran out while it was recorded, so the counts would be wrong; "
                    "raise --max-memory or ulimit -v",
                    recording->program_path);
    SCOPED(reader_deinit)
    struct ledger_reader reader = ledger_reader_of(ledger, options, recording, NULL);
    TRY(recording->run_count == 1 ? tell_of_python(&reader, ledger->memory) : STATUS_OK);
    return check_programs(&reader, process);
}

static enum status find_space(struct ledger_reader *reader, uint64_t offset,
                              struct address_space **space)
{
    uint64_t known;
    if (map_get(&reader->space_by_offset, offset, &known)) {
        *space = reader->spaces.items[known];
        return STATUS_OK;
    }
    TRY(ARENA_NEW(&reader->scratch, *space, 1));
    **space = (struct address_space){.profile = reader->profile, .arena = &reader->scratch};
    struct ledger_maps maps;
    struct slice text = offset ? entry_at(reader, offset) : SLICE("");
    if (ledger_take_header(&text, LEDGER_MAPS, &maps, sizeof maps)) {
        text =
            slice_head(slice_skip(text, maps.range_count * sizeof *maps.ranges), maps.text_bytes);
        for (struct slice line; slice_take_until(&text, '\n', &line);)
            TRY(maps_add_line(*space, line, 0, &(bool){0}));
    }
    TRY(map_put(&reader->scratch, &reader->space_by_offset, offset, reader->spaces.count));
    return ARRAY_PUSH(&reader->scratch, reader->spaces, *space);
}

static enum status name_jit_code(struct ledger_reader *reader, uint32_t process_id, uint32_t id)
{
    const struct profile *profile = reader->profile;
    const struct location *location = &profile->locations.items[id];
    struct slice file = profile_text(profile, profile->mappings.items[location->mapping].path);
    if (location_is_named(location) || reader->options->read.symbolize.is_disabled ||
        (slice_starts_with(file, "/") && !slice_starts_with(file, "/memfd:")))
        return STATUS_OK;
    uint64_t known = reader->jit_maps.count;
    if (!map_get(&reader->jit_map_by_process, process_id, &known)) {
        const char *path;
        struct jit_map *map = NULL;
        TRY(jit_map_find(&reader->scratch, reader->recording->directory, process_id, &path));
        if (path)
            TRY(jit_map_load(&reader->scratch, path, reader->options->read.diagnostics, &map));
        TRY(map_put(&reader->scratch, &reader->jit_map_by_process, process_id, known));
        TRY(ARRAY_PUSH(&reader->scratch, reader->jit_maps, map));
    }
    const struct jit_map *names = reader->jit_maps.items[known];
    return names ? jit_map_name_location(names, reader->profile, id) : STATUS_OK;
}

static enum status locate_python(struct ledger_reader *reader, uint64_t offset, uint32_t *location)
{
    uint64_t known;
    if (map_get(&reader->location_by_place, offset, &known)) {
        *location = (uint32_t)known;
        return STATUS_OK;
    }
    struct ledger_python_place header = {0};
    struct slice texts = offset ? entry_at(reader, offset) : SLICE(""), name, file;
    bool is_whole = ledger_take_header(&texts, LEDGER_PYTHON_PLACE, &header, sizeof header) &&
                    slice_take_until(&texts, '\0', &name) && slice_take_until(&texts, '\0', &file);
    struct python_place place = {header.line, header.first_line};
    if (is_whole) {
        memcpy(place.name, name.data, MIN(name.length, sizeof place.name - 1));
        memcpy(place.file, file.data, MIN(file.length, sizeof place.file - 1));
    }
    TRY(python_add_location(reader->profile, is_whole ? &place : NULL, location));
    return map_put(&reader->scratch, &reader->location_by_place, offset, *location);
}

static uint64_t address_at(struct slice addresses, size_t position)
{
    uint64_t address;
    memcpy(&address, addresses.data + 8 * position, 8);
    return address;
}

static bool is_python(uint64_t address)
{
    return address >> 56 == LEDGER_PYTHON >> 56;
}

enum status ledger_read_stack(struct ledger_reader *reader, const struct ledger_stack *header,
                              struct slice addresses, uint32_t *stack)
{
    struct address_space *space;
    TRY(find_space(reader, header->maps_offset, &space));
    *stack = 0;
    size_t depth = MIN(header->depth, addresses.length / 8), first_native = 0;
    while (first_native < depth && is_python(address_at(addresses, first_native)))
        first_native++;
    for (size_t i = depth; i-- > 0;) {
        uint64_t address = address_at(addresses, i);
        uint32_t location;
        bool is_caller = i > first_native || header->entry.kind == LEDGER_SITE;
        TRY(address == LEDGER_TRUNCATED
                ? profile_add_named_location(reader->profile, SLICE(TRUNCATED_NAME), &location)
            : is_python(address) ? locate_python(reader, address - LEDGER_PYTHON, &location)
                                 : address_space_locate(space, address, is_caller, &location));
        TRY(name_jit_code(reader, header->process_id, location));
        TRY(profile_add_stack(reader->profile, *stack, location, stack));
    }
    return STATUS_OK;
}

static enum status add_tick(struct ledger_reader *reader, const struct ledger_stack *stack,
                            struct slice addresses)
{
    struct profile *profile = reader->profile;
    const char *name = stack->tick.thread_name;
    struct event event = {.ts_ns = stack->tick.time_ns,
                          .type = EVENT_CPU_SAMPLE,
                          .cpu = EVENT_CPU_UNKNOWN,
                          .pid = (uint32_t)stack->tick.thread_id,
                          .tgid = stack->process_id};
    TRY(ledger_read_stack(reader, stack, addresses, &event.stack));
    TRY(profile_intern(profile, (struct slice){name, strnlen(name, sizeof stack->tick.thread_name)},
                       &event.process_name));
    struct sample sample = {event.stack, 0, (int64_t)(event.ts_ns - reader->recording->start_ns)};
    TRY(profile_thread_labels(profile, event.tgid, event.pid, event.process_name, &sample.labels));
    int64_t values[] = {1, (int64_t)(stack->tick.periods * (uint64_t)profile->period)};
    TRY(profile_append_sample(profile, sample, values));
    reader->recording->sample_count++;
    return reader->recording->spool ? recording_put_event(reader->recording, &event) : STATUS_OK;
}

enum status ledger_read_ticks(const struct shared_ledger *ledger,
                              const struct record_options *options, struct recording *recording)
{
    SCOPED(reader_deinit)
    struct ledger_reader own = ledger_reader_of(ledger, options, recording, &recording->cpu);
    struct ledger_reader *reader = &own;
    struct profile *profile = reader->profile;
    if (profile->sample_types.count == 0) {
        TRY(profile_add_sample_type(profile, SLICE("samples"), SLICE("count")));
        TRY(profile_add_sample_type(profile, SLICE("cpu"), SLICE("nanoseconds")));
        profile->period_type = profile->sample_types.items[1];
        profile->period = (int64_t)(NANOSECONDS_PER_SECOND / reader->options->frequency_hz);
    }
    uint64_t sampled_ns = 0, tick_count = 0;
    for (struct slice entry; ledger_next_entry(reader, &entry);) {
        struct ledger_stack stack;
        if (!ledger_take_header(&entry, LEDGER_TICK, &stack, sizeof stack))
            continue;
        TRY(add_tick(reader, &stack, entry));
        sampled_ns += stack.tick.periods * (uint64_t)profile->period;
        tick_count++;
    }
    /* The kernel's tick may have allowed fewer samples than were asked for. */
    if (sampled_ns > 0)
        reader->recording->facts.sample_frequency_hz =
            MAX(1, tick_count * NANOSECONDS_PER_SECOND / sampled_ns);
    return STATUS_OK;
}
