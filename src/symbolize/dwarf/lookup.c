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

static inline struct slice file_of(const struct view *view, uint32_t file)
{
    return file - 1 < view->header->file_count ? text_of(view, view->files[file - 1]) : SLICE("");
}

static inline void prefetch(const void *memory)
{
    __builtin_prefetch(memory);
    __asm__ volatile(""); /* or gcc drops a function that only prefetches */
}

/* A record may straddle two cache lines. */
static inline void prefetch_ends(const void *memory, size_t bytes)
{
    prefetch(memory);
    prefetch((const char *)memory + bytes - 1);
}

static inline void prefetch_text(const struct view *view, struct index_text text)
{
    struct slice bytes = text_of(view, text);
    prefetch_ends(bytes.data, bytes.length + 1);
}

/* A frame of an answer that is being fetched. */
struct coming_frame {
    const struct view *view;
    uint32_t scope, file;
    const struct index_function *function;
};

/* Fetches these frames, one table for all of them at a time, and replaces them by their callers. */
static size_t fetch_frames(struct coming_frame *frames, size_t count)
{
    for (struct coming_frame *frame = frames; frame < frames + count; frame++)
        prefetch_ends(&frame->view->scopes[frame->scope], sizeof(struct index_scope));
    for (struct coming_frame *frame = frames; frame < frames + count; frame++) {
        const struct view *view = frame->view;
        uint32_t id = view->scopes[frame->scope].function;
        frame->function = id < view->header->function_count ? &view->functions[id] : NULL;
        if (frame->function)
            prefetch_ends(frame->function, sizeof *frame->function);
        if (frame->file - 1 < view->header->file_count)
            prefetch_text(view, view->files[frame->file - 1]);
    }
    size_t callers = 0;
    for (size_t i = 0; i < count; i++) {
        struct coming_frame frame = frames[i];
        const struct index_scope *scope = &frame.view->scopes[frame.scope];
        if (frame.function)
            prefetch_text(frame.view, frame.function->linkage_name.length > 0
                                          ? frame.function->linkage_name
                                          : frame.function->name);
        frames[callers] = (struct coming_frame){frame.view, scope->caller - 1, scope->call.file};
        callers += scope->caller - 1 < frame.scope;
    }
    return callers;
}

void index_fetch_frames(const struct index_query *queries, size_t count)
{
    struct view views[DWARF_EXPECTED_MAX];
    struct coming_frame frames[DWARF_EXPECTED_MAX];
    size_t left = 0;
    for (size_t i = 0; i < count; i++) {
        const struct index_row *row = queries[i].row;
        if (!row || row->scope - 1 >= queries[i].index->scope_count)
            continue;
        views[i] = view_of(queries[i].index);
        frames[left++] = (struct coming_frame){&views[i], row->scope - 1, row->place.file};
    }
    while (left > 0)
        left = fetch_frames(frames, left);
}

void index_take_row(struct index_query *query, const struct index_header *index, uint32_t row)
{
    query->index = index;
    query->row = row < index->row_count ? &view_of(index).rows[row] : NULL;
    if (query->row)
        prefetch_ends(query->row, sizeof *query->row);
}

/* A search waits for memory at each step, so all go in step and wait together. */
void index_find_rows(struct index_query *queries, size_t count)
{
    static const uint32_t no_start;
    struct view views[DWARF_EXPECTED_MAX];
    struct search {
        const uint32_t *low;
        uint32_t offset, left;
    } searches[DWARF_EXPECTED_MAX];
    uint32_t most = 0;
    for (size_t i = 0; i < count; i++) {
        const struct index_header *index = queries[i].index;
        uint64_t offset = index ? queries[i].address - index->base_address : UINT64_MAX;
        views[i] = index ? view_of(index) : (struct view){0};
        searches[i] = offset <= UINT32_MAX && index->row_count > 0
                          ? (struct search){views[i].starts, (uint32_t)offset, index->row_count}
                          : (struct search){&no_start};
        most = MAX(most, searches[i].left);
    }
    for (; most > 1; most -= most / 2) {
        for (struct search *search = searches; search < searches + count; search++) {
            uint32_t half = search->left / 2;
            search->low += half & -(uint32_t)(search->low[half] <= search->offset);
            search->left -= half;
            prefetch(search->low + search->left / 2);
        }
    }
    for (size_t i = 0; i < count; i++) {
        bool has_row = searches[i].left > 0;
        queries[i].row = has_row ? &views[i].rows[searches[i].low - views[i].starts] : NULL;
        queries[i].is_exact = has_row && *searches[i].low == searches[i].offset;
        if (has_row)
            prefetch_ends(queries[i].row, sizeof *queries[i].row);
    }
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
        return ARRAY_PUSH(arena, *frames,
                          (struct source_frame){.file = file_of(&view, row->place.file),
                                                .line = (int32_t)row->place.line,
                                                .column = (int32_t)row->place.column});
    struct index_place place = row->place;
    for (uint32_t id = row->scope - 1, bound = index->scope_count; id < bound;) {
        const struct index_scope *scope = &view.scopes[id];
        if (scope->function >= index->function_count)
            break;
        const struct index_function *function = &view.functions[scope->function];
        TRY(ARRAY_RESERVE(arena, *frames, 1));
        struct source_frame *frame = &frames->items[frames->count++];
        frame->file = file_of(&view, place.file);
        frame->line = (int32_t)place.line;
        frame->column = (int32_t)place.column;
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
