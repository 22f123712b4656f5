/* The GPU hung or faulted. */
#include "base/names.h"
#include "rules/rules.h"

static char *advise_on_hang(const struct gp_analysis *analysis, const struct gp_unfinished *kernel)
{
    if (!gp_name_communicates(kernel->name))
        return gp_format(
            "Look in it for a loop that cannot end, or for a barrier or flag that some "
            "thread never reaches. If it is only long, raise GPUPROBE_STALL.");
    char *text = gp_format("A collective waits for every rank, so the fault is in one that never "
                           "joined it");
    int named = 0;
    GP_EACH (rank, analysis->ranks) {
        const struct gp_incident *incident = &rank->process->incident;
        if ((incident->kind != GP_HANG ||
             !gp_name_communicates(incident->unfinished.items[0].name)) &&
            named++ < 8)
            gp_append(&text, "%s %ld", named > 1 ? "," : ". Not waiting in one: rank", rank->rank);
    }
    gp_append(&text, "%s.", named > 8 ? " and more" : "");
    return text;
}

void gp_rule_incident(const struct gp_analysis *analysis, gp_findings *findings)
{
    const struct gp_process *process = gp_failed_process(analysis);
    if (!process)
        return;
    const struct gp_incident *incident = &process->incident;
    const struct gp_unfinished *kernel = incident->unfinished.items;
    bool hang = incident->kind == GP_HANG && kernel;
    bool is_alone = incident->unfinished.count == 1 && !incident->paused;
    *GP_ADD(*findings) = (struct gp_finding){
        hang ? "hung-kernel" : "device-fault",
        hang ? "A kernel did not finish" : "The GPU faulted",
        .failure = true,
        .basis = GP_MEASURED,
        .evidence = gp_format("%s", analysis->verdict.summary),
        .advice =
            hang ? advise_on_hang(analysis, kernel)
                 : gp_format("The call that returns the error is seldom its cause. Run under "
                             "compute-sanitizer, or with CUDA_LAUNCH_BLOCKING=1, to tell which "
                             "of the kernels in flight it was."),
        .subject = kernel && (hang || is_alone) ? kernel->name : NULL,
        .place = hang ? kernel->place : incident->place,
        .example = {process, hang ? kernel->earliest : incident->time, GP_MS},
    };
}
