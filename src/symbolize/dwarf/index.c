/* Merges a unit's lines and scopes into its index. */
#include "symbolize/dwarf/index.h"

static enum status append_text(struct index_draft *draft, struct slice text, char ending)
{
    TRY(ARRAY_RESERVE(&draft->tables, draft->text, text.length + 1));
    memcpy(draft->text.items + draft->text.count, text.data, text.length);
    draft->text.count += (uint32_t)text.length;
    draft->text.items[draft->text.count++] = ending;
    return STATUS_OK;
}

enum status index_add_text(struct index_draft *draft, struct slice text, struct index_text *added)
{
    *added = (struct index_text){text.length ? draft->text.count : 0, (uint32_t)text.length};
    return text.length ? append_text(draft, text, '\0') : STATUS_OK;
}

static enum status add_path(struct index_draft *draft, uint32_t file)
{
    struct slice parts[3];
    line_table_path(&draft->lines, file, parts);
    uint32_t start = draft->text.count;
    for (int i = 0; i < 2; i++)
        if (parts[i].length > 0)
            TRY(append_text(draft,
                            slice_head(parts[i], parts[i].length - slice_ends_with(parts[i], "/")),
                            '/'));
    TRY(append_text(draft, parts[2].length ? parts[2] : SLICE(""), '\0'));
    TRY(ARRAY_PUSH(&draft->tables, draft->files,
                   (struct index_text){start, draft->text.count - 1 - start}));
    draft->file_ids[file] = draft->files.count;
    return STATUS_OK;
}

enum status index_add_file(struct index_draft *draft, uint64_t file, uint32_t *id)
{
    *id = 0;
    if (file >= draft->lines.files.count)
        return STATUS_OK;
    if (draft->file_ids[file] == 0)
        TRY(add_path(draft, (uint32_t)file));
    *id = draft->file_ids[file];
    return STATUS_OK;
}

static inline bool rows_equal(struct index_row a, struct index_row b)
{
    return ((a.scope ^ b.scope) | (a.place.file ^ b.place.file) | (a.place.line ^ b.place.line) |
            (a.place.column ^ b.place.column) | (a.discriminator ^ b.discriminator)) == 0;
}

static inline enum status set_place(struct index_draft *draft, struct line_row from,
                                    struct index_row *row)
{
    row->place = (struct index_place){0, from.line, from.column};
    row->discriminator = from.discriminator;
    if (from.file >= draft->lines.files.count || draft->file_ids[from.file] == 0)
        return index_add_file(draft, from.file, &row->place.file);
    row->place.file = draft->file_ids[from.file];
    return STATUS_OK;
}

static enum status add_asked_rows(struct index_draft *draft)
{
    const line_row_array *lines = &draft->lines.rows;
    const span_array *spans = &draft->flat_spans;
    TRY(ARRAY_RESERVE(&draft->tables, draft->starts, draft->asked->count));
    TRY(ARRAY_RESERVE(&draft->tables, draft->rows, draft->asked->count));
    uint32_t line = 0, span = 0;
    ARRAY_EACH (address, *draft->asked) {
        struct index_row row = {0};
        draft->base_address = draft->asked->items[0];
        if (*address - draft->base_address > UINT32_MAX)
            return STATUS_INPUT;
        while (line < lines->count && lines->items[line].address <= *address)
            line++;
        while (span < spans->count && spans->items[span].end <= *address)
            span++;
        if (line > 0)
            TRY(set_place(draft, lines->items[line - 1], &row));
        if (span < spans->count && spans->items[span].start <= *address)
            row.scope = spans->items[span].id + 1;
        draft->starts.items[draft->starts.count++] = (uint32_t)(*address - draft->base_address);
        draft->rows.items[draft->rows.count++] = row;
    }
    return STATUS_OK;
}

/* A row starts wherever the line or the scope changes. */
static enum status merge_rows(struct index_draft *draft)
{
    const line_row_array *lines = &draft->lines.rows;
    const span_array *spans = &draft->flat_spans;
    uint64_t most = lines->count + 2ULL * spans->count;
    TRY(ARRAY_RESERVE(&draft->tables, draft->starts, most));
    TRY(ARRAY_RESERVE(&draft->tables, draft->rows, most));
    struct index_row row = {0};
    for (uint32_t line = 0, span = 0; line < lines->count || span < spans->count;) {
        uint64_t next_line = line < lines->count ? lines->items[line].address : UINT64_MAX;
        uint64_t next_scope = span == spans->count ? UINT64_MAX
                              : row.scope != 0     ? spans->items[span].end
                                                   : spans->items[span].start;
        uint64_t address = MIN(next_line, next_scope);
        if (address == next_line && line < lines->count)
            TRY(set_place(draft, lines->items[line++], &row));
        if (address == next_scope && span < spans->count) {
            span += row.scope != 0;
            bool is_inside = span < spans->count && spans->items[span].start == address;
            row.scope = is_inside ? spans->items[span].id + 1 : 0;
        }
        uint32_t count = draft->rows.count;
        if (count == 0)
            draft->base_address = address;
        else if (rows_equal(row, draft->rows.items[count - 1]))
            continue;
        if (address - draft->base_address > UINT32_MAX)
            return STATUS_INPUT;
        draft->starts.items[count] = (uint32_t)(address - draft->base_address);
        draft->rows.items[count] = row;
        draft->starts.count = draft->rows.count = count + 1;
    }
    return STATUS_OK;
}

enum status index_draft_unit(struct index_draft *draft, const struct unit *unit,
                             const struct unit *entries)
{
    draft->scope_spans.count = draft->met.count = 0;
    draft->functions_by_origin = draft->scopes_by_start = (struct map){0};
    draft->base_address = 0;
    draft->starts.count = draft->rows.count = draft->scopes.count = 0;
    draft->functions.count = draft->files.count = draft->text.count = 0;
    TRY(append_text(draft, SLICE(""), '\0'));
    TRY(read_line_table(&draft->tables, draft->arena, unit, draft->asked, &draft->lines));
    TRY(ARENA_NEW(draft->arena, draft->file_ids, draft->lines.files.count));
    TRY(read_scopes(draft, entries));
    TRY(spans_flatten_into(&draft->tables, draft->arena, &draft->scope_spans, &draft->flat_spans));
    return draft->asked ? add_asked_rows(draft) : merge_rows(draft);
}

size_t index_bytes(const struct index_header *header)
{
    size_t bytes = sizeof *header +
                   header->row_count * (sizeof(uint32_t) + sizeof(struct index_row)) +
                   header->scope_count * sizeof(struct index_scope) +
                   header->function_count * sizeof(struct index_function) +
                   header->file_count * sizeof(struct index_text) + header->text_bytes;
    return (bytes + 7) & ~(size_t)7;
}

struct index_header index_draft_header(const struct index_draft *draft)
{
    return (struct index_header){draft->base_address,    draft->rows.count,  draft->scopes.count,
                                 draft->functions.count, draft->files.count, draft->text.count};
}

#define PUT_ARRAY(bytes, array)                                                                    \
    ((array).count ? mempcpy(bytes, (array).items, (array).count * sizeof *(array).items) : (bytes))

void index_write(const struct index_draft *draft, char *bytes)
{
    struct index_header header = index_draft_header(draft);
    void *at = mempcpy(bytes, &header, sizeof header);
    at = PUT_ARRAY(at, draft->starts);
    at = PUT_ARRAY(at, draft->rows);
    at = PUT_ARRAY(at, draft->scopes);
    at = PUT_ARRAY(at, draft->functions);
    at = PUT_ARRAY(at, draft->files);
    memcpy(at, draft->text.items, draft->text.count);
}
