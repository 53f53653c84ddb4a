/* The profiles of one program within a block, over tables that they share. */
#pragma once

#include "model/selection.h"
#include "store/block.h"
#include "store/samples.h"

struct partition {
    struct profile tables; /* in the shared form of symbols.h; its arena owns the members too */
    ARRAY(struct member) members; /* in the order of their entries */
    /* For each stored set of labels, what the latest member that had it made of it. */
    ARRAY(struct extension {
        const struct entry *entry;
        uint32_t labels;
    })
    extensions;
};

/* Writes the partition's sections, and sets each entry's chunk. The members are spent after it. */
enum status partition_encode(struct block_writer *writer, uint32_t number,
                             struct partition *partition);

/* The numbers of the partitions that hold a selected entry. */
enum status block_selected_partitions(const struct block *block, struct arena *arena,
                                      index_array *numbers);
/* Loads the selected entries' samples, from only the chunks that hold them. Needs
 * partition_deinit() always. */
enum status partition_load(struct block *block, uint32_t number, struct partition *partition);
typedef enum status member_visitor(void *context, struct member *member);
/* The same in little memory: a member has its samples only while `visit` runs. */
enum status partition_stream(struct block *block, uint32_t number, struct partition *partition,
                             member_visitor *visit, void *context);
/* Leaves the shared form: each mapping goes where the first member that has it had it. */
enum status partition_place(struct partition *partition);
/* Gives each sample its entry's labels too, but for keys that it has itself. With `only`, just
 * those that it selects by: without the others, the samples of many runs add up. */
enum status partition_apply_labels(struct partition *partition, struct member *member,
                                   const struct selection *only);
/* Applies each member's drop_frames and keep_frames. A bad pattern is a warning about `path`. */
enum status partition_drop_frames(struct partition *partition, const char *path,
                                  struct diagnostics *diagnostics);
void partition_deinit(struct partition *partition);
