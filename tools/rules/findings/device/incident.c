/* The GPU hung or faulted. */
#include "analysis/communication/stuck.h"
#include "rules/finding.h"

static bool waits_in_collective(const struct gp_analysis *analysis,
                                const struct gp_process *process)
{
    GP_EACH (incident, analysis->incidents)
        if ((*incident)->process == process)
            return (*incident)->kind == GP_HANG &&
                   gp_communication_of_kernel((*incident)->unfinished.items->name);
    return false;
}

static char *advise_on_hang(const struct gp_analysis *analysis, const struct gp_unfinished *kernel)
{
    if (!gp_communication_of_kernel(kernel->name))
        return gp_format(
            "Look in that kernel for a loop that cannot end, or for a barrier or flag that some "
            "thread never reaches. If it is just a long kernel, raise GPUPROBE_STALL.");
    char *text = gp_format(
        "A collective waits for every rank, so the problem is in a rank that never joined it");
    int named = 0;
    GP_EACH (rank, analysis->job->ranks)
        if (!waits_in_collective(analysis, *rank) && named++ < 8)
            gp_append(&text, "%s %ld", named > 1 ? "," : ". Not waiting in a collective: rank",
                      (*rank)->rank);
    gp_append(&text, "%s.", named > 8 ? " and more" : "");
    return text;
}

void gp_rule_incident(const struct gp_analysis *analysis, gp_finding_list *findings)
{
    const struct gp_incident_row *incident = analysis->failure;
    if (!incident || gp_hung_collective(analysis))
        return;
    const struct gp_unfinished *kernel = incident->unfinished.items;
    bool hang = incident->kind == GP_HANG && kernel;
    bool is_alone = incident->unfinished.count == 1 && !incident->paused;
    *GP_ADD(*findings) = (struct gp_finding){
        hang ? "hung-kernel" : "device-fault",
        hang ? "A kernel did not finish" : "The GPU faulted",
        .basis = GP_MEASURED,
        .evidence = gp_format("%s", analysis->verdict->summary),
        .advice =
            hang ? advise_on_hang(analysis, kernel)
                 : gp_format(
                       "The call that returns the error is rarely its cause. To find the faulty "
                       "kernel, run under compute-sanitizer or with CUDA_LAUNCH_BLOCKING=1."),
        .subject = kernel && (hang || is_alone) ? kernel->name : NULL,
        .site = hang ? kernel->site : incident->site,
        .example = {incident->process, hang ? kernel->earliest_start_ns : incident->time_ns, GP_MS},
    };
}
