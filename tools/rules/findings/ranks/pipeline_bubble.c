/* The stages of a pipeline wait for one another's sends, with no kernel beside that. */
#include "rules/finding.h"

void gp_rule_pipeline_bubble(const struct gp_analysis *analysis, gp_finding_list *findings)
{
    const struct gp_communication_row *all = analysis->communication;
    const struct gp_device_row *least = NULL, *most = NULL;
    GP_EACH (device, analysis->devices) {
        uint64_t ns = (*device)->communication.steady.bubble_ns;
        least = !least || ns < least->communication.steady.bubble_ns ? *device : least;
        most = !most || ns > most->communication.steady.bubble_ns ? *device : most;
    }
    if (!most)
        return;
    /* What the others wait beyond the straggler's own bubble is that finding's. */
    uint64_t ns = all->straggler
                      ? gp_device_row_of(analysis, all->straggler)->communication.steady.bubble_ns *
                            analysis->devices.count
                      : all->steady.bubble_ns;
    struct gp_finding *finding =
        gp_rule_propose(analysis, findings, "pipeline-bubble", "The pipeline has bubbles",
                        GP_PART_COMMUNICATION, GP_MIN(ns, all->steady.bubble_ns));
    if (!finding)
        return;
    finding->example = most->communication.steady.longest_wait;
    finding->evidence = gp_format("GPUs wait in a send or a receive, with no other kernel running, "
                                  "for %s of the time: from %s on %s to %s on %s.",
                                  GP_SHARE(gp_rule_share(analysis, all->steady.bubble_ns)),
                                  GP_SHARE(gp_ratio(least->communication.steady.bubble_ns,
                                                    GP_OBSERVED(&least->steady_split_ns))),
                                  gp_gpu_words(analysis, least->gpu).text,
                                  GP_SHARE(gp_ratio(most->communication.steady.bubble_ns,
                                                    GP_OBSERVED(&most->steady_split_ns))),
                                  gp_gpu_words(analysis, most->gpu).text);
    finding->advice = gp_format(
        "With p stages and m microbatches, a stage waits for (p - 1) / (m + p - 1) of a step. Use "
        "more microbatches or fewer stages, or an interleaved or zero-bubble schedule. If these "
        "are exchanges between neighbours, compute the interior while they run.");
}
