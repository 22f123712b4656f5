/* The tree of regions and its hotspots. */
#include "output/text/sections.h"

#include <math.h>

enum { HOTSPOTS = 8, TREND = 8, RANKS_SHOWN = 8 };

/* Each rank's, where there are several. */
static double per_rank(const struct gp_analysis *analysis, uint64_t total)
{
    return gp_ratio(total, GP_MAX(analysis->ranks.count, 1));
}

static char *hotspot_name(const struct gp_analysis *analysis, const struct gp_region_row *region)
{
    char *name = gp_range_path(analysis->job, region->node);
    gp_append(&name, "%s", region->has_children ? " (own)" : "");
    return name;
}

void gp_print_region_summary(const struct gp_report *report)
{
    const struct gp_analysis *analysis = report->analysis;
    if (!analysis->hotspots.count)
        return;
    const struct gp_region_row *top = analysis->hotspots.items[0]->region,
                               *worst = analysis->summary->worst;
    char *name = hotspot_name(analysis, top);
    char *text = gp_format("%s of wall time", GP_TIME(analysis->summary->wall_ns));
    if (analysis->ranks.count > 1)
        gp_append(&text, " on %s ranks", GP_NUMBER(analysis->ranks.count));
    gp_append(&text, ", %s of it inside %s region%s. Top hotspot: %s, with %s of that.",
              GP_SHARE(analysis->summary->in_regions), GP_NUMBER(analysis->regions.count),
              analysis->regions.count == 1 ? "" : "s", name,
              GP_SHARE(analysis->hotspots.items[0]->share));
    free(name);
    if (worst) {
        name = gp_range_path(analysis->job, worst->node);
        gp_append(&text, " Worst imbalance: %s, %s (%s) on rank %ld.", name,
                  GP_CHANGE(worst->balance.imbalance), GP_TIME(worst->balance.excess_ns),
                  worst->balance.slowest_rank->rank);
        free(name);
    }
    gp_screen_paragraph(&report->screen, "  ", "%s", text);
    free(text);
}

/* The bars start from nothing, so that a level trend looks level. */
static void put_trend(struct gp_table *table, const struct gp_series *trend)
{
    struct gp_mean means[TREND] = {0};
    double highest = 0;
    char *text = NULL;
    for (int i = 0; i < GP_STRETCHES; i++)
        gp_mean_join(&means[i * TREND / GP_STRETCHES], trend->stretches[i]);
    for (int i = 0; i < TREND; i++)
        highest = fmax(highest, gp_mean_of(means[i]));
    for (int i = 0; i < TREND; i++)
        gp_append(&text, "%s",
                  gp_bars[means[i].weight > 0 && highest > 0
                              ? 1 + (int)(7.49 * gp_mean_of(means[i]) / highest)
                              : 0]);
    gp_table_text(table, text);
    free(text);
}

static void print_tree(const struct gp_report *report)
{
    const struct gp_analysis *analysis = report->analysis;
    bool gpu = analysis->devices.count;
    struct gp_table table = {gpu ? "Share|Total|Own|Calls|GPU|?GPU mean|?<Trend|~Region|?<Site"
                                 : "Share|Total|Own|Calls|?<Trend|~Region|?<Site"};
    GP_EACH_SHOWN (each, analysis->regions, report) {
        const struct gp_region_row *region = *each;
        char *name = gp_range_name(analysis->job, region->node);
        gp_table_text(&table, GP_SHARE(region->share));
        gp_table_text(&table, GP_TIME(per_rank(analysis, region->durations.total)));
        gp_table_text(&table, GP_TIME(per_rank(analysis, region->own_ns)));
        gp_table_text(&table, GP_NUMBER(gp_round_down(ceil(
                                  per_rank(analysis, region->durations.count + region->marks)))));
        if (gpu) {
            gp_table_text(&table, GP_TIME(per_rank(analysis, region->totals.gpu_ns)));
            gp_table_text(&table, GP_TIME(region->gpu_mean_ns));
        }
        put_trend(&table, &region->trend_ns);
        gp_table_cell(&table, "%*s%s", (int)GP_MIN(region->depth, 16) * 2, "", name);
        gp_table_text(&table, region->site ? region->site->text : "");
        free(name);
    }
    gp_table_print(&table, &report->screen);
    gp_print_rest(report, analysis->regions.count);
}

static void print_hotspots(const struct gp_report *report)
{
    const struct gp_analysis *analysis = report->analysis;
    struct gp_table table = {"Share|Own|~Region|?<Site"};
    for (size_t i = 0; i < GP_MIN(analysis->hotspots.count, GP_MIN(report->top, HOTSPOTS)); i++) {
        const struct gp_region_row *region = analysis->hotspots.items[i]->region;
        char *name = hotspot_name(analysis, region);
        gp_table_text(&table, GP_SHARE(analysis->hotspots.items[i]->share));
        gp_table_text(&table, GP_TIME(per_rank(analysis, region->own_ns)));
        gp_table_text(&table, name);
        gp_table_text(&table, region->site ? region->site->text : "");
        free(name);
    }
    if (table.cells.count)
        gp_screen_heading(&report->screen, "Hotspots: the top three hold %s of the time in regions",
                          GP_SHARE(analysis->summary->top_three_share));
    gp_table_print(&table, &report->screen);
}

/* The whole breakdown is in the JSON and on the page. */
static void print_breakdown(const struct gp_report *report)
{
    const struct gp_analysis *analysis = report->analysis;
    size_t shown = GP_MIN(analysis->ranks.count, RANKS_SHOWN);
    char *titles = NULL;
    for (size_t i = 0; i < shown; i++)
        gp_append(&titles, "%sRank %ld|", i < 2 ? "" : "?", analysis->job->ranks.items[i]->rank);
    gp_append(&titles, "~Region");
    struct gp_table table = {titles};
    GP_EACH_SHOWN (hotspot, analysis->hotspots, report) {
        const struct gp_region_row *region = (*hotspot)->region;
        if (!region->balance.known)
            continue;
        char *name = hotspot_name(analysis, region);
        for (size_t i = 0; i < shown; i++)
            gp_table_text(&table, GP_TIME(region->by_rank.own_ns[i]));
        gp_table_text(&table, name);
        free(name);
    }
    if (table.cells.count)
        gp_screen_heading(&report->screen, "Own time on %s",
                          shown < analysis->ranks.count ? "the first ranks" : "each rank");
    gp_table_print(&table, &report->screen);
    free(titles);
}

void gp_view_regions(const struct gp_report *report)
{
    gp_screen_heading(&report->screen, "Regions%s",
                      report->analysis->ranks.count > 1 ? ", as the mean of the ranks" : "");
    gp_print_region_summary(report);
    print_tree(report);
    print_hotspots(report);
    print_breakdown(report);
}
