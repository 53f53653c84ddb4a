/* Looks an address up in a unit's index. The index may come from a file, so no id is trusted. */
#include "symbolize/dwarf/index.h"

struct view {
    const struct index_header *header;
    const uint32_t *starts;
    const struct index_row *rows;
    const struct index_scope *scopes;
    const struct index_function *functions;
    const struct index_text *files;
    const char *text;
};

static inline struct view view_of(const struct index_header *header)
{
    struct view view = {header, (const void *)(header + 1)};
    view.rows = (const void *)(view.starts + header->row_count);
    view.scopes = (const void *)(view.rows + header->row_count);
    view.functions = (const void *)(view.scopes + header->scope_count);
    view.files = (const void *)(view.functions + header->function_count);
    view.text = (const void *)(view.files + header->file_count);
    return view;
}

static inline struct slice text_of(const struct view *view, struct index_text text)
{
    if ((uint64_t)text.offset + text.length >= view->header->text_bytes)
        return SLICE("");
    return (struct slice){view->text + text.offset, text.length};
}

static inline struct source_frame frame_at(const struct view *view, struct index_place place)
{
    bool has_file = place.file - 1 < view->header->file_count;
    return (struct source_frame){.file = has_file ? text_of(view, view->files[place.file - 1])
                                                  : SLICE(""),
                                 .line = (int32_t)place.line,
                                 .column = (int32_t)place.column};
}

static inline void prefetch(const void *memory)
{
    __builtin_prefetch(memory);
    __asm__ volatile(""); /* or gcc drops a function that only prefetches */
}

/* Fetches what the rows lead to, one level of all of them at a time. */
static void fetch_ahead(const struct view *views, const struct index_query *queries, size_t count)
{
    uint32_t ids[DWARF_EXPECTED_MAX];
    for (size_t i = 0; i < count; i++)
        prefetch(queries[i].row);
    for (size_t i = 0; i < count; i++) {
        const struct index_row *row = queries[i].row;
        ids[i] = row ? row->scope - 1 : UINT32_MAX;
        if (!row || ids[i] >= views[i].header->scope_count ||
            row->place.file - 1 >= views[i].header->file_count) {
            ids[i] = UINT32_MAX;
            continue;
        }
        prefetch(&views[i].scopes[ids[i]]);
        prefetch(&views[i].files[row->place.file - 1]);
    }
    for (size_t i = 0; i < count; i++) {
        if (ids[i] == UINT32_MAX)
            continue;
        prefetch(frame_at(&views[i], queries[i].row->place).file.data);
        ids[i] = views[i].scopes[ids[i]].function;
        if (ids[i] < views[i].header->function_count)
            prefetch(&views[i].functions[ids[i]]);
    }
    for (size_t i = 0; i < count; i++)
        if (queries[i].row && ids[i] < views[i].header->function_count)
            prefetch(text_of(&views[i], views[i].functions[ids[i]].name).data);
}

/* A search waits for memory at each step, so all go in step and wait together. */
void index_find_rows(struct index_query *queries, size_t count)
{
    struct view views[DWARF_EXPECTED_MAX];
    struct {
        uint32_t offset, low, left;
    } searches[DWARF_EXPECTED_MAX];
    uint32_t most = 0;
    for (size_t i = 0; i < count; i++) {
        const struct index_header *index = queries[i].index;
        uint64_t offset = index ? queries[i].address - index->base_address : UINT64_MAX;
        views[i] = index ? view_of(index) : (struct view){0};
        searches[i].offset = (uint32_t)offset;
        searches[i].low = 0;
        searches[i].left = offset <= UINT32_MAX ? index->row_count : 0;
        most = MAX(most, searches[i].left);
    }
    for (; most > 1; most -= most / 2) {
        for (size_t i = 0; i < count; i++) {
            if (searches[i].left == 0)
                continue;
            uint32_t half = searches[i].left / 2;
            bool is_after = views[i].starts[searches[i].low + half] <= searches[i].offset;
            searches[i].low += half * is_after;
            searches[i].left -= half;
        }
    }
    for (size_t i = 0; i < count; i++)
        queries[i].row = searches[i].left > 0 ? &views[i].rows[searches[i].low] : NULL;
    if (count > 1)
        fetch_ahead(views, queries, count);
}

enum status index_add_frames(struct arena *arena, const struct index_query *query,
                             source_frame_array *frames, struct dwarf_details *details)
{
    const struct index_header *index = query->index;
    const struct index_row *row = query->row;
    if (!row || (row->scope == 0 && row->place.file == 0))
        return STATUS_OK;
    struct view view = view_of(index);
    details->discriminator = row->discriminator;
    if (row->scope == 0)
        return ARRAY_PUSH(arena, *frames, frame_at(&view, row->place));
    struct index_place place = row->place;
    for (uint32_t id = row->scope - 1, bound = index->scope_count; id < bound;) {
        const struct index_scope *scope = &view.scopes[id];
        if (scope->function >= index->function_count)
            break;
        const struct index_function *function = &view.functions[scope->function];
        TRY(ARRAY_PUSH(arena, *frames, frame_at(&view, place)));
        struct source_frame *frame = &frames->items[frames->count - 1];
        frame->function = text_of(&view, function->name);
        frame->linkage_name = text_of(&view, function->linkage_name);
        frame->start_line = (int32_t)function->start_line;
        details->prefers_symbol = function->prefers_symbol;
        place = scope->call;
        bound = id;
        id = scope->caller - 1;
    }
    return STATUS_OK;
}
