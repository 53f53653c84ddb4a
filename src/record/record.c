#include "record/record.h"

#include <inttypes.h>
#include <unistd.h>

#include "record/capture.h"
#include "record/directory.h"
#include "record/streams.h"
#include "record/target.h"
#include "store/manifest.h"

/* All that can be refused is refused before any directory is touched. */
static enum status check_recording(const struct record_options *options,
                                   struct recording *recording)
{
    recording->symbolize = options->read.symbolize;
    TRY(target_of(recording)->check(options, recording));
    TRY(options->overwrites ? STATUS_OK : run_directory_require_free(recording));
    return captures_check(options, recording);
}

static void shuffle(size_t *order, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        size_t other = store_random() % (i + 1);
        order[i] = order[other];
        order[other] = i;
    }
}

/* The warm-up rounds come first. */
static enum status run_rounds(struct trial_tools *tools, struct recording *recordings, size_t count,
                              int *exit_code)
{
    const struct record_options *options = tools->options;
    uint64_t round_count = options->warmup_count + options->run_count;
    size_t *order;
    TRY(ARENA_NEW(&tools->arena, order, count));
    tools->is_repeated = count > 1 || round_count > 1;
    tools->input_offset = lseek(STDIN_FILENO, 0, SEEK_CUR);
    for (uint64_t round = 0; round < round_count; round++) {
        shuffle(order, count);
        for (size_t i = 0; i < count; i++) {
            struct recording *recording = &recordings[order[i]];
            progress(options->read.diagnostics, "running", round * count + i, round_count * count);
            enum status status = trial_run(tools, recording, round < options->warmup_count);
            *exit_code = spawn_exit_code(recording->last_run.wait_status);
            TRY(status);
            relay_take(&tools->relay, 0);
            bool is_last = round + 1 == round_count && i + 1 == count;
            if (*exit_code == 0 && tools->relay.stop_signal != 0 && !is_last)
                *exit_code = 128 + tools->relay.stop_signal;
            if (*exit_code != 0 || recording->failure != STATUS_OK)
                return STATUS_OK;
        }
    }
    return STATUS_OK;
}

static enum status run_and_save(struct trial_tools *tools, struct recording *recordings,
                                size_t count, int *exit_code)
{
    const struct record_options *options = tools->options;
    if (needs_preload(options))
        TRY(preload_install(&tools->preload, &tools->arena));
    for (size_t i = 0; i < count; i++) {
        TRY(run_directory_clear(options, &recordings[i]));
        TRY(captures_open(options, &recordings[i]));
    }
    TRY(run_rounds(tools, recordings, count, exit_code));
    for (size_t i = 0; i < count; i++) {
        captures_save(options, &recordings[i]);
        recordings[i].is_saved = recordings[i].run_count > 0;
        if (recordings[i].run_count < options->run_count && options->run_count * count > 1)
            warning(options->read.diagnostics, "%s: stopped after %" PRIu64 " of %" PRIu64 " runs",
                    recordings[i].directory, recordings[i].run_count, options->run_count);
    }
    for (size_t i = 0; i < count; i++)
        TRY(recording_failure(&recordings[i]));
    return STATUS_OK;
}

enum status record_all(struct record_options *options, struct recording *recordings, size_t count,
                       int *exit_code)
{
    TRY(streams_settle(options, is_attached(&recordings[0])));
    for (size_t i = 0; i < count; i++)
        TRY(check_recording(options, &recordings[i]));
    struct trial_tools tools = {.options = options};
    /* A script's background job starts with it ignored, and an attach may have no other end. */
    if (is_attached(&recordings[0]))
        signal(SIGINT, SIG_DFL);
    TRY(relay_open(&tools.relay));
    enum status status = family_open(&tools.family, &tools.arena);
    if (status == STATUS_OK) {
        status = run_and_save(&tools, recordings, count, exit_code);
        family_close(&tools.family);
    }
    /* The loader would complain, in whatever a survivor starts, of a library that has gone. */
    if (!tools.has_survivors)
        preload_remove(&tools.preload);
    relay_close(&tools.relay);
    arena_deinit(&tools.arena);
    return status;
}

void recording_deinit(struct recording *recording)
{
    captures_close(recording);
    profile_deinit(&recording->cpu);
    profile_deinit(&recording->heap);
    arena_deinit(&recording->arena);
}
