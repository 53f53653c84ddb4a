/* Locations go by address, and what they refer to is numbered as it is first used. Most references
 * are then "the next new id" or "the same again", which cost almost nothing. */
#include "base/sort.h"
#include "store/symbol_columns.h"
#include "store/symbols.h"

struct numbering {
    uint32_t *numbers; /* by id; 0 until used */
    index_array ids;   /* in stored order */
};

struct encoder {
    const struct profile *tables;
    struct arena *scratch;
    struct numbering strings, functions, frames, locations;
    struct columns_out out;
};

static enum status numbering_init(struct numbering *numbering, struct arena *arena, uint32_t count)
{
    TRY(ARENA_NEW(arena, numbering->numbers, count));
    return ARRAY_RESERVE(arena, numbering->ids, count);
}

static uint32_t number_of(struct numbering *numbering, uint32_t id)
{
    if (id != 0 && numbering->numbers[id] == 0) {
        numbering->ids.items[numbering->ids.count++] = id;
        numbering->numbers[id] = numbering->ids.count;
    }
    return numbering->numbers[id];
}

static enum status number_locations(struct encoder *encoder)
{
    const struct location *locations = encoder->tables->locations.items;
    struct keyed {
        uint64_t key;
        uint32_t id;
    };
    ARRAY(struct keyed) order = {0};
    for (uint32_t id = 1; id < encoder->tables->locations.count; id++)
        TRY(ARRAY_PUSH(encoder->scratch, order, (struct keyed){locations[id].address, id}));
    TRY(ARRAY_SORT_BY_KEY(encoder->scratch, order));
    ARRAY_EACH (item, order)
        item->key = locations[item->id].mapping;
    TRY(ARRAY_SORT_BY_KEY(encoder->scratch, order));
    ARRAY_EACH (item, order)
        number_of(&encoder->locations, item->id);
    return STATUS_OK;
}

/* A frame comes after its caller. */
static enum status number_frames(struct encoder *encoder)
{
    const struct profile *tables = encoder->tables;
    index_array pending = {0};
    ARRAY_EACH (id, encoder->locations.ids) {
        for (uint32_t at = tables->locations.items[*id].frame;
             at != 0 && encoder->frames.numbers[at] == 0; at = tables->frames.items[at].caller)
            TRY(ARRAY_PUSH(encoder->scratch, pending, at));
        while (pending.count > 0) {
            uint32_t frame = pending.items[--pending.count];
            number_of(&encoder->frames, frame);
            number_of(&encoder->functions, tables->frames.items[frame].function);
        }
    }
    return STATUS_OK;
}

static void put_string(struct encoder *encoder, unsigned column, uint32_t id)
{
    column_put_reference(&encoder->out, column, number_of(&encoder->strings, id));
}

static uint64_t reason_number(enum unresolved reason)
{
    uint64_t number = 0;
    while (stored_reasons[number] != reason)
        number++;
    return number;
}

static enum status put_functions(struct encoder *encoder)
{
    const struct function *functions = encoder->tables->functions.items;
    struct columns_out *out = &encoder->out;
    out->rows = encoder->functions.ids.count;
    ARRAY_EACH (id, encoder->functions.ids)
        put_string(encoder, FUNCTION_NAME, functions[*id].name);
    ARRAY_EACH (id, encoder->functions.ids) {
        bool is_name = functions[*id].linkage_name == functions[*id].name;
        column_put(out, FUNCTION_LINKAGE_IS_NAME, is_name);
        if (!is_name)
            put_string(encoder, FUNCTION_LINKAGE_NAME, functions[*id].linkage_name);
    }
    ARRAY_EACH (id, encoder->functions.ids) {
        put_string(encoder, FUNCTION_FILE, functions[*id].file);
        column_put_delta(out, FUNCTION_START_LINE, (uint64_t)functions[*id].start_line);
    }
    return STATUS_OK;
}

static enum status put_frames(struct encoder *encoder)
{
    const struct profile *tables = encoder->tables;
    struct columns_out *out = &encoder->out;
    int32_t *last_lines;
    TRY(ARENA_NEW(encoder->scratch, last_lines, tables->functions.count));
    for (uint32_t id = 0; id < tables->functions.count; id++)
        last_lines[id] = tables->functions.items[id].start_line;
    ARRAY_EACH (id, encoder->frames.ids) {
        struct frame frame = tables->frames.items[*id];
        out->rows++;
        column_put_reference(out, FRAME_FUNCTION, encoder->functions.numbers[frame.function]);
        column_put(out, FRAME_CALLER,
                   frame.caller ? out->rows - encoder->frames.numbers[frame.caller] : 0);
        column_put_signed(out, FRAME_LINE, (int64_t)frame.line - last_lines[frame.function]);
        column_put_signed(out, FRAME_COLUMN, frame.column);
        last_lines[frame.function] = frame.line;
    }
    return STATUS_OK;
}

static enum status put_locations(struct encoder *encoder)
{
    struct columns_out *out = &encoder->out;
    ARRAY_EACH (id, encoder->locations.ids) {
        const struct location *location = &encoder->tables->locations.items[*id];
        out->rows++;
        column_put(out, PLACE_FLAGS,
                   (location->flags & LOCATION_RETURN_ADDRESS ? PLACE_IS_RETURN_ADDRESS : 0U) |
                       (location->flags & LOCATION_JIT ? PLACE_IS_JIT : 0U) |
                       (location->flags & LOCATION_BY_FRAMES ? PLACE_IS_BY_FRAMES : 0U) |
                       (location->flags & LOCATION_FOLDED ? PLACE_IS_FOLDED : 0U) |
                       (location->object_address ? PLACE_HAS_OBJECT_ADDRESS : 0U));
        column_put_reference(out, PLACE_MAPPING, location->mapping);
        column_put(out, PLACE_OFFSET, location->address - out->history[PLACE_OFFSET].previous);
        out->history[PLACE_OFFSET].previous = location->address;
        column_put_reference(out, PLACE_FRAME, encoder->frames.numbers[location->frame]);
        if (location->object_address)
            column_put_delta(out, PLACE_OBJECT_BIAS, location->object_address - location->address);
        column_put_delta(out, PLACE_SYMBOL_ADDRESS, location->symbol_address);
        put_string(encoder, PLACE_SYMBOL, location->symbol);
        put_string(encoder, PLACE_JIT_MODULE, location->jit_module);
        column_put(out, PLACE_REASON, reason_number(location->reason));
    }
    return STATUS_OK;
}

static enum status put_mappings(struct encoder *encoder)
{
    struct columns_out *out = &encoder->out;
    for (uint32_t id = 1; id < encoder->tables->mappings.count; id++) {
        const struct mapping *mapping = &encoder->tables->mappings.items[id];
        out->rows++;
        column_put(out, MAPPING_FLAGS,
                   (mapping->has_functions ? MAPPING_HAS_FUNCTIONS : 0U) |
                       (mapping->has_filenames ? MAPPING_HAS_FILENAMES : 0U) |
                       (mapping->has_line_numbers ? MAPPING_HAS_LINE_NUMBERS : 0U) |
                       (mapping->has_inline_frames ? MAPPING_HAS_INLINE_FRAMES : 0U));
        column_put(out, MAPPING_ORDINAL, mapping->start);
        column_put(out, MAPPING_SIZE, mapping->limit);
        column_put(out, MAPPING_FILE_OFFSET, mapping->file_offset);
        column_put(out, MAPPING_INODE, mapping->inode);
        column_put(out, MAPPING_PROBLEM, reason_number(mapping->problem));
        put_string(encoder, MAPPING_TEXTS, mapping->path);
        put_string(encoder, MAPPING_TEXTS, mapping->build_id);
        put_string(encoder, MAPPING_TEXTS, mapping->permissions);
        put_string(encoder, MAPPING_TEXTS, mapping->object);
        put_string(encoder, MAPPING_TEXTS, mapping->problem_text);
    }
    return STATUS_OK;
}

static enum status put_labels(struct encoder *encoder)
{
    struct columns_out *out = &encoder->out;
    for (uint32_t id = 1; id < encoder->tables->labels.count; id++) {
        const struct label *label = &encoder->tables->labels.items[id];
        out->rows++;
        column_put(out, TAG_KEY, number_of(&encoder->strings, label->key));
        put_string(encoder, TAG_TEXT, label->text);
        column_put_signed(out, TAG_NUMBER, label->number);
        put_string(encoder, TAG_UNIT, label->unit);
        column_put(out, TAG_NEXT, label->next ? id - label->next : 0);
    }
    return STATUS_OK;
}

static enum status put_strings(struct encoder *encoder)
{
    encoder->out.rows = encoder->strings.ids.count;
    ARRAY_EACH (id, encoder->strings.ids)
        column_put_text(&encoder->out, STRING_TEXT, profile_text(encoder->tables, *id));
    return STATUS_OK;
}

enum status symbols_encode(struct block_writer *writer, uint32_t partition,
                           const struct profile *tables, struct arena *scratch,
                           uint32_t **location_numbers)
{
    /* Strings come last, when all that use them have numbered them. */
    static const struct {
        enum section_kind kind;
        enum status (*put)(struct encoder *encoder);
    } sections[] = {
        {SECTION_FUNCTIONS, put_functions}, {SECTION_FRAMES, put_frames},
        {SECTION_LOCATIONS, put_locations}, {SECTION_MAPPINGS, put_mappings},
        {SECTION_LABELS, put_labels},       {SECTION_STRINGS, put_strings},
    };
    struct encoder encoder = {tables, scratch};
    TRY(numbering_init(&encoder.strings, scratch, tables->strings.texts.count));
    TRY(numbering_init(&encoder.functions, scratch, tables->functions.count));
    TRY(numbering_init(&encoder.frames, scratch, tables->frames.count));
    TRY(numbering_init(&encoder.locations, scratch, tables->locations.count));
    TRY(number_locations(&encoder));
    TRY(number_frames(&encoder));
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        columns_out_init(&encoder.out, scratch);
        TRY(sections[i].put(&encoder));
        TRY(block_put_section(writer, (struct section_key){sections[i].kind, partition},
                              &encoder.out));
    }
    *location_numbers = encoder.locations.numbers;
    return STATUS_OK;
}
