/* gpuprobe dump, and gpuprobe-dump. */
#include "analysis/analysis.h"
#include "base/error.h"
#include "cli/commands.h"
#include "cli/destination.h"
#include "output/records.h"
#include "output/report.h"

#include <argp.h>
#include <errno.h>
#include <strings.h>

enum { DEFAULT_TOP = 20 };

static const struct format {
    const char *name, *extension;
    bool (*write)(const struct gp_report *report); /* NULL for the raw export */
} formats[] = {
    {"text", ".txt", gp_write_text},
    {"json", ".json", gp_write_json},
    {"records", ".jsonl", NULL},
};

enum { FROM = 256, TO, RANGE, DEVICE, STREAM, TOP, FULL_NAMES, FLOPS, BYTES, PEAK_FLOPS };

static const struct argp_option flags[] = {
    {0, 0, 0, 0, "What to write:"},
    {"view", 'v', "NAME,...", 0,
     "summary (the default), findings, timeline, operations, idle, steps, kernels, bounds, "
     "occupancy, "
     "calls, copies, ranges, memory, threads, gpu, run or all"},
    {"format", 'f', "FORMAT", 0, "text, json, or records for every raw record as JSON Lines"},
    {"output", 'o', "FILE", 0, "Write to FILE, in the format that its extension names"},
    {"top", TOP, "N", 0, "Rows in each table (default 20; 0 for all)"},
    {"full-names", FULL_NAMES, 0, 0, "Give kernels' names in full"},
    {0, 0, 0, 0, "What to look at:"},
    {"from", FROM, "TIME", 0, "From this long after the trace begins, as in 1.5s or 200ms"},
    {"to", TO, "TIME", 0, "Up to this long after it begins"},
    {"range", RANGE, "NAME", 0, "Only what is done inside NVTX ranges of this name"},
    {"device", DEVICE, "N", 0, "Only this GPU"},
    {"stream", STREAM, "N", 0, "Only this stream"},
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
    char **paths;
    int path_count;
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

/* By its name, or by its extension with the dot. */
static bool take_format(struct request *request, const char *word)
{
    char *names = NULL;
    request->format = NULL;
    for (size_t i = 0; i < GP_COUNT(formats); i++) {
        gp_append(&names, "%s%s (%s)", i ? ", " : "", formats[i].name, formats[i].extension);
        if (!strcasecmp(word, formats[i].name) || !strcasecmp(word, formats[i].extension))
            request->format = &formats[i];
    }
    if (!request->format)
        gp_error("there is no format \"%s\"; give --format one of %s.", word, names);
    free(names);
    return request->format;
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
    case FROM:
        return take_time("--from", text, &options->from);
    case TO:
        return take_time("--to", text, &options->to);
    case RANGE:
        return (options->range = text);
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

static bool write_report(struct gp_report report, gp_inputs *inputs, struct gp_options options,
                         const struct format *format)
{
    struct gp_analysis analysis;
    report.analysis = &analysis;
    options.columns = gp_timeline_columns(report.screen.width);
    bool ok = gp_analysis_run(&analysis, inputs, &options);
    if (ok) {
        gp_findings findings = gp_rules_run(&analysis);
        report.findings = &findings;
        ok = format->write(&report);
        gp_findings_free(&findings);
    }
    gp_analysis_free(&analysis);
    return ok;
}

bool gp_dump_summary(FILE *out, gp_inputs *inputs)
{
    return write_report(
        (struct gp_report){.screen = gp_screen_of(out), .views = "summary", .top = DEFAULT_TOP},
        inputs, GP_DEFAULT_OPTIONS, formats);
}

static bool check(struct request *request)
{
    const struct gp_options *options = &request->options;
    const char *extension = request->output ? strrchr(basename(request->output), '.') : NULL;
    if (request->output && gp_input_recognised(request->output))
        return gp_error("%s is a trace, and -o would replace it.", request->output);
    if (!request->format && !take_format(request, extension ? extension : "text"))
        return false;
    if (options->from >= options->to)
        return gp_error("--to must come after --from.");
    if (!request->format->write && gp_options_narrow(options))
        return gp_error("--format records writes every record, and cannot be narrowed.");
    return true;
}

static bool dump(struct request *request, gp_inputs *inputs)
{
    for (int i = 0; i < GP_MAX(request->path_count, 1); i++)
        if (!gp_files_add(inputs, request->path_count ? request->paths[i] : "trace.zst"))
            return false;
    struct gp_destination destination;
    if (!gp_destination_open(&destination, request->output))
        return false;
    struct gp_report report = request->report;
    report.screen = gp_screen_of(destination.out);
    report.views = report.views ? report.views : "summary";
    return gp_destination_close(
        &destination, request->format->write
                          ? write_report(report, inputs, request->options, request->format)
                          : gp_records_write(destination.out, inputs));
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
