#include "symbolize/spans.h"

/* The spans that have started, as a heap with the highest id on top. */
static enum status heap_push(struct arena *arena, span_array *heap, struct span span)
{
    TRY(ARRAY_RESERVE(arena, *heap, 1));
    uint32_t at = heap->count++;
    for (; at > 0 && heap->items[(at - 1) / 2].id < span.id; at = (at - 1) / 2)
        heap->items[at] = heap->items[(at - 1) / 2];
    heap->items[at] = span;
    return STATUS_OK;
}

static void heap_pop(span_array *heap)
{
    struct span last = heap->items[--heap->count];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < heap->count; at = child) {
        child += child + 1 < heap->count && heap->items[child + 1].id > heap->items[child].id;
        if (heap->items[child].id <= last.id)
            break;
        heap->items[at] = heap->items[child];
    }
    heap->items[at] = last;
}

enum status spans_flatten_into(struct arena *arena, struct arena *scratch, span_array *spans,
                               span_array *flat)
{
    TRY(ARRAY_SORT_BY_KEY(scratch, *spans));
    flat->count = 0;
    span_array open = {0};
    uint64_t address = 0;
    for (uint32_t next = 0; next < spans->count || open.count > 0;) {
        if (open.count == 0)
            address = spans->items[next].start;
        while (next < spans->count && spans->items[next].start <= address)
            TRY(heap_push(scratch, &open, spans->items[next++]));
        while (open.count > 0 && open.items[0].end <= address)
            heap_pop(&open);
        if (open.count == 0)
            continue;
        struct span piece = {address, open.items[0].end, open.items[0].id};
        if (next < spans->count)
            piece.end = MIN(piece.end, spans->items[next].start);
        TRY(ARRAY_PUSH(arena, *flat, piece));
        address = piece.end;
    }
    return STATUS_OK;
}

enum status spans_flatten(struct arena *arena, span_array *spans)
{
    span_array flat = {0};
    TRY(spans_flatten_into(arena, arena, spans, &flat));
    arena_release(arena, spans->items, spans->capacity * sizeof *spans->items);
    *spans = flat;
    return STATUS_OK;
}
