/* Tells the user which binaries could not be trusted, and how much of the profile they hold. */
#include <math.h>

#include "symbolize/symbolize.h"

struct share {
    double value;
    uint32_t last_sample; /* plus one, so that a stack counts once */
    uint32_t mapping;
};

/* `shares` is indexed by the string that describes the problem, which mappings of one file share.
 */
static double sum_shares(const struct profile *profile, struct share *shares)
{
    uint32_t type = profile_default_sample_type(profile);
    double total = 0;
    for (uint32_t i = 0; i < profile->samples.count && profile->sample_types.count > 0; i++) {
        double value = fabs((double)profile_values(profile, i)[type]);
        total += value;
        for (uint32_t node = profile->samples.items[i].stack; node != 0;
             node = profile->stacks.items[node].parent) {
            uint32_t mapping =
                profile->locations.items[profile->stacks.items[node].location].mapping;
            struct share *share = &shares[profile->mappings.items[mapping].problem_text];
            if (share->last_sample != i + 1)
                *share = (struct share){share->value + value, i + 1, mapping};
        }
    }
    return total;
}

enum status symbolize_warn(const struct profile *profile, const char *source,
                           struct diagnostics *diagnostics)
{
    bool has_problem = false;
    ARRAY_EACH (mapping, profile->mappings)
        has_problem |= mapping->problem != UNRESOLVED_NONE;
    if (!has_problem)
        return STATUS_OK;
    struct arena scratch = {0};
    struct share *shares;
    TRY(ARENA_NEW(&scratch, shares, profile->strings.texts.count));
    double total = sum_shares(profile, shares);
    for (uint32_t text = 1; text < profile->strings.texts.count; text++)
        if (shares[text].mapping != 0)
            warning(diagnostics,
                    "%s; %.2f%% of the samples of %s pass through it; give the profiled file under "
                    "--sysroot DIR",
                    profile_text(profile, text).data,
                    total > 0 ? 100 * shares[text].value / total : 0, source);
    arena_deinit(&scratch);
    return STATUS_OK;
}
