/* gpuprobe predict. */
#include "base/error.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/destination.h"
#include "output/report.h"
#include "rules/plan/requests.h"
#include "rules/rules.h"

#include <argp.h>
#include <ctype.h>
#include <errno.h>
#include <unistd.h>

enum { CHANGE = 256, PHASE = CHANGE + GP_REQUEST_KINDS, FROM, TO };

#define LEAST_FACTOR 1e-3
#define MOST_FACTOR 1e6

static const struct argp_option flags[] = {
    {0, 0, 0, 0, "Changes, alone or together. A FACTOR of 2x means twice as fast:"},
    {"kernel", CHANGE + GP_REQUEST_KERNEL, "NAME=FACTOR", 0, "Kernels with this in their names"},
    {"operator", CHANGE + GP_REQUEST_OPERATOR, "NAME=FACTOR", 0,
     "The GPU work of an operator, such as aten::mm"},
    {"module", CHANGE + GP_REQUEST_MODULE, "NAME=FACTOR", 0,
     "The GPU work of a module, by its path or its class"},
    {"family", CHANGE + GP_REQUEST_FAMILY, "NAME=FACTOR", 0,
     "A family of kernels, such as attention or matrix-product"},
    {"graph", CHANGE + GP_REQUEST_GRAPH, 0, 0, "Launch the kernels as a CUDA graph"},
    {"no-sync", CHANGE + GP_REQUEST_NO_SYNC, "FILE:LINE", OPTION_ARG_OPTIONAL,
     "Remove every synchronisation, or those at one line"},
    {"pinned", CHANGE + GP_REQUEST_PINNED, 0, 0, "Use pinned memory for copies"},
    {"overlap-copies", CHANGE + GP_REQUEST_OVERLAP, 0, 0, "Overlap large copies with kernels"},
    {"host", CHANGE + GP_REQUEST_HOST, "FACTOR", 0, "A faster CPU"},
    {"no-straggler", CHANGE + GP_REQUEST_NO_STRAGGLER, 0, 0, "No rank waits for a late one"},
    {"network", CHANGE + GP_REQUEST_NETWORK, "FACTOR", 0, "Collectives move their data faster"},
    {"gpu", CHANGE + GP_REQUEST_GPU, "NAME", 0, "Another GPU, such as A100, H200 or B200"},
    {"fix", CHANGE + GP_REQUEST_FIX, "ID", 0, "The fix for a finding, such as launch-bound"},
    {0, 0, 0, 0, "What to look at, and what to write:"},
    {"phase", PHASE, "NAME", 0, "Simulate this phase (default: the one with the most time)"},
    {"from", FROM, "TIME", 0, "Only steps after this time in the trace"},
    {"to", TO, "TIME", 0, "Only steps before this time in the trace"},
    {"format", 'f', "FORMAT", 0, "text (the default) or json"},
    {0},
};

static const struct format {
    struct gp_format_name words;
    void (*write)(const struct gp_report *report);
} formats[] = {{{"text", ".txt"}, gp_write_prediction_text},
               {{"json", ".json"}, gp_write_prediction_json}};

struct request {
    struct gp_options options;
    const struct format *format;
    gp_change_requests changes;
    GP_LIST(const char *) paths;
};

static const char *flag_of(int key)
{
    const struct argp_option *flag = flags;
    while (flag->key != key)
        flag++;
    return flag->name;
}

static bool parse_factor(const char *text, double *factor)
{
    return gp_parse_factor(text, factor) && *factor >= LEAST_FACTOR && *factor <= MOST_FACTOR;
}

/* For the caller to free. */
static char *trimmed(const char *text, size_t length)
{
    for (; length && isspace((unsigned char)*text); length--)
        text++;
    while (length && isspace((unsigned char)text[length - 1]))
        length--;
    return gp_text_inert(text, length);
}

static bool take_change(struct request *request, int key, const char *text)
{
    GP_EACH (earlier, request->changes)
        if (earlier->kind == GP_REQUEST_GPU && key == CHANGE + GP_REQUEST_GPU)
            return gp_error("--gpu %s: give one GPU at a time.", text);
    struct gp_change_request *change = GP_ADD(request->changes);
    change->kind = (enum gp_request_kind)(key - CHANGE);
    if (change->kind == GP_REQUEST_HOST || change->kind == GP_REQUEST_NETWORK)
        return parse_factor(text, &change->factor) ||
               gp_error("--%s %s: give a factor such as 2x, or 0.5x for half as fast.",
                        flag_of(key), text);
    if (change->kind > GP_REQUEST_FAMILY) {
        change->name = text ? trimmed(text, strlen(text)) : NULL;
        return !text || *change->name || gp_error("--%s has an empty value.", flag_of(key));
    }
    const char *equals = strrchr(text, '=');
    change->name = trimmed(text, equals ? (size_t)(equals - text) : 0);
    return (equals && *change->name && parse_factor(equals + 1, &change->factor)) ||
           gp_error("--%s %s: give a name and a factor, as in NAME=2x for twice as fast.",
                    flag_of(key), text);
}

/* An optional value needs its "=", which is easy to forget. */
static bool take_line(struct request *request, const char *text)
{
    if (!gp_text_matches("*:+([0-9])", text, false) || !access(text, F_OK))
        return false;
    GP_EACH (change, request->changes) {
        if (change->kind == GP_REQUEST_NO_SYNC && !change->name) {
            change->name = trimmed(text, strlen(text));
            return true;
        }
    }
    return false;
}

static bool take(struct request *request, int key, const char *text)
{
    struct gp_options *options = &request->options;
    switch (key) {
    case ARGP_KEY_ARG:
        if (!take_line(request, text))
            *GP_ADD(request->paths) = text;
        return true;
    case 'f':
        return (request->format = GP_FIND_FORMAT(formats, text));
    case PHASE:
        return (options->phase = text);
    case FROM:
    case TO:
        return gp_parse_time(text, key == FROM ? &options->from : &options->to) ||
               gp_error("--%s %s: give a time such as 1.5s, 200ms or 30us.", flag_of(key), text);
    default:
        return take_change(request, key, text);
    }
}

static error_t parse(int key, char *text, struct argp_state *state)
{
    if (key > TO)
        return ARGP_ERR_UNKNOWN;
    return take(state->input, key, text) ? 0 : EINVAL;
}

static bool predict(struct request *request, gp_inputs *inputs)
{
    if (request->options.from >= request->options.to)
        return gp_error("--to must come after --from.");
    if (!request->paths.count)
        *GP_ADD(request->paths) = "trace.zst";
    GP_EACH (path, request->paths)
        if (!gp_files_add(inputs, *path))
            return false;
    struct gp_analysis analysis;
    bool ok = gp_analysis_run(&analysis, inputs, &request->options, GP_NO_TIMELINE);
    if (ok)
        gp_rules_run(&analysis);
    ok = ok && gp_requests_predict(&analysis, &request->changes);
    if (ok)
        request->format->write(&(struct gp_report){&analysis, gp_screen_of(stdout), "", 0});
    gp_analysis_free(&analysis);
    return ok;
}

int gp_command_predict(int argc, char **argv)
{
    static const struct argp argp = {
        flags, parse, "[TRACE_OR_FOLDER...]",
        "Simulates a job's step without tracing, and with changes. With no trace named, it reads "
        "trace.zst."
        "\vgpuprobe predict trace.zst --graph\n"
        "gpuprobe predict trace.zst --family attention=2x --no-sync=train.py:88"};
    struct request request = {GP_DEFAULT_OPTIONS, formats};
    gp_inputs inputs = {0};
    bool ok = !argp_parse(&argp, argc, argv, 0, NULL, &request) && predict(&request, &inputs);
    gp_files_close(&inputs);
    GP_EACH (change, request.changes)
        free((char *)change->name);
    free(request.changes.items);
    free(request.paths.items);
    return ok ? GP_EXIT_DONE : GP_EXIT_BAD_INPUT;
}
