#include "analysis/analysis.h"

#include "analysis/analyzer_set.h"
#include "analysis/communication/ranks.h"
#include "analysis/costs.h"
#include "analysis/devices.h"
#include "analysis/kernels/efficiency.h"
#include "analysis/kernels/kernels.h"
#include "analysis/overhead.h"
#include "analysis/phases.h"
#include "analysis/prediction/prediction.h"
#include "analysis/regions.h"
#include "analysis/roofline/roofline.h"
#include "analysis/run.h"
#include "analysis/slow_step/cause.h"
#include "analysis/sources/host_functions.h"
#include "analysis/sources/sources.h"
#include "base/error.h"
#include "base/parallel.h"
#include "base/progress.h"
#include "prescan/prescan.h"
#include "prescan/process_reader.h"

struct run {
    struct gp_analysis *analysis;
    const struct gp_listener *listener; /* or NULL */
    atomic_bool failed;
};

static void *analyse_process(void *context, size_t index)
{
    struct run *run = context;
    const struct gp_analysis *analysis = run->analysis;
    struct gp_process *process = analysis->job->processes.items[index];
    struct gp_analyzer_set *part = gp_analyzer_set_new(analysis->job);
    struct gp_event_sink other = {0};
    if (run->listener)
        other = run->listener->open(run->listener->context, analysis->job);
    else if (analysis->timeline)
        other = gp_timeline_sink(analysis->timeline, process);
    struct gp_collector *collector = gp_simulator_collector(analysis->simulator, process);
    struct gp_event_sink sink =
        gp_analyzer_set_sink(part, collector ? gp_collector_sink(collector, other) : other);
    if (!gp_model_run(&analysis->model, process, &sink))
        run->failed = true;
    gp_collector_free(collector);
    if (run->listener)
        run->listener->close(&other);
    return part;
}

static void merge_process(void *context, size_t index, void *part)
{
    (void)index;
    gp_analyzer_set_merge(((struct run *)context)->analysis->analyzers, part);
}

static void join_incidents(struct gp_analysis *analysis)
{
    GP_EACH (each, analysis->incidents) {
        struct gp_incident_row *incident = *each;
        const struct gp_incident_row *worst = analysis->failure;
        if (incident->last_finished.type)
            incident->last_finished.name =
                gp_kernel_row_of(analysis, incident->last_finished.type->id)->short_name;
        if (incident->kind >= GP_HANG &&
            (!worst || incident->kind > worst->kind ||
             (incident->kind == worst->kind && incident->time_ns < worst->time_ns)))
            analysis->failure = incident;
    }
}

bool gp_analysis_focus(struct gp_analysis *analysis, enum gp_phase focus)
{
    static const struct gp_steps_row no_steps;
    memset(&analysis->focus, 0, sizeof *analysis - offsetof(struct gp_analysis, focus));
    analysis->focus = focus;
    analysis->tables.count = analysis->analyzers_tables;
    const gp_result_tables *run = &analysis->tables, *phase = gp_phase_tables(analysis);
    gp_steps_rows steps = GP_ROWS_OF(phase, gp_steps_row);
    analysis->steps = steps.count ? steps.items[0] : &no_steps;
    analysis->gaps = GP_ROWS_OF(phase, gp_gap_row);
    analysis->trust = GP_ROWS_OF(run, gp_trust_row).items[0];
    analysis->processes = GP_ROWS_OF(run, gp_process_row);
    analysis->kernels = GP_ROWS_OF(run, gp_kernel_row);
    analysis->copies = GP_ROWS_OF(run, gp_copy_row);
    analysis->incidents = GP_ROWS_OF(run, gp_incident_row);
    analysis->regions = GP_ROWS_OF(run, gp_region_row);
    analysis->ranges = GP_ROWS_OF(run, gp_range_row);
    GP_NEW_SINGLE(analysis, gp_steady_row, analysis->steady);
    GP_NEW_SINGLE(analysis, gp_summary_row, analysis->summary);

    gp_devices_join(analysis);
    gp_run_join(analysis);
    gp_kernels_join(analysis);
    gp_sources_join(analysis);
    gp_roofline_join(analysis);
    gp_kernels_conclude(analysis);
    gp_roofline_take_kernel_bounds(analysis);
    gp_host_functions_join(analysis);
    gp_costs_join(analysis);
    gp_regions_join(analysis);
    gp_ranks_join(analysis);
    join_incidents(analysis);
    gp_overhead_join(analysis);
    gp_prediction_join(analysis);
    return gp_efficiency_join(analysis);
}

static bool analyse(struct gp_analysis *analysis, gp_inputs *inputs,
                    const struct gp_options *options, struct gp_timeline_request timeline,
                    const struct gp_listener *listener)
{
    struct gp_job *job = GP_NEW(struct gp_job);
    bool scanned = gp_prescan(job, inputs, options);
    *analysis = (struct gp_analysis){job, gp_model_new(job), .analyzers = gp_analyzer_set_new(job)};
    if (!scanned)
        return false;
    analysis->timeline = timeline.lanes ? gp_timeline_new(job, timeline) : NULL;
    analysis->simulator = gp_simulator_new(job);

    struct run run = {analysis, listener};
    gp_reading_begin(job, "Analysing");
    gp_parallel_run(&(struct gp_jobs){job->processes.count, &run, analyse_process, merge_process});
    gp_progress_end();
    if (run.failed)
        return false;
    gp_simulator_finish(analysis->simulator);
    gp_analyzer_set_finish(analysis->analyzers, &analysis->tables, analysis->phases);
    if (options->range && !GP_ROWS_OF(&analysis->tables, gp_trust_row).items[0]->found_range)
        return gp_error("there is no range named \"%s\"; `--view ranges` lists them.",
                        options->range);
    gp_phases_join(analysis);
    if (!gp_slow_step_join(analysis))
        return false;
    analysis->analyzers_tables = analysis->tables.count;
    if (!gp_analysis_focus(analysis, job->focus))
        return false;
    GP_EACH (incident, analysis->incidents)
        if (analysis->timeline)
            gp_lanes_add_incident(&analysis->timeline->processes[(*incident)->process->index].lanes,
                                  *incident);
    return true;
}

bool gp_analysis_run(struct gp_analysis *analysis, gp_inputs *inputs,
                     const struct gp_options *options, struct gp_timeline_request timeline)
{
    return analyse(analysis, inputs, options, timeline, NULL);
}

bool gp_analysis_run_beside(struct gp_analysis *analysis, gp_inputs *inputs,
                            const struct gp_options *options, const struct gp_listener *listener)
{
    return analyse(analysis, inputs, options, GP_NO_TIMELINE, listener);
}

bool gp_analysis_send_events(const struct gp_analysis *analysis, size_t first, size_t count,
                             const struct gp_event_sink *sink)
{
    bool ok = true;
    gp_reading_begin(analysis->job, "Writing");
    for (size_t i = first; ok && i < first + count; i++)
        ok = gp_model_run(&analysis->model, analysis->job->processes.items[i], sink);
    gp_progress_end();
    return ok;
}

void gp_analysis_free(struct gp_analysis *analysis)
{
    if (!analysis->job)
        return;
    for (int phase = 0; phase < GP_PHASE_COUNT; phase++)
        free(analysis->phases[phase].items);
    free(analysis->tables.items);
    gp_pool_free(&analysis->pool);
    gp_timeline_free(analysis->timeline);
    gp_simulator_free(analysis->simulator);
    gp_analyzer_set_free(analysis->analyzers);
    gp_model_free(&analysis->model);
    gp_job_free(analysis->job);
    free(analysis->job);
}
