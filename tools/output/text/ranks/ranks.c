/* The ranks side by side: load balance, each against the mean, and communication. */
#include "output/text/ranks/communication.h"
#include "output/text/sections.h"

#include <math.h>

static void print_balance(const struct gp_report *report)
{
    const struct gp_analysis *analysis = report->analysis;
    struct gp_table table = {"Excess|Imbalance|Mean|?Min|Max|Slowest|~Region"};
    GP_EACH_SHOWN (region, analysis->imbalances, report) {
        const struct gp_balance *balance = &(*region)->balance;
        char *path = gp_range_path(analysis->job, (*region)->node);
        gp_table_text(&table, GP_TIME(balance->excess_ns));
        gp_table_text(&table, GP_CHANGE(balance->imbalance));
        gp_table_text(&table, GP_TIME(balance->mean_ns));
        gp_table_text(&table, GP_TIME(balance->min_ns));
        gp_table_text(&table, GP_TIME(balance->max_ns));
        gp_table_cell(&table, "rank %ld", balance->slowest_rank->rank);
        gp_table_cell(&table, "%s%s", path, balance->is_a_wait ? " (a wait)" : "");
        free(path);
    }
    if (!table.cells.count)
        return;
    gp_screen_heading(&report->screen,
                      "Load balance, by each region's own time (without its children)");
    gp_table_print(&table, &report->screen);
    gp_print_rest(report, analysis->imbalances.count);
}

static int by_distance(const void *a, const void *b)
{
    const struct gp_rank_row *x = *(struct gp_rank_row *const *)a,
                             *y = *(struct gp_rank_row *const *)b;
    int order = GP_ORDER(fabs(y->against_mean), fabs(x->against_mean));
    return order ? order : GP_ORDER(x->process->rank, y->process->rank);
}

static void put_rank(struct gp_table *table, const struct gp_analysis *analysis,
                     const struct gp_rank_row *rank)
{
    gp_table_cell(table, "%ld", rank->process->rank);
    gp_table_text(table, GP_TIME(rank->work_ns));
    gp_table_text(table, GP_CHANGE(rank->against_mean));
    gp_table_text(table, GP_TIME(rank->wall_ns));
    gp_table_text(table, GP_TIME(gp_mean_of(rank->step_ns)));
    if (analysis->devices.count)
        gp_table_text(table, GP_SHARE(gp_idle_share(&rank->steady_split_ns)));
    gp_table_text(table, rank->host ? rank->host : "-");
    char *path = gp_range_path(analysis->job, rank->worst_region);
    if (path)
        gp_table_cell(table, "+%s in %s", GP_TIME(rank->worst_excess_ns), path);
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
    gp_rank_rows ranks = {0};
    GP_EACH (rank, analysis->ranks)
        *GP_ADD(ranks) = *rank;
    if (ranks.count > report->top)
        GP_SORT(ranks, by_distance);
    GP_EACH_SHOWN (rank, ranks, report)
        put_rank(&table, analysis, *rank);
    gp_screen_heading(&report->screen, "Ranks%s; work is %s",
                      ranks.count > report->top ? ", furthest from the mean first" : "",
                      analysis->summary->ranks_work_on_gpus ? "kernel time in the steady state"
                                                            : "own time in regions, without waits");
    gp_table_print(&table, &report->screen);
    gp_print_rest(report, ranks.count);
    free(ranks.items);
}

void gp_view_ranks(const struct gp_report *report)
{
    if (report->analysis->ranks.count > 1) {
        print_ranks(report);
        print_balance(report);
    } else {
        gp_screen_heading(&report->screen, "Ranks");
        gp_screen_paragraph(&report->screen, "  ",
                            "This trace has one rank. To compare ranks, pass the folder that has "
                            "all of the job's traces.");
    }
    gp_print_communication_tables(report);
}
