#include "analyze/causal.h"
#include "analyze/stacks.h"
#include "cli/heap.h"
#include "cli/open.h"
#include "cli/query.h"
#include "cli/terminal.h"
#include "cli/views.h"
#include "model/samples.h"
#include "symbolize/symbolize.h"

struct view_choice {
    const char *flag;
    bool is_chosen;
    report_view *show;
    bool needs_frames; /* files, lines and inlined functions, and not only symbols */
    bool shows_labels;
};

static enum status choose_view(const struct invocation *invocation, struct view_choice *chosen)
{
    const struct flags *flags = OWN_FLAGS(invocation);
    const struct view_choice views[] = {
        {"output", invocation->flags.output || invocation->flags.to, show_in_file, true, true},
        {"tree", flags->tree, show_tree},
        {"peek", flags->peek, show_peek},
        {"list", flags->list, show_listing, .needs_frames = true},
        {"disasm", flags->disasm, show_disassembly, .needs_frames = true},
        {"traces", flags->traces, show_stacks, .shows_labels = true},
        {"tags", flags->tags, show_tags, .shows_labels = true},
        {"events", flags->events, show_events, .shows_labels = true},
    };
    *chosen = (struct view_choice){"top", false, show_table};
    for (const struct view_choice *view = views; view < views + COUNT_OF(views); view++) {
        if (view->is_chosen && chosen->is_chosen)
            return FAIL(STATUS_USAGE, "--%s and --%s are two views; choose one", chosen->flag,
                        view->flag);
        *chosen = view->is_chosen ? *view : *chosen;
    }
    if (flags->events && !filter_is_empty(&invocation->query.filter))
        return FAIL(STATUS_USAGE,
                    "--focus and the other filters of stacks would part calls from their returns "
                    "in --events; narrow it with --where, --since or --until");
    return STATUS_OK;
}

static bool has_measurements(const struct run *run)
{
    ARRAY_EACH (source, run->sources)
        if ((*source)->benchmarks.series.count + (*source)->row_benchmarks.series.count > 0 ||
            (*source)->allocations.known != 0)
            return true;
    return false;
}

/* Whether the inputs are of several kinds, so that the type shown leaves some out. */
static bool is_mixed(const struct run *run, const struct profile *merged)
{
    ARRAY_EACH (source, run->sources)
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

/* Explains an answer that is right, but hardly what was meant. */
static void note_surprises(const struct report *report, const struct view_choice *view)
{
    const struct invocation *invocation = report->invocation;
    const struct query *query = &invocation->query;
    struct diagnostics *diagnostics = invocation->diagnostics;
    const struct profile *profile = report->answer->profile;
    const struct naming_options *naming = &report->options.naming;
    if (!selection_is_empty(&query->selection) && profile->samples.count == 0)
        note(diagnostics, "no sample is selected; %s",
             query->selection.conditions.count > 0 ? "--tags shows the labels"
                                                   : "widen --since and --until");
    else if (query->is_by_label &&
             !(query->label_key.length > 0 ? has_label(profile, query->label_key)
                                           : has_label(profile, SLICE(LABEL_THREAD_NAME)) ||
                                                 has_label(profile, SLICE(LABEL_THREAD_ID))))
        note(diagnostics, "--by %s: no sample has such a label; --tags shows the labels",
             invocation->flags.by);
    if (report->run->sources.count > 1 && naming->grouping == BY_FUNCTION &&
        !naming->splits_inlines && !naming->joins_inlines &&
        naming_leaf_kinds(profile, report->options.sample_type) == (LEAF_SYMBOL | LEAF_INLINED))
        note(diagnostics,
             "some inputs count by symbol and some by inlined function; --inline makes them alike");
    if (view->show == show_table || (view->show == show_in_file && report->view.is_json))
        return;
    if (OWN_FLAGS(invocation)->cats)
        note(diagnostics, "--cats has no effect with --%s", view->flag);
    const struct format *format;
    if (invocation->flags.top.is_given && view->show == show_in_file &&
        output_format_from_flags(invocation, &format) == STATUS_OK && !format->is_table)
        note(diagnostics, "--top has no effect on a file; --max-nodes N makes one smaller");
}

static enum status show_profile(struct report *report, const struct view_choice *view)
{
    struct invocation *invocation = report->invocation;
    struct answer *answer = report->answer;
    const struct query *query = &invocation->query;
    TRY(query_select(query, report->run, answer));
    const struct profile *profile = answer->profile;
    bool has_profile = profile && profile->sample_types.count > 0;
    if (run_has_coz(report->run) && !has_profile)
        return show_causal(report);
    if (run_has_coz(report->run))
        note(invocation->diagnostics, "to see Coz's experiments, name their file as the operand");
    if (!has_profile)
        return FAIL(
            STATUS_INPUT, "%s: holds no profile; %s", invocation->operands.items[0],
            has_measurements(report->run)
                ? "its measurements are for `diff` and `check`, and `record --cpu` makes a profile"
                : "see `profctl formats`");
    TRY(invocation_require_clean(invocation));
    /* The text of a pc histogram has one row for all of an object's unnamed code. */
    report->options.naming.joins_stripped =
        profile->is_histogram && view->show == show_table && !report->view.is_json;
    const char *others;
    uint32_t type = report->options.sample_type = answer->sample_type;
    TRY(answer_list_types(answer, type, &others));
    if (!query->sample_type && *others &&
        (is_mixed(report->run, profile) || profile_type_is_empty(profile, type)))
        note(invocation->diagnostics, "showing %s; --sample-type can choose %s",
             profile_text(profile, profile->sample_types.items[type].type).data, others);
    note_surprises(report, view);
    TRY(symbolize_note_unresolved(profile, type, invocation->diagnostics));
    TRY(query_filter(query, answer));
    const struct flags *own = OWN_FLAGS(invocation);
    if ((own->peek || own->list || own->disasm) && !query->shows_native && !query->filter.focus &&
        !query->filter.ignore && stacks_have_python(answer->profile))
        note(query->diagnostics, FOLDED_INTERPRETER_NOTE);
    report->view.totals = answer->totals;
    return view->show(report);
}

static enum status run(struct invocation *invocation)
{
    SCRATCH_LOADED(loaded);
    SCRATCH_ANSWER(answer);
    struct query *query = &invocation->query;
    struct naming_options naming = query->filter.naming;
    struct view_choice view;
    const struct format *format;
    struct read_options options;
    unsigned order = 0;
    TRY(choose_view(invocation, &view));
    TRY(output_format_from_flags(invocation, &format));
    TRY(require_free_output(invocation));
    TRY(flag_choose("--sort", OWN_FLAGS(invocation)->sort,
                    (const char *const[]){"flat", "cum", NULL}, &order));
    TRY(read_options_from_flags(invocation, &options));
    query->drops_frames = view.show == show_table;
    bool has_functions = !query->is_by_label || !query->drops_frames;
    naming.shortens &= has_functions;
    options.skips_measurements = true;
    options.skips_labels = !view.shows_labels && !query->is_by_label;
    options.skips_times = !view.shows_labels && !selection_has_times(&query->selection);
    options.wants_events |= view.show == show_events;
    options.visits_events = view.show == show_events;
    options.symbolize.is_disabled |= view.show == show_events;
    options.symbolize.skips_frames = !view.needs_frames && filter_is_empty(&query->filter) &&
                                     !naming.splits_inlines && naming.grouping != BY_LINE &&
                                     naming.grouping != BY_FILE;
    if (view.show == show_table)
        heap_prefer_huge_pages();
    TRY(load_for_query(invocation, options, query, invocation->operands, &loaded));
    struct report report = {
        invocation,
        &loaded.run,
        &answer,
        {naming, .sorts_by_cum = order == 1},
        {invocation->output, invocation->flags.json, .limit = invocation->flags.top.value}};
    if (has_functions && !slice_is(slice_of(invocation->flags.names), "full"))
        report.view.columns = terminal_columns();
    return view.show == show_events ? show_events(&report) : show_profile(&report, &view);
}

static const struct flag_group own_flags = FLAG_GROUP(
    "Reporting",
    {"top", 0, "N", "show N rows (the table's default is 40; 0 shows all)", SHARED(top)},
    {"sample-type", 0, "TYPE", "the value to show, e.g. samples or alloc_space",
     SHARED(sample_type)},
    {"sort", 0, "flat|cum", "the column to sort by (default flat)", OWN(sort)},
    {"by", 0, "WHAT", "function (default), line, file, object, address, thread or label:KEY",
     SHARED(by)},
    {"modules", 0, NULL, "sum JIT code by WebAssembly module", SHARED(modules)},
    {"cats", 0, "FILE.json", "also sum rows by category: a list of [name, regex]", OWN(cats)});

static const struct flag_group view_flags = FLAG_GROUP(
    "Views, in place of the table", {"tree", 0, NULL, "the call tree, from the root", OWN(tree)},
    {"peek", 0, "REGEX", "the callers and callees of matching functions", OWN(peek)},
    {"list", 0, "REGEX", "the source of matching functions, with each line's values", OWN(list)},
    {"disasm", 0, "REGEX", "the same for each instruction of their machine code", OWN(disasm)},
    {"source-dir", 0, "DIR", "also look for source files in DIR; repeatable", OWN(source_dir)},
    {"traces", 0, NULL, "each stack, with its labels", OWN(traces)},
    {"tags", 0, NULL, "each label, with the share of each of its values", OWN(tags)},
    {"events", 0, NULL, "a trace's counts, processes, latencies, bytes and off-CPU time",
     OWN(events)});

const struct command report_command = {
    .name = "report",
    .operands = "INPUT...",
    .summary = "show where the samples or the allocations are",
    .description = "Symbolizes and merges the inputs' profiles, and shows them as a table, a tree, "
                   "annotated source or a flame graph.",
    .groups = GROUPS(&own_flags, &naming_flags, &view_flags, &selection_flags, &filter_flags,
                     &leak_flags, &output_flags, &page_flags, &input_flags, &binary_flags),
    .examples = EXAMPLES(
        {"profctl report run/ --top 10", "the ten hottest symbols"},
        {"profctl report run/ --sample-type alloc_space", "where the bytes were allocated"},
        {"profctl report cpu.pb.gz --focus parse --tree", "the calls to and from parse"},
        {"profctl report perf.data --list '^main$'", "the cost of each line of main"},
        {"profctl report perf.data -o flame.html", "a flame graph to open in a browser"}),
    .operands_min = 1,
    .operands_max = OPERANDS_ANY,
    .flags_bytes = sizeof(struct flags),
    .run = run,
};
