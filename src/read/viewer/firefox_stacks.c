#include "read/viewer/firefox_stacks.h"

#include <ctype.h>

static const firefox_cells *column_of(const struct firefox_stacks *stacks,
                                      enum firefox_column column)
{
    const firefox_cells *own = &stacks->thread->columns[column];
    return own->count > 0 ? own : &stacks->shared->columns[column];
}

/* -1 outside the column, so that lookups can be chained. */
static int64_t cell(const struct firefox_stacks *stacks, enum firefox_column column, int64_t row)
{
    const firefox_cells *cells = column_of(stacks, column);
    return row >= 0 && row < cells->count ? cells->items[row] : -1;
}

static enum status string_at(const struct firefox_stacks *stacks, int64_t index, struct slice *text)
{
    const struct firefox_tables *owner =
        stacks->thread->strings.count > 0 ? stacks->thread : stacks->shared;
    bool is_known = index >= 0 && index < owner->strings.count;
    return json_text(stacks->file->scratch,
                     is_known ? owner->strings.items[index] : (struct json){0}, text);
}

static enum status reject(const struct firefox_stacks *stacks, const char *cause)
{
    return json_file_reject(stacks->file, stacks->thread->position, cause);
}

static enum status intern_build_id(struct json_file *file, struct json code_id, uint32_t *id)
{
    struct slice text;
    char lower[128];
    TRY(json_text(file->scratch, code_id, &text));
    text = slice_head(text, sizeof lower);
    for (size_t i = 0; i < text.length; i++)
        lower[i] = (char)tolower((uint8_t)text.data[i]);
    return profile_intern(file->profile, (struct slice){lower, text.length}, id);
}

static enum status read_library(struct firefox_stacks *stacks, struct json_reader *reader)
{
    struct json_file *file = stacks->file;
    struct json path, name, code_id, start, end, offset;
    JSON_READ_FIELDS(reader, JSON_FIELD(path), JSON_FIELD(name), {SLICE("codeId"), &code_id},
                     JSON_FIELD(start), JSON_FIELD(end), JSON_FIELD(offset));
    struct mapping mapping = {.limit = UINT64_MAX};
    TRY(json_file_intern(file, path.text.length > 2 ? path : name, &mapping.path));
    TRY(intern_build_id(file, code_id, &mapping.build_id));
    TRY(ARRAY_PUSH(file->scratch, stacks->libraries, (struct firefox_library){mapping}));
    if (!json_unsigned(start, &mapping.start) || !json_unsigned(end, &mapping.limit) ||
        mapping.start >= mapping.limit)
        return STATUS_OK;
    json_unsigned(offset, &mapping.file_offset);
    struct announced_mapping *announced;
    TRY(ARENA_NEW(file->scratch, announced, 1));
    announced->mapping = mapping;
    return address_space_map(&stacks->space,
                             (struct region){mapping.start, mapping.limit, announced});
}

/* 0 for a library or a position-independent program, and for a file that is not here. */
static enum status find_base(const struct symbolize_options *options, const char *path,
                             uint64_t *base)
{
    SCRATCH_ARENA(arena);
    struct elf_file file;
    *base = 0;
    if (options->is_disabled)
        return STATUS_OK;
    TRY(arena_format(&arena, &path, "%s%s", options->sysroot ? options->sysroot : "", path));
    enum status status = elf_file_open(&file, &arena, path);
    if (status != STATUS_OK)
        return status == STATUS_INPUT ? STATUS_OK : status;
    GElf_Phdr segment = {0};
    for (int i = 0; segment.p_type != PT_LOAD && gelf_getphdr(file.elf, i, &segment);)
        i++;
    elf_file_close(&file);
    *base = segment.p_type == PT_LOAD ? segment.p_vaddr : 0;
    return STATUS_OK;
}

/* "NAME (URL:LINE:COLUMN)[SOURCE]" for a script, and "NAME (in LIBRARY) + OFFSET" for code. */
static void split_gecko_text(struct source_frame *frame)
{
    struct slice text = frame->function, before, after;
    const char *open = NULL;
    for (size_t at = 1; at < text.length; at++)
        open = text.data[at] == '(' && text.data[at - 1] == ' ' ? text.data + at : open;
    if (!open)
        return;
    struct slice name = slice_between(text.data, open - 1), place;
    slice_cut_last(slice_between(open + 1, text.data + text.length), ')', &place, &after);
    if (slice_starts_with(place, "in ")) {
        frame->function = name;
        return;
    }
    uint64_t number;
    for (int i = 0; i < 2 && slice_cut_last(place, ':', &before, &after) &&
                    slice_to_decimal(after, &number) && number <= INT32_MAX;
         i++) {
        frame->start_line = (int32_t)number;
        frame->function = name.length > 0 ? name : text;
        frame->file = place = before;
    }
}

static bool is_address(struct slice name, uint64_t *address)
{
    return slice_starts_with(name, "0x") && slice_to_hex(name, address);
}

/* The processed format has moved a caller's address into its call already. */
static enum status locate_processed(struct firefox_stacks *stacks, int64_t row,
                                    struct source_frame frame, uint32_t *id)
{
    struct profile *profile = stacks->file->profile;
    int64_t function = cell(stacks, FRAME_FUNCTION, row),
            address = cell(stacks, FRAME_ADDRESS, row);
    int64_t index = MAX(cell(stacks, FRAME_LIBRARY, row),
                        cell(stacks, RESOURCE_LIBRARY, cell(stacks, FUNCTION_RESOURCE, function)));
    if (cell(stacks, FUNCTION_NAME, function) < 0)
        return reject(stacks, "a frame has no function");
    TRY(string_at(stacks, cell(stacks, FUNCTION_NAME, function), &frame.function));
    TRY(string_at(stacks,
                  MAX(cell(stacks, FUNCTION_FILE, function),
                      cell(stacks, SOURCE_FILE, cell(stacks, FUNCTION_SOURCE, function))),
                  &frame.file));
    frame.start_line = (int32_t)MAX(cell(stacks, FUNCTION_LINE, function), 0);
    struct location location = {0};
    bool is_raw = is_address(frame.function, &location.address);
    if (index >= 0 && index < stacks->libraries.count) {
        struct firefox_library *library = &stacks->libraries.items[index];
        if (is_raw && !library->is_used)
            TRY(find_base(&stacks->file->reading->options->symbolize,
                          profile_text(profile, library->mapping.path).data, &library->base));
        library->is_used |= is_raw;
        if (is_raw && address >= 0)
            location.address = library->base + (uint64_t)address;
        TRY(profile_add_mapping(profile, library->mapping, &location.mapping));
    }
    if (!is_raw)
        TRY(profile_add_source_frames(profile, &frame, 1, &location.frame));
    return profile_add_location(profile, location, id);
}

static enum status locate(struct firefox_stacks *stacks, int64_t row, bool is_caller, uint32_t *id)
{
    struct source_frame frame = {.line = (int32_t)MAX(cell(stacks, FRAME_LINE, row), 0)};
    uint64_t address;
    if (cell(stacks, FRAME_TEXT, row) < 0)
        return locate_processed(stacks, row, frame, id);
    TRY(string_at(stacks, cell(stacks, FRAME_TEXT, row), &frame.function));
    if (is_address(frame.function, &address))
        return address_space_locate(&stacks->space, address, is_caller, id);
    split_gecko_text(&frame);
    return profile_add_frame_location(stacks->file->profile, &frame, id);
}

static enum status add_stack(struct firefox_stacks *stacks, uint32_t row, uint32_t frame_count)
{
    int64_t offset = cell(stacks, STACK_PREFIX_OFFSET, row), frame = cell(stacks, STACK_FRAME, row);
    int64_t prefix = offset > 0 ? row - offset : cell(stacks, STACK_PREFIX, row);
    if (prefix >= row || offset > row || frame < 0 || frame >= frame_count)
        return reject(stacks, "a stack needs a frame, and must come after its prefix");
    if (stacks->locations[frame] == 0)
        TRY(locate(stacks, frame, true, &stacks->locations[frame]));
    uint32_t stack;
    TRY(profile_add_stack(stacks->file->profile, prefix < 0 ? 0 : stacks->stacks.items[prefix],
                          stacks->locations[frame], &stack));
    return ARRAY_PUSH(stacks->file->scratch, stacks->stacks, stack);
}

enum status firefox_stacks_init(struct firefox_stacks *stacks, struct json libraries)
{
    struct json_file *file = stacks->file;
    stacks->space = (struct address_space){file->profile, file->scratch};
    libraries = stacks->thread->libraries.type ? stacks->thread->libraries : libraries;
    if (libraries.type == JSON_STRING)
        TRY(json_text(file->scratch, libraries, &libraries.text));
    struct json_reader reader = json_reader_over(libraries.text);
    for (json_enter(&reader, '['); json_more_items(&reader);)
        TRY(read_library(stacks, &reader));
    uint32_t row_count = column_of(stacks, STACK_FRAME)->count;
    if (MAX(column_of(stacks, STACK_PREFIX)->count,
            column_of(stacks, STACK_PREFIX_OFFSET)->count) != row_count)
        return reject(stacks, "each stack needs a frame and a prefix");
    uint32_t frame_count =
        MAX(column_of(stacks, FRAME_TEXT)->count, column_of(stacks, FRAME_FUNCTION)->count);
    TRY(ARENA_NEW(file->scratch, stacks->locations, frame_count + 1ULL));
    for (uint32_t row = 0; row < row_count; row++)
        TRY(add_stack(stacks, row, frame_count));
    return STATUS_OK;
}

enum status firefox_stack(struct firefox_stacks *stacks, int64_t row, uint32_t *stack)
{
    struct profile *profile = stacks->file->profile;
    if (row >= stacks->stacks.count)
        return reject(stacks, "a sample is not among the stacks");
    *stack = stacks->stacks.items[row];
    if (stacks->space.locations[true].count == 0)
        return STATUS_OK;
    /* Gecko's leaf is no return address, though the same frame may be one elsewhere. */
    struct stack_node node = profile->stacks.items[*stack];
    struct location leaf = profile->locations.items[node.location];
    if (!(leaf.flags & LOCATION_RETURN_ADDRESS))
        return STATUS_OK;
    TRY(address_space_locate(&stacks->space, leaf.address, false, &node.location));
    return profile_add_stack(profile, node.parent, node.location, stack);
}
