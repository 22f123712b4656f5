/* The findings, in the order that the rules gave them. */
#include "output/text/sections.h"

#define INDENT "     "

enum detail { GAIN_ONLY, EXPLAINED, WITH_UPPER_BOUND };

/* The prediction is of the untraced run. The bound is of the traced one, so as a share it could
 * look the smaller. */
static void print_upper_bound(const struct gp_screen *screen, const struct gp_finding *finding)
{
    char *text = gp_format("%s in total", GP_TIME(finding->gain_ns));
    double step_ns = gp_distribution_mean(&finding->steps->times);
    if (finding->steps->times.count && strcmp(finding->phase, "checkpoint") != 0)
        gp_append(&text, ", or %s of a mean traced step of %s",
                  GP_TIME(finding->phase_gain_share * step_ns), GP_TIME(step_ns));
    gp_screen_paragraph(screen, INDENT, "Upper bound on the gain: %s.", text);
    free(text);
}

static void print_explanation(const struct gp_report *report, const struct gp_finding *finding)
{
    const struct gp_screen *screen = &report->screen;
    if (strcmp(finding->evidence, report->analysis->verdict->summary) != 0 ||
        !gp_views_include(report->views, "summary"))
        gp_screen_paragraph(screen, INDENT, "Evidence (%s): %s", gp_basis_names[finding->basis],
                            finding->evidence);
    bool next = finding->has_gain && finding->next && strcmp(finding->next, "unknown") != 0;
    gp_screen_paragraph(screen, INDENT, "Fix: %s%s%s%s", finding->advice,
                        next ? " Then bound by: " : "", next ? finding->next : "", next ? "." : "");
    const struct gp_call_site *site = finding->site;
    if (site && !site->file && !site->of_library && strstr(site->text, "+0x"))
        gp_screen_paragraph(
            screen, INDENT,
            "To see a source line, build with -g, and read the trace where that binary is.");
}

static void print_finding(const struct gp_report *report, const struct gp_finding *finding,
                          size_t number, enum detail detail)
{
    const struct gp_screen *screen = &report->screen;
    char *lead = gp_format("  %zu. ", number);
    gp_screen_style(screen, finding->has_gain ? GP_YELLOW : GP_RED);
    gp_screen_paragraph(screen, lead, "%s%s%s [%s]", finding->title, finding->site ? ", at " : "",
                        finding->site ? finding->site->text : "", finding->id);
    gp_screen_style(screen, GP_PLAIN_STYLE);
    free(lead);
    if (finding->has_gain)
        gp_screen_paragraph(screen, INDENT, "Predicted gain: %s", finding->gain_note);
    if (finding->has_gain && detail == WITH_UPPER_BOUND)
        print_upper_bound(screen, finding);
    if (detail != GAIN_ONLY)
        print_explanation(report, finding);
}

/* Where there is room for `most`, only the first is explained. */
void gp_print_findings(const struct gp_report *report, size_t most)
{
    const gp_findings *findings = &report->analysis->findings;
    gp_screen_heading(&report->screen,
                      findings->count > 1 && most != SIZE_MAX
                          ? "Findings (all %zu in full: --view findings)"
                          : "Findings",
                      findings->count);
    for (size_t i = 0; i < GP_MIN(findings->count, most); i++)
        print_finding(report, findings->items[i], i + 1,
                      most == SIZE_MAX ? WITH_UPPER_BOUND
                      : i              ? GAIN_ONLY
                                       : EXPLAINED);
    if (!findings->count)
        gp_screen_paragraph(&report->screen, "  ", "None: %s",
                            report->analysis->verdict->without_findings);
}

void gp_view_findings(const struct gp_report *report)
{
    gp_print_findings(report, SIZE_MAX);
    gp_print_plan(report);
}
