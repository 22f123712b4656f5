/* How well pooled counter samples stand in for a shape's own. For each shape that is measured by
 * its own samples, it runs the analyzer again without them, and compares the two answers.
 *
 *     pooling TRACE... */
#include "analysis/analysis.h"
#include "analysis/kernels/bounds.h"
#include "analyzers/analyzer.h"
#include "input/files/files.h"

#include <math.h>
#include <stdio.h>

extern const struct gp_analyzer gp_counters_analyzer;

struct trial {
    const struct gp_kernel_type *left_out;
    void *state;
};

struct throughputs {
    double sm, memory;
};

static struct throughputs throughputs_of(const struct gp_metrics *metrics)
{
    static const enum gp_metric sm[] = {GP_METRIC_sm,     GP_METRIC_issue, GP_METRIC_tensor,
                                        GP_METRIC_fp64,   GP_METRIC_fp32,  GP_METRIC_alu,
                                        GP_METRIC_special},
                                memory[] = {GP_METRIC_dram, GP_METRIC_l2, GP_METRIC_l1,
                                            GP_METRIC_shared};
    struct throughputs found = {NAN, NAN};
    for (size_t i = 0; i < GP_COUNT(sm); i++)
        found.sm = fmax(found.sm, metrics->of[sm[i]]);
    for (size_t i = 0; i < GP_COUNT(memory); i++)
        found.memory = fmax(found.memory, metrics->of[memory[i]]);
    return found;
}

static void take(void *context, const struct gp_event *event)
{
    const struct trial *trial = context;
    struct gp_event copy = *event;
    struct gp_sample_event sample;
    if (event->kind == GP_EVENT_SAMPLE && event->sample->latest->kernel == trial->left_out) {
        sample = *event->sample;
        sample.overlap_ns = 0;
        copy.sample = &sample;
    }
    gp_counters_analyzer.event(trial->state, &copy, event->stretch);
}

/* NaN if no similar shape has samples. */
static struct throughputs without_own_samples(const struct gp_analysis *analysis,
                                              const struct gp_kernel_type *type)
{
    const struct gp_analyzer *analyzer = &gp_counters_analyzer;
    void *all = analyzer->create(analysis->job);
    for (size_t i = 0; i < analysis->job->processes.count; i++) {
        struct trial trial = {type, analyzer->create(analysis->job)};
        if (!gp_analysis_send_events(analysis, i, 1,
                                     &(struct gp_event_sink){analyzer->events, take, &trial}))
            exit(2);
        analyzer->merge(all, trial.state);
        analyzer->destroy(trial.state);
    }
    gp_result_tables tables = {0};
    analyzer->finish(all, &tables);
    struct throughputs found = {NAN, NAN};
    gp_kernel_counterss rows = GP_ROWS_OF(&tables, gp_kernel_counters);
    GP_EACH (row, rows)
        if ((*row)->type == type)
            found = throughputs_of(&(*row)->of_launch);
    free(tables.items);
    analyzer->destroy(all);
    return found;
}

static void judge(const struct gp_analysis *analysis, const char *path)
{
    struct gp_mean same = {0}, sm = {0}, memory = {0}, far = {0};
    size_t shapes = 0;
    GP_EACH (each, analysis->kernels) {
        const struct gp_kernel_row *row = *each;
        if (row->basis != GP_MEASURED || row->pooled_share > 0 || row->group->shapes < 2)
            continue;
        struct throughputs own = throughputs_of(&row->metrics),
                           pooled = without_own_samples(analysis, row->type);
        if (isnan(pooled.sm))
            continue;
        double ns = (double)row->own_ns,
               errors[] = {fabs(pooled.sm - own.sm), fabs(pooled.memory - own.memory)};
        shapes++;
        gp_mean_add(&same,
                    gp_bound_by_throughput(own.sm, own.memory) ==
                        gp_bound_by_throughput(pooled.sm, pooled.memory),
                    ns);
        gp_mean_add(&sm, errors[0], ns);
        gp_mean_add(&memory, errors[1], ns);
        gp_mean_add(&far, fmax(errors[0], errors[1]) > 0.1, ns);
    }
    printf("| %s | %.0f%% | %.0f%% | %zu |", basename(path), 100 * analysis->trust->measured_share,
           100 * analysis->trust->pooled_share, shapes);
    if (shapes)
        printf(" %.0f%% | %.1f | %.1f | %.1f%% |\n", 100 * gp_mean_of(same), 100 * gp_mean_of(sm),
               100 * gp_mean_of(memory), 100 * gp_mean_of(far));
    else
        puts(" | | | |");
}

int main(int count, char **arguments)
{
    puts("| Trace | Covered | By pooling | Shapes left out | Same bound | SM error | Memory error "
         "| Over 10 points |\n|---|---|---|---|---|---|---|---|");
    bool ok = true;
    for (int i = 1; ok && i < count; i++) {
        gp_inputs inputs = {0};
        struct gp_analysis analysis = {0};
        ok = gp_files_add(&inputs, arguments[i]) &&
             gp_analysis_run(&analysis, &inputs, &GP_DEFAULT_OPTIONS, GP_NO_TIMELINE);
        if (ok)
            judge(&analysis, arguments[i]);
        gp_analysis_free(&analysis);
        gp_files_close(&inputs);
    }
    return ok ? 0 : 2;
}
