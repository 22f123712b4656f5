#include "analysis/regions.h"

#include "input/range_names.h"

static void join_steady_times(struct gp_analysis *analysis)
{
    gp_region_rows by_node = {0};
    gp_range_rows by_name = {0};
    GP_EACH (row, analysis->regions) {
        *GP_AT(by_node, (*row)->node->id.n) = *row;
        (*row)->steady = (struct gp_moments){0};
        (*row)->totals.idle_ns = (*row)->totals.steady_gpu_ns = 0;
    }
    GP_EACH (row, analysis->ranges) {
        *GP_AT(by_name, (*row)->node->name_id.n) = *row;
        (*row)->steady = (struct gp_tally){0};
        (*row)->totals.idle_ns = (*row)->totals.steady_gpu_ns = 0;
    }
    gp_region_times times = GP_ROWS_OF(gp_phase_tables(analysis), gp_region_time);
    GP_EACH (each, times) {
        const struct gp_region_time *time = *each;
        const struct gp_region_totals totals = {.idle_ns = time->idle_ns,
                                                .steady_gpu_ns = time->gpu_ns};
        struct gp_region_row *region = *GP_AT(by_node, time->node->id.n);
        struct gp_range_row *range = *GP_AT(by_name, time->node->name_id.n);
        region->steady = time->durations;
        gp_region_totals_add(&region->totals, &totals);
        if (time->node->recursive)
            continue;
        gp_region_totals_add(&range->totals, &totals);
        range->steady.ns += gp_round_down(fmin(time->durations.sum, GP_MAX_TIME));
        range->steady.count += (uint64_t)time->durations.count;
    }
    free(by_node.items);
    free(by_name.items);
}

static int by_own_time(const void *a, const void *b)
{
    const struct gp_region_row *x = (*(struct gp_hotspot_row *const *)a)->region,
                               *y = (*(struct gp_hotspot_row *const *)b)->region;
    return x->own_ns != y->own_ns ? GP_ORDER(y->own_ns, x->own_ns) : GP_ORDER(x->index, y->index);
}

/* A library's own range is a hotspot only inside one of the user's. Alone, it would be the top one
 * for no other reason than that the user has marked nothing. */
static bool is_librarys_alone(const struct gp_job *job, const struct gp_region_row *region)
{
    for (; region; region = region->parent)
        if (gp_range_author_of(gp_text(job, region->domain), "") != GP_LIBRARYS_RANGE)
            return false;
    return true;
}

static void find_hotspots(struct gp_analysis *analysis)
{
    uint64_t own_ns = 0, top_three_ns = 0;
    GP_EACH (region, analysis->regions)
        own_ns += is_librarys_alone(analysis->job, *region) ? 0 : (*region)->own_ns;
    GP_EACH (each, analysis->regions) {
        const struct gp_region_row *region = *each;
        if (region->own_ns && !is_librarys_alone(analysis->job, region))
            *(*GP_ADD(analysis->hotspots) = GP_NEW(struct gp_hotspot_row)) =
                (struct gp_hotspot_row){region->node, !region->has_children, region->own_ns,
                                        gp_ratio(region->own_ns, own_ns), region};
    }
    GP_SORT(analysis->hotspots, by_own_time);
    GP_KEEP_TABLE(analysis, gp_hotspot_row, analysis->hotspots);
    for (size_t i = 0; i < GP_MIN(analysis->hotspots.count, 3); i++)
        top_three_ns += analysis->hotspots.items[i]->own_ns;
    analysis->summary->top_hotspot =
        analysis->hotspots.count ? analysis->hotspots.items[0]->path : NULL;
    analysis->summary->top_three_share = gp_ratio(top_three_ns, own_ns);
}

void gp_regions_join(struct gp_analysis *analysis)
{
    const struct gp_job *job = analysis->job;
    struct gp_summary_row *summary = analysis->summary;
    join_steady_times(analysis);
    find_hotspots(analysis);
    gp_range_covers times = GP_ROWS_OF(&analysis->tables, gp_range_cover);
    GP_EACH (time, times) {
        gp_process_row_of(analysis, (*time)->process)->in_regions_ns = (*time)->ns;
        summary->in_regions_ns += (*time)->ns;
        summary->recorded_ns += gp_process_wall(job, (*time)->process);
    }
    summary->wall_ns = gp_selected_end(job) - job->from;
    summary->regions = analysis->regions.count;
    summary->in_regions = gp_ratio(summary->in_regions_ns, summary->recorded_ns);
}
