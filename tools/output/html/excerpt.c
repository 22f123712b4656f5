#include "output/html/excerpt.h"

#include "output/published.h"

/* Each region has a cell for each rank. */
enum { CELLS_FOR_A_ROW = 64, FEWEST_REGIONS = 8 };

enum { FULL_INCIDENTS = 8, MOST_INPUTS = 50 };

/* Puts a list in the place of a table's rows, and keeps the list. */
#define REPLACE(excerpt, row, list)                                                     \
    replace(excerpt, row##_table()->name, gp_pool_keep(&(excerpt)->pool, (list).items), \
            (list).count)

/* Adds a copy of a row to a list, and returns it. */
#define ADD_COPY(excerpt, list, row) \
    (*GP_ADD(list) = memcpy(GP_POOL_NEW(&(excerpt)->pool, __typeof__(*(row))), row, sizeof *(row)))

static void replace(struct gp_excerpt *excerpt, const char *name, void *rows, size_t count)
{
    GP_EACH (table, excerpt->tables)
        if (!strcmp(table->type->name, name))
            *table = (struct gp_result_table){table->type, rows, count};
}

static int longest_first(const void *a, const void *b)
{
    const struct gp_region_row *x = *(struct gp_region_row *const *)a,
                               *y = *(struct gp_region_row *const *)b;
    int order = GP_ORDER(y->durations.total, x->durations.total);
    return order ? order : GP_ORDER(x->index, y->index);
}

static size_t keep_with_parents(bool *kept, const struct gp_region_row *region)
{
    size_t added = 0;
    for (; region && !kept[region->index]; region = region->parent, added++)
        kept[region->index] = true;
    return added;
}

/* Takes turns among the hotspots, the imbalances and the longest. */
static void choose_regions(struct gp_excerpt *excerpt, const struct gp_analysis *whole, size_t most)
{
    gp_region_rows longest = {0}, regions = {0};
    gp_hotspot_rows hotspots = {0};
    GP_EACH (region, whole->regions)
        *GP_ADD(longest) = *region;
    GP_SORT(longest, longest_first);
    bool *kept = gp_allocate(longest.count + 1, sizeof *kept);
    size_t count = keep_with_parents(kept, whole->summary->worst);
    for (size_t i = 0; i < longest.count && count < most; i++) {
        count += keep_with_parents(kept, longest.items[i]);
        if (i < whole->hotspots.count)
            count += keep_with_parents(kept, whole->hotspots.items[i]->region);
        if (i < whole->imbalances.count)
            count += keep_with_parents(kept, whole->imbalances.items[i]);
    }
    GP_EACH (region, whole->regions)
        if (kept[(*region)->index])
            *GP_ADD(regions) = *region;
    GP_EACH (hotspot, whole->hotspots)
        if (kept[(*hotspot)->region->index])
            *GP_ADD(hotspots) = *hotspot;
    REPLACE(excerpt, gp_region_row, regions);
    REPLACE(excerpt, gp_hotspot_row, hotspots);
    free(kept);
    free(longest.items);
}

/* The page shows modules by their groups. */
static void trim_tensors(struct gp_tensor_moment *moment, size_t rows)
{
    moment->lines.count = GP_MIN(moment->lines.count, rows);
    moment->module_groups.count = GP_MIN(moment->module_groups.count, rows);
    moment->modules.count = 0;
}

/* These keep their order and their number, and lose the lists that grow with the job. */
static void trim_processes(struct gp_excerpt *excerpt, const struct gp_analysis *whole, size_t rows)
{
    size_t holders = GP_MAX(4 * rows / GP_MAX(whole->devices.count, 1), 1);
    gp_process_rows processes = {0};
    gp_incident_rows incidents = {0};
    gp_device_rows devices = {0};
    GP_EACH (process, whole->processes) {
        struct gp_process_row *copy = ADD_COPY(excerpt, processes, *process);
        copy->threads.count = 0;
        copy->meta = processes.count == 1 ? copy->meta : NULL;
    }
    GP_EACH (incident, whole->incidents) {
        struct gp_incident_row *copy = ADD_COPY(excerpt, incidents, *incident);
        if (incidents.count > FULL_INCIDENTS && *incident != whole->failure)
            copy->unfinished.count = copy->threads.count = 0;
    }
    GP_EACH (device, whole->devices) {
        struct gp_device_row *copy = ADD_COPY(excerpt, devices, *device);
        copy->activity.streams.count = 0;
        copy->memory.at_peak.count = GP_MIN(copy->memory.at_peak.count, holders);
        trim_tensors(&copy->memory.tensors.at_peak, holders);
        trim_tensors(&copy->memory.tensors.at_failure.moment, holders);
    }
    REPLACE(excerpt, gp_process_row, processes);
    REPLACE(excerpt, gp_incident_row, incidents);
    REPLACE(excerpt, gp_device_row, devices);
    replace(excerpt, gp_rank_row_table()->name, whole->ranks.items, whole->ranks.count);
}

/* The page shows operators by their groups, and modules in the flame graph. */
static void trim_sources(struct gp_excerpt *excerpt, const struct gp_analysis *whole, size_t rows)
{
    gp_operator_groups groups = {0};
    for (size_t i = 0; i < GP_MIN(whole->operator_groups.count, rows); i++) {
        struct gp_operator_group *copy = ADD_COPY(excerpt, groups, whole->operator_groups.items[i]);
        copy->inputs.count = GP_MIN(copy->inputs.count, MOST_INPUTS);
    }
    REPLACE(excerpt, gp_operator_group, groups);
    replace(excerpt, gp_operator_row_table()->name, NULL, 0);
    replace(excerpt, gp_module_row_table()->name, NULL, 0);
    replace(excerpt, gp_module_group_table()->name, NULL, 0);
}

struct gp_excerpt gp_excerpt_of(const struct gp_analysis *analysis, size_t rows)
{
    struct gp_excerpt excerpt = {gp_published_tables(analysis)};
    GP_EACH (table, excerpt.tables)
        table->count = GP_MIN(table->count, rows);
    size_t by_cells = rows * CELLS_FOR_A_ROW / GP_MAX(analysis->ranks.count, 1);
    choose_regions(&excerpt, analysis, GP_MIN(rows, GP_MAX(by_cells, FEWEST_REGIONS)));
    trim_processes(&excerpt, analysis, rows);
    trim_sources(&excerpt, analysis, rows);
    replace(&excerpt, gp_finding_table()->name, analysis->findings.items, analysis->findings.count);
    /* They are in no order of size, so the first of them would mislead. */
    replace(&excerpt, gp_idle_site_row_table()->name, analysis->idle_sites.items,
            analysis->idle_sites.count > 4 * rows ? 0 : analysis->idle_sites.count);
    return excerpt;
}

void gp_excerpt_free(struct gp_excerpt *excerpt)
{
    free(excerpt->tables.items);
    gp_pool_free(&excerpt->pool);
}
