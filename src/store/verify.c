#include "store/verify.h"

#include "store/partition.h"
#include "store/results.h"

struct verifier {
    struct block *block;
    fault_handler *handle;
    void *context;
    bool has_fault;
};

static enum status judge(struct verifier *verifier, enum status status)
{
    verifier->has_fault |= status != STATUS_OK;
    return status == STATUS_INPUT && verifier->handle
               ? verifier->handle(verifier->context, verifier->block)
               : status;
}

static enum status verify_checksums(struct verifier *verifier)
{
    ARRAY_EACH (section, verifier->block->sections) {
        /* Loading has judged that one. */
        if (section->key.kind == SECTION_ENTRIES)
            continue;
        SCRATCH_ARENA(scratch);
        struct slice packed;
        TRY(judge(verifier, block_read_section(verifier->block, section, &scratch, &packed)));
    }
    return STATUS_OK;
}

enum status block_verify(struct block *block, fault_handler *handle, void *context)
{
    struct verifier verifier = {block, handle, context};
    TRY(judge(&verifier, block_load(block)));
    TRY(verify_checksums(&verifier));
    if (verifier.has_fault)
        return STATUS_OK;
    ARRAY_EACH (entry, block->entries)
        entry->is_selected = true;
    TRY(judge(&verifier, block_load_results(block)));
    index_array numbers;
    TRY(block_selected_partitions(block, &block->arena, &numbers));
    ARRAY_EACH (number, numbers) {
        SCOPED(partition_deinit) struct partition partition = {0};
        TRY(judge(&verifier, partition_load(block, *number, &partition)));
    }
    return STATUS_OK;
}
