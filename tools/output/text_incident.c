/* The scene of a hang or a fault, and kernels whose exact times had to be given up. */
#include "output/text.h"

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
    gp_append(&text, " on GPU %" PRIu64 " stream %" PRIu64, kernel->stream.device,
              kernel->stream.id);
    if (kernel->launched)
        gp_append(&text, ", launched at %s", gp_moment_words(analysis, kernel->launched).text);
    if (kernel->region) {
        char *path = gp_region_path(analysis, kernel->region);
        gp_append(&text, " in %s", path);
        free(path);
    }
    if (kernel->place)
        gp_append(&text, kernel->place_is_borrowed ? "; an earlier launch was from %s" : " from %s",
                  kernel->place->text);
    if (fault)
        return text;
    if (kernel->leads)
        gp_append(&text, "; not done %s after its turn came",
                  GP_TIME(kernel->given_up - kernel->earliest));
    if (kernel->finished_by)
        gp_append(&text, "; took at most %s", GP_TIME(kernel->finished_by - kernel->earliest));
    return text;
}

static char *describe_wait(const struct gp_analysis *analysis, const struct gp_wait *wait)
{
    const char *state = gp_text(analysis, wait->state);
    char *text = wait->call ? gp_format("in %s since %s", gp_text(analysis, wait->call),
                                        gp_moment_words(analysis, wait->since).text)
                            : gp_format("in no CUDA call on record");
    if (wait->place)
        gp_append(&text, ", from %s", wait->place->text);
    if (wait->state)
        gp_append(&text, strcmp(state, "running") != 0 ? "; blocked in %s" : "; %s", state);
    return text;
}

static void print_incident(const struct gp_report *report, const struct gp_process *process,
                           size_t rows)
{
    static const char *const headings[] = {NULL, "Kernels whose exact times were given up",
                                           "The hang", "The fault"};
    const struct gp_analysis *analysis = report->analysis;
    const struct gp_incident *incident = &process->incident;
    bool fault = incident->kind == GP_FAULT, failed = incident->kind >= GP_HANG;
    gp_screen_heading(&report->screen, "%s, %sat %s", headings[incident->kind],
                      gp_process_words(analysis, process).text,
                      gp_moment_words(analysis, incident->time).text);
    if (failed && incident->last_finished)
        print_line(report, fault ? "Last timed" : "Last finished",
                   gp_format("%s on stream %" PRIu64 ", at %s",
                             gp_kernel_name(report, incident->last_finished), incident->last_stream,
                             gp_moment_words(analysis, incident->last_end).text));
    for (size_t i = 0; i < GP_MIN(incident->unfinished.count, rows); i++) {
        const struct gp_unfinished *kernel = &incident->unfinished.items[i];
        print_line(report,
                   fault                            ? "In flight"
                   : !kernel->leads                 ? "Queued behind"
                   : failed && !kernel->finished_by ? "Never finished"
                                                    : "Running",
                   describe_kernel(analysis, kernel, fault));
    }
    if (incident->unfinished.count > rows)
        print_line(
            report, "",
            gp_format("and %zu more: --view incidents --top 0", incident->unfinished.count - rows));
    for (size_t i = 0; failed && i < GP_MIN(incident->waits.count, rows); i++) {
        char *label = gp_format("Thread %" PRIu32 " ", incident->waits.items[i].thread);
        print_line(report, label, describe_wait(analysis, &incident->waits.items[i]));
        free(label);
    }
}

void gp_print_incidents(const struct gp_report *report, bool brief)
{
    const struct gp_process *first = gp_failed_process(report->analysis);
    size_t most = brief ? BRIEF_PROCESSES : report->top, rows = brief ? BRIEF_ROWS : report->top;
    size_t count = first != NULL;
    if (first)
        print_incident(report, first, rows);
    GP_EACH (process, report->analysis->processes)
        if ((*process)->incident.kind && *process != first && count++ < most)
            print_incident(report, *process, rows);
    if (count > most)
        fprintf(report->screen.out, "  and %zu more processes: --view incidents --top 0\n",
                count - most);
    if (!count && !brief) {
        gp_screen_heading(&report->screen, "Hangs and faults");
        gp_print_rest(report, 0);
    }
}

void gp_view_incidents(const struct gp_report *report)
{
    gp_print_incidents(report, false);
}
