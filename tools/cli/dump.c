/* gpuprobe dump, and gpuprobe-dump. */
#include "analysis/analysis.h"
#include "base/error.h"
#include "cli/commands.h"
#include "cli/destination.h"
#include "cli/live/follow.h"
#include "cli/live/watch.h"
#include "cli/rank_files.h"
#include "cli/selection.h"
#include "output/columnar/stream.h"
#include "output/json/records.h"
#include "output/report.h"
#include "rules/rules.h"

#include <gpuprobe/settings.h>

#include <argp.h>
#include <errno.h>
#include <strings.h>
#include <unistd.h>

enum { DEFAULT_TOP = 20 };

static const struct format {
    struct gp_format_name words; /* chrome has none, since every .json is the report */
    bool (*write)(const struct gp_report *report); /* NULL for the raw export */
    uint64_t max_events;                           /* that its viewers can open */
    struct gp_timeline_request (*needs)(const struct gp_report *report); /* or NULL for nothing */
} formats[] = {
    {{"text", ".txt"}, gp_write_text, .needs = gp_text_needs},
    {{"json", ".json"}, gp_write_json},
    {{"html", ".html"}, gp_write_html, .needs = gp_html_needs},
    {{"csv", ".csv"}, gp_write_csv},
    {{"perfetto", ".pftrace"}, gp_write_perfetto, 5000000},
    {{"chrome", NULL}, gp_write_chrome, 1000000},
    {{"sqlite", ".sqlite"}, gp_write_sqlite},
    {{"prometheus", ".prom"}, gp_write_prometheus},
    {{"folded", ".folded"}, gp_write_folded},
    {{"records", ".jsonl"}, NULL},
};

/* Other extensions that are in use. */
static const char *const aliases[][2] = {
    {".perfetto-trace", "perfetto"}, {".perfetto", "perfetto"}, {".db", "sqlite"}};

enum {
    FROM = 256,
    TO,
    RANGE,
    PHASE,
    DEVICE,
    STREAM,
    TOP,
    FULL_NAMES,
    REPORT,
    MAX_EVENTS,
    BATCHES,
    FOLLOW,
    INTERVAL,
    WINDOW,
    KEEP_SLOW,
    KEEP_SLOW_COUNT,
    FLOPS,
    BYTES,
    PEAK_FLOPS
};

static const struct argp_option flags[] = {
    {0, 0, 0, 0, "What to write:"},
    {"view", 'v', "NAME,...", 0,
     "summary (the default), phases, incidents, findings, timeline, operations, idle, steps, "
     "operators, "
     "modules, lines, host, critical-path, kernels, "
     "shapes, stalls, bounds, occupancy, calls, copies, ranges, regions, ranks, memory, threads, "
     "gpu, run "
     "or all"},
    {"format", 'f', "FORMAT", 0,
     "text, json, html, csv, perfetto, chrome, sqlite, prometheus, folded, or records for every "
     "raw record "
     "as JSON Lines"},
    {"output", 'o', "FILE", 0,
     "Write to FILE, in the format that its extension names. chrome also takes FOLDER/, for one "
     "file per rank"},
    {"report", REPORT, "NAME", 0,
     "The table for csv: kernels (the default), another table of the report such as regions or "
     "findings, or a summary of `nsys stats` such as cuda_gpu_kern_sum"},
    {"max-events", MAX_EVENTS, "N", 0,
     "The most events to write as perfetto (default 5M) or chrome (1M); 0 for no limit"},
    {"batches", BATCHES, "TABLE,...", OPTION_HIDDEN},
    {"top", TOP, "N", 0, "Rows in each table (default 20; 0 for all)"},
    {"full-names", FULL_NAMES, 0, 0, "Show full kernel names"},
    {0, 0, 0, 0, "What to look at:"},
    {"from", FROM, "TIME", 0, "Start at this time in the trace, such as 1.5s or 200ms"},
    {"to", TO, "TIME", 0, "End at this time in the trace"},
    {"range", RANGE, "NAME", 0, "Only work inside NVTX ranges with this name"},
    {"phase", PHASE, "NAME", 0, "Report on this phase (default: the one with the most time)"},
    {"device", DEVICE, "N", 0, "Only this GPU"},
    {"stream", STREAM, "N", 0, "Only this stream"},
    {0, 0, 0, 0, "For a running job:"},
    {"follow", FOLLOW, 0, 0, "Keep updating a prometheus FILE, until interrupted"},
    {"interval", INTERVAL, "TIME", 0, "Write it this often (default 5s)"},
    {"window", WINDOW, "TIME", 0, "Calculate the figures over the last TIME (default 5s)"},
    {"keep-slow", KEEP_SLOW, "Nx", 0,
     "Save a snapshot of each step that takes N times the median; this needs no FILE"},
    {"keep-slow-count", KEEP_SLOW_COUNT, "N", 0,
     "Save at most N slow steps (default " GP_USUAL_SLOW_COUNT ")"},
    {0, 0, 0, 0, "For MFU and MBU:"},
    {"flops", FLOPS, "RANGE=N", 0, "One instance of the range does N FLOPs, as in step=6.2T"},
    {"bytes", BYTES, "RANGE=N", 0, "One instance of the range must move N bytes, as in decode=14G"},
    {"peak-flops", PEAK_FLOPS, "N", 0,
     "The GPU's peak FLOP/s (default: its dense 16-bit tensor peak)"},
    {0},
};

struct request {
    struct gp_options options;
    struct gp_report report;
    const struct format *format;
    const char *output;
    const char *batches; /* the tables that the Python package asks for, or NULL */
    char **paths;
    int path_count;
    bool follow, has_max_events;
    struct gp_following following;
    uint64_t window;
    const char *keep_slow, *keep_slow_count;
};

static bool take_time(const char *flag, const char *text, uint64_t *ns)
{
    return gp_parse_time(text, ns) ||
           gp_error("%s %s: give a time such as 1.5s, 200ms or 30us.", flag, text);
}

static bool take_number(const char *flag, const char *text, long *number)
{
    uint64_t value;
    bool sound = gp_parse_count(text, &value) && value <= UINT32_MAX;
    *number = (long)value;
    return sound || gp_error("%s %s: give a whole number.", flag, text);
}

static bool take_work(struct gp_options *options, char *text, bool flops)
{
    char *equals = strrchr(text, '=');
    double amount;
    if (!equals || equals == text || !gp_parse_amount(equals + 1, false, &amount) || amount <= 0)
        return gp_error("%s %s: give a range and an amount, such as step=6.2T or step=6.2e12.",
                        flops ? "--flops" : "--bytes", text);
    *equals = '\0';
    *GP_ADD(options->declared) =
        (struct gp_declared_work){text, flops ? amount : 0, flops ? 0 : amount};
    return true;
}

static bool take_format(struct request *request, const char *word)
{
    for (size_t i = 0; i < GP_COUNT(aliases); i++)
        word = strcasecmp(word, aliases[i][0]) ? word : aliases[i][1];
    return (request->format = GP_FIND_FORMAT(formats, word));
}

static bool take_max_events(struct request *request, const char *text)
{
    double amount;
    if (!gp_parse_amount(text, false, &amount) || amount > 1e18)
        return gp_error("--max-events %s: give a number such as 10M, or 0 for no limit.", text);
    request->report.max_events = (uint64_t)amount;
    return request->has_max_events = true;
}

static bool take(struct request *request, int key, char *text)
{
    struct gp_options *options = &request->options;
    long top;
    switch (key) {
    case 'v':
        gp_append((char **)&request->report.views, "%s,", text);
        return gp_views_are_known(text);
    case 'f':
        return take_format(request, text);
    case 'o':
        return (request->output = text);
    case TOP:
        return take_number("--top", text, &top) &&
               (request->report.top = top ? (size_t)top : SIZE_MAX);
    case FULL_NAMES:
        return request->report.full_names = true;
    case REPORT:
        return gp_csv_table_is_known(request->report.table = text);
    case MAX_EVENTS:
        return take_max_events(request, text);
    case BATCHES:
        return (request->batches = text);
    case FOLLOW:
        return request->follow = true;
    case INTERVAL:
        return gp_watch_take_time("--interval", text, &request->following.interval);
    case WINDOW:
        return gp_watch_take_time("--window", text, &request->window);
    case KEEP_SLOW:
        return (request->keep_slow = text);
    case KEEP_SLOW_COUNT:
        return (request->keep_slow_count = text);
    case FROM:
        return take_time("--from", text, &options->from);
    case TO:
        return take_time("--to", text, &options->to);
    case RANGE:
        return (options->range = text);
    case PHASE:
        return (options->phase = text);
    case DEVICE:
        return take_number("--device", text, &options->device);
    case STREAM:
        return take_number("--stream", text, &options->stream);
    case PEAK_FLOPS:
        return (gp_parse_amount(text, false, &options->peak_flops) && options->peak_flops > 0) ||
               gp_error("--peak-flops %s: give an amount such as 989T.", text);
    default:
        return take_work(options, text, key == FLOPS);
    }
}

static error_t parse(int key, char *text, struct argp_state *state)
{
    struct request *request = state->input;
    if (key == ARGP_KEY_ARGS) {
        request->paths = state->argv + state->next;
        request->path_count = state->argc - state->next;
        return 0;
    }
    if (key == ARGP_KEY_ARG || key > PEAK_FLOPS)
        return ARGP_ERR_UNKNOWN;
    return take(request, key, text) ? 0 : EINVAL;
}

/* With a `folder`, the format is chrome and each rank gets a file there. */
static bool write_report(struct gp_report report, gp_inputs *inputs, struct gp_options options,
                         const struct format *format, const char *folder)
{
    struct gp_analysis analysis;
    report.analysis = &analysis;
    bool ok = gp_analysis_run(&analysis, inputs, &options,
                              format->needs ? format->needs(&report) : GP_NO_TIMELINE) &&
              gp_selection_exists(&analysis);
    if (ok) {
        gp_rules_run(&analysis);
        ok = folder ? gp_write_rank_files(report, folder) : format->write(&report);
    }
    gp_analysis_free(&analysis);
    return ok;
}

bool gp_dump_summary(FILE *out, gp_inputs *inputs)
{
    return write_report(
        (struct gp_report){.screen = gp_screen_of(out), .views = "summary", .top = DEFAULT_TOP},
        inputs, GP_DEFAULT_OPTIONS, formats, NULL);
}

/* A flag comes before the follower's own variable, and that before the job's. */
static bool take_keep_rule(struct request *request)
{
    const char *factor = request->keep_slow ? request->keep_slow : getenv("GPUPROBE_KEEP_SLOW"),
               *most = request->keep_slow_count ? request->keep_slow_count
                                                : getenv("GPUPROBE_KEEP_SLOW_COUNT");
    request->following.asks_traces = !factor || !*factor;
    return gp_keep_rule_parse(&request->following.rule, factor, most) &&
           (!request->following.asks_traces || !request->keep_slow_count ||
            gp_error("--keep-slow-count needs --keep-slow."));
}

static bool check_following(struct request *request)
{
    struct gp_options options = request->options;
    options.device = -1;
    if (!request->follow && (request->keep_slow || request->keep_slow_count))
        return gp_error(
            "--keep-slow needs --follow; `--view steps` lists the slowest steps of a trace.");
    if (!request->follow)
        return !(request->following.interval || request->window) ||
               gp_error("--interval and --window need --follow.");
    if (!take_keep_rule(request))
        return false;
    bool has_output =
        request->output ? strcmp(request->output, "-") != 0 : request->following.rule.factor > 0;
    if (request->format->write != gp_write_prometheus || !has_output)
        return gp_error("--follow needs --format prometheus and -o FILE, or --keep-slow; `gpuprobe "
                        "top` shows a running job on the terminal.");
    return !gp_options_narrow(&options) ||
           gp_error(
               "--follow reports on the latest --window, and takes no filter except --device.");
}

/* CSV holds one table, so a view can stand only for the table of its name. */
static bool take_view_as_table(struct gp_report *report)
{
    char *view = (char *)report->views;
    view[strlen(view) - 1] = '\0';
    if (report->table ? strcmp(report->table, view) != 0 : !gp_csv_has_table(view))
        return gp_error("--view %s is for text, and csv holds one table; choose that with "
                        "--report, as in --report kernels.",
                        view);
    report->table = view;
    return true;
}

static bool check(struct request *request)
{
    const struct gp_options *options = &request->options;
    const char *output = request->output,
               *extension = output ? strrchr(basename(output), '.') : NULL,
               *usual = request->follow         ? "prometheus"
                        : request->report.table ? "csv"
                                                : "text";
    if (!gp_destination_spares_traces(output))
        return false;
    if (!request->format && !take_format(request, extension ? extension : usual))
        return false;
    const struct format *format = request->format;
    if (options->from >= options->to)
        return gp_error("--to must come after --from.");
    if (!format->write && gp_options_narrow(options))
        return gp_error("--format records writes every record, and takes no filter.");
    if (request->report.table && format->write != gp_write_csv)
        return gp_error("--report needs --format csv; --view chooses what text shows.");
    if (request->report.views && format->write == gp_write_csv &&
        !take_view_as_table(&request->report))
        return false;
    if (request->report.views && format->write != gp_write_csv && format->write != gp_write_text)
        gp_error("--view is for text, and changes nothing in this format.");
    if (gp_destination_is_folder(output) && format->write != gp_write_chrome)
        return gp_error("%s is a folder, and only --format chrome writes to a folder; name a file.",
                        output);
    return check_following(request);
}

static bool suits(const struct gp_destination *destination, const struct format *format)
{
    if (format->write == gp_write_sqlite && !destination->partial)
        return gp_error("a database needs a regular file; give -o FILE.sqlite.");
    if (format->write == gp_write_perfetto && isatty(fileno(destination->out)))
        return gp_error("Perfetto's format is not text; give -o FILE.pftrace.");
    return true;
}

static bool write_file(const struct request *request, struct gp_report report, gp_inputs *inputs)
{
    const struct format *format = request->format;
    struct gp_destination destination;
    if (!gp_destination_open(&destination, request->output))
        return false;
    report.screen = gp_screen_of(destination.out);
    report.file = destination.partial;
    bool ok = gp_destination_close(
        &destination,
        suits(&destination, format) &&
            (format->write ? write_report(report, inputs, request->options, format, NULL)
                           : gp_records_write(destination.out, inputs)));
    if (ok && format->write == gp_write_chrome && inputs->count > 1)
        gp_error("the %zu processes are in one file, for a viewer; HolisticTraceAnalysis needs one "
                 "file per rank, which -o FOLDER/ writes.",
                 inputs->count);
    return ok;
}

static bool write_once(const struct request *request, struct gp_report report, gp_inputs *inputs)
{
    for (int i = 0; i < request->path_count; i++)
        if (!gp_files_add(inputs, request->paths[i]))
            return false;
    if (request->batches)
        return gp_write_batches(stdout, inputs, &request->options, request->batches);
    report.screen = gp_screen_of(stdout);
    report.views = report.views ? report.views : "summary";
    if (!request->has_max_events)
        report.max_events = request->format->max_events;
    return gp_destination_is_folder(request->output)
               ? write_report(report, inputs, request->options, request->format, request->output)
               : write_file(request, report, inputs);
}

static bool dump(struct request *request, gp_inputs *inputs)
{
    static char *usual[] = {"trace.zst"};
    if (!request->path_count) {
        request->paths = usual;
        request->path_count = 1;
    }
    struct gp_report report = request->report;
    char *trace = gp_trace_label(request->paths[0]);
    report.trace = request->following.trace = trace;
    request->following.output = request->output;
    struct gp_watch watch = {request->paths, request->path_count, request->options.device,
                             request->window};
    bool ok = request->follow ? gp_follow(&watch, &request->following)
                              : write_once(request, report, inputs);
    free(trace);
    return ok;
}

int gp_command_dump(int argc, char **argv)
{
    static const struct argp argp = {
        flags, parse, "[TRACE_OR_FOLDER...]",
        "Says what bounds a recorded job. With no trace named, it reads trace.zst."};
    struct request request = {GP_DEFAULT_OPTIONS, {.top = DEFAULT_TOP}};
    gp_inputs inputs = {0};
    bool ok = !argp_parse(&argp, argc, argv, 0, NULL, &request) && check(&request) &&
              dump(&request, &inputs);
    gp_files_close(&inputs);
    free(request.options.declared.items);
    free((char *)request.report.views);
    return ok ? GP_EXIT_DONE : GP_EXIT_BAD_INPUT;
}
