/* The simulator's results: the untraced step, the plan, the critical path and `gpuprobe predict`.
 */
#include "output/text/sections.h"

#include "analysis/prediction/prediction.h"

#include <math.h>

enum { BRIEF_ROWS = 5 };

/* Less of a step than this is not worth a row. */
#define NEGLIGIBLE 0.005

static void add_range(struct gp_table *table, double low_ns, double high_ns)
{
    gp_table_cell(table, "%s to %s", GP_TIME(low_ns), GP_TIME(high_ns));
}

void gp_print_untraced_step(const struct gp_report *report)
{
    const struct gp_prediction_row *prediction = gp_reliable_prediction(report->analysis);
    if (prediction)
        gp_screen_paragraph(&report->screen, "  ",
                            "Without tracing, a step would take about %s (--view critical-path).",
                            GP_TIME(prediction->untraced_step_ns));
}

/* A plan of one fix says no more than that finding's own gain. */
void gp_print_plan_briefly(const struct gp_report *report)
{
    const struct gp_prediction_row *prediction = gp_reliable_prediction(report->analysis);
    if (!prediction || prediction->plan.count < 2)
        return;
    char *text = NULL;
    GP_EACH (step, prediction->plan)
        gp_append(&text, text ? ", then %s (%s)" : "fix %s (the step becomes %s)", step->id,
                  GP_TIME(step->step_ns));
    gp_screen_paragraph(&report->screen, "  Plan: ", "%s.", text);
    free(text);
}

void gp_print_plan(const struct gp_report *report)
{
    const struct gp_prediction_row *prediction = gp_reliable_prediction(report->analysis);
    if (!prediction || !prediction->plan.count)
        return;
    gp_screen_heading(&report->screen,
                      "Plan, from a step of %s without tracing (more: gpuprobe predict)",
                      GP_TIME(prediction->untraced_step_ns));
    struct gp_table table = {"~Fix, in order|Step after|?Range|<Then bound by"};
    GP_EACH (step, prediction->plan) {
        gp_table_cell(&table, "%s%s%s%s", step == prediction->plan.items ? "" : "+ ", step->id,
                      step->site ? " at " : "", step->site ? step->site->text : "");
        gp_table_text(&table, GP_TIME(step->step_ns));
        add_range(&table, step->step_low_ns, step->step_high_ns);
        gp_table_text(&table, step->bound);
    }
    gp_table_print(&table, &report->screen);
}

static void print_path_by(const struct gp_report *report, enum gp_path_view by, size_t most)
{
    static const char *const titles[GP_PATH_VIEWS] = {
        "Share|On the path|Off the path|~Cause",
        "Share|On the path|?Of that, launch|Off the path|~Kernel",
        "Share|On the path|?Of that, launch|Off the path|~Operator",
        "Share|On the path|?Of that, launch|Off the path|~Module"};
    const struct gp_analysis *analysis = report->analysis;
    double least_ns = NEGLIGIBLE * analysis->prediction->predicted_step_ns;
    struct gp_table table = {titles[by]};
    GP_EACH (each, analysis->critical_path) {
        const struct gp_path_row *row = *each;
        if (row->by != by || row->critical_ns + row->slack_ns < least_ns || !most)
            continue;
        most--;
        gp_table_text(&table, row->critical_ns >= 1 ? GP_SHARE(row->share) : "");
        gp_table_text(&table, row->critical_ns >= 1 ? GP_TIME(row->critical_ns) : "");
        if (by != GP_BY_CAUSE)
            gp_table_text(&table, row->host_ns >= 1 ? GP_TIME(row->host_ns) : "");
        gp_table_text(&table, row->slack_ns >= 1 ? GP_TIME(row->slack_ns) : "");
        gp_table_text(&table, row->name);
    }
    if (table.cells.count && by != GP_BY_CAUSE)
        fputc('\n', report->screen.out);
    gp_table_print(&table, &report->screen);
}

static void print_basis(const struct gp_report *report)
{
    const struct gp_prediction_row *prediction = report->analysis->prediction;
    char *text = gp_format("%s step%s", GP_NUMBER(prediction->simulated_steps),
                           prediction->simulated_steps > 1 ? "s" : "");
    if (prediction->simulated_processes > 1)
        gp_append(&text, " of %s ranks", GP_NUMBER(prediction->simulated_processes));
    gp_append(&text, ", with %s dependencies. %s of those are inferred from the times.",
              GP_NUMBER(prediction->edges),
              prediction->inferred_edges ? GP_NUMBER(prediction->inferred_edges) : "None");
    if (!prediction->reliable)
        gp_append(&text,
                  " With no change, the simulated step differs from the traced one by %s, so do "
                  "not rely on these figures.",
                  GP_CHANGE(prediction->replayed_step_ns / prediction->traced_step_ns - 1));
    fputc('\n', report->screen.out);
    gp_screen_paragraph(&report->screen, "Simulated: ", "%s", text);
    free(text);
}

void gp_view_critical_path(const struct gp_report *report)
{
    const struct gp_prediction_row *prediction = report->analysis->prediction;
    if (!prediction) {
        gp_screen_heading(&report->screen, "Critical path");
        gp_screen_paragraph(&report->screen, "  ", "None: %s",
                            gp_why_no_prediction(report->analysis));
        return;
    }
    gp_screen_heading(&report->screen, "Critical path of a step without tracing (%s)",
                      GP_TIME(prediction->untraced_step_ns));
    gp_screen_paragraph(&report->screen, "  ",
                        "Only work on the path sets the step's time. Speeding up work that is off "
                        "the path gains nothing.");
    for (enum gp_path_view by = 0; by < GP_PATH_VIEWS; by++)
        print_path_by(report, by, by == GP_BY_CAUSE ? SIZE_MAX : report->top);
    print_basis(report);
}

static void print_answer(const struct gp_report *report)
{
    const struct gp_prediction_row *prediction = report->analysis->prediction;
    const struct gp_screen *screen = &report->screen;
    double change = prediction->predicted_step_ns / prediction->untraced_step_ns - 1;
    gp_screen_style(screen, GP_BOLD);
    if (!prediction->changes)
        fprintf(screen->out, "Step without tracing: %s\n", GP_TIME(prediction->untraced_step_ns));
    else
        fprintf(screen->out, "Predicted step: %s, from %s (%s)\n",
                GP_TIME(prediction->predicted_step_ns), GP_TIME(prediction->untraced_step_ns),
                fabs(change) < NEGLIGIBLE ? "no change" : GP_CHANGE(change));
    gp_screen_style(screen, GP_PLAIN_STYLE);
    if (prediction->changes)
        gp_screen_paragraph(
            screen, "  ", "With %s.%s", prediction->changes,
            fabs(change) < NEGLIGIBLE
                ? " That work is off the critical path, or is a small part of the step."
                : "");
    gp_screen_paragraph(screen, "  ", "%s by: %s.", prediction->changes ? "Then bound" : "Bound",
                        prediction->bound);
}

void gp_write_prediction_text(const struct gp_report *report)
{
    const struct gp_prediction_row *prediction = report->analysis->prediction;
    print_answer(report);
    gp_screen_heading(&report->screen, "The median step of %s", prediction->phase);
    struct gp_table table = {"<Run|Step|<"};
    const char *const runs[] = {"traced", "simulated as traced", "without tracing"};
    const double times[] = {prediction->traced_step_ns, prediction->replayed_step_ns,
                            prediction->untraced_step_ns};
    for (size_t i = 0; i < GP_COUNT(runs); i++) {
        gp_table_text(&table, runs[i]);
        gp_table_text(&table, GP_TIME(times[i]));
        gp_table_text(&table, i ? GP_CHANGE(times[i] / times[0] - 1) : "measured");
    }
    if (prediction->changes) {
        gp_table_text(&table, "with the changes");
        gp_table_text(&table, GP_TIME(prediction->predicted_step_ns));
        if (prediction->predicted_high_ns > prediction->predicted_low_ns * (1 + NEGLIGIBLE))
            add_range(&table, prediction->predicted_low_ns, prediction->predicted_high_ns);
        else
            gp_table_text(&table, "");
    }
    gp_table_print(&table, &report->screen);
    if (!prediction->changes)
        gp_print_plan(report);
    gp_screen_heading(&report->screen, "Critical path%s",
                      prediction->changes ? " after the changes" : "");
    print_path_by(report, GP_BY_CAUSE, SIZE_MAX);
    print_path_by(report, gp_operators_lead(report->analysis) ? GP_BY_OPERATOR : GP_BY_KERNEL,
                  BRIEF_ROWS);
    print_basis(report);
}
