/* The ranks side by side: load balance, each against the mean, and communication. */
#include "output/text.h"

#include <math.h>

void gp_print_communication(const struct gp_report *report)
{
    const struct gp_analysis *analysis = report->analysis;
    const struct gp_communication *all = &analysis->communication;
    uint64_t ns = 0;
    GP_EACH (device, analysis->devices)
        ns += (*device)->communication_ns;
    if (!ns)
        return;
    char *text =
        gp_format("NCCL runs %s of the time, and kernels hide %s of that.",
                  GP_SHARE(gp_ratio(ns, GP_OBSERVED(&analysis->whole))),
                  GP_SHARE(1 - gp_ratio(analysis->whole.parts[GP_PART_COMMUNICATION], ns)));
    if (all->matched_ns)
        gp_append(&text, " %s%s of it is waiting for the last rank",
                  all->matched_ns < all->kernel_ns / 10 * 9 || analysis->missing_count ? "At least "
                                                                                       : "",
                  GP_SHARE(gp_ratio(all->waiting_ns, all->kernel_ns)));
    if (all->matched_ns && analysis->straggler)
        gp_append(&text, ", mostly for %s", gp_device_words(analysis, analysis->straggler).text);
    gp_append(
        &text,
        all->matched_ns
            ? "."
            : " How much is waiting is not known without the same collectives from other ranks.");
    gp_screen_paragraph(&report->screen, "  ", "%s", text);
    free(text);
}

static void print_balance(const struct gp_report *report)
{
    const struct gp_analysis *analysis = report->analysis;
    struct gp_table table = {"Excess|Imbalance|Mean|?Min|Max|Slowest|~Region"};
    GP_EACH_SHOWN (region, analysis->imbalances, report) {
        const struct gp_balance *balance = &(*region)->balance;
        char *path = gp_region_path(analysis, *region);
        gp_table_text(&table, GP_TIME(balance->excess_ns));
        gp_table_text(&table, GP_CHANGE(balance->imbalance));
        gp_table_text(&table, GP_TIME(balance->mean_ns));
        gp_table_text(&table, GP_TIME(balance->least_ns));
        gp_table_text(&table, GP_TIME(balance->slowest_ns));
        gp_table_cell(&table, "rank %ld", balance->slowest->rank);
        gp_table_cell(&table, "%s%s", path,
                      gp_region_is_a_wait(analysis, *region) ? " (a wait)" : "");
        free(path);
    }
    if (!table.cells.count)
        return;
    gp_screen_heading(&report->screen, "Load balance, on own time");
    gp_table_print(&table, &report->screen);
    gp_print_rest(report, analysis->imbalances.count);
}

static int by_distance(const void *a, const void *b)
{
    const struct gp_rank *x = a, *y = b;
    int order = GP_ORDER(fabs(y->against_mean), fabs(x->against_mean));
    return order ? order : GP_ORDER(x->rank, y->rank);
}

static void put_rank(struct gp_table *table, const struct gp_analysis *analysis,
                     const struct gp_rank *rank)
{
    const struct gp_process *process = rank->process;
    const char *host = gp_process_meta(analysis, process, "host");
    gp_table_cell(table, "%ld", rank->rank);
    gp_table_text(table, GP_TIME(rank->working_ns));
    gp_table_text(table, GP_CHANGE(rank->against_mean));
    gp_table_text(table, GP_TIME(gp_process_wall(analysis, process)));
    gp_table_text(table, GP_TIME(gp_mean_of(process->step_ns)));
    if (analysis->devices.count)
        gp_table_text(table,
                      GP_SHARE(gp_ratio(GP_IDLE(&rank->steady), GP_OBSERVED(&rank->steady))));
    gp_table_text(table, host ? host : "-");
    char *path = rank->worst ? gp_region_path(analysis, rank->worst) : NULL;
    if (path)
        gp_table_cell(table, "+%s in %s", GP_TIME(rank->excess_ns), path);
    else
        gp_table_text(table, "");
    free(path);
}

static void print_ranks(const struct gp_report *report)
{
    const struct gp_analysis *analysis = report->analysis;
    struct gp_table table = {
        analysis->devices.count
            ? "Rank|Work|Over mean|?Wall|Step|GPU idle|?<Host|~Furthest over the mean"
            : "Rank|Work|Over mean|?Wall|Step|?<Host|~Furthest over the mean"};
    GP_LIST(struct gp_rank) ranks = {0};
    GP_EACH (rank, analysis->ranks)
        *GP_ADD(ranks) = *rank;
    if (ranks.count > report->top)
        GP_SORT(ranks, by_distance);
    GP_EACH_SHOWN (rank, ranks, report)
        put_rank(&table, analysis, rank);
    gp_screen_heading(&report->screen, "Ranks%s; work is %s",
                      ranks.count > report->top ? ", furthest from the mean first" : "",
                      analysis->ranks_work_on_gpus ? "steady time in kernels"
                                                   : "own time in regions, waits apart");
    gp_table_print(&table, &report->screen);
    gp_print_rest(report, ranks.count);
    free(ranks.items);
}

static int by_blame(const void *a, const void *b)
{
    return GP_ORDER((*(struct gp_device_use *const *)b)->communication.caused_ns,
                    (*(struct gp_device_use *const *)a)->communication.caused_ns);
}

static void print_collectives(const struct gp_report *report)
{
    const struct gp_analysis *analysis = report->analysis;
    struct gp_table table = {"<Device|NCCL|Hidden|Moving data|Waiting|Waited for|?Clock offset"};
    GP_LIST(struct gp_device_use *) devices = {0};
    GP_EACH (device, analysis->devices)
        if ((*device)->communication_ns)
            *GP_ADD(devices) = *device;
    if (devices.count > report->top)
        GP_SORT(devices, by_blame);
    GP_EACH_SHOWN (device, devices, report) {
        const struct gp_communication *own = &(*device)->communication;
        const struct gp_clock *clock = &(*device)->process->clock;
        gp_table_text(&table, gp_device_words(analysis, *device).text);
        gp_table_text(&table, GP_TIME(own->kernel_ns));
        gp_table_text(&table, GP_SHARE(gp_hidden_communication(*device)));
        gp_table_text(&table, own->matched_ns ? GP_TIME(own->matched_ns - own->waiting_ns) : "-");
        gp_table_text(&table, own->matched_ns ? GP_TIME(own->waiting_ns) : "-");
        gp_table_text(&table, own->matched_ns ? GP_TIME(own->caused_ns) : "-");
        if (clock->basis == GP_CLOCK_ESTIMATED)
            gp_table_cell(&table, "%s%s ± %s", clock->offset > 0 ? "-" : "+",
                          GP_TIME(llabs(clock->offset)), GP_TIME(clock->uncertainty_ns));
        else
            gp_table_text(&table, clock->basis ? "0" : "unknown");
    }
    if (devices.count) {
        gp_screen_heading(&report->screen, "Communication in the steady state");
        gp_print_communication(report);
        gp_table_print(&table, &report->screen);
        gp_print_rest(report, devices.count);
    }
    free(devices.items);
}

void gp_view_ranks(const struct gp_report *report)
{
    if (report->analysis->ranks.count > 1) {
        print_ranks(report);
        print_balance(report);
    } else {
        gp_screen_heading(&report->screen, "Ranks");
        gp_screen_paragraph(
            &report->screen, "  ",
            "There is one. Name a folder of a job's traces to set its ranks side by side.");
    }
    print_collectives(report);
}
