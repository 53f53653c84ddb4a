#include "symbolize/unwind/images.h"

#include "symbolize/unwind/frame_table.h"

struct image {
    struct elf_file file;
    struct frame_table *table; /* null when the file is of no use */
};

static enum status open_image(struct images *images, struct image *image, struct slice path,
                              struct slice build_id)
{
    const char *full, *root = images->options->sysroot;
    TRY(arena_format(images->arena, &full, "%s%s", root ? root : "", path.data));
    enum status status = elf_file_open(&image->file, images->arena, full);
    if (status != STATUS_OK)
        return status == STATUS_INPUT ? STATUS_OK : status;
    if (build_id.length > 0 && !slice_starts_with(build_id, image->file.build_id.data))
        return STATUS_OK;
    return frame_table_open(images->arena, &image->file, &image->table);
}

static enum status find_image(struct images *images, const struct profile *profile,
                              const struct mapping *mapping, struct image **image)
{
    uint64_t identity = (uint64_t)mapping->path << 32 | mapping->build_id, position;
    if (map_get(&images->by_identity, identity, &position)) {
        *image = images->opened.items[position];
        return STATUS_OK;
    }
    TRY(ARENA_NEW(images->arena, *image, 1));
    TRY(ARRAY_PUSH(images->arena, images->opened, *image));
    TRY(map_put(images->arena, &images->by_identity, identity, images->opened.count - 1));
    return open_image(images, *image, profile_text(profile, mapping->path),
                      profile_text(profile, mapping->build_id));
}

enum status images_find_rule(struct images *images, const struct profile *profile,
                             const struct location *location, const struct frame_rule **rule)
{
    const struct mapping *mapping = &profile->mappings.items[location->mapping];
    struct image *image;
    *rule = NULL;
    TRY(find_image(images, profile, mapping, &image));
    uint64_t pc = location->address - (location->flags & LOCATION_RETURN_ADDRESS), address;
    if (!image->table ||
        !elf_file_address(&image->file, pc - mapping->start + mapping->file_offset, &address))
        return STATUS_OK;
    return frame_table_find(image->table, address, rule);
}

void images_deinit(struct images *images)
{
    ARRAY_EACH (image, images->opened) {
        frame_table_close((*image)->table);
        elf_file_close(&(*image)->file);
    }
    images->opened.count = 0;
}
