/* The footer: the schema, where each column chunk lies, and the keys. */
#include "codec/parquet/reader.h"
#include "codec/parquet/thrift.h"

enum {
    TAIL_BYTES = 8,
    SCHEMA_DEPTH_MAX = 64,
};

struct footer {
    struct parquet_file *file;
    struct arena *arena;
    struct cursor cursor;
    uint64_t row_count;
};

struct element {
    struct parquet_leaf leaf;
    int64_t repetition;
    int64_t child_count;
};

static struct element take_element(struct cursor *cursor)
{
    struct element element = {.leaf.physical = -1};
    int64_t converted = CONVERTED_NONE;
    for (struct thrift_field field = {0}; thrift_next(cursor, &field);) {
        if (field.id == 1)
            element.leaf.physical = thrift_integer(cursor, field);
        else if (field.id == 3)
            element.repetition = thrift_integer(cursor, field);
        else if (field.id == 4)
            element.leaf.name = thrift_binary(cursor, field);
        else if (field.id == 5)
            element.child_count = thrift_integer(cursor, field);
        else if (field.id == 6)
            converted = thrift_integer(cursor, field);
        else
            thrift_skip(cursor, field);
    }
    element.leaf.is_unsigned = converted >= CONVERTED_UINT_8 && converted <= CONVERTED_UINT_64;
    if (converted == CONVERTED_DECIMAL)
        element.leaf.refusal = "the type DECIMAL";
    else if (converted > CONVERTED_DECIMAL && converted <= CONVERTED_TIMESTAMP_MICROS)
        element.leaf.refusal = "a DATE, TIME or TIMESTAMP type";
    return element;
}

static const char *refuse_physical(int64_t physical)
{
    static const char *const names[] = {"the type BOOLEAN",
                                        NULL,
                                        NULL,
                                        "the type INT96",
                                        "the type FLOAT",
                                        "the type DOUBLE",
                                        NULL,
                                        "the type FIXED_LEN_BYTE_ARRAY"};
    return (uint64_t)physical < COUNT_OF(names) ? names[physical] : "an unknown type";
}

static void inherit(struct element *element, const struct element *parent, bool is_outermost)
{
    struct parquet_leaf *leaf = &element->leaf;
    leaf->defined_level = parent->leaf.defined_level + (element->repetition != REPETITION_REQUIRED);
    leaf->item_level = parent->leaf.item_level;
    if (element->repetition == REPETITION_REPEATED) {
        leaf->refusal = leaf->item_level > 0 ? "a list of lists" : leaf->refusal;
        leaf->item_level = leaf->defined_level;
    }
    if (element->child_count > 1)
        leaf->refusal = "a struct or map";
    if (!is_outermost) {
        leaf->name = parent->leaf.name;
        leaf->refusal = parent->leaf.refusal ? parent->leaf.refusal : leaf->refusal;
    }
    if (element->child_count <= 0 && !leaf->refusal)
        leaf->refusal = refuse_physical(leaf->physical);
}

/* The elements are a tree in preorder. */
static enum status take_schema(struct footer *footer, size_t count)
{
    struct element path[SCHEMA_DEPTH_MAX] = {0};
    size_t depth = 0;
    if (count > 0)
        path[0].child_count = take_element(&footer->cursor).child_count;
    for (size_t i = 1; i < count && !footer->cursor.failed; i++) {
        while (depth > 0 && path[depth].child_count <= 0)
            depth--;
        if (path[depth].child_count <= 0 || depth + 1 == SCHEMA_DEPTH_MAX)
            return FAIL(STATUS_INPUT, "the schema is not a tree, or is nested too deeply");
        path[depth].child_count--;
        struct element element = take_element(&footer->cursor);
        inherit(&element, &path[depth], depth == 0);
        if (element.child_count > 0)
            path[++depth] = element;
        else
            TRY(ARRAY_PUSH(footer->arena, footer->file->leaves, element.leaf));
    }
    return STATUS_OK;
}

static void take_chunk_metadata(struct cursor *cursor, struct parquet_chunk *chunk)
{
    uint64_t dictionary_offset = 0;
    for (struct thrift_field field = {0}; thrift_next(cursor, &field);) {
        if (field.id == 3)
            chunk->name = thrift_first_binary(cursor, field);
        else if (field.id == 4)
            chunk->codec = thrift_integer(cursor, field);
        else if (field.id == 5)
            chunk->entry_count = (uint64_t)thrift_integer(cursor, field);
        else if (field.id == 7)
            chunk->size_bytes = (uint64_t)thrift_integer(cursor, field);
        else if (field.id == 9)
            chunk->offset = (uint64_t)thrift_integer(cursor, field);
        else if (field.id == 11)
            dictionary_offset = (uint64_t)thrift_integer(cursor, field);
        else
            thrift_skip(cursor, field);
    }
    if (dictionary_offset != 0)
        chunk->offset = MIN(chunk->offset, dictionary_offset);
}

static void take_chunk(struct cursor *cursor, struct parquet_chunk *chunk)
{
    for (struct thrift_field field = {0}; thrift_next(cursor, &field);) {
        if (field.id == 3 && field.type == THRIFT_STRUCT) {
            take_chunk_metadata(cursor, chunk);
            continue;
        }
        if (field.id == 1 && thrift_binary(cursor, field).length > 0)
            chunk->refusal = "data in another file";
        else if (field.id == 8)
            chunk->refusal = "encryption";
        if (field.id != 1)
            thrift_skip(cursor, field);
    }
}

/* The footer has no checksum, and a column whose name is damaged would pass for a foreign one. */
static enum status take_chunks(struct footer *footer, size_t count, struct parquet_group *group)
{
    bool is_alike = count == footer->file->leaves.count;
    TRY(ARENA_NEW(footer->arena, group->chunks, footer->file->leaves.count));
    for (size_t i = 0; i < count && is_alike; i++) {
        struct parquet_chunk *chunk = &group->chunks[i];
        take_chunk(&footer->cursor, chunk);
        is_alike = chunk->refusal || slice_equal(chunk->name, footer->file->leaves.items[i].name);
    }
    return is_alike ? STATUS_OK
                    : FAIL(STATUS_INPUT,
                           "the footer is damaged: a row group has other columns than the schema");
}

static enum status take_group(struct footer *footer)
{
    struct cursor *cursor = &footer->cursor;
    struct parquet_group group = {0};
    for (struct thrift_field field = {0}; thrift_next(cursor, &field);) {
        if (field.id == 1)
            TRY(take_chunks(footer, thrift_struct_list(cursor, field), &group));
        else if (field.id == 3)
            group.row_count = (uint64_t)thrift_integer(cursor, field);
        else
            thrift_skip(cursor, field);
    }
    if (!group.chunks)
        cursor_fail(cursor);
    footer->row_count -= group.row_count;
    return ARRAY_PUSH(footer->arena, footer->file->groups, group);
}

static enum status take_key(struct footer *footer)
{
    struct parquet_key key = {0};
    for (struct thrift_field field = {0}; thrift_next(&footer->cursor, &field);) {
        if (field.id == 1 || field.id == 2)
            *(field.id == 1 ? &key.name : &key.value) = thrift_binary(&footer->cursor, field);
        else
            thrift_skip(&footer->cursor, field);
    }
    return ARRAY_PUSH(footer->arena, footer->file->keys, key);
}

static enum status take_footer(struct footer *footer)
{
    struct cursor *cursor = &footer->cursor;
    for (struct thrift_field field = {0}; thrift_next(cursor, &field);) {
        if (field.id == 2 && footer->file->groups.count == 0) {
            TRY(take_schema(footer, thrift_struct_list(cursor, field)));
        } else if (field.id == 3) {
            footer->row_count += (uint64_t)thrift_integer(cursor, field);
        } else if (field.id == 4 || field.id == 5) {
            for (size_t left = thrift_struct_list(cursor, field); left && !cursor->failed; left--)
                TRY(field.id == 4 ? take_group(footer) : take_key(footer));
        } else if (field.id == 6) {
            footer->file->created_by = thrift_binary(cursor, field);
        } else {
            thrift_skip(cursor, field);
        }
    }
    if (cursor->failed)
        return FAIL(STATUS_INPUT, "the footer is damaged");
    if (footer->row_count != 0)
        return FAIL(STATUS_INPUT, "the footer's count of rows is not that of its row groups");
    return STATUS_OK;
}

bool parquet_detect(struct slice first_bytes)
{
    return slice_starts_with(first_bytes, PARQUET_MAGIC) || slice_starts_with(first_bytes, "PARE");
}

enum status parquet_open(struct parquet_file *file, struct arena *arena, struct input *input)
{
    *file = (struct parquet_file){.input = input, .fault_offset = input->size_bytes};
    struct {
        uint32_t length;
        char magic[4];
    } tail = {0};
    if (input->size_bytes >= TAIL_BYTES + 4)
        TRY(input_read(input, input->size_bytes - TAIL_BYTES, &tail, TAIL_BYTES));
    if ((file->is_refused = memcmp(tail.magic, "PARE", 4) == 0))
        return FAIL(STATUS_INPUT, "the file uses encryption, which profctl cannot read");
    if (memcmp(tail.magic, PARQUET_MAGIC, 4) != 0 || tail.length > input->size_bytes - TAIL_BYTES)
        return FAIL(STATUS_INPUT, "the Parquet footer is missing, so the file is cut short or "
                                  "still being written");
    char *bytes;
    file->fault_offset = input->size_bytes - TAIL_BYTES - tail.length;
    TRY(ARENA_NEW(arena, bytes, tail.length));
    TRY(input_read(input, file->fault_offset, bytes, tail.length));
    struct footer footer = {file, arena, cursor_over((struct slice){bytes, tail.length})};
    enum status status = take_footer(&footer);
    file->fault_offset += status == STATUS_OK ? 0 : cursor_offset(&footer.cursor);
    return status;
}

const struct parquet_leaf *parquet_find_leaf(const struct parquet_file *file, const char *name)
{
    ARRAY_EACH (leaf, file->leaves)
        if (slice_is(leaf->name, name))
            return leaf;
    return NULL;
}

struct slice parquet_find_key(const struct parquet_file *file, const char *name)
{
    ARRAY_EACH (key, file->keys)
        if (slice_is(key->name, name))
            return key->value;
    return SLICE("");
}
