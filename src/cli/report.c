#include "analyze/stacks.h"
#include "cli/inputs.h"
#include "cli/report_causal.h"
#include "cli/report_events.h"
#include "cli/selection.h"
#include "cli/views.h"
#include "symbolize/symbolize.h"

/* The ways to show the inputs. The first is the default, and the second is for -o and --to. */
static const struct report_view views[] = {
    {"top", .show = show_table},
    {"output", .show = show_in_file, .needs_frames = true},
    {"tree", .show = show_tree},
    {"peek", .show = show_peek},
    {"list", .show = show_listing, .needs_frames = true},
    {"traces", .show = show_stacks},
    {"tags", .show = show_tags},
    {"events", .show_inputs = show_events, .prepare = prepare_events},
};

static enum status choose_view(const struct invocation *invocation,
                               const struct report_view **chosen)
{
    bool has_file = flag_given(invocation, "output") || flag_given(invocation, "to");
    *chosen = &views[has_file];
    for (const struct report_view *view = views + 2; view < views + COUNT_OF(views); view++) {
        if (!view->flag || !flag_given(invocation, view->flag))
            continue;
        if (*chosen != views)
            return FAIL(STATUS_USAGE, "--%s and --%s are two views; choose one", (*chosen)->flag,
                        view->flag);
        *chosen = view;
    }
    return STATUS_OK;
}

static enum status grouping_from_flags(struct report *report)
{
    static const char *const choices[] = {"function", "line",   "file",      "object",
                                          "address",  "thread", "label:KEY", NULL};
    struct slice text = slice_of(flag_value(report->invocation, "by"));
    if (slice_take(&text, "label:") && text.length > 0) {
        report->is_by_label = true;
        report->label_key = text;
        return STATUS_OK;
    }
    unsigned choice = BY_FUNCTION;
    TRY(flag_choice(report->invocation, "by", choices, &choice));
    report->is_by_label = choice > BY_ADDRESS;
    report->filter.naming.grouping = report->is_by_label ? BY_FUNCTION : (enum grouping)choice;
    return STATUS_OK;
}

static enum status report_from_flags(struct invocation *invocation, struct report *report)
{
    *report = (struct report){
        .invocation = invocation,
        .view = {.output = invocation->output, .is_json = flag_given(invocation, "json")}};
    unsigned order = 0;
    TRY(flag_choice(invocation, "sort", (const char *const[]){"flat", "cum", NULL}, &order));
    TRY(flag_count(invocation, "top", &report->view.limit));
    TRY(selection_from_flags(invocation, "", &report->selection));
    TRY(filter_from_flags(invocation, &report->filter));
    TRY(grouping_from_flags(report));
    report->options =
        (struct table_options){.naming = report->filter.naming, .sorts_by_cum = order == 1};
    return STATUS_OK;
}

static bool has_profile(const struct dataset *dataset)
{
    ARRAY_EACH (source, dataset->sources)
        if ((*source)->profile && (*source)->profile->sample_types.count > 0)
            return true;
    return false;
}

static bool has_measurements(const struct dataset *dataset)
{
    ARRAY_EACH (source, dataset->sources)
        if ((*source)->benchmarks.series.count + (*source)->row_benchmarks.series.count > 0 ||
            (*source)->allocations.known != 0)
            return true;
    return false;
}

/* Whether the inputs are of several kinds, so that the type shown leaves some out. */
static bool is_mixed(const struct dataset *dataset, const struct profile *merged)
{
    ARRAY_EACH (source, dataset->sources)
        if ((*source)->profile &&
            (*source)->profile->sample_types.count < merged->sample_types.count)
            return true;
    return false;
}

static bool has_label(const struct profile *profile, struct slice key)
{
    for (uint32_t id = 1; id < profile->labels.count; id++)
        if (slice_equal(profile_text(profile, profile->labels.items[id].key), key))
            return true;
    return false;
}

static bool default_type_is_empty(const struct profile *profile)
{
    uint32_t type = profile_default_sample_type(profile);
    for (uint32_t i = 0; i < profile->samples.count; i++)
        if (profile_values(profile, i)[type] != 0)
            return false;
    return profile->samples.count > 0;
}

/* Explains an answer that is right, but hardly what was meant. */
static void note_surprises(const struct report *report, const struct report_view *view)
{
    const struct invocation *invocation = report->invocation;
    struct diagnostics *diagnostics = invocation->diagnostics;
    const struct profile *profile = report->profile;
    const struct naming_options *naming = &report->options.naming;
    if (report->selection && profile->samples.count == 0)
        note(diagnostics, "no sample is selected; %s",
             report->selection->conditions.count > 0 ? "--tags shows the labels"
                                                     : "widen --since and --until");
    else if (report->is_by_label &&
             !(report->label_key.length > 0 ? has_label(profile, report->label_key)
                                            : has_label(profile, SLICE(LABEL_THREAD_NAME)) ||
                                                  has_label(profile, SLICE(LABEL_THREAD_ID))))
        note(diagnostics, "--by %s: no sample has such a label; --tags shows the labels",
             flag_value(invocation, "by"));
    if (report->dataset->sources.count > 1 && naming->grouping == BY_FUNCTION &&
        !naming->splits_inlines &&
        naming_leaf_kinds(profile, report->options.sample_type) == (LEAF_SYMBOL | LEAF_INLINED))
        note(diagnostics, "some inputs count by symbol and some by inlined function; --inline "
                          "makes them alike");
    if (view == views || (view->show == show_in_file && report->view.is_json))
        return;
    if (flag_given(invocation, "cats"))
        note(diagnostics, "--cats has no effect with --%s", view->flag);
    if (flag_given(invocation, "top") && view->show == show_in_file)
        note(diagnostics, "--top has no effect on a file; --max-nodes N makes one smaller");
}

static enum status show_profile(struct invocation *invocation, struct dataset *dataset,
                                const struct report_view *view)
{
    if (dataset_has_coz(dataset) && !has_profile(dataset))
        return report_causal(invocation, dataset);
    if (dataset_has_coz(dataset))
        note(invocation->diagnostics, "to see Coz's experiments, name their file as the operand");
    if (!has_profile(dataset))
        return FAIL(
            STATUS_INPUT, "%s: holds no profile; %s", invocation->operands.items[0],
            has_measurements(dataset)
                ? "its measurements are for `diff` and `check`, and `record --cpu` makes a profile"
                : "see `profctl formats`");
    struct report report;
    TRY(report_from_flags(invocation, &report));
    report.dataset = dataset;
    TRY(dataset_select_profile(dataset, report.selection, invocation->diagnostics,
                               &report.profile));
    TRY(invocation_require_clean(invocation));
    TRY(sample_type_from_flags(invocation, report.profile,
                               is_mixed(dataset, report.profile) ||
                                   default_type_is_empty(report.profile),
                               &report.options.sample_type));
    note_surprises(&report, view);
    TRY(symbolize_note_unresolved(report.profile, report.options.sample_type,
                                  invocation->diagnostics));
    TRY(filter_apply(&report.filter, report.profile, report.options.sample_type,
                     &report.view.totals));
    if (report.is_by_label)
        TRY(stacks_root_at_label(report.profile, &invocation->arena, report.label_key,
                                 view != views));
    return view->show(&report);
}

static enum status show(struct invocation *invocation, struct loaded *loaded)
{
    const struct report_view *view;
    TRY(choose_view(invocation, &view));
    if (view->show_inputs)
        return view->show_inputs(invocation, loaded);
    return show_profile(invocation, &loaded->dataset, view);
}

/* The table, the tree and the other views of functions show no label. */
static bool shows_labels(const struct invocation *invocation)
{
    static const char *const showing[] = {"by", "tags", "traces", "events", "output", "to"};
    for (size_t i = 0; i < COUNT_OF(showing); i++)
        if (flag_given(invocation, showing[i]))
            return true;
    return false;
}

static enum status run(struct invocation *invocation)
{
    const struct report_view *view;
    const struct format *format;
    struct report report;
    struct read_options options;
    TRY(choose_view(invocation, &view));
    TRY(profile_format_from_flags(invocation, &format));
    TRY(report_from_flags(invocation, &report));
    TRY(read_options_from_flags(invocation, &options));
    enum grouping grouping = report.options.naming.grouping;
    options.selection = report.selection;
    options.skips_labels = !shows_labels(invocation);
    options.symbolize.skips_frames = !view->needs_frames && filter_is_empty(&report.filter) &&
                                     !report.options.naming.splits_inlines && grouping != BY_LINE &&
                                     grouping != BY_FILE;
    if (view->prepare)
        view->prepare(invocation, &options);
    return with_loaded_operands(invocation, &options, show);
}

static const struct flag_group own_flags = {
    "Reporting",
    (const struct flag[]){
        {"top", 0, "N", "show N rows (the table's default is 40; 0 shows all)"},
        {"sample-type", 0, "TYPE", "the value to show, e.g. samples or alloc_space"},
        {"sort", 0, "flat|cum", "the column to sort by (default flat)"},
        {"by", 0, "WHAT", "function (default), line, file, object, address, thread or label:KEY"},
        {"inline", 0, NULL, "count inlined functions apart from their symbol"},
        {"modules", 0, NULL, "sum JIT code by WebAssembly module"},
        {"cats", 0, "FILE.json", "also sum rows by category: a list of [name, regex]"},
        {0},
    },
};

static const struct flag_group view_flags = {
    "Views, in place of the table",
    (const struct flag[]){
        {"tree", 0, NULL, "the call tree, from the root"},
        {"peek", 0, "REGEX", "the callers and callees of matching functions"},
        {"list", 0, "REGEX", "the source of matching functions, with each line's values"},
        {"source-dir", 0, "DIR", "where --list also looks for source files; repeatable"},
        {"traces", 0, NULL, "each stack, with its labels"},
        {"tags", 0, NULL, "each label, with the share of each of its values"},
        {"events", 0, NULL, "a trace's counts, processes, latencies, bytes and off-CPU time"},
        {0},
    },
};

const struct command report_command = {
    .name = "report",
    .operands = "INPUT...",
    .summary = "show where the samples or the allocations are",
    .description = "Symbolizes and merges the inputs' profiles, and shows them as a table, a tree, "
                   "annotated source or a flame graph.",
    .groups =
        (const struct flag_group *const[]){&own_flags, &view_flags, &selection_flags, &filter_flags,
                                           &output_flags, &input_flags, &binary_flags, NULL},
    .examples =
        (const struct example[]){
            {"profctl report run/ --top 10", "the ten hottest symbols"},
            {"profctl report run/ --sample-type alloc_space", "where the bytes were allocated"},
            {"profctl report cpu.pb.gz --focus parse --tree", "the calls to and from parse"},
            {"profctl report perf.data --list '^main$'", "the cost of each line of main"},
            {"profctl report perf.data -o flame.html", "a flame graph to open in a browser"},
            {0},
        },
    .operands_min = 1,
    .operands_max = OPERANDS_ANY,
    .run = run,
};
