/* Large copies of pinned memory that take turns with kernels, when they could run beside them. */
#include "rules/finding.h"

/* One with no kernels, that has most of the copying. */
static bool has_copy_stream(const struct gp_analysis *analysis)
{
    uint64_t ns = 0;
    GP_EACH (device, analysis->devices)
        GP_EACH (stream, (*device)->activity.streams)
            ns += stream->kernels ? 0 : stream->busy_ns;
    return ns > analysis->whole.parts[GP_PART_COPIES] / 2;
}

void gp_rule_serial_copies(const struct gp_analysis *analysis, gp_finding_list *findings)
{
    /* A copy can hide only behind a kernel that has none beside it yet. */
    struct gp_cost_total copies = analysis->costs[GP_COST_SERIAL_COPY];
    uint64_t kernels = analysis->steady->split.parts[GP_PART_COMPUTE];
    uint64_t free_kernels = kernels - GP_MIN(kernels, analysis->costs[GP_COST_HIDDEN_COPY].ns);
    struct gp_finding *finding =
        gp_rule_propose(analysis, findings, "serial-copies", "Copies that could overlap kernels",
                        GP_PART_COPIES, GP_MIN(copies.ns, free_kernels));
    if (!finding)
        return;
    finding->evidence = gp_format("Copies of pinned memory run alone %s of the time (%s), and "
                                  "kernels run alone %s of the time.",
                                  GP_SHARE(gp_rule_share(analysis, copies.ns)),
                                  gp_rule_rate(analysis, copies.count).text,
                                  GP_SHARE(gp_rule_share(analysis, free_kernels)));
    finding->advice = gp_format(
        "%s",
        has_copy_stream(analysis)
            ? "The copies have a stream of their own, but still do not overlap with the kernels. "
              "Start each copy one step ahead, into a second buffer, and wait for it only where it "
              "is used."
            : "Copy the next batch on a second stream, into a second buffer, while the kernels "
              "work on this one.");
    gp_rule_expect(finding,
                   (struct gp_step_change){GP_TARGET_SERIAL_COPIES, GP_SAVED_BY_OVERLAPPING});
    gp_rule_locate(analysis, finding, GP_COST_SERIAL_COPY, GP_OF_A_LINE);
}
