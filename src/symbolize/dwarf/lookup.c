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

static struct view view_of(const struct index_header *header)
{
    struct view view = {header, (const void *)(header + 1)};
    view.rows = (const void *)(view.starts + header->row_count);
    view.scopes = (const void *)(view.rows + header->row_count);
    view.functions = (const void *)(view.scopes + header->scope_count);
    view.files = (const void *)(view.functions + header->function_count);
    view.text = (const void *)(view.files + header->file_count);
    return view;
}

static struct slice text_of(const struct view *view, struct index_text text)
{
    if ((uint64_t)text.offset + text.length >= view->header->text_bytes)
        return SLICE("");
    return (struct slice){view->text + text.offset, text.length};
}

static struct source_frame frame_at(const struct view *view, struct index_place place)
{
    bool has_file = place.file - 1 < view->header->file_count;
    return (struct source_frame){.file = has_file ? text_of(view, view->files[place.file - 1])
                                                  : SLICE(""),
                                 .line = (int32_t)place.line,
                                 .column = (int32_t)place.column};
}

static const struct index_row *find_row(const struct view *view, uint64_t address)
{
    uint64_t offset = address - view->header->base_address;
    if (view->header->row_count == 0 || offset > UINT32_MAX)
        return NULL;
    const uint32_t *low = view->starts;
    for (size_t count = view->header->row_count; count > 1; count -= count / 2)
        low = low[count / 2] <= offset ? low + count / 2 : low;
    return &view->rows[low - view->starts];
}

enum status index_find_frames(struct arena *arena, const struct index_header *index,
                              uint64_t address, source_frame_array *frames,
                              struct dwarf_details *details)
{
    struct view view = view_of(index);
    const struct index_row *row = find_row(&view, address);
    if (!row || (row->scope == 0 && row->place.file == 0))
        return STATUS_OK;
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
