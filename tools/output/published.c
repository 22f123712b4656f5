#include "output/published.h"

#include "analysis/analyzer_set.h"
#include "tables/run.h"
#include "tables/slow_step.h"

static void add(gp_table_types *types, const struct gp_table_type *type)
{
    GP_EACH (other, *types)
        if (!strcmp((*other)->name, type->name))
            return;
    if (type->columns)
        *GP_ADD(*types) = type;
}

/* An analyzer says what tables it has by finishing, which it can do on no events. */
static void add_analyzers(gp_table_types *types)
{
    struct gp_job job = {.catalog = gp_catalog_new()};
    gp_result_tables run = {0}, phases[GP_PHASE_COUNT] = {0};
    struct gp_analyzer_set *analyzers = gp_analyzer_set_new(&job);
    gp_analyzer_set_finish(analyzers, &run, phases);
    GP_EACH (table, run)
        add(types, table->type);
    GP_EACH (table, phases[0])
        add(types, table->type);
    for (int phase = 0; phase < GP_PHASE_COUNT; phase++)
        free(phases[phase].items);
    free(run.items);
    gp_analyzer_set_free(analyzers);
    gp_job_free(&job);
}

gp_table_types gp_published_types(void)
{
    const struct gp_table_type *const in_order[] = {
        gp_trust_row_table(),         gp_verdict_row_table(),    gp_incident_row_table(),
        gp_finding_table(),           gp_caveat_row_table(),     gp_steady_row_table(),
        gp_steps_row_table(),         gp_phase_row_table(),      gp_device_row_table(),
        gp_split_row_table(),         gp_kernel_row_table(),     gp_kernel_group_table(),
        gp_copy_row_table(),          gp_summary_row_table(),    gp_region_row_table(),
        gp_hotspot_row_table(),       gp_range_row_table(),      gp_rank_row_table(),
        gp_communication_row_table(), gp_collective_row_table(), gp_stuck_row_table(),
        gp_gap_row_table(),           gp_idle_site_row_table(),  gp_process_row_table(),
        gp_operator_row_table(),      gp_operator_group_table(), gp_module_row_table(),
        gp_line_row_table(),          gp_host_row_table()};
    gp_table_types types = {0};
    for (size_t i = 0; i < GP_COUNT(in_order); i++)
        add(&types, in_order[i]);
    add_analyzers(&types);
    add(&types, gp_run_row_table());
    add(&types, gp_prediction_row_table());
    add(&types, gp_path_row_table());
    add(&types, gp_kept_step_table());
    add(&types, gp_step_difference_table());
    add(&types, gp_module_group_table());
    return types;
}

gp_result_tables gp_published_tables(const struct gp_analysis *analysis)
{
    gp_result_tables tables = {0};
    gp_table_types types = gp_published_types();
    GP_EACH (type, types) {
        struct gp_result_table table = gp_table_named(&analysis->tables, (*type)->name);
        *GP_ADD(tables) =
            table.type ? table : gp_table_named(gp_phase_tables(analysis), (*type)->name);
    }
    free(types.items);
    return tables;
}
