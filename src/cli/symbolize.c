/* Addresses in, frames out: a batch for each read of a pipe, which is so answered at once. */
#include <errno.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/heap.h"
#include "cli/inputs.h"
#include "cli/terminal.h"
#include "io/decode.h"
#include "io/file.h"
#include "io/lines.h"
#include "write/frames.h"

enum {
    INPUT_BYTES = 64 * 1024,
    BATCH_ADDRESSES = 128 * 1024
};

struct flags {
    const char *exe, *section;
    bool addresses, functions, inlines, demangle, pretty_print, basenames;
};

struct session {
    struct invocation *invocation;
    struct symbolize_options options;
    struct binary binary;
    struct frames_style style;
    bool prints_json;
    uint64_t section_start;
    ARRAY(uint64_t) addresses; /* of this batch; 0 stands for a line without one */
    index_array bad_lines;     /* their positions */
    struct damage damage;
};

/* HEX, or SYMBOL+OFFSET as in kernel backtraces and sanitizer reports. */
static enum status parse_address(struct session *session, struct slice text, uint64_t *address,
                                 bool *is_valid)
{
    if ((*is_valid = slice_to_hex(text, address))) {
        *address += session->section_start;
        return STATUS_OK;
    }
    struct slice name, offset;
    const struct symbol *symbol;
    uint64_t distance = 0;
    *address = 0;
    if (slice_cut(text, '+', &name, &offset) &&
        !(slice_starts_with(offset, "0x") ? slice_take_hex(&offset, &distance)
                                          : slice_to_decimal(offset, &distance)))
        return STATUS_OK;
    TRY(binary_find_named(&session->binary, name, &symbol));
    if ((*is_valid = symbol != NULL))
        *address = symbol->start + distance;
    return STATUS_OK;
}

static enum status answer_batch(struct session *session, bool is_last)
{
    struct binary *binary = &session->binary;
    struct output *output = session->invocation->output;
    TRY(binary_prepare(binary, session->addresses.items, session->addresses.count, is_last));
    TRY(binary_check(binary));
    TRY(invocation_require_clean(session->invocation));
    terminal_clear_progress();
    for (uint32_t i = 0, bad = 0; i < session->addresses.count; i++) {
        uint64_t address = session->addresses.items[i];
        struct resolution found = {0};
        bool is_bad = bad < session->bad_lines.count && session->bad_lines.items[bad] == i;
        bad += is_bad;
        if (binary->dwarf && i % DWARF_EXPECTED_MAX == 0)
            TRY(dwarf_expect(binary->dwarf, session->addresses.items + i,
                             session->addresses.count - i));
        if (!is_bad)
            TRY(binary_find_frames(binary, address, &found));
        if (!session->prints_json)
            write_frames_text(output, &session->style, address, &found);
        else if (found.frame_count > 0)
            write_frames_json(output, address, &found, "");
        else
            write_frames_json(output, address, &found,
                              is_bad ? "bad_address"
                                     : unresolved_name(binary_reason(binary, address)));
    }
    session->addresses.count = session->bad_lines.count = 0;
    TRY(binary_check(binary));
    TRY(output_flush(output));
    return invocation_require_clean(session->invocation);
}

static enum status answer_operands(struct session *session)
{
    ARRAY_EACH (operand, session->invocation->operands) {
        uint64_t address;
        bool is_valid;
        TRY(parse_address(session, slice_of(*operand), &address, &is_valid));
        if (!is_valid)
            return FAIL(STATUS_USAGE,
                        "symbolize: '%s' is neither a hexadecimal address nor a symbol of %s",
                        *operand, session->binary.path);
        TRY(ARRAY_PUSH(&session->invocation->arena, session->addresses, address));
    }
    return answer_batch(session, true);
}

/* Every line gets an answer, or a program at the other end would wait for ever. perf sends ","
 * on purpose, to find where an answer ends. */
static enum status add_line(struct session *session, struct slice text, uint64_t number)
{
    struct arena *arena = &session->invocation->arena;
    uint64_t address = 0;
    bool is_valid = slice_to_hex(text, &address);
    address += is_valid ? session->section_start : 0;
    if (!is_valid) {
        text = slice_trim(text);
        bool is_marker = text.length == 0 || slice_is(text, ",");
        if (!is_marker)
            TRY(parse_address(session, text, &address, &is_valid));
        if (!is_valid && !is_marker)
            damage_at_line(&session->damage, number,
                           "expected a hexadecimal address or SYMBOL+OFFSET");
        if (!is_valid)
            TRY(ARRAY_PUSH(arena, session->bad_lines, session->addresses.count));
    }
    return ARRAY_PUSH(arena, session->addresses, is_valid ? address : 0);
}

static enum status read_some(char *buffer, size_t capacity, size_t *length)
{
    ssize_t got;
    while ((got = read(STDIN_FILENO, buffer, capacity)) < 0) {
        if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, -1);
        else if (errno != EINTR)
            return FAIL(STATUS_INPUT, "<stdin>: cannot read: %s", strerror(errno));
    }
    *length = (size_t)got;
    return STATUS_OK;
}

static enum status read_lines(struct session *session, struct input *input)
{
    if (input->stream_damage)
        damage_flaw(&session->damage, 0, "%s", input->stream_damage);
    struct lines lines;
    lines_init(&lines, input, &session->invocation->arena, &session->damage);
    for (struct line line; lines_next(&lines, &line);) {
        TRY(add_line(session, line.text, line.number));
        if (session->addresses.count == BATCH_ADDRESSES)
            TRY(answer_batch(session, false));
    }
    TRY(lines_finish(&lines));
    return answer_batch(session, true);
}

/* Encoded, or with old Mac line ends: a file, which no program sends line by line. */
static bool is_saved_file(struct slice start)
{
    const char *line_end = memchr(start.data, '\r', start.length - (start.length > 0));
    return is_encoded(start) || (line_end && !memchr(start.data, '\n', start.length));
}

/* `buffer` holds the first `length` bytes. */
static enum status answer_encoded(struct session *session, char *buffer, size_t length)
{
    struct output whole;
    output_init_memory(&whole, &session->invocation->arena);
    while (length > 0) {
        output_bytes(&whole, buffer, length);
        TRY(read_some(buffer, INPUT_BYTES, &length));
    }
    struct slice bytes;
    SCRATCH_INPUT(input);
    TRY(output_contents(&whole, &bytes));
    TRY(input_open_memory(&input, "<stdin>", bytes, session->invocation->diagnostics));
    return read_lines(session, &input);
}

static enum status answer_stream(struct session *session)
{
    char *buffer;
    TRY(ARENA_NEW(&session->invocation->arena, buffer, INPUT_BYTES));
    uint64_t number = 0;
    for (size_t kept = 0, got = 1; got > 0;) {
        if (kept == INPUT_BYTES)
            return FAIL(STATUS_INPUT, "<stdin>: a line is far too long for an address");
        TRY(read_some(buffer + kept, INPUT_BYTES - kept, &got));
        struct slice rest = {buffer, kept + got};
        if (number == 0 && is_saved_file(rest))
            return answer_encoded(session, buffer, rest.length);
        for (struct slice line, after; slice_cut(rest, '\n', &line, &after); rest = after)
            TRY(add_line(session, line_clean((char *)line.data, line.length), ++number));
        if (got == 0 && rest.length > 0)
            TRY(add_line(session, line_clean((char *)rest.data, rest.length), ++number));
        memmove(buffer, rest.data, kept = rest.length);
        TRY(answer_batch(session, got == 0));
    }
    return STATUS_OK;
}

/* Nobody waits at the other end of a file, so it is answered in large batches. */
static enum status answer_standard_input(struct session *session)
{
    struct stat state;
    enum status status;
    if (fstat(STDIN_FILENO, &state) == 0 && S_ISREG(state.st_mode)) {
        SCRATCH_INPUT(input);
        TRY(input_open(&input, "-", session->invocation->diagnostics));
        status = read_lines(session, &input);
    } else {
        status = answer_stream(session);
    }
    damage_finish(&session->damage);
    return status;
}

static enum status answer(struct session *session)
{
    const struct elf_file *file = &session->binary.file;
    const char *section = OWN_FLAGS(session->invocation)->section;
    GElf_Shdr header = {0};
    if (section && !elf_file_find_section(file, section, &header))
        return FAIL(STATUS_INPUT, "%s: has no section %s", session->binary.path, section);
    session->section_start = header.sh_addr;
    session->style.address_bytes = file->elf ? file->address_bytes : 8;
    return session->invocation->operands.count > 0 ? answer_operands(session)
                                                   : answer_standard_input(session);
}

static enum status open_binary(struct session *session)
{
    const struct symbolize_options *options = &session->options;
    const char *path = OWN_FLAGS(session->invocation)->exe, *below_root;
    if (!path && options->kallsyms)
        return binary_open_kernel(&session->binary, options);
    if (!path && !file_exists(path = "a.out"))
        return FAIL(STATUS_USAGE, "symbolize needs -e BINARY, or --kallsyms FILE");
    if (strcmp(path, "[vdso]") == 0)
        return binary_open_vdso(&session->binary, options);
    TRY(arena_format(&session->invocation->arena, &below_root, "%s/%s",
                     slice_of(options->sysroot).data, path));
    return binary_open(&session->binary, options,
                       options->sysroot && file_exists(below_root) ? below_root : path);
}

static enum status run(struct invocation *invocation)
{
    struct session session = {
        .invocation = invocation,
        .style = {.shows_address = OWN_FLAGS(invocation)->addresses,
                  .shows_functions = OWN_FLAGS(invocation)->functions,
                  .shows_inlines = OWN_FLAGS(invocation)->inlines,
                  .is_pretty = OWN_FLAGS(invocation)->pretty_print,
                  .shows_base_names = OWN_FLAGS(invocation)->basenames},
        .prints_json = invocation->flags.json,
        .damage = {.diagnostics = invocation->diagnostics, .path = "<stdin>"},
    };
    TRY(symbolize_options_from_flags(invocation, &session.options));
    session.options.keeps_mangled = !session.prints_json && !OWN_FLAGS(invocation)->demangle;
    heap_prefer_huge_pages();
    TRY(open_binary(&session));
    enum status status = answer(&session);
    binary_close(&session.binary);
    return status;
}

static const struct flag_group addr2line_flags = FLAG_GROUP(
    "As in addr2line",
    {"exe", 'e', "BINARY", "the executable or library (default: a.out); [vdso] is this kernel's",
     OWN(exe)},
    {"addresses", 'a', NULL, "print each address before its answer", OWN(addresses)},
    {"functions", 'f', NULL, "print function names", OWN(functions)},
    {"inlines", 'i', NULL, "also print the callers of an inlined function", OWN(inlines)},
    {"demangle", 'C', NULL, "demangle C++ and Rust names", OWN(demangle)},
    {"pretty-print", 'p', NULL, "print each frame on one line", OWN(pretty_print)},
    {"basenames", 's', NULL, "print files without their directories", OWN(basenames)},
    {"section", 'j', "NAME", "addresses are offsets into section NAME", OWN(section)});

const struct command symbolize_command = {
    .name = "symbolize",
    .operands = "-e BINARY [ADDRESS...]",
    .summary = "turn addresses into functions, files, lines and inlined calls",
    .description =
        "Takes hexadecimal addresses as linked, from the operands or one a line from standard\n"
        "input, and answers as GNU addr2line does. --json prints a line for each address.\n"
        "Linked under the name addr2line, profctl runs this command.",
    .groups = GROUPS(&addr2line_flags, &binary_flags),
    .examples =
        EXAMPLES({"profctl symbolize -e ./app -fiCp 0x1139", "one address, with its inlined calls"},
                 {"profctl symbolize -e ./app --json < addresses.txt", "many, for a script"}),
    .operands_max = OPERANDS_ANY,
    .flags_bytes = sizeof(struct flags),
    .run = run,
};
