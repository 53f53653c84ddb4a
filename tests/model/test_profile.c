/* The model: merging, cloning, its invariants, and address spaces. */
#include "model/address_space.h"
#include "model/merge.h"
#include "model/run.h"
#include "random_profile.h"
#include "support.h"

static struct profile *random_in(struct run *owner, uint64_t *state)
{
    struct profile *profile;
    assert_ok(run_new_profile(owner, &profile));
    fill_random_profile(profile, state);
    profile->duration_ns = 10;
    return profile;
}

static struct profile *merged(struct run *owner, const struct profile *a, const struct profile *b)
{
    struct profile *profile;
    assert_ok(run_new_profile(owner, &profile));
    assert_ok(profile_merge(profile, (const struct profile *[]){a, b}, 2));
    return profile;
}

static void merging_is_associative(void **unused)
{
    (void)unused;
    for (uint64_t seed = 1, state = 1; seed < 100; state = ++seed) {
        SCRATCH_RUN(owner);
        struct profile *a = random_in(&owner, &state), *b = random_in(&owner, &state),
                       *c = random_in(&owner, &state);
        uint64_t sum = profile_digest(a) + profile_digest(b) + profile_digest(c);
        struct profile *left = merged(&owner, merged(&owner, a, b), c),
                       *right = merged(&owner, a, merged(&owner, b, c));
        assert_int_equal(profile_digest(left), sum);
        assert_int_equal(profile_digest(right), sum);
        assert_int_equal(left->samples.count, right->samples.count);
        assert_int_equal(left->duration_ns, 30);
    }
}

static void a_clone_changes_alone(void **unused)
{
    (void)unused;
    SCRATCH_RUN(owner);
    uint64_t state = 5;
    struct profile *original = random_in(&owner, &state), clone;
    uint64_t digest = profile_digest(original);
    uint32_t location, count = original->locations.count;
    assert_ok(profile_clone(&clone, original));
    assert_int_equal(profile_digest(&clone), digest);
    assert_ok(profile_add_named_location(&clone, SLICE("new"), &location));
    profile_values(&clone, 0)[0]++;
    assert_int_equal(location, count);
    assert_int_equal(original->locations.count, count);
    assert_int_equal(profile_digest(original), digest);
    profile_deinit(&clone);
}

static void each_broken_link_is_a_fault(void **unused)
{
    (void)unused;
    SCRATCH_RUN(owner);
    uint64_t state = 7;
    struct profile *profile = random_in(&owner, &state);
    uint32_t *links[] = {&profile->samples.items[0].stack,
                         &profile->stacks.items[1].parent,
                         &profile->frames.items[1].caller,
                         &profile->locations.items[1].mapping,
                         &profile->labels.items[1].next,
                         &profile->functions.items[1].name,
                         &profile->values.count};
    for (size_t i = 0; i < COUNT_OF(links); i++) {
        *links[i] += 5000;
        assert_non_null(profile_find_fault(profile));
        *links[i] -= 5000;
        assert_null(profile_find_fault(profile));
    }
}

static void the_latest_mapping_holds_each_address(void **unused)
{
    (void)unused;
    SCRATCH_ARENA(arena);
    struct address_space space = {.arena = &arena};
    struct announced_mapping mappings[500], *expected[64] = {0};
    uint64_t state = 3;
    for (size_t i = 0; i < COUNT_OF(mappings); i++) {
        uint64_t start = next_random(&state) % 56;
        struct region region = {start, start + 1 + next_random(&state) % 8,
                                i % 4 ? &mappings[i] : NULL};
        assert_ok(address_space_map(&space, region));
        for (uint64_t address = 0; address < COUNT_OF(expected); address++) {
            if (address >= region.start && address < region.limit)
                expected[address] = region.announced;
            assert_ptr_equal(address_space_find(&space, address), expected[address]);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(merging_is_associative),
        cmocka_unit_test(a_clone_changes_alone),
        cmocka_unit_test(each_broken_link_is_a_fault),
        cmocka_unit_test(the_latest_mapping_holds_each_address),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
