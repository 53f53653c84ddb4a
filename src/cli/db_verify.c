#include "cli/db.h"
#include "cli/terminal.h"
#include "store/verify.h"

struct findings {
    struct arena *arena;
    ARRAY(struct fault {
        const char *block;
        const char *message;
    })
    faults;
    uint32_t damaged_blocks;
};

static enum status record_fault(void *context, const struct block *block)
{
    struct findings *findings = context;
    struct fault fault = {block->path};
    TRY(arena_format(findings->arena, &fault.message, "%s", failure_message()));
    uint32_t count = findings->faults.count;
    findings->damaged_blocks +=
        !block_may_be_sound(block) &&
        (count == 0 || findings->faults.items[count - 1].block != block->path);
    return ARRAY_PUSH(findings->arena, findings->faults, fault);
}

static void put_json(struct output *output, const struct store *store,
                     const struct findings *findings)
{
    struct json_writer json = json_begin(output);
    json_put_bool(&json, "ok", findings->faults.count == 0);
    json_put_unsigned(&json, "blocks", store->blocks.count);
    json_open(&json, "faults", '[');
    ARRAY_EACH (fault, findings->faults) {
        json_open(&json, NULL, '{');
        json_put_text(&json, "block", fault->block);
        json_put_text(&json, "message", fault->message);
        json_close(&json, '}');
    }
    json_close(&json, ']');
    json_end(&json);
}

static enum status run(struct invocation *invocation)
{
    SCOPED(store_close) struct store store = {0};
    TRY(store_open(&store, invocation->operands.items[0]));
    struct findings findings = {&invocation->arena};
    uint32_t count = store.blocks.count;
    for (uint32_t i = 0; i < count; i++) {
        progress(invocation->diagnostics, "verifying", i, count);
        TRY(block_verify(&store.blocks.items[i], record_fault, &findings));
        block_close(&store.blocks.items[i]);
    }
    terminal_clear_progress();
    ARRAY_EACH (fault, findings.faults)
        terminal_error(fault->message);
    if (invocation->flags.json)
        put_json(invocation->output, &store, &findings);
    else if (findings.faults.count == 0)
        output_format(invocation->output, "%u block%s, no damage\n", count, plural(count));
    if (findings.damaged_blocks > 0)
        return FAIL(STATUS_INPUT,
                    "%s: damage in %u of %u block%s; restore them from a copy, or drop them with "
                    "`profctl db compact --repair`",
                    store.path, findings.damaged_blocks, count, plural(count));
    return findings.faults.count == 0
               ? STATUS_OK
               : FAIL(STATUS_INPUT, "%s: not every block could be verified", store.path);
}

const struct command db_verify_command = {
    .name = "db verify",
    .operands = "STORE",
    .summary = "check every byte of a store",
    .description = "Checks each checksum and decodes each section. Names every damaged block and "
                   "section, and then exits 3.",
    .examples = EXAMPLES({"profctl db verify profiles", "check it"}),
    .operands_min = 1,
    .operands_max = 1,
    .run = run,
};
