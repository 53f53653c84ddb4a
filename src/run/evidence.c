#include "run/evidence.h"

#include <math.h>
#include <stdlib.h>

#include "base/time.h"
#include "model/events_stream.h"

enum {
    TELLING_FUNCTIONS = 3 /* so many with equal values are no chance */
};

/* A location's function as far as all formats spell it alike: without its parameters, its file or a
 * mark such as "_[k]". Empty for the words that stand for no name: "app:?", "other", "[app]". */
static struct slice common_name(const struct profile *profile, uint32_t id, bool is_physical)
{
    const struct location *location = &profile->locations.items[id];
    const struct frame *frame = &profile->frames.items[location->frame];
    while (is_physical && frame->caller != 0)
        frame = &profile->frames.items[frame->caller];
    bool takes_symbol = location->symbol != 0 && (is_physical || location->frame == 0);
    struct slice name = profile_text(
        profile, takes_symbol ? location->symbol : profile->functions.items[frame->function].name);
    if (slice_ends_with(name, ":?") || slice_is(name, "other"))
        return SLICE("");
    name = slice_head(name, strcspn(name.data, " (["));
    return slice_head(name, name.length - slice_ends_with(name, "_"));
}

static uint32_t leaf_of(const struct profile *profile, uint32_t sample)
{
    return profile->stacks.items[profile->samples.items[sample].stack].location;
}

static enum status hash_values(const struct profile *profile, uint64_t *hash)
{
    SCRATCH_ARENA(scratch);
    uint64_t *locations, *stacks, *labels;
    TRY(ARENA_NEW(&scratch, locations, profile->locations.count));
    TRY(ARENA_NEW(&scratch, stacks, profile->stacks.count));
    TRY(ARENA_NEW(&scratch, labels, profile->labels.count));
    for (uint32_t id = 1; id < profile->locations.count; id++) {
        locations[id] = profile->locations.items[id].address;
        for (uint32_t at = profile->locations.items[id].frame; at != 0;
             at = profile->frames.items[at].caller)
            locations[id] = join_keys(
                locations[id],
                text_key(profile_text(
                    profile, profile->functions.items[profile->frames.items[at].function].name)));
    }
    for (uint32_t id = 1; id < profile->stacks.count; id++)
        stacks[id] = join_keys(stacks[profile->stacks.items[id].parent],
                               locations[profile->stacks.items[id].location]);
    for (uint32_t id = 1; id < profile->labels.count; id++) {
        struct label label = profile->labels.items[id];
        labels[id] = labels[label.next] +
                     join_keys(text_key(profile_text(profile, label.text)), (uint64_t)label.number);
    }
    for (uint32_t type = 0; type < profile->sample_types.count; type++) {
        uint64_t key = text_key(profile_text(profile, profile->sample_types.items[type].type));
        for (uint32_t i = 0; i < profile->samples.count; i++) {
            struct sample sample = profile->samples.items[i];
            *hash += join_keys(stacks[sample.stack] + key, labels[sample.labels]) *
                     (uint64_t)profile_values(profile, i)[type];
        }
    }
    return STATUS_OK;
}

enum status summarize(struct arena *scratch, struct source *source, struct summary *summary)
{
    const struct profile *profile = source->profile;
    *summary = (struct summary){source};
    TRY(ARENA_NEW(scratch, summary->totals, profile->sample_types.count));
    /* Folded stacks may hold any type, so the share is that of the type with most names. */
    for (uint32_t type = 0; type < profile->sample_types.count; type++) {
        double named = 0, all = 0;
        for (uint32_t i = 0; i < profile->samples.count; i++) {
            double value = fabs((double)profile_values(profile, i)[type]);
            summary->totals[type] += (uint64_t)profile_values(profile, i)[type];
            named +=
                value > 0 && common_name(profile, leaf_of(profile, i), true).length > 0 ? value : 0;
            all += value;
        }
        summary->whole_share =
            fmax(summary->whole_share, named / fmax(all, 1) * (1 - source->lost_share));
    }
    /* Dumps are named PREFIX.0001.heap and so on, and each holds all before it. */
    struct slice prefix, number;
    slice_cut_last(slice_of(source->name), '.', &prefix, &number);
    if (is_format(source, "gperftools-heap") && slice_cut_last(prefix, '.', &prefix, &number) &&
        number.length == 4 && slice_to_decimal(number, &(uint64_t){0}))
        summary->dump_key = text_key(prefix);
    return hash_values(profile, &summary->values_hash);
}

/* The first profile's flat values less the second's. Name 0 is what has no name. */
struct balance {
    struct strings names;
    double_array by_name;
    double unnamed[2];
    uint64_t shapes[2][2]; /* hashes of the values by depth: as it is, and without a root frame */
};

static enum status weigh(struct arena *scratch, struct balance *balance, int side,
                         const struct profile *profile, uint32_t type, bool is_physical)
{
    for (uint32_t i = 0, id; i < profile->samples.count; i++) {
        int64_t value = profile_values(profile, i)[type];
        if (value == 0)
            continue;
        TRY(strings_intern(scratch, &balance->names,
                           common_name(profile, leaf_of(profile, i), is_physical), &id));
        while (balance->by_name.count <= id)
            TRY(ARRAY_PUSH(scratch, balance->by_name, 0));
        *(id ? &balance->by_name.items[id] : &balance->unnamed[side]) +=
            id && side ? -(double)value : (double)value;
        uint64_t depth = 0;
        for (uint32_t node = profile->samples.items[i].stack; node != 0;
             node = profile->stacks.items[node].parent)
            depth++;
        balance->shapes[side][0] += hash_integer(depth) * (uint64_t)value;
        balance->shapes[side][1] += hash_integer(depth - 1) * (uint64_t)value;
    }
    return STATUS_OK;
}

/* For two types with equal totals. What one profile has more of a function, the other must have
 * without a name. Where too few have names, the depths of the stacks must agree too. */
static enum status have_equal_functions(const struct summary *const pair[2],
                                        const uint32_t types[2], bool *are_equal)
{
    for (int is_physical = 0; is_physical < 2 && !*are_equal; is_physical++) {
        SCRATCH_ARENA(scratch);
        struct balance balance = {0};
        for (int side = 0; side < 2; side++)
            TRY(weigh(&scratch, &balance, side, pair[side]->source->profile, types[side],
                      is_physical));
        double excess[2] = {0};
        uint32_t equal_count = 0;
        for (uint32_t id = 1; id < balance.by_name.count; id++) {
            double difference = balance.by_name.items[id];
            excess[difference < 0] += fabs(difference);
            equal_count += difference == 0;
        }
        bool has_names =
            equal_count >= TELLING_FUNCTIONS ||
            2 * fmax(balance.unnamed[0], balance.unnamed[1]) < (double)pair[0]->totals[types[0]];
        bool has_one_shape = balance.shapes[0][0] == balance.shapes[1][0] ||
                             balance.shapes[0][0] == balance.shapes[1][1] ||
                             balance.shapes[0][1] == balance.shapes[1][0];
        *are_equal = excess[0] <= balance.unnamed[1] && excess[1] <= balance.unnamed[0] &&
                     (has_names || has_one_shape);
    }
    return STATUS_OK;
}

struct likeness {
    bool shares_type, shares_total, shares_values;
};

/* Folded stacks do not say what they count, so they are compared with every type. */
static enum status compare_types(const struct summary *a, const struct summary *b,
                                 struct likeness *likeness)
{
    const struct profile *left = a->source->profile, *right = b->source->profile;
    bool is_untyped = is_format(a->source, "folded") || is_format(b->source, "folded");
    for (uint32_t i = 0; i < left->sample_types.count; i++) {
        for (uint32_t j = 0; j < right->sample_types.count; j++) {
            bool is_same_type = slice_equal(profile_text(left, left->sample_types.items[i].type),
                                            profile_text(right, right->sample_types.items[j].type));
            likeness->shares_type |= is_same_type && a->totals[i] != 0 && b->totals[j] != 0;
            if ((!is_same_type && !is_untyped) || a->totals[i] != b->totals[j] || a->totals[i] == 0)
                continue;
            likeness->shares_total = true;
            if (is_format(a->source, b->source->format))
                likeness->shares_values = a->values_hash == b->values_hash;
            else
                TRY(have_equal_functions((const struct summary *[]){a, b}, (uint32_t[]){i, j},
                                         &likeness->shares_values));
        }
    }
    return STATUS_OK;
}

/* A converted file stands for its origins, and any other file for itself. */
static bool shares_origin(const struct source *source, const struct source *other)
{
    ARRAY_EACH (origin, source->origins) {
        if (*origin == other->hash)
            return true;
        ARRAY_EACH (known, other->origins)
            if (*origin == *known)
                return true;
    }
    return false;
}

/* Two recordings hardly have events of one thread in the same nanosecond at both ends. */
static enum status share_events(const struct trace *left, const struct trace *right, bool *do_share)
{
    *do_share = false;
    if (!left || !right)
        return STATUS_OK;
    TRY(trace_has_ends_of(right, left, do_share));
    return *do_share ? STATUS_OK : trace_has_ends_of(left, right, do_share);
}

static const char *find_proof(const struct summary *a, const struct summary *b)
{
    const struct source *left = a->source, *right = b->source;
    if (left->hash == right->hash)
        return "equal bytes";
    if (shares_origin(left, right) || shares_origin(right, left))
        return "profctl converted it";
    if (a->dump_key != 0 && a->dump_key == b->dump_key)
        return "dumps of one process";
    /* A record.jsonl without a list of files leaves only this: both start in one nanosecond. */
    bool start_together =
        left->profile->time_ns != 0 && left->profile->time_ns == right->profile->time_ns;
    return start_together && !left->trace != !right->trace ? "the same clock" : NULL;
}

/* perf's text has microseconds, and may hold a part of a recording. Two recordings may be made at
 * once, so those only have to differ. */
static struct relation relate_by_clock(const struct source *left, const struct source *right,
                                       bool shares_total)
{
    uint64_t first_us[2], last_us[2];
    for (int i = 0; i < 2; i++) {
        const struct source *source = i ? right : left;
        first_us[i] = source->first_sample_ns / 1000;
        last_us[i] = (source->first_sample_ns + (uint64_t)source->profile->duration_ns) / 1000;
    }
    bool is_same = shares_total && first_us[0] == first_us[1] && last_us[0] == last_us[1];
    bool overlaps = first_us[0] <= last_us[1] && first_us[1] <= last_us[0];
    return (struct relation){is_same ? "the same clock" : NULL,
                             overlaps && !(is_format(left, "perf") && is_format(right, "perf"))};
}

enum status relate(const struct summary *a, const struct summary *b, struct relation *relation)
{
    const struct source *left = a->source, *right = b->source;
    struct likeness likeness = {0};
    *relation = (struct relation){0};
    if (left->is_recorded && right->is_recorded) {
        bool repeats = slice_is(slice_of(left->repeats), right->name) ||
                       slice_is(slice_of(right->repeats), left->name);
        relation->evidence = repeats ? "record.jsonl says so" : NULL;
        return STATUS_OK;
    }
    if ((relation->evidence = find_proof(a, b)))
        return STATUS_OK;
    bool do_share;
    TRY(share_events(left->trace, right->trace, &do_share));
    if (do_share) {
        relation->evidence = "the same clock";
        return STATUS_OK;
    }
    TRY(compare_types(a, b, &likeness));
    int64_t left_ns = left->profile->time_ns, right_ns = right->profile->time_ns;
    bool have_times = left_ns != 0 && right_ns != 0;
    bool are_apart = have_times && llabs(left_ns / 2 - right_ns / 2) > NANOSECONDS_PER_SECOND / 2;
    /* Each heap profile of a process holds all that it allocated before. */
    bool is_cumulative =
        profile_find_sample_type(left->profile, SLICE("alloc_space"), &(uint32_t){0});
    if (left->first_sample_ns != 0 && right->first_sample_ns != 0)
        *relation = relate_by_clock(left, right, likeness.shares_total);
    else if (likeness.shares_values && !(are_apart && is_format(left, right->format)))
        relation->evidence = "equal values in each function";
    else if (!is_format(left, right->format))
        relation->is_doubtful = (likeness.shares_type || likeness.shares_total) && !are_apart;
    else if (have_times)
        relation->is_doubtful =
            likeness.shares_type && (left_ns == right_ns || (is_cumulative && !are_apart));
    else
        relation->is_doubtful = likeness.shares_total && is_format(left, "perf-script");
    return STATUS_OK;
}
