/* Catch2's `--reporter xml`, of versions 2 and 3. A report without benchmarks is left alone. */
#include <inttypes.h>

#include "codec/xml.h"
#include "read/harness/scan.h"

enum {
    SECTIONS_MAX = 32
};

struct catch2_xml {
    struct xml xml;
    uint64_t first_line; /* 0 outside a report */
    bool has_benchmarks;
    struct slice titles[SECTIONS_MAX]; /* by depth: the test case and its sections so far */
    struct slice running;
    struct benchmarks failed_cases;
};

static struct slice *title_at(struct catch2_xml *report, uint32_t depth)
{
    return &report->titles[MIN(depth, SECTIONS_MAX - 1)];
}

static enum status fail_running(struct harness_scan *scan, struct slice error)
{
    struct slice name = scan->catch2_xml->running;
    scan->catch2_xml->running = SLICE("");
    return name.length > 0 ? scan_add_failure(scan, name, error) : STATUS_OK;
}

static enum status open_element(void *context, const char *element, const char **attributes)
{
    struct harness_scan *scan = context;
    struct catch2_xml *report = scan->catch2_xml;
    struct slice name = xml_attribute(attributes, "name"), running = report->running;
    struct slice outer = *title_at(report, report->xml.depth - 1),
                 *title = title_at(report, report->xml.depth);
    *title = outer;
    if (strcmp(element, "TestCase") == 0 || strcmp(element, "Section") == 0) {
        const char *joined;
        TRY(arena_format(scan->scratch, &joined, "%.*s%s%s", SLICE_FORMAT(outer),
                         outer.length ? "/" : "", name.data));
        *title = slice_of(joined);
    } else if (strcmp(element, "BenchmarkResults") == 0) {
        scan_claim(scan, "catch2-xml");
        report->has_benchmarks = true;
        if (name.length == 0)
            return scan_reject(scan, "the name of a result");
        TRY(catch2_name(scan, outer, &name));
        return arena_copy(scan->scratch, name, &report->running);
    } else if (strcmp(element, "mean") == 0 && running.length > 0) {
        double ns;
        report->running = SLICE("");
        return slice_to_double(xml_attribute(attributes, "value"), &ns)
                   ? scan_add(scan, running, SLICE("time"), ns)
                   : scan_reject(scan, "the mean of a result");
    } else if (strcmp(element, "failed") == 0) {
        return fail_running(scan, xml_attribute(attributes, "message"));
    } else if (strcmp(element, "OverallResult") == 0 && outer.length > 0 &&
               slice_is(xml_attribute(attributes, "success"), "false")) {
        return benchmarks_add_failure(scan->scratch, &report->failed_cases, SLICE(""), outer,
                                      SLICE("Catch2 reported the test case as failed"));
    }
    return STATUS_OK;
}

static enum status close_element(void *context, const char *element)
{
    return strcmp(element, "BenchmarkResults") == 0
               ? fail_running(context, SLICE("it never finished"))
               : STATUS_OK;
}

enum status catch2_xml_end(struct harness_scan *scan)
{
    struct catch2_xml *report = scan->catch2_xml;
    if (!report || report->first_line == 0)
        return STATUS_OK;
    const char *fault = report->xml.fault;
    TRY(xml_feed(&report->xml, (struct slice){0}));
    if (!report->xml.is_whole && (report->has_benchmarks || fault)) {
        scan_claim(scan, "catch2-xml");
        damage_at_line(&scan->source->damage, scan->line.number,
                       "the report that starts on line %" PRIu64
                       " is %s%s; the results before this line are kept",
                       report->first_line, fault ? "not valid XML: " : "cut short",
                       fault ? fault : "");
    }
    TRY(fail_running(scan, SLICE("the output ends before its result")));
    ARRAY_EACH (failure, report->failed_cases.series)
        TRY(report->has_benchmarks ? scan_add_failure(scan, failure->name, failure->error)
                                   : STATUS_OK);
    catch2_xml_release(scan);
    return STATUS_OK;
}

void catch2_xml_release(struct harness_scan *scan)
{
    if (!scan->catch2_xml)
        return;
    xml_deinit(&scan->catch2_xml->xml);
    *scan->catch2_xml = (struct catch2_xml){0};
}

enum status catch2_xml_line(struct harness_scan *scan)
{
    struct slice text = scan->line.text;
    struct slice root = slice_starts_with(text, "<?xml") ? from_mark(text, "<Catch") : text;
    if (slice_starts_with(root, "<Catch ") || slice_starts_with(root, "<Catch>") ||
        slice_starts_with(root, "<Catch2TestRun")) {
        TRY(scan->catch2_xml ? catch2_xml_end(scan)
                             : ARENA_NEW(scan->scratch, scan->catch2_xml, 1));
        *scan->catch2_xml =
            (struct catch2_xml){{open_element, close_element, scan}, scan->line.number};
        text = root;
    }
    struct catch2_xml *report = scan->catch2_xml;
    if (!report || report->first_line == 0)
        return STATUS_OK;
    scan->is_claimed = true;
    TRY(xml_feed(&report->xml, text));
    TRY(xml_feed(&report->xml, SLICE("\n")));
    return report->xml.is_whole || report->xml.fault ? catch2_xml_end(scan) : STATUS_OK;
}
