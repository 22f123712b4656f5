/* What the run was, and how far to trust its trace. */
#include "output/text.h"

#include "output/trust.h"

#include <inttypes.h>

void gp_print_trust(const struct gp_report *report)
{
    const struct gp_analysis *analysis = report->analysis;
    const struct gp_trust *trust = &analysis->trust;
    char *text = gp_format("%s events", GP_NUMBER(trust->events));
    if (!gp_process_is_imported(analysis, analysis->processes.items[0]) && trust->clean_end &&
        !trust->dropped && !trust->damaged_frames && !trust->overwritten_ns &&
        !trust->without_kernel && !trust->without_end)
        gp_append(&text, ", none lost, %s",
                  trust->snapshot ? "a snapshot of a running job" : "clean end");
    if (analysis->measured_ns)
        gp_append(&text, "; counters cover %s of kernel time",
                  GP_SHARE(gp_ratio(analysis->measured_ns, analysis->kernel_ns)));
    gp_append(&text, ".");
    gp_caveats caveats = gp_caveats_of(analysis);
    GP_EACH (caveat, caveats)
        gp_append(&text, " %s", *caveat);
    fputc('\n', report->screen.out);
    gp_screen_paragraph(&report->screen, "Trust: ", "%s", text);
    gp_caveats_free(&caveats);
    free(text);
}

void gp_view_run(const struct gp_report *report)
{
    const struct gp_analysis *analysis = report->analysis;
    GP_EACH_SHOWN (process, analysis->processes, report) {
        struct gp_table table = {"<Of the run|~"};
        gp_screen_heading(&report->screen, "Process %" PRIu32 ": %s recorded in %s",
                          (*process)->input->pid, GP_TIME((*process)->end - (*process)->begin),
                          GP_SIZE((*process)->input->bytes));
        GP_EACH (meta, (*process)->meta) {
            gp_table_text(&table, gp_text(analysis, meta->key));
            gp_table_text(&table, gp_text(analysis, meta->value));
        }
        GP_EACH (each, (*process)->devices) {
            const struct gp_device *device = *each ? &(*each)->limits : NULL;
            if (!device || !device->sms)
                continue;
            gp_table_cell(&table, "GPU %" PRIu64, device->id);
            gp_table_cell(&table, "%s, sm_%" PRIu64 "%" PRIu64 ", %" PRIu64 " SMs, %s",
                          gp_text(analysis, device->name), device->major, device->minor,
                          device->sms, GP_SIZE(device->memory));
            gp_table_text(&table, "");
            gp_table_text(&table, gp_text(analysis, device->uuid));
            if ((*each)->samples) {
                gp_table_text(&table, "");
                gp_table_cell(&table, "%s samples in %s bursts, metric set \"%s\"",
                              GP_NUMBER((*each)->samples), GP_NUMBER((*each)->sampler.bursts),
                              gp_text(analysis, (*each)->sampler.set));
            }
        }
        gp_table_print(&table, &report->screen);
    }
}
