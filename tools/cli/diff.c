/* gpuprobe diff: what changed between two runs, and whether that is more than noise. */
#include "output/diff/diff.h"
#include "analysis/analysis.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/destination.h"
#include "rules/rules.h"

#include <argp.h>
#include <errno.h>
#include <math.h>

enum { DEFAULT_TOP = 10 };

static const struct format {
    struct gp_format_name words;
    bool (*write)(const struct gp_diff *diff);
} formats[] = {
    {{"text", ".txt"}, gp_write_diff_text},
    {{"markdown", ".md"}, gp_write_diff_markdown},
    {{"json", ".json"}, gp_write_diff_json},
    {{"html", ".html"}, gp_write_diff_html},
};

enum { FAIL_ABOVE = 256, NOISE, RANGE, PHASE, TOP };

static const struct argp_option flags[] = {
    {"format", 'f', "FORMAT", 0, "text, markdown, json or html"},
    {"output", 'o', "FILE", 0, "Write to FILE, in the format that its extension names"},
    {"fail-above", FAIL_ABOVE, "N%", 0,
     "Exit with status 1 if AFTER is more than this much slower, and 2 if that cannot be judged"},
    {"noise", NOISE, "N%", 0,
     "Treat smaller changes as noise (default 2%, or 10% for time that the CPU limits)"},
    {"range", RANGE, "NAME", 0, "Only work inside NVTX ranges with this name"},
    {"phase", PHASE, "NAME", 0, "Compare only this phase"},
    {"top", TOP, "N", 0, "Rows in each table (default 10; 0 for all)"},
    {0},
};

struct request {
    struct gp_options options;
    const struct format *format;
    const char *output, *paths[GP_SIDES];
    double limit, noise;
    uint64_t top;
};

/* A bare 0.05 might mean 5% or 0.05%, so only a bare number from 1 is taken for a percentage. */
static bool take_share(const char *flag, const char *text, double *share)
{
    char *end;
    double percent = strtod(text, &end);
    const char *rest = end + strspn(end, " ");
    bool marked = *rest == '%';
    rest += marked;
    *share = percent / 100;
    return (end > text && isfinite(percent) && percent >= 0 && !rest[strspn(rest, " \r\n")] &&
            (marked || percent >= 1 || percent == 0)) ||
           gp_error("%s %s: give a percentage, such as 5%% or 0.5%%.", flag, text);
}

static error_t parse(int key, char *text, struct argp_state *state)
{
    struct request *request = state->input;
    bool ok = true;
    if (key == 'f')
        ok = (request->format = GP_FIND_FORMAT(formats, text));
    else if (key == 'o')
        request->output = text;
    else if (key == FAIL_ABOVE)
        ok = take_share("--fail-above", text, &request->limit);
    else if (key == NOISE)
        ok = take_share("--noise", text, &request->noise);
    else if (key == RANGE)
        request->options.range = text;
    else if (key == PHASE)
        request->options.phase = text;
    else if (key == TOP)
        ok =
            gp_parse_count(text, &request->top) || gp_error("--top %s: give a whole number.", text);
    else if (key == ARGP_KEY_ARG && state->arg_num < GP_SIDES)
        request->paths[state->arg_num] = text;
    else if (key == ARGP_KEY_ARG || (key == ARGP_KEY_END && state->arg_num < GP_SIDES))
        ok = gp_error("name two runs, each a trace or a folder: gpuprobe diff BEFORE AFTER.");
    else
        return ARGP_ERR_UNKNOWN;
    return ok ? 0 : EINVAL;
}

static int report(const struct request *request, const struct gp_comparison *comparison)
{
    struct gp_destination destination;
    if (!gp_destination_open(&destination, request->output))
        return GP_EXIT_BAD_INPUT;
    char *names[GP_SIDES];
    for (int side = 0; side < GP_SIDES; side++)
        names[side] = gp_text_inert(request->paths[side], strlen(request->paths[side]));
    struct gp_root_cause cause = gp_root_cause_of(comparison);
    struct gp_gate gate =
        isnan(request->limit) ? (struct gp_gate){0} : gp_gate_of(comparison, request->limit);
    struct gp_diff diff = {comparison,
                           &cause,
                           {names[GP_BEFORE], names[GP_AFTER]},
                           request->limit,
                           gate,
                           gp_screen_of(destination.out),
                           request->top ? request->top : SIZE_MAX};
    bool written = gp_destination_close(&destination, request->format->write(&diff));
    int status = !written || gate.outcome == GP_GATE_CANNOT_JUDGE ? GP_EXIT_BAD_INPUT
                 : gate.outcome == GP_GATE_FAILED                 ? GP_EXIT_GATE
                                                                  : GP_EXIT_DONE;
    if (gate.reason)
        gp_error("the gate %s: %s", gate.outcome == GP_GATE_FAILED ? "failed" : "cannot judge",
                 gate.reason);
    free(gate.reason);
    gp_root_cause_free(&cause);
    for (int side = 0; side < GP_SIDES; side++)
        free(names[side]);
    return status;
}

static int compare(const struct request *request, gp_inputs *inputs)
{
    struct gp_analysis sides[GP_SIDES];
    struct gp_comparison comparison = {0};
    int made = 0;
    bool ok = true;
    for (; ok && made < GP_SIDES; made++) {
        ok = gp_analysis_run(&sides[made], &inputs[made], &request->options, GP_NO_TIMELINE);
        if (ok && made == GP_AFTER)
            gp_comparison_match_focus(&sides[GP_BEFORE], &sides[GP_AFTER]);
        if (ok)
            gp_rules_run(&sides[made]);
    }
    /* A gate tighter than the default for noise would otherwise never be met. */
    struct gp_noise noise = {fmin(GP_DEFAULT_NOISE.any, request->limit),
                             fmin(GP_DEFAULT_NOISE.host, request->limit)};
    if (!isnan(request->noise))
        noise = (struct gp_noise){request->noise};
    int status = ok && gp_compare(&comparison, &sides[GP_BEFORE], &sides[GP_AFTER], noise)
                     ? report(request, &comparison)
                     : GP_EXIT_BAD_INPUT;
    gp_comparison_free(&comparison);
    while (made)
        gp_analysis_free(&sides[--made]);
    return status;
}

static bool check(struct request *request)
{
    const char *extension = request->output ? strrchr(basename(request->output), '.') : NULL;
    if (!gp_destination_spares_traces(request->output))
        return false;
    if (!request->format)
        request->format = GP_FIND_FORMAT(formats, extension ? extension : "text");
    return request->format;
}

int gp_command_diff(int argc, char **argv)
{
    static const struct argp argp = {flags, parse, "BEFORE AFTER",
                                     "Compares two runs, each a trace or a folder of ranks, and "
                                     "separates real changes from noise."};
    struct request request = {GP_DEFAULT_OPTIONS, .limit = NAN, .noise = NAN, .top = DEFAULT_TOP};
    gp_inputs inputs[GP_SIDES] = {0};
    bool ok = !argp_parse(&argp, argc, argv, 0, NULL, &request) && check(&request) &&
              gp_files_add(&inputs[GP_BEFORE], request.paths[GP_BEFORE]) &&
              gp_files_add(&inputs[GP_AFTER], request.paths[GP_AFTER]);
    int status = ok ? compare(&request, inputs) : GP_EXIT_BAD_INPUT;
    for (int side = 0; side < GP_SIDES; side++)
        gp_files_close(&inputs[side]);
    return status;
}
