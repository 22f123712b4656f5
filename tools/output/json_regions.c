#include "output/json_parts.h"

#include <math.h>

static void put_totals(gp_json json, const struct gp_region_totals *totals)
{
    gp_json_whole(json, "gpu_ns", totals->gpu_ns);
    gp_json_whole(json, "borrowed_gpu_ns", totals->borrowed_gpu_ns);
    gp_json_whole(json, "operations", totals->operations);
    gp_json_whole(json, "idle_ns", totals->idle_ns);
    gp_json_real(json, "dram_use", gp_mean_of(totals->dram));
    gp_json_real(json, "tensor_use", gp_mean_of(totals->tensor));
}

/* Columns in the order of `ranks`, which for a thousand of them is far smaller than rows. */
static void put_breakdown(const struct gp_json_writer *w, const struct gp_region_cell *cells)
{
    if (!cells) {
        gp_json_null(w->json, "by_rank");
        return;
    }
    gp_json_object(w->json, "by_rank");
#define PUT(field)                                        \
    gp_json_array(w->json, #field);                       \
    for (size_t i = 0; i < w->analysis->ranks.count; i++) \
        gp_json_whole(w->json, NULL, cells[i].field);     \
    gp_json_end_array(w->json);
    PUT(count)
    PUT(total_ns)
    PUT(own_ns)
    PUT(gpu_ns)
#undef PUT
    gp_json_end_object(w->json);
}

static void put_region(const struct gp_json_writer *w, const struct gp_region *region)
{
    gp_json_text(w->json, "name", gp_text(w->analysis, region->name));
    gp_put_id(w, "domain", region->domain);
    gp_put_path(w, "path", region);
    gp_put_statistics(w->json, &region->durations);
    gp_json_whole(w->json, "own_ns", region->own_ns);
    put_totals(w->json, &region->totals);
    gp_json_whole(w->json, "open", region->open);
    gp_json_whole(w->json, "marks", region->marks);
    gp_json_whole(w->json, "depth", region->depth);
    gp_json_real(w->json, "share", gp_ratio(region->wall.ns, w->analysis->wall_ns));
    gp_json_real(w->json, "gpu_mean_ns", gp_ratio(region->totals.gpu_ns, region->durations.count));
    gp_json_array(w->json, "trend_ns");
    for (int i = 0; i < GP_STRETCHES; i++)
        gp_json_real(w->json, NULL, gp_mean_of(region->trend.stretches[i]));
    gp_json_end_array(w->json);
    gp_json_real(w->json, "drift", gp_series_drift(&region->trend));
    gp_put_site(w, region->place, false);
    put_breakdown(w, region->by_rank);
    gp_json_object(w->json, "balance");
    gp_json_real(w->json, "mean_ns", round(region->balance.mean_ns));
    gp_json_maybe(w->json, "min_ns", region->by_rank, region->balance.least_ns);
    gp_json_maybe(w->json, "max_ns", region->by_rank, region->balance.slowest_ns);
    gp_json_bool(w->json, "is_a_wait", gp_region_is_a_wait(w->analysis, region));
    gp_json_maybe(w->json, "slowest_rank", region->balance.slowest,
                  region->balance.slowest ? (uint64_t)region->balance.slowest->rank : 0);
    gp_json_real(w->json, "imbalance", region->balance.imbalance);
    gp_json_real(w->json, "excess_ns", round(region->balance.excess_ns));
    gp_json_end_object(w->json);
}

static void put_range(const struct gp_json_writer *w, const struct gp_region_name *row)
{
    gp_json_text(w->json, "name", gp_text(w->analysis, row->name));
    gp_put_id(w, "domain", row->domain);
    gp_put_statistics(w->json, &row->durations);
    gp_json_whole(w->json, "covered_ns", row->covered_ns);
    gp_json_real(w->json, "share", gp_ratio(row->wall.ns, w->analysis->wall_ns));
    put_totals(w->json, &row->totals);
    gp_json_real(w->json, "mfu", row->mfu);
    gp_json_real(w->json, "mbu", row->mbu);
}

static void put_hotspot(const struct gp_json_writer *w, const struct gp_region *region)
{
    gp_put_path(w, "path", region);
    gp_json_bool(w->json, "leaf", !region->has_children);
    gp_json_whole(w->json, "own_ns", region->own_ns);
    gp_json_real(w->json, "share", gp_ratio(region->own_ns, w->analysis->own_ns));
}

static void put_summary(const struct gp_json_writer *w)
{
    gp_json json = w->json;
    const struct gp_analysis *analysis = w->analysis;
    const struct gp_region *worst = gp_worst_imbalance(analysis);
    gp_json_object(json, "summary");
    gp_json_whole(json, "wall_ns", GP_MIN(analysis->end, analysis->to) - analysis->from);
    gp_json_whole(json, "ranks", GP_MAX(analysis->ranks.count, 1));
    gp_json_text(json, "rank_work",
                 analysis->ranks.count ? (analysis->ranks_work_on_gpus ? "kernels" : "regions")
                                       : NULL);
    gp_json_whole(json, "regions", analysis->regions.count);
    gp_json_real(json, "in_regions", gp_ratio(analysis->in_regions_ns, analysis->wall_ns));
    gp_put_path(w, "top_hotspot", analysis->hotspots.count ? analysis->hotspots.items[0] : NULL);
    gp_json_real(json, "top_three_share", gp_top_hotspots_share(analysis));
    gp_put_path(w, "worst_imbalance_region", worst);
    gp_json_real(json, "worst_imbalance", worst ? worst->balance.imbalance : NAN);
    gp_json_end_object(json);
}

void gp_put_regions(const struct gp_json_writer *w)
{
    put_summary(w);
    GP_PUT_LIST(w, "regions", w->analysis->regions, put_region);
    GP_PUT_LIST(w, "hotspots", w->analysis->hotspots, put_hotspot);
    GP_PUT_LIST(w, "ranges", w->analysis->region_names, put_range);
}
