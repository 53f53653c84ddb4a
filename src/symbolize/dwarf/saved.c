/* The saved form: a header, a record for each unit, the units' spans, then their indexes. Each
 * index has its own checksum, so a lookup reads only what it uses. */
#include "symbolize/dwarf/reader.h"

struct saved_header {
    uint64_t hash; /* of all up to the first index */
    uint32_t unit_count;
    uint32_t span_count;
};

struct saved_unit {
    uint64_t offset;
    uint64_t index_bytes; /* 0 when it was not indexed */
    uint64_t hash;
};

static size_t directory_bytes(const struct saved_header *header)
{
    return sizeof *header + header->unit_count * sizeof(struct saved_unit) +
           header->span_count * sizeof(struct span);
}

static uint64_t directory_hash(const struct saved_header *header)
{
    return hash_bytes(&header->unit_count, directory_bytes(header) - sizeof header->hash);
}

enum status restore_units(struct dwarf *dwarf, struct slice saved)
{
    const struct saved_header *header = (const void *)saved.data;
    if (saved.length < sizeof *header || saved.length < directory_bytes(header) ||
        header->hash != directory_hash(header))
        return STATUS_OK;
    const struct saved_unit *units = (const void *)(header + 1);
    struct slice rest = slice_skip(saved, directory_bytes(header));
    TRY(ARRAY_RESERVE(dwarf->arena, dwarf->units, header->unit_count));
    for (uint32_t i = 0; i < header->unit_count; i++) {
        struct slice index = slice_head(rest, units[i].index_bytes & ~(uint64_t)7);
        rest = slice_skip(rest, index.length);
        dwarf->units.items[dwarf->units.count++] =
            (struct unit_slot){units[i].offset, index, units[i].hash, index.length > 0,
                               index.length > 0 ? UNIT_SAVED : UNIT_UNREAD};
    }
    dwarf->unit_spans.items = (void *)(units + header->unit_count);
    dwarf->unit_spans.count = header->span_count;
    return STATUS_OK;
}

void verify_saved_unit(struct unit_slot *slot)
{
    struct slice index = slot->index;
    slot->was_saved = index.length >= sizeof(struct index_header) &&
                      index_bytes((const void *)index.data) == index.length &&
                      hash_bytes(index.data, index.length) == slot->hash;
    slot->state = slot->was_saved ? UNIT_INDEXED : UNIT_UNREAD;
}

static bool is_worth_saving(const struct unit_slot *slot)
{
    return slot->state == UNIT_INDEXED || slot->state == UNIT_SAVED;
}

bool dwarf_has_news(const struct dwarf *dwarf)
{
    ARRAY_EACH (slot, dwarf->units)
        if (slot->state == UNIT_INDEXED && !slot->was_saved)
            return true;
    return false;
}

enum status dwarf_save(struct dwarf *dwarf, struct output *output)
{
    struct saved_header counts = {0, dwarf->units.count, dwarf->unit_spans.count};
    struct saved_header *header = arena_allocate(dwarf->arena, directory_bytes(&counts), 1);
    if (!header)
        return STATUS_LIMIT;
    *header = counts;
    struct saved_unit *unit = (void *)(header + 1);
    ARRAY_EACH (slot, dwarf->units) {
        unit->offset = slot->offset;
        if (is_worth_saving(slot)) {
            unit->index_bytes = slot->index.length;
            unit->hash =
                slot->was_saved ? slot->hash : hash_bytes(slot->index.data, slot->index.length);
        }
        unit++;
    }
    struct span *copy = (void *)unit;
    ARRAY_EACH (span, dwarf->unit_spans)
        memcpy(copy++, span, offsetof(struct span, id) + sizeof span->id);
    header->hash = directory_hash(header);
    output_bytes(output, header, directory_bytes(header));
    ARRAY_EACH (slot, dwarf->units)
        if (is_worth_saving(slot))
            output_slice(output, slot->index);
    return STATUS_OK;
}
