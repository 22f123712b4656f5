/* The state of the GPU at a hang or a fault, and kernels that a forced flush left untimed. */
#include "analysis/communication/stuck.h"
#include "output/text/ranks/communication.h"
#include "output/text/sections.h"

#include <inttypes.h>

enum { BRIEF_PROCESSES = 2, BRIEF_ROWS = 4 };

static void print_line(const struct gp_report *report, const char *label, char *text)
{
    char *lead = gp_format("  %-15s", label);
    gp_screen_paragraph(&report->screen, lead, "%s", text);
    free(lead);
    free(text);
}

static char *describe_kernel(const struct gp_analysis *analysis, const struct gp_unfinished *kernel,
                             bool fault)
{
    char *text = gp_format("%s", kernel->name);
    if (kernel->count > 1)
        gp_append(&text, " (%s launches)", GP_NUMBER(kernel->count));
    gp_append(&text, " on GPU %" PRIu64 " stream %" PRIu64, kernel->key.device, kernel->key.id);
    if (kernel->launched_ns)
        gp_append(&text, ", launched at %s",
                  gp_moment_words(analysis->job, kernel->launched_ns).text);
    if (kernel->region) {
        char *path = gp_range_path(analysis->job, kernel->region);
        gp_append(&text, " in the range %s", path);
        free(path);
    }
    if (kernel->site)
        gp_append(&text,
                  kernel->site_is_of_another_launch ? "; an earlier launch was from %s"
                                                    : " from %s",
                  kernel->site->text);
    if (fault)
        return text;
    if (kernel->leads)
        gp_append(&text, "; unfinished %s after it could start",
                  GP_TIME(kernel->given_up_ns - kernel->earliest_start_ns));
    if (kernel->finished_by_ns)
        gp_append(&text, "; took at most %s",
                  GP_TIME(kernel->finished_by_ns - kernel->earliest_start_ns));
    return text;
}

static char *describe_wait(const struct gp_analysis *analysis, const struct gp_wait *wait)
{
    const char *state = gp_text(analysis->job, wait->state);
    char *text = wait->call ? gp_format("in %s since %s", gp_text(analysis->job, wait->call),
                                        gp_moment_words(analysis->job, wait->since_ns).text)
                            : gp_format("not in a recorded CUDA call");
    if (wait->site)
        gp_append(&text, ", from %s", wait->site->text);
    if (wait->state)
        gp_append(&text, strcmp(state, "running") != 0 ? "; blocked in %s" : "; %s", state);
    return text;
}

static void print_incident(const struct gp_report *report, const struct gp_incident_row *incident,
                           size_t rows)
{
    static const char *const headings[] = {NULL, "Kernels that have no timing", "The hang",
                                           "The fault"};
    const struct gp_analysis *analysis = report->analysis;
    bool fault = incident->kind == GP_FAULT, failed = incident->kind >= GP_HANG;
    gp_screen_heading(&report->screen, "%s, %sat %s", headings[incident->kind],
                      gp_process_words(analysis, incident->process).text,
                      gp_moment_words(analysis->job, incident->time_ns).text);
    if (failed && incident->last_finished.type)
        print_line(
            report, fault ? "Last timed" : "Last finished",
            gp_format("%s on stream %" PRIu64 ", at %s",
                      gp_kernel_name(report,
                                     gp_kernel_row_of(analysis, incident->last_finished.type->id)),
                      incident->last_finished.stream,
                      gp_moment_words(analysis->job, incident->last_finished.end_ns).text));
    for (size_t i = 0; i < GP_MIN(incident->unfinished.count, rows); i++) {
        const struct gp_unfinished *kernel = &incident->unfinished.items[i];
        print_line(report,
                   fault                               ? "In flight"
                   : !kernel->leads                    ? "Queued behind"
                   : failed && !kernel->finished_by_ns ? "Never finished"
                                                       : "Running",
                   describe_kernel(analysis, kernel, fault));
    }
    if (incident->unfinished.count > rows)
        print_line(
            report, "",
            gp_format("and %zu more: --view incidents --top 0", incident->unfinished.count - rows));
    for (size_t i = 0; failed && i < GP_MIN(incident->threads.count, rows); i++) {
        char *label = gp_format("Thread %" PRIu64 " ", incident->threads.items[i].thread);
        print_line(report, label, describe_wait(analysis, &incident->threads.items[i]));
        free(label);
    }
}

void gp_print_incidents(const struct gp_report *report, bool brief)
{
    const struct gp_incident_row *first = report->analysis->failure;
    size_t most = brief ? BRIEF_PROCESSES : report->top, rows = brief ? BRIEF_ROWS : report->top;
    size_t count = first != NULL;
    size_t stuck = report->analysis->communication->stuck.count;
    /* The verdict has said all that is known of the first, and each rank's hang follows from it. */
    if (brief && gp_hung_collective(report->analysis)) {
        gp_screen_paragraph(&report->screen, "  ", "%sFor each rank: --view incidents",
                            stuck > 1 ? "Other ranks wait in other collectives. " : "");
        return;
    }
    if (!brief)
        gp_print_stuck_collectives(report, most);
    if (first)
        print_incident(report, first, rows);
    GP_EACH (incident, report->analysis->incidents)
        if (*incident != first && count++ < most)
            print_incident(report, *incident, rows);
    if (count > most)
        fprintf(report->screen.out, "  and %zu more processes: --view incidents --top 0\n",
                count - most);
    if (!count && !stuck && !brief) {
        gp_screen_heading(&report->screen, "Hangs and faults");
        gp_print_rest(report, 0);
    }
}

void gp_view_incidents(const struct gp_report *report)
{
    gp_print_incidents(report, false);
}
