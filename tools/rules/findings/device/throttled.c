/* The GPU slowed its clock for heat or at the hardware's demand. A GPU held at its power limit is
 * only working hard, so the report mentions that and makes no finding of it. */
#include "rules/finding.h"

#include <math.h>

void gp_rule_throttled(const struct gp_analysis *analysis, gp_finding_list *findings)
{
    double lost_ns = 0, worst_ns = 0;
    const struct gp_device_row *worst = NULL;
    GP_EACH (each, analysis->devices) {
        const struct gp_readings *readings = &(*each)->readings;
        double ns = (double)(*each)->steady_split_ns.parts[GP_PART_COMPUTE] *
                    (1 - gp_mean_of(readings->sm_mhz) / gp_mean_of(readings->max_sm_mhz));
        if (!(fmax(gp_mean_of(readings->hot), gp_mean_of(readings->slowed)) >=
              GP_THROTTLED_OFTEN) ||
            !(ns > 0))
            continue;
        lost_ns += ns;
        if (ns > worst_ns) {
            worst_ns = ns;
            worst = *each;
        }
    }
    struct gp_finding *finding =
        worst ? gp_rule_propose(analysis, findings, "throttled", "The GPU's clock is throttled",
                                GP_PART_COMPUTE, gp_round_down(lost_ns))
              : NULL;
    if (!finding)
        return;
    const struct gp_readings *readings = &worst->readings;
    bool hot = gp_mean_of(readings->hot) >= GP_THROTTLED_OFTEN;
    finding->evidence = gp_format("GPU %d ran at %.0f of %.0f MHz, with %s in %s of the readings.",
                                  (int)worst->gpu->limits.id, gp_mean_of(readings->sm_mhz),
                                  gp_mean_of(readings->max_sm_mhz),
                                  hot ? "thermal throttling" : "a hardware slowdown",
                                  GP_SHARE(gp_mean_of(hot ? readings->hot : readings->slowed)));
    finding->advice = gp_format(
        "The cause is the machine, not the program. Have its %s checked, or use another machine.",
        hot ? "cooling" : "power supply");
}
