#include "output/text/ranks/communication.h"

#include "output/text/sections.h"
#include "rules/ranks/straggler_words.h"
#include "rules/ranks/stuck_words.h"

void gp_print_communication(const struct gp_report *report)
{
    const struct gp_analysis *analysis = report->analysis;
    const struct gp_communication_row *job = analysis->communication;
    const struct gp_communication *all = &job->steady;
    double hidden_ns = 0;
    GP_EACH (row, job->collectives)
        hidden_ns += (*row)->kernel_ns ? (*row)->hidden * (double)(*row)->kernel_ns : 0;
    if (!all->kernel_ns)
        return;
    char *text = gp_format("Computation overlaps with %s of the communication time.",
                           GP_SHARE(hidden_ns / (double)all->kernel_ns));
    if (all->matched_ns)
        gp_append(&text, " %s%s of communication time is spent waiting for the last rank",
                  all->matched_ns < all->kernel_ns / 10 * 9 || analysis->job->missing_count
                      ? "At least "
                      : "",
                  GP_SHARE(gp_ratio(all->waiting_ns, all->kernel_ns)));
    if (job->straggler)
        gp_append(&text, ", mostly for %s%s", gp_gpu_words(analysis, job->straggler).text,
                  gp_waiting_is_partial(analysis)
                      ? " (in the collectives that are matched across ranks)"
                      : "");
    gp_append(&text, all->matched_ns ? "."
                                     : " The time spent waiting for other ranks is unknown without "
                                       "their records of the same collectives.");
    if (gp_ratio(all->bubble_ns, GP_OBSERVED(&analysis->steady->split)) >= 0.01)
        gp_append(&text, " Pipeline bubbles take %s of the time.",
                  GP_SHARE(gp_ratio(all->bubble_ns, GP_OBSERVED(&analysis->steady->split))));
    gp_screen_paragraph(&report->screen, "  ", "%s", text);
    free(text);
}

static int by_blame(const void *a, const void *b)
{
    return GP_ORDER((*(struct gp_device_row *const *)b)->communication.steady.caused_ns,
                    (*(struct gp_device_row *const *)a)->communication.steady.caused_ns);
}

static void put_device(struct gp_table *table, const struct gp_analysis *analysis,
                       const struct gp_device_row *device)
{
    const struct gp_communication *own = &device->communication.steady;
    const struct gp_clock *clock = &device->process->clock;
    gp_table_text(table, gp_gpu_words(analysis, device->gpu).text);
    gp_table_text(table, GP_TIME(own->kernel_ns));
    gp_table_text(table, GP_TIME(device->steady_split_ns.parts[GP_PART_COMMUNICATION]));
    gp_table_text(table, own->matched_ns ? GP_TIME(own->matched_ns - own->waiting_ns) : "-");
    gp_table_text(table, own->matched_ns ? GP_TIME(own->waiting_ns) : "-");
    gp_table_text(table, own->matched_ns ? GP_TIME(own->caused_ns) : "-");
    if (analysis->communication->steady.bubble_ns)
        gp_table_text(table,
                      GP_SHARE(gp_ratio(own->bubble_ns, GP_OBSERVED(&device->steady_split_ns))));
    if (clock->basis == GP_CLOCK_ESTIMATED)
        gp_table_cell(table, "%s%s ± %s", clock->offset > 0 ? "-" : "+",
                      GP_TIME(llabs(clock->offset)), GP_TIME(clock->uncertainty_ns));
    else
        gp_table_text(table, clock->basis ? "0" : "unknown");
}

static void print_devices(const struct gp_report *report, gp_device_rows devices)
{
    const struct gp_analysis *analysis = report->analysis;
    struct gp_table table = {
        analysis->communication->steady.bubble_ns
            ? "<Device|Total|Exposed|Moving data|Waiting|Caused waiting|Bubble|?Clock offset"
            : "<Device|Total|Exposed|Moving data|Waiting|Caused waiting|?Clock offset"};
    if (devices.count > report->top)
        GP_SORT(devices, by_blame);
    GP_EACH_SHOWN (device, devices, report)
        put_device(&table, analysis, *device);
    gp_screen_heading(&report->screen, "Communication in the steady state");
    gp_print_communication(report);
    if (analysis->communication->straggler) {
        char *text = NULL;
        gp_append_lateness(analysis, &text);
        gp_screen_paragraph(&report->screen, "  ", "%s", text + strspn(text, " "));
        free(text);
    }
    gp_table_print(&table, &report->screen);
    gp_print_rest(report, devices.count);
}

static void put_bandwidth(struct gp_table *table, const struct gp_collective_row *row, double value)
{
    if (isfinite(value))
        gp_table_cell(table, value < 1e12 ? "%s%.3g" : "%s%.0f",
                      row->matched_ns < row->kernel_ns / 10 * 9 ? "≥" : "", value / 1e9);
    else
        gp_table_text(table, "-");
}

static void put_collective(struct gp_table *table, const struct gp_collective_row *row)
{
    gp_table_text(table, gp_collective_kind_names[row->operation]);
    if (row->ranks && row->size <= row->members)
        gp_table_text(table, row->ranks);
    else if (row->size)
        gp_table_cell(table, "%s of %s", GP_NUMBER(row->members), GP_NUMBER(row->size));
    else
        gp_table_text(table, "-");
    gp_table_cell(table, "%s%s", row->sizes_vary ? "~" : "",
                  row->has_bytes ? GP_SIZE(row->bytes) : "-");
    gp_table_text(table, GP_NUMBER(row->count));
    gp_table_text(table, GP_TIME(gp_ratio(row->kernel_ns, row->members)));
    gp_table_text(table, row->matched_ns ? GP_TIME(gp_ratio(row->moving_ns, row->members)) : "-");
    gp_table_text(table, row->matched_ns ? GP_TIME(gp_ratio(row->waiting_ns, row->members)) : "-");
    put_bandwidth(table, row, row->algorithm_bandwidth);
    put_bandwidth(table, row, row->bus_bandwidth);
    gp_table_text(table, GP_SHARE(row->hidden));
    if (row->straggler && row->straggler->rank >= 0)
        gp_table_cell(table, "%ld", row->straggler->rank);
    else
        gp_table_text(table, "-");
    gp_table_text(table, row->communicator ? row->communicator : "-");
}

static void print_collectives(const struct gp_report *report)
{
    gp_collective_rows rows = report->analysis->communication->collectives;
    struct gp_table table = {"<Operation|~Ranks|Size|Count|?Total|Moving|Waiting|?algbw|busbw|"
                             "Overlap|Straggler|?<Communicator"};
    GP_EACH_SHOWN (row, rows, report)
        put_collective(&table, *row);
    if (rows.count)
        gp_screen_heading(&report->screen,
                          "Collectives (times are the mean per rank; bandwidths are in GB/s)");
    gp_table_print(&table, &report->screen);
    if (rows.count)
        gp_print_rest(report, rows.count);
}

void gp_print_communication_tables(const struct gp_report *report)
{
    gp_device_rows devices = {0};
    GP_EACH (device, report->analysis->devices)
        if ((*device)->activity.communication_ns)
            *GP_ADD(devices) = *device;
    if (devices.count)
        print_devices(report, devices);
    free(devices.items);
    print_collectives(report);
}

static void print_stuck(const struct gp_report *report, const struct gp_stuck_row *row)
{
    const struct gp_analysis *analysis = report->analysis;
    char *name = gp_stuck_name(row), *entered = gp_entered_words(row);
    gp_screen_heading(&report->screen, "%s", row->hangs ? "A stuck collective" : "A mismatch");
    gp_screen_paragraph(&report->screen, "  Collective     ", "%s", name);
    gp_screen_paragraph(&report->screen, "  Entered by     ", "%s, from %s%s%s", entered,
                        gp_moment_words(analysis->job, row->entered_ns).text,
                        row->site ? "; waiting at " : "", row->site ? row->site->text : "");
    GP_EACH_SHOWN (absent, row->absent, report) {
        char *lead = gp_format("  Rank %-9ld ", absent->process->rank),
             *words = gp_absence_words(analysis, row, absent);
        gp_screen_paragraph(&report->screen, lead, "%s", words);
        free(lead);
        free(words);
    }
    if (row->absent.count)
        gp_print_rest(report, row->absent.count);
    free(name);
    free(entered);
}

void gp_print_stuck_collectives(const struct gp_report *report, size_t most)
{
    gp_stuck_rows rows = report->analysis->communication->stuck;
    for (size_t i = 0; i < GP_MIN(rows.count, most); i++)
        print_stuck(report, rows.items[i]);
    if (rows.count > most)
        fprintf(report->screen.out, "  and %zu more collectives: --view incidents --top 0\n",
                rows.count - most);
}
