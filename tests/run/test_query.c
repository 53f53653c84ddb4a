/* Runs and queries: a query changes no run and keeps its totals, and a round trip changes nothing.
 */
#include <sys/stat.h>

#include "formats/save.h"
#include "random_profile.h"
#include "run/load.h"
#include "support.h"

static const struct profile *add_random_source(struct run *run, uint64_t *state)
{
    struct source *source;
    assert_ok(run_add_source(run, SLICE("source"), "source", NULL, &source));
    assert_ok(run_new_profile(run, &source->profile));
    fill_random_profile(source->profile, state);
    return source->profile;
}

static int64_t sum_with(const struct profile *profile, const char *letters)
{
    int64_t sum = 0;
    for (uint32_t i = 0; i < profile->samples.count; i++)
        if (strpbrk(stack_letters(profile, profile->samples.items[i].stack), letters))
            sum += profile_values(profile, i)[0];
    return sum;
}

static void filters_keep_totals_and_leave_the_run_alone(void **unused)
{
    (void)unused;
    for (uint64_t seed = 1, state = 1; seed < 100; state = ++seed) {
        SCRATCH_RUN(run);
        const struct profile *profile = add_random_source(&run, &state);
        uint64_t digest = profile_digest(profile);
        int64_t all = sum_with(profile, "abcdef"), with_a = sum_with(profile, "a");
        struct regex *a;
        assert_ok(regex_compile(&run.arena, SLICE("^a$"), "test", &a));
        struct filter filters[] = {
            {.focus = a}, {.ignore = a}, {.hide = a}, {.max_nodes = 3}, {.leaf_frames = 1}};
        int64_t shown[] = {with_a, all - with_a, all, all, all};
        for (size_t i = 0; i < COUNT_OF(filters); i++) {
            SCRATCH_ANSWER(answer);
            struct query query = {.filter = filters[i]};
            assert_ok(query_select(&query, &run, &answer));
            assert_ok(query_filter(&query, &answer));
            assert_int_equal(answer.totals.total, all);
            assert_int_equal(answer.totals.shown, shown[i]);
            assert_int_equal(sum_with(answer.profile, "abcdefo") + answer.totals.hidden, shown[i]);
            assert_int_equal(profile_digest(profile), digest);
        }
    }
}

static void a_moment_parts_the_samples_in_two(void **unused)
{
    (void)unused;
    for (uint64_t seed = 1, state = 1; seed < 100; state = ++seed) {
        SCRATCH_RUN(run);
        SCRATCH_ANSWER(before);
        SCRATCH_ANSWER(after);
        uint64_t digest = profile_digest(add_random_source(&run, &state));
        digest += profile_digest(add_random_source(&run, &state));
        assert_ok(
            query_select(&(struct query){.selection.until = {MOMENT_OFFSET, 2}}, &run, &before));
        assert_ok(
            query_select(&(struct query){.selection.since = {MOMENT_OFFSET, 2}}, &run, &after));
        assert_int_equal(profile_digest(before.profile) + profile_digest(after.profile), digest);
        ARRAY_EACH (sample, after.profile->samples)
            assert_true(sample->time_ns >= 2);
    }
}

static void save(const struct run *run, const char *path)
{
    const struct format *format;
    assert_ok(format_find_writer(NULL, path, &format));
    assert_ok(save_file(format, (struct writing){.run = run, .workload = "w"}, path, false));
}

static void a_round_trip_changes_nothing(void **unused)
{
    (void)unused;
    static const char *const paths[] = {"a.pb.gz", "a.jsonl", "a.jsonl.zst"};
    for (uint64_t seed = 1, state = 1; seed < 30; state = ++seed) {
        SCRATCH_RUN(run);
        SCRATCH_LOADED(loaded);
        SCRATCH_ANSWER(answer);
        uint64_t digest = profile_digest(add_random_source(&run, &state));
        save(&run, paths[seed % 3]);
        assert_ok(load_inputs(&loaded, &(struct read_options){0}, &paths[seed % 3], 1));
        assert_ok(query_select(&(struct query){0}, &loaded.run, &answer));
        assert_int_equal(profile_digest(answer.profile), digest);
    }
}

static void each_source_of_a_directory_has_its_role(void **unused)
{
    (void)unused;
    SCRATCH_LOADED(loaded);
    mkdir("run", 0777);
    write_file("run/a.folded", "main;f 1\nmain;g 2\n");
    write_file("run/b.folded", "main;f 2\nmain;g 1\n");
    write_file("run/c.folded", "main;g 2\nmain;f 1\n");
    assert_ok(load_inputs(&loaded, &(struct read_options){0}, (const char *[]){"run"}, 1));
    enum role roles[] = {ROLE_COUNTED, ROLE_COUNTED, ROLE_REPEATED};
    for (size_t i = 0; i < COUNT_OF(roles); i++)
        assert_int_equal(loaded.run.sources.items[i]->role, roles[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(filters_keep_totals_and_leave_the_run_alone),
        cmocka_unit_test(a_moment_parts_the_samples_in_two),
        scratch_test(a_round_trip_changes_nothing),
        scratch_test(each_source_of_a_directory_has_its_role),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
