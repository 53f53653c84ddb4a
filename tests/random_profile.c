#include "random_profile.h"

#include <stdio.h>

#include "model/samples.h"
#include "support.h"

void fill_random_profile(struct profile *profile, uint64_t *state)
{
    assert_ok(profile_add_sample_type(profile, SLICE("samples"), SLICE("count")));
    for (uint64_t count = 1 + next_random(state) % 40; count > 0; count--) {
        struct sample sample = {.time_ns = (int64_t)(next_random(state) % 4)};
        for (uint64_t depth = 1 + next_random(state) % 5; depth > 0; depth--) {
            uint32_t location;
            char name[] = {(char)('a' + next_random(state) % 6), 0};
            assert_ok(profile_add_named_location(profile, slice_of(name), &location));
            assert_ok(profile_add_stack(profile, sample.stack, location, &sample.stack));
        }
        assert_ok(profile_thread_labels(profile, 1, next_random(state) % 3, 0, &sample.labels));
        assert_ok(profile_append_sample(profile, sample, &(int64_t){next_random(state) % 1000}));
    }
}

const char *stack_letters(const struct profile *profile, uint32_t stack)
{
    static char letters[64];
    size_t count = 0;
    for (; stack != 0; stack = profile->stacks.items[stack].parent) {
        uint32_t frame = profile->locations.items[profile->stacks.items[stack].location].frame;
        uint32_t function = profile->frames.items[frame].function;
        letters[count++] = profile_text(profile, profile->functions.items[function].name).data[0];
    }
    letters[count] = 0;
    return letters;
}

uint64_t profile_digest(const struct profile *profile)
{
    uint64_t digest = 0;
    assert_null(profile_find_fault(profile));
    for (uint32_t i = 0; i < profile->samples.count; i++) {
        struct sample sample = profile->samples.items[i];
        char text[128];
        int length = snprintf(text, sizeof text, "%s %lld %lld",
                              stack_letters(profile, sample.stack), (long long)sample.time_ns,
                              (long long)label_find(profile, sample.labels, SLICE("tid"))->number);
        digest += hash_bytes(text, (size_t)length) * (uint64_t)profile_values(profile, i)[0];
    }
    return digest;
}
