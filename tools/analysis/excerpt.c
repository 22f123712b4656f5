#include "analysis/excerpt.h"

/* Each region has a cell for each rank. */
enum { CELLS_FOR_A_ROW = 64, FEWEST_REGIONS = 8 };

enum { FULL_INCIDENTS = 8 };

static int longest_first(const void *a, const void *b)
{
    const struct gp_region *x = *(struct gp_region *const *)a, *y = *(struct gp_region *const *)b;
    return x->durations.total != y->durations.total
               ? GP_ORDER(y->durations.total, x->durations.total)
               : GP_ORDER(x->index, y->index);
}

static size_t keep_with_parents(bool *kept, const struct gp_region *region)
{
    size_t added = 0;
    for (; region && !kept[region->index]; region = region->parent, added++)
        kept[region->index] = true;
    return added;
}

/* Takes turns among the hotspots, the imbalances and the longest. */
static void choose_regions(struct gp_analysis *excerpt, const struct gp_analysis *whole,
                           size_t most)
{
    GP_LIST(struct gp_region *) longest = {0};
    GP_EACH (region, whole->regions)
        *GP_ADD(longest) = *region;
    GP_SORT(longest, longest_first);
    bool *kept = gp_allocate(longest.count + 1, sizeof *kept);
    size_t count = keep_with_parents(kept, gp_worst_imbalance(whole));
    for (size_t i = 0; i < longest.count && count < most; i++) {
        count += keep_with_parents(kept, longest.items[i]);
        if (i < whole->hotspots.count)
            count += keep_with_parents(kept, whole->hotspots.items[i]);
        if (i < whole->imbalances.count)
            count += keep_with_parents(kept, whole->imbalances.items[i]);
    }
    memset(&excerpt->regions, 0, sizeof excerpt->regions);
    memset(&excerpt->hotspots, 0, sizeof excerpt->hotspots);
    GP_EACH (region, whole->regions)
        if (kept[(*region)->index])
            *GP_ADD(excerpt->regions) = *region;
    GP_EACH (region, whole->hotspots)
        if (kept[(*region)->index])
            *GP_ADD(excerpt->hotspots) = *region;
    free(kept);
    free(longest.items);
}

/* Both keep their order and their number, and lose the lists that grow with the job. */
static void trim_processes(struct gp_analysis *excerpt, const struct gp_analysis *whole,
                           size_t rows)
{
    const struct gp_process *failed = gp_failed_process(whole);
    size_t incidents = 0, holders = GP_MAX(4 * rows / GP_MAX(whole->devices.count, 1), 1);
    memset(&excerpt->processes, 0, sizeof excerpt->processes);
    memset(&excerpt->devices, 0, sizeof excerpt->devices);
    GP_EACH (process, whole->processes) {
        struct gp_process *copy = *GP_ADD(excerpt->processes) = GP_NEW(struct gp_process);
        *copy = **process;
        copy->threads.count = 0;
        copy->meta.count = process == whole->processes.items ? copy->meta.count : 0;
        if (copy->incident.kind && ++incidents > FULL_INCIDENTS && *process != failed)
            copy->incident.unfinished.count = copy->incident.waits.count = 0;
    }
    GP_EACH (device, whole->devices) {
        struct gp_device_use *copy = *GP_ADD(excerpt->devices) = GP_NEW(struct gp_device_use);
        *copy = **device;
        copy->streams.count = 0;
        copy->memory.at_peak.count = GP_MIN(copy->memory.at_peak.count, holders);
    }
}

struct gp_analysis gp_excerpt_of(const struct gp_analysis *analysis, size_t rows)
{
    struct gp_analysis excerpt = *analysis;
    size_t by_cells = rows * CELLS_FOR_A_ROW / GP_MAX(analysis->ranks.count, 1);
    choose_regions(&excerpt, analysis, GP_MIN(rows, GP_MAX(by_cells, FEWEST_REGIONS)));
    trim_processes(&excerpt, analysis, rows);
    excerpt.kernels.count = GP_MIN(analysis->kernels.count, rows);
    excerpt.calls.count = GP_MIN(analysis->calls.count, rows);
    excerpt.region_names.count = GP_MIN(analysis->region_names.count, rows);
    if (HASH_COUNT(analysis->places) > 4 * rows)
        excerpt.places = NULL;
    return excerpt;
}

void gp_excerpt_free(struct gp_analysis *excerpt)
{
    GP_EACH (process, excerpt->processes)
        free(*process);
    GP_EACH (device, excerpt->devices)
        free(*device);
    free(excerpt->processes.items);
    free(excerpt->devices.items);
    free(excerpt->regions.items);
    free(excerpt->hotspots.items);
}
