/* What the run was, and how far to trust its trace. */
#include "output/text/sections.h"

#include <inttypes.h>

void gp_print_trust(const struct gp_report *report)
{
    const struct gp_analysis *analysis = report->analysis;
    const struct gp_trust_row *trust = analysis->trust;
    char *text = gp_format("%s events", GP_NUMBER(trust->events));
    if (trust->nothing_lost)
        gp_append(&text, ", none lost, %s",
                  trust->snapshot ? "a snapshot of a running job" : "clean end");
    if (analysis->steady->measured_ns)
        gp_append(&text, "; counters cover %s of kernel time", GP_SHARE(trust->measured_share));
    if (trust->pooled_share >= 0.05)
        gp_append(&text, " (%s from similar launch shapes)", GP_SHARE(trust->pooled_share));
    gp_append(&text, ".");
    if (gp_operators_lead(analysis) || trust->attribution.by[GP_BY_REPETITION] > 0)
        gp_append(&text, " %s", trust->attribution_note);
    GP_EACH (caveat, trust->caveats)
        gp_append(&text, " %s", (*caveat)->text);
    gp_append(&text, " %s", trust->overhead_note);
    fputc('\n', report->screen.out);
    gp_screen_paragraph(&report->screen, "Trust: ", "%s", text);
    free(text);
}

void gp_view_run(const struct gp_report *report)
{
    const struct gp_analysis *analysis = report->analysis;
    GP_EACH_SHOWN (process, analysis->job->processes, report) {
        struct gp_table table = {"<Of the run|~"};
        gp_screen_heading(&report->screen, "Process %" PRIu32 ": %s recorded in %s",
                          (*process)->input->pid, GP_TIME((*process)->end - (*process)->begin),
                          GP_SIZE((*process)->input->bytes));
        GP_EACH (meta, (*process)->meta) {
            gp_table_text(&table, gp_text(analysis->job, meta->key));
            gp_table_text(&table, gp_text(analysis->job, meta->value));
        }
        GP_EACH (each, gp_process_row_of(analysis, *process)->devices) {
            const struct gp_device *device = *each ? &(*each)->gpu->limits : NULL;
            if (!device || !device->sms)
                continue;
            gp_table_cell(&table, "GPU %" PRIu64, device->id);
            gp_table_cell(&table, "%s, sm_%" PRIu64 "%" PRIu64 ", %" PRIu64 " SMs, %s",
                          gp_text(analysis->job, device->name), device->major, device->minor,
                          device->sms, GP_SIZE(device->memory));
            gp_table_text(&table, "");
            gp_table_text(&table, gp_text(analysis->job, device->uuid));
            if ((*each)->counters.samples) {
                gp_table_text(&table, "");
                gp_table_cell(&table, "%s samples in %s bursts, metric set \"%s\"",
                              GP_NUMBER((*each)->counters.samples),
                              GP_NUMBER((*each)->counters.bursts),
                              gp_text(analysis->job, (*each)->counters.set));
            }
        }
        gp_table_print(&table, &report->screen);
    }
}
