#include "rules/plan/gain_note.h"

#include "analysis/phases.h"
#include "rules/gain.h"

#include <math.h>

/* A fix that gains under this share of its upper bound, at best, is off the critical path. */
#define NEXT_TO_NOTHING 0.05

static void append_recurring_phases(const struct gp_analysis *analysis, char **text)
{
    uint64_t count = gp_recurring_phases(analysis).count, named = 0;
    GP_EACH (row, analysis->phase_rows) {
        if (!gp_phase_recurs((*row)->phase))
            continue;
        named++;
        gp_append(text, "%s%s", named == 1 ? "" : named < count ? ", " : " and ", (*row)->name);
    }
}

char *gp_gain_note(const struct gp_analysis *analysis, const struct gp_finding *finding,
                   bool of_all_phases)
{
    bool simulated = !isnan(finding->predicted_step_ns);
    bool gains_nothing =
        !finding->predicted_gain_ns && finding->predicted_gain_high_share < GP_WORTHWHILE;
    if (simulated && (gains_nothing || gp_ratio(finding->predicted_gain_high_ns, finding->gain_ns) <
                                           NEXT_TO_NOTHING))
        return gp_format("almost none by itself, because other work sets the step's time.");
    char *text = gp_format("%s (%s to %s) of the ", GP_SHARE(finding->predicted_gain_share),
                           GP_SHARE(finding->predicted_gain_low_share),
                           GP_SHARE(finding->predicted_gain_high_share));
    if (of_all_phases) {
        gp_append(&text, "time in ");
        append_recurring_phases(analysis, &text);
    } else if (!analysis->devices.count || analysis->focus == GP_OTHER_PHASE) {
        gp_append(&text, "%s analysed", GP_TIME(gp_gain_span(analysis)));
    } else {
        gp_append(&text, "time in %s", finding->phase);
    }
    if (simulated)
        gp_append(&text, ". Median %s%sstep: %s → %s.", of_all_phases ? finding->phase : "",
                  of_all_phases ? " " : "", GP_TIME(finding->untraced_step_ns),
                  GP_TIME(finding->predicted_step_ns));
    else
        gp_append(&text, ". This is a rough estimate, not a simulation.");
    return text;
}
