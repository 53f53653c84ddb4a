#include "symbolize/unwind/images.h"

#include "symbolize/symbolize.h"
#include "symbolize/unwind/frame_table.h"

struct image {
    struct binary binary;
    struct frame_table *table; /* null when no binary is open */
};

static enum status open_image(struct images *images, struct profile *profile, uint32_t mapping,
                              struct image *image)
{
    struct binary *binary = &image->binary;
    enum status status =
        symbolize_open_mapping(images->arena, &images->options, profile, mapping, binary);
    if (status != STATUS_OK)
        return status == STATUS_INPUT ? STATUS_OK : status;
    status = frame_table_open(images->arena, &binary->file,
                              binary->debug_file.elf ? &binary->debug_file : NULL, &image->table);
    if (status != STATUS_OK)
        binary_close(binary);
    return status;
}

static enum status find_image(struct images *images, struct profile *profile, uint32_t mapping,
                              struct image **image)
{
    const struct mapping *mapped = &profile->mappings.items[mapping];
    uint64_t identity = (uint64_t)mapped->path << 32 | mapped->build_id, position;
    if (map_get(&images->by_identity, identity, &position)) {
        *image = images->opened.items[position];
        return STATUS_OK;
    }
    TRY(ARENA_NEW(images->arena, *image, 1));
    TRY(ARRAY_PUSH(images->arena, images->opened, *image));
    TRY(map_put(images->arena, &images->by_identity, identity, images->opened.count - 1));
    return open_image(images, profile, mapping, *image);
}

/* `*image` is null when the location is in no open binary. `*address` is as it was linked. */
static enum status locate(struct images *images, struct profile *profile,
                          const struct location *location, struct image **image, uint64_t *address)
{
    TRY(find_image(images, profile, location->mapping, image));
    const struct mapping *mapping = &profile->mappings.items[location->mapping];
    uint64_t pc = location->address - (location->flags & LOCATION_RETURN_ADDRESS);
    if (!(*image)->table || !elf_file_address(&(*image)->binary.file,
                                              pc - mapping->start + mapping->file_offset, address))
        *image = NULL;
    return STATUS_OK;
}

enum status images_find_rule(struct images *images, struct profile *profile,
                             const struct location *location, const struct frame_rule **rule)
{
    struct image *image;
    uint64_t address = 0;
    *rule = NULL;
    TRY(locate(images, profile, location, &image, &address));
    return image ? frame_table_find(image->table, address, rule) : STATUS_OK;
}

enum status images_find_code(struct images *images, struct profile *profile,
                             const struct location *location, struct slice *code)
{
    struct image *image;
    uint64_t address = 0;
    struct cfi_entry entry = {0};
    *code = SLICE("");
    TRY(locate(images, profile, location, &image, &address));
    TRY(image ? frame_table_find_entry(image->table, address, &entry) : STATUS_OK);
    uint64_t start = entry.start;
    if (start == 0)
        return STATUS_OK;
    struct slice bytes = elf_file_bytes_at(&image->binary.file, start);
    uint64_t length = address + (location->flags & LOCATION_RETURN_ADDRESS) - start;
    *code = slice_head(bytes, length <= bytes.length ? length : 0);
    return STATUS_OK;
}

enum status images_find_binary(struct images *images, const struct profile *profile,
                               const struct location *location, struct binary **binary,
                               uint64_t *address)
{
    struct image *image;
    /* Opening a binary only reads the profile. */
    TRY(find_image(images, (struct profile *)profile, location->mapping, &image));
    uint64_t caller_bytes = location->flags & LOCATION_RETURN_ADDRESS;
    *address = location->object_address - caller_bytes;
    bool is_found =
        image->table && image->binary.file.elf && !(location->flags & LOCATION_JIT) &&
        (location->object_address != 0 ||
         symbolize_linked_address(&image->binary, &profile->mappings.items[location->mapping],
                                  location->address - caller_bytes, address));
    *binary = is_found ? &image->binary : NULL;
    return STATUS_OK;
}

void images_deinit(struct images *images)
{
    ARRAY_EACH (image, images->opened)
        if ((*image)->table)
            binary_close(&(*image)->binary);
    images->opened.count = 0;
}
