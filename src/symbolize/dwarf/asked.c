/* A batch of addresses that gets partial indexes. It is sorted once, which tells each unit its
 * addresses and each address its row, so that its lookups need no search. */
#include "symbolize/dwarf/reader.h"

enum status asked_sort(struct arena *scratch, const uint64_t *addresses, size_t count,
                       struct asked_batch *batch)
{
    *batch = (struct asked_batch){0};
    TRY(ARRAY_RESERVE(scratch, batch->all, count));
    TRY(ARRAY_RESERVE(scratch, batch->distinct, count));
    struct asked_address *all = batch->all.items;
    for (size_t i = 0; i < count; i++)
        all[i] = (struct asked_address){addresses[i], i};
    batch->all.count = (uint32_t)count;
    TRY(ARRAY_SORT_BY_KEY(scratch, batch->all));
    uint32_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        batch->distinct.items[kept] = all[i].address;
        kept += i + 1 == count || all[i + 1].address != all[i].address;
    }
    batch->distinct.count = kept;
    return STATUS_OK;
}

enum status asked_share_out(struct arena *arena, const struct dwarf *dwarf,
                            const address_array *sorted, address_array **asked)
{
    TRY(ARENA_NEW(arena, *asked, dwarf->units.count));
    uint32_t next = 0;
    ARRAY_EACH (span, dwarf->unit_spans) {
        while (next < sorted->count && sorted->items[next] < span->start)
            next++;
        uint32_t first = next;
        while (next < sorted->count && sorted->items[next] < span->end)
            next++;
        if (next == first || ~span->id >= dwarf->units.count)
            continue;
        address_array *own = &(*asked)[~span->id];
        TRY(ARRAY_RESERVE(arena, *own, next - first));
        memcpy(own->items + own->count, sorted->items + first, (next - first) * sizeof *own->items);
        own->count += next - first;
    }
    return STATUS_OK;
}

enum status asked_note_rows(struct arena *scratch, struct dwarf *dwarf,
                            const struct asked_batch *batch)
{
    uint32_t *row_counts, span = 0;
    TRY(ARENA_NEW(scratch, row_counts, dwarf->units.count));
    TRY(ARRAY_RESERVE(dwarf->arena, dwarf->noted, batch->all.count));
    const span_array *spans = &dwarf->unit_spans;
    ARRAY_EACH (asked, batch->all) {
        struct noted_row noted = {asked->address, NO_UNIT};
        while (span < spans->count && spans->items[span].end <= asked->address)
            span++;
        if (span < spans->count && spans->items[span].start <= asked->address &&
            ~spans->items[span].id < dwarf->units.count) {
            noted.unit = ~spans->items[span].id;
            row_counts[noted.unit] +=
                asked == batch->all.items || asked[-1].address != asked->address;
            noted.row = row_counts[noted.unit] - 1;
        }
        dwarf->noted.items[asked->position] = noted;
    }
    dwarf->noted.count = batch->all.count;
    return STATUS_OK;
}

bool asked_recall_rows(struct dwarf *dwarf, const uint64_t *addresses, size_t count,
                       struct index_query *queries)
{
    if (count > dwarf->noted.count - dwarf->recalled_count)
        return false;
    for (size_t i = 0; i < count; i++) {
        struct noted_row noted = dwarf->noted.items[dwarf->recalled_count + i];
        const struct unit_slot *slot =
            noted.unit == NO_UNIT ? NULL : &dwarf->units.items[noted.unit];
        if (noted.address != addresses[i] || (slot && !slot->is_partial))
            return false;
        queries[i] = (struct index_query){noted.address};
        if (slot)
            index_take_row(&queries[i], (const void *)slot->index.data, noted.row);
    }
    dwarf->recalled_count += (uint32_t)count;
    return true;
}
