#include "analysis/analysis.h"

#include "analysis/efficiency.h"
#include "analysis/pass.h"
#include "analysis/ranks.h"
#include "analysis/reading.h"
#include "analysis/release.h"
#include "analysis/verdict.h"
#include "base/error.h"
#include "base/parallel.h"
#include "base/progress.h"

struct job {
    struct gp_analysis *analysis;
    struct gp_analysis blank; /* as it was before any process was folded in */
    bool failed, range_found;
};

static void *walk(void *context, size_t index)
{
    const struct job *job = context;
    return gp_pass_walk(&job->blank, job->analysis, job->blank.processes.items[index], NULL);
}

static void fold(void *context, size_t index, void *result)
{
    (void)index;
    struct job *job = context;
    struct gp_pass *pass = result;
    job->failed |= pass->failed;
    job->range_found |= pass->range_found;
    gp_pass_fold(pass, job->analysis);
    gp_pass_free(pass);
}

bool gp_analysis_run(struct gp_analysis *analysis, gp_inputs *inputs,
                     const struct gp_options *options)
{
    *analysis = (struct gp_analysis){*options, gp_catalog_new(), .trust.clean_end = true,
                                     .place_book = gp_places_new()};
    if (!gp_survey(analysis, inputs))
        return false;
    gp_ranks_count(analysis);
    gp_timeline_plan(analysis);

    struct job job = {analysis, *analysis};
    gp_reading_begin(analysis, "Analysing");
    gp_parallel_run(&(struct gp_jobs){analysis->processes.count, &job, walk, fold});
    gp_progress_end();

    gp_kernels_end(analysis);
    gp_tree_end(analysis);
    gp_places_end(analysis);
    gp_calls_end(analysis);
    gp_ranks_conclude(analysis);
    analysis->trust.past_limits += gp_catalog_overflow(analysis->catalog);
    if (!job.failed && options->range && !job.range_found)
        return gp_error("there is no range named \"%s\"; `--view ranges` lists them.",
                        options->range);
    gp_verdict_conclude(analysis);
    return !job.failed && gp_efficiency_conclude(analysis);
}

void gp_analysis_free(struct gp_analysis *analysis)
{
    GP_EACH (process, analysis->processes) {
        gp_process_release(*process);
        free(*process);
    }
    gp_measures_release(analysis);
    gp_places_free(analysis->place_book);
    gp_catalog_free(analysis->catalog);
    if (analysis->collectives)
        free(analysis->collectives->list.items);
    free(analysis->collectives);
    free(analysis->processes.items);
    free(analysis->ranks.items);
    free(analysis->missing_ranks);
    free(analysis->verdict.summary);
}
