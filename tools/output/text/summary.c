/* The first screen: the answer, and only then the evidence. */
#include "output/text/sections.h"

#include "analysis/phases.h"
#include "base/text.h"
#include "input/range_names.h"
#include "output/text/slow_step.h"

#include <math.h>

enum { FINDINGS = 3, KERNELS = 4, OPERATORS = 6, RANGES = 4, DIFFERENCES = 5 };

/* A mean step that is this far from the median is shown too, since shares follow the mean. */
#define SKEWED 0.15

/* The class in a few words, or NULL where the summary says as much. For the caller to free. */
static char *meaning_of(const struct gp_analysis *analysis)
{
    static const char *const meanings[] = {
        [GP_CLASS_OVERHEAD] = "the GPU waits for CUDA calls",
        [GP_CLASS_HOST] = "the GPU waits for the CPU",
        [GP_CLASS_TRANSFER] = "memory copies limit the job",
        [GP_CLASS_COMMUNICATION] = "exchanges between GPUs limit the job",
        [GP_CLASS_COMPUTE] = "the GPU's compute units are the largest limit",
        [GP_CLASS_BANDWIDTH] = "GPU memory or cache is the largest limit",
        [GP_CLASS_LATENCY] = "kernels use neither compute nor memory fully"};
    enum gp_class class = analysis->verdict->class;
    if (!meanings[class])
        return NULL;
    bool elsewhere = gp_phase_row_of(analysis, analysis->focus)->verdict->class != class;
    return gp_format(" - %s%s", elsewhere ? "in one phase, " : "", meanings[class]);
}

static void print_verdict(const struct gp_report *report)
{
    const struct gp_verdict_row *verdict = report->analysis->verdict;
    const struct gp_screen *screen = &report->screen;
    gp_screen_style(screen, GP_BOLD);
    int used = fprintf(screen->out, "Verdict: %s", gp_verdict_word(verdict));
    gp_screen_style(screen, GP_PLAIN_STYLE);
    if (verdict->basis)
        used += fprintf(screen->out, " (%s)", gp_basis_names[verdict->basis]);
    char *meaning = meaning_of(report->analysis);
    fprintf(screen->out, "%s\n",
            meaning && used + gp_text_width(meaning) <= screen->width ? meaning : "");
    free(meaning);
    gp_screen_paragraph(screen, "  ", "%s", verdict->summary);
}

static void print_split(const struct gp_report *report)
{
    const struct gp_analysis *analysis = report->analysis;
    const struct gp_screen *screen = &report->screen;
    uint64_t unseen = analysis->costs[GP_COST_UNSEEN].ns / analysis->devices.count;
    bool several = gp_phase_needs_naming(analysis);
    char *heading = gp_format("Where the time went%s%s: %s", several ? " in " : "",
                              several ? gp_phase_names[analysis->focus] : "",
                              GP_TIME(analysis->steady->span_ns + unseen));

    size_t gpus = analysis->gpu_count;
    if (gpus < analysis->devices.count)
        gp_append(&heading, " per process, on %zu shared GPU%s", gpus, gpus > 1 ? "s" : "");
    else if (gpus > 1)
        gp_append(&heading, " on each of %zu GPUs", gpus);
    const struct gp_distribution *steps = &analysis->steps->times;
    if (steps->count) {
        double median = (double)gp_distribution_quantile(steps, 0.5),
               mean = gp_distribution_mean(steps);
        gp_append(&heading, "; median step %s", GP_TIME(median));
        if (fabs(mean - median) > SKEWED * median)
            gp_append(&heading, ", mean %s", GP_TIME(mean));
    }
    fputc('\n', screen->out);
    gp_screen_style(screen, GP_BOLD);
    gp_screen_paragraph(screen, "", "%s", heading);
    gp_screen_style(screen, GP_PLAIN_STYLE);
    free(heading);
    gp_print_bars(report);
    gp_print_untraced_step(report);
    gp_print_utilisation(report);
    gp_print_communication(report);
}

static bool is_start_up(const struct gp_analysis *analysis, const struct gp_range_row *row)
{
    return analysis->steps->times.count && !row->steady.count && !row->totals.steady_gpu_ns;
}

/* The lines above have said all that its row would. */
static bool has_only_the_steps_range(const struct gp_analysis *analysis)
{
    return analysis->devices.count && analysis->ranges.count == 1 && analysis->steps->times.count &&
           analysis->steps->source == GP_STEPS_BY_RANGE && !analysis->ranges.items[0]->open;
}

static void print_ranges(const struct gp_report *report)
{
    const struct gp_analysis *analysis = report->analysis;
    bool gpu = analysis->devices.count;
    struct gp_table table = {gpu ? "CPU time|GPU time|Count|Median|~Range"
                                 : "CPU time|Count|Median|~Range"};
    size_t room = has_only_the_steps_range(analysis) ? 0 : gpu ? RANGES : 3 * RANGES;
    for (size_t i = 0; room && i < analysis->ranges.count; i++) {
        const struct gp_range_row *row = analysis->ranges.items[i];
        if (!row->durations.count || (gpu && is_start_up(analysis, row)) ||
            gp_range_author_of(gp_text(analysis->job, row->node->domain), "") == GP_LIBRARYS_RANGE)
            continue;
        room--;
        char *name = gp_range_name(analysis->job, row->node);
        gp_table_text(&table, GP_TIME(row->covered_ns));
        if (gpu)
            gp_table_text(&table, GP_TIME(row->totals.gpu_ns));
        gp_table_text(&table, GP_NUMBER(row->durations.count));
        gp_table_text(&table, GP_TIME(gp_distribution_quantile(&row->durations, 0.5)));
        gp_table_cell(&table, "%s%s", name, row->open ? " (left open)" : "");
        free(name);
    }
    if (table.cells.count)
        gp_screen_heading(&report->screen, "Top ranges");
    gp_table_print(&table, &report->screen);
    if (!gpu || analysis->ranks.count > 1)
        gp_print_region_summary(report);
}

/* A run that asked for operators has a note of its own on why they are missing. */
static bool could_have_operators(const struct gp_analysis *analysis)
{
    const struct gp_job *job = analysis->job;
    const struct gp_process *first = job->processes.items[0];
    if (!gp_process_meta(job, first, "python") || gp_process_meta(job, first, "operators") ||
        gp_process_is_imported(job, first))
        return false;
    GP_EACH (group, analysis->steady_groups)
        if (strstr((*group)->name, "at::native::"))
            return true;
    return false;
}

void gp_view_summary(const struct gp_report *report)
{
    gp_print_slow_step(report, DIFFERENCES);
    print_verdict(report);
    gp_print_incidents(report, true);
    if (report->analysis->devices.count) {
        gp_print_phases(report);
        print_split(report);
    }
    if (report->analysis->devices.count || report->analysis->findings.count)
        gp_print_findings(report, FINDINGS);
    gp_print_plan_briefly(report);
    if (gp_operators_lead(report->analysis))
        gp_print_top_operators(report, OPERATORS);
    else
        gp_print_top_kernels(report, KERNELS);
    gp_print_timeline(report, true);
    print_ranges(report);
    gp_print_declared(report);
    gp_print_trust(report);
    gp_screen_style(&report->screen, GP_DIM);
    gp_screen_paragraph(&report->screen, "More:  ", "--view %s, %s or all",
                        gp_operators_lead(report->analysis)
                            ? "operators, modules, lines, kernels, stalls, idle, steps"
                            : "idle, steps, bounds, stalls, shapes, calls, regions",
                        report->analysis->ranks.count > 1 ? "ranks" : "memory");
    if (could_have_operators(report->analysis))
        gp_screen_paragraph(
            &report->screen, "       ",
            "For PyTorch's operators and modules, record with GPUPROBE_OPERATORS=on.");
    gp_screen_style(&report->screen, GP_PLAIN_STYLE);
}
