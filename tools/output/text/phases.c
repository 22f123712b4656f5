/* The phases of a job, and the steps of the one in focus. */
#include "output/text/sections.h"

#include "analysis/phases.h"

#include <inttypes.h>

static bool is_wind_down(const struct gp_analysis *analysis, const struct gp_phase_row *row)
{
    return row->phase == GP_OTHER_PHASE && !row->main && row->stretches == 1 &&
           row->first_ns >= gp_phase_row_of(analysis, analysis->job->main_phase)->last_ns;
}

static uint64_t processes_with(const struct gp_steps_row *steps)
{
    uint64_t count = 0;
    GP_EACH (process, steps->by_process)
        count += process->ns.weight > 0;
    return GP_MAX(count, 1);
}

/* A phase's time is that of the mean rank, so its steps are counted for one rank too. */
static uint64_t steps_of_a_rank(const struct gp_steps_row *steps)
{
    uint64_t processes = processes_with(steps);
    return (steps->times.count + processes / 2) / processes;
}

/* What a step is, in the user's terms. */
static char *step_words(const struct gp_analysis *analysis, const struct gp_phase_row *row)
{
    const struct gp_steps_row *steps = row->steps;
    char *words = gp_format("%s", is_wind_down(analysis, row) ? "after the last step" : "");
    if (row->requests.count)
        gp_append(&words, "%s request%s of %s", GP_NUMBER(row->requests.count),
                  row->requests.count > 1 ? "s" : "",
                  GP_TIME(gp_distribution_quantile(&row->requests, 0.5)));
    if (steps && steps->batches > 1)
        gp_append(&words, "%s backward passes per step", GP_NUMBER(steps->batches));
    if (steps && steps->source == GP_STEPS_BY_RANGE)
        gp_append(&words, "%srange \"%s\"", *words ? ", " : "",
                  gp_text(analysis->job, steps->name));
    else if (steps && steps->site && (steps->site->file || steps->site->function))
        gp_append(&words, "%s%s", *words ? ", " : "", steps->site->text);
    return words;
}

static void print_table(const struct gp_report *report)
{
    const struct gp_analysis *analysis = report->analysis;
    struct gp_table table = {"<Phase|Time|Share|Steps|Median|Busy|<Verdict|~What a step is"};
    GP_EACH (each, analysis->phase_rows) {
        const struct gp_phase_row *row = *each;
        bool judged = row->verdict->class || row->verdict->failure;
        char *step = step_words(analysis, row);
        gp_table_text(&table, row->name);
        gp_table_text(&table, GP_TIME(row->span_ns));
        gp_table_text(&table,
                      gp_phase_recurs(row->phase)
                          ? GP_SHARE(gp_ratio(row->span_ns, gp_recurring_phases(analysis).ns))
                          : "");
        gp_table_text(&table, row->steps ? GP_NUMBER(steps_of_a_rank(row->steps)) : "");
        gp_table_text(&table,
                      row->steps ? GP_TIME(gp_distribution_quantile(&row->steps->times, 0.5)) : "");
        bool of_the_gpu = gp_phase_recurs(row->phase) || row->phase == analysis->focus;
        gp_table_text(&table, of_the_gpu ? GP_SHARE(row->busy) : "");
        gp_table_text(&table, of_the_gpu && judged ? gp_verdict_word(row->verdict) : "");
        gp_table_text(&table, step);
        free(step);
    }
    gp_table_print(&table, &report->screen);
}

/* With one phase that recurs, a line says as much as the table. */
void gp_print_phases(const struct gp_report *report)
{
    const struct gp_analysis *analysis = report->analysis;
    if (gp_phase_needs_naming(analysis)) {
        gp_screen_heading(&report->screen, "Phases (to report on one: --phase NAME)");
        print_table(report);
        return;
    }
    char *line = NULL;
    GP_EACH (each, analysis->phase_rows) {
        const struct gp_phase_row *row = *each;
        if (row->share < 0.005 && !row->main)
            continue;
        char *step = step_words(analysis, row);
        gp_append(&line, "%s%s %s", line ? "; " : "", row->name, GP_TIME(row->span_ns));
        if (row->main && analysis->costs[GP_COST_UNSEEN].ns > row->span_ns / 20)
            gp_append(&line, " observed");
        if (row->steps)
            gp_append(&line, " in %s step%s%s%s%s", GP_NUMBER(steps_of_a_rank(row->steps)),
                      steps_of_a_rank(row->steps) > 1 ? "s" : "",
                      processes_with(row->steps) > 1 ? " per rank" : "", *step ? ", " : "", step);
        else if (row->main)
            gp_append(&line, ", no step found");
        else if (*step)
            gp_append(&line, ", %s", step);
        free(step);
    }
    gp_screen_paragraph(&report->screen, "Phases: ", "%s", line);
    free(line);
}

void gp_view_phases(const struct gp_report *report)
{
    gp_screen_heading(&report->screen, "Phases");
    print_table(report);
    GP_EACH (row, report->analysis->phase_rows) {
        char *lead = gp_format("  %s: ", (*row)->name);
        if (GP_BUSY(&(*row)->split_ns))
            gp_screen_paragraph(&report->screen, lead, "%s", (*row)->verdict->summary);
        free(lead);
    }
}

void gp_view_steps(const struct gp_report *report)
{
    const struct gp_analysis *analysis = report->analysis;
    const struct gp_steps_row *steps = analysis->steps;
    gp_screen_heading(&report->screen, "Steps");
    if (!steps->times.count) {
        gp_screen_paragraph(
            &report->screen, "  ",
            "No repeating step was found. Put an NVTX range named \"step\" around each step.");
        return;
    }
    gp_screen_paragraph(
        &report->screen, "  ",
        "%s steady steps%s%s%s, found from %s%s%s. Mean %s, min %s, median %s, p90 %s, p99 %s, max "
        "%s.",
        GP_NUMBER(steps->times.count), processes_with(steps) > 1 ? " over all ranks" : "",
        steps->site ? " at " : "", steps->site ? steps->site->text : "",
        steps->source == GP_STEPS_BY_RANGE ? "the range \"" : "the sequence of kernels",
        steps->source == GP_STEPS_BY_RANGE ? gp_text(analysis->job, steps->name) : "",
        steps->source == GP_STEPS_BY_RANGE ? "\"" : "",
        GP_TIME(gp_distribution_mean(&steps->times)), GP_TIME(steps->times.min),
        GP_TIME(gp_distribution_quantile(&steps->times, 0.5)),
        GP_TIME(gp_distribution_quantile(&steps->times, 0.9)),
        GP_TIME(gp_distribution_quantile(&steps->times, 0.99)), GP_TIME(steps->times.max));
    struct gp_table table = {"Slowest|At|Time|~What was different"};
    GP_EACH (step, steps->slowest) {
        struct gp_split excess = step->excess_ns;
        enum gp_part part = gp_split_largest(&excess, 0, GP_IDLE_END);
        gp_table_cell(&table, "%sstep %" PRIu64, gp_process_words(analysis, step->process).text,
                      step->number);
        gp_table_text(&table, gp_moment_words(analysis->job, step->start_ns).text);
        gp_table_text(&table, GP_TIME(step->duration_ns));
        gp_table_cell(&table, excess.parts[part] ? "%s more of %s" : "-",
                      GP_TIME(excess.parts[part]), gp_part_words[part]);
    }
    gp_table_print(&table, &report->screen);
}
