#include "store/symbol_columns.h"
#include "store/symbols.h"

static uint32_t get_string(struct columns_in *in, unsigned column, const struct profile *tables)
{
    return column_get_reference(in, column, tables->strings.texts.count);
}

/* An earlier row of the table whose next row is `id`: so no chain can loop. */
static uint32_t get_earlier(struct columns_in *in, unsigned column, uint32_t id)
{
    uint32_t distance = column_get_below(in, column, id);
    return distance ? id - distance : 0;
}

static enum unresolved get_reason(struct columns_in *in, unsigned column)
{
    uint64_t number = column_get(in, column);
    return number < COUNT_OF(stored_reasons) ? stored_reasons[number] : UNRESOLVED_NO_SYMBOL;
}

static enum status get_strings(struct columns_in *in, void *context, unsigned *last_column)
{
    struct profile *tables = context;
    *last_column = STRING_TEXT;
    while (columns_have_row(in))
        TRY(ARRAY_PUSH(&tables->arena, tables->strings.texts, column_get_text(in, STRING_TEXT)));
    return STATUS_OK;
}

static enum status get_functions(struct columns_in *in, void *context, unsigned *last_column)
{
    struct profile *tables = context;
    *last_column = FUNCTION_START_LINE;
    while (columns_have_row(in)) {
        struct function function = {.name = get_string(in, FUNCTION_NAME, tables)};
        function.linkage_name = column_get(in, FUNCTION_LINKAGE_IS_NAME)
                                    ? function.name
                                    : get_string(in, FUNCTION_LINKAGE_NAME, tables);
        function.file = get_string(in, FUNCTION_FILE, tables);
        function.start_line = (int32_t)column_get_delta(in, FUNCTION_START_LINE);
        TRY(ARRAY_PUSH(&tables->arena, tables->functions, function));
    }
    return STATUS_OK;
}

static enum status get_frames(struct columns_in *in, void *context, unsigned *last_column)
{
    struct profile *tables = context;
    *last_column = FRAME_COLUMN;
    uint32_t *last_lines;
    TRY(ARENA_NEW(&tables->arena, last_lines, tables->functions.count));
    for (uint32_t id = 0; id < tables->functions.count; id++)
        last_lines[id] = (uint32_t)tables->functions.items[id].start_line;
    while (columns_have_row(in)) {
        struct frame frame = {column_get_reference(in, FRAME_FUNCTION, tables->functions.count)};
        frame.caller = get_earlier(in, FRAME_CALLER, tables->frames.count);
        last_lines[frame.function] += (uint32_t)column_get_signed(in, FRAME_LINE);
        frame.line = (int32_t)last_lines[frame.function];
        frame.column = (int32_t)column_get_signed(in, FRAME_COLUMN);
        TRY(ARRAY_PUSH(&tables->arena, tables->frames, frame));
    }
    return STATUS_OK;
}

static enum status get_mappings(struct columns_in *in, void *context, unsigned *last_column)
{
    struct profile *tables = context;
    *last_column = MAPPING_TEXTS;
    while (columns_have_row(in)) {
        uint64_t flags = column_get(in, MAPPING_FLAGS);
        struct mapping mapping = {.has_functions = flags & MAPPING_HAS_FUNCTIONS,
                                  .has_filenames = flags & MAPPING_HAS_FILENAMES,
                                  .has_line_numbers = flags & MAPPING_HAS_LINE_NUMBERS,
                                  .has_inline_frames = flags & MAPPING_HAS_INLINE_FRAMES};
        mapping.start = column_get(in, MAPPING_ORDINAL);
        mapping.limit = column_get(in, MAPPING_SIZE);
        mapping.file_offset = column_get(in, MAPPING_FILE_OFFSET);
        mapping.inode = column_get(in, MAPPING_INODE);
        mapping.problem = get_reason(in, MAPPING_PROBLEM);
        mapping.path = get_string(in, MAPPING_TEXTS, tables);
        mapping.build_id = get_string(in, MAPPING_TEXTS, tables);
        mapping.permissions = get_string(in, MAPPING_TEXTS, tables);
        mapping.object = get_string(in, MAPPING_TEXTS, tables);
        mapping.problem_text = get_string(in, MAPPING_TEXTS, tables);
        TRY(ARRAY_PUSH(&tables->arena, tables->mappings, mapping));
    }
    return STATUS_OK;
}

static enum status get_locations(struct columns_in *in, void *context, unsigned *last_column)
{
    struct profile *tables = context;
    *last_column = PLACE_REASON;
    for (uint64_t offset = 0; columns_have_row(in);) {
        uint64_t flags = column_get(in, PLACE_FLAGS);
        offset += column_get(in, PLACE_OFFSET);
        struct location location = {
            .address = offset,
            .flags = (flags & PLACE_IS_RETURN_ADDRESS ? LOCATION_RETURN_ADDRESS : 0U) |
                     (flags & PLACE_IS_JIT ? LOCATION_JIT : 0U) |
                     (flags & PLACE_IS_BY_FRAMES ? LOCATION_BY_FRAMES : 0U) |
                     (flags & PLACE_IS_FOLDED ? LOCATION_FOLDED : 0U)};
        location.mapping = column_get_reference(in, PLACE_MAPPING, tables->mappings.count);
        location.frame = column_get_reference(in, PLACE_FRAME, tables->frames.count);
        if (flags & PLACE_HAS_OBJECT_ADDRESS)
            location.object_address = offset + column_get_delta(in, PLACE_OBJECT_BIAS);
        location.symbol_address = column_get_delta(in, PLACE_SYMBOL_ADDRESS);
        location.symbol = get_string(in, PLACE_SYMBOL, tables);
        location.jit_module = get_string(in, PLACE_JIT_MODULE, tables);
        location.reason = get_reason(in, PLACE_REASON);
        TRY(ARRAY_PUSH(&tables->arena, tables->locations, location));
    }
    return STATUS_OK;
}

static enum status get_labels(struct columns_in *in, void *context, unsigned *last_column)
{
    struct profile *tables = context;
    *last_column = TAG_NEXT;
    while (columns_have_row(in)) {
        struct label label = {.key = column_get_below(in, TAG_KEY, tables->strings.texts.count)};
        label.text = get_string(in, TAG_TEXT, tables);
        label.number = column_get_signed(in, TAG_NUMBER);
        label.unit = get_string(in, TAG_UNIT, tables);
        label.next = get_earlier(in, TAG_NEXT, tables->labels.count);
        TRY(ARRAY_PUSH(&tables->arena, tables->labels, label));
    }
    return STATUS_OK;
}

enum status symbols_decode(struct block *block, uint32_t partition, struct profile *tables)
{
    /* Each refers only to those before it. */
    static const struct {
        enum section_kind kind;
        table_decoder *get;
    } sections[] = {
        {SECTION_STRINGS, get_strings},     {SECTION_FUNCTIONS, get_functions},
        {SECTION_FRAMES, get_frames},       {SECTION_MAPPINGS, get_mappings},
        {SECTION_LOCATIONS, get_locations}, {SECTION_LABELS, get_labels},
    };
    for (size_t i = 0; i < COUNT_OF(sections); i++)
        TRY(block_decode(block, (struct section_key){sections[i].kind, partition}, &tables->arena,
                         sections[i].get, tables));
    return STATUS_OK;
}
