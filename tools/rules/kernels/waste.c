#include "rules/kernels/waste.h"

#include "rules/kernels/busy_kernels.h"
#include "rules/kernels/waste_words.h"
#include "tables/kernels/words.h"

#include <math.h>

enum { MOST_FINDINGS = 3 };

/* A mended kernel reaches about this much of a peak. It was fitted to three on an H100. */
#define ATTAINABLE 0.88

#define GLOBAL (1u << GP_GLOBAL_LOAD | 1u << GP_GLOBAL_STORE | 1u << GP_GENERIC_ACCESS)

/* The instructions at fault, a bit for each enum gp_access. */
static const unsigned at_fault[GP_WASTES] = {[GP_UNCOALESCED] = GLOBAL,
                                             [GP_STRIDED] = GLOBAL,
                                             [GP_BANK_CONFLICTS] = 1u << GP_SHARED_ACCESS,
                                             [GP_SPILLS] = 1u << GP_LOCAL_ACCESS,
                                             [GP_IDLE_THREADS] = ~0u};

/* The line with the most samples on instructions of the kind at fault, or NULL. */
static const struct gp_line_share *line_at_fault(const struct gp_kernel_row *row)
{
    const struct gp_line_share *worst = NULL;
    uint64_t most = 0;
    GP_EACH (line, row->lines) {
        uint64_t samples = 0;
        for (unsigned access = 0; access < GP_ACCESSES; access++)
            samples += at_fault[row->traffic.waste] >> access & 1 ? line->accesses.of[access] : 0;
        worst = samples > most ? line : worst;
        most = GP_MAX(most, samples);
    }
    return worst;
}

/* The launch shapes of one kernel that have the same waste. */
struct suspect {
    const struct gp_kernel_row *largest;
    uint64_t ns, wasted_ns;
};

static struct suspect suspect_in(const struct gp_kernel_group *group, unsigned wanted)
{
    struct suspect suspect = {0};
    GP_EACH (row, group->rows)
        if (wanted >> (*row)->traffic.waste & 1 &&
            (*row)->steady_ns > (suspect.largest ? suspect.largest->steady_ns : 0))
            suspect.largest = *row;
    GP_EACH (row, group->rows) {
        if (!suspect.largest || (*row)->traffic.waste != suspect.largest->traffic.waste)
            continue;
        suspect.ns += (*row)->steady_ns;
        suspect.wasted_ns += gp_round_down((double)(*row)->steady_ns * (*row)->traffic.waste_share);
    }
    return suspect;
}

static int most_wasted_first(const void *a, const void *b)
{
    const struct suspect *x = a, *y = b;
    return x->wasted_ns != y->wasted_ns ? GP_ORDER(y->wasted_ns, x->wasted_ns)
                                        : GP_ORDER(x->largest->id, y->largest->id);
}

void gp_waste_expect(struct gp_finding *finding, const struct gp_kernel_row *row, double share)
{
    double likely = fmax(1 - (1 - share) / ATTAINABLE, 0);
    double worst = likely / 2;
    /* A library's kernel cannot be tuned, and other inputs may not help it at all. */
    if (gp_is_librarys_kernel(row) && !gp_waste_is_of_layout(row)) {
        likely = worst;
        worst = 0;
    }
    gp_rule_expect(finding, (struct gp_step_change){
                                GP_TARGET_KERNELS, {worst, likely, share}, .kernel = row->type});
}

static void describe(const struct gp_analysis *analysis, struct gp_finding *finding,
                     const struct suspect *suspect)
{
    const struct gp_kernel_row *row = suspect->largest;
    const struct gp_line_share *line = line_at_fault(row);
    bool computes = row->traffic.waste == GP_IDLE_THREADS;
    char *waste = gp_waste_evidence(row);
    finding->subject = row->short_name;
    finding->site = line ? line->site : gp_rule_users_line(row->site);
    finding->example = row->example;
    finding->next = NULL;
    finding->evidence =
        gp_format("%s takes %s of the time, with %s at %s of peak. It %s.", row->short_name,
                  GP_SHARE(gp_rule_share(analysis, suspect->ns)),
                  computes ? gp_sm_unit_words(row->sm_unit) : row->memory_unit,
                  GP_SHARE(computes ? row->sm_throughput : row->memory_throughput), waste);
    if (line)
        gp_append(&finding->evidence, " That line has %s of its samples (see --view stalls).",
                  GP_SHARE(line->share));
    else if (finding->site)
        gp_append(&finding->evidence,
                  " That line launches it. For lines inside the kernel, see --view stalls.");
    gp_finding_name_operator(analysis, finding, row, "The kernel");
    finding->advice = gp_format("%s", gp_waste_advice(row));
    free(waste);
}

void gp_waste_propose(const struct gp_analysis *analysis, gp_finding_list *findings, const char *id,
                      unsigned wanted)
{
    if (gp_rule_kernels_overlap(analysis))
        return;
    GP_LIST(struct suspect) suspects = {0};
    GP_EACH (group, analysis->steady_groups) {
        struct suspect suspect = suspect_in(*group, wanted);
        if (suspect.largest &&
            (gp_waste_is_of_layout(suspect.largest) || !gp_is_librarys_kernel(suspect.largest)))
            *GP_ADD(suspects) = suspect;
    }
    GP_SORT(suspects, most_wasted_first);
    suspects.count = GP_MIN(suspects.count, MOST_FINDINGS);
    GP_EACH (suspect, suspects) {
        struct gp_finding *finding =
            gp_rule_propose(analysis, findings, id, gp_waste_title(suspect->largest),
                            GP_PART_COMPUTE, suspect->wasted_ns);
        if (!finding)
            break;
        describe(analysis, finding, suspect);
        GP_EACH (row, suspect->largest->group->rows)
            if ((*row)->traffic.waste == suspect->largest->traffic.waste)
                gp_waste_expect(finding, *row, (*row)->traffic.waste_share);
    }
    free(suspects.items);
}
