#include "rules/verdict/without_findings.h"

#include "analysis/kernels/bounds.h"
#include "base/names/kernel_families.h"
#include "rules/finding.h"
#include "rules/kernels/kernel_signs.h"
#include "rules/verdict/blind_spots.h"

/* A well tuned job is this busy, and has this much of its kernel time near a useful peak. */
#define WELL_BUSY 0.9
#define MOSTLY 0.75

#define WORTH_NAMING 0.2

/* What a kernel's time says of how well the job is tuned. */
enum use { USEFUL, FUSABLE, TF32, PLAIN_ARITHMETIC, OTHER, USES };

static const char *const use_words[USES] = {
    [USEFUL] = "is near the peak of the tensor cores or DRAM",
    [FUSABLE] = "is near DRAM's peak, but in simple kernels that fusion can remove",
    [TF32] = "is near the tensor cores' peak in TF32, which is half that of a 16-bit type",
    [PLAIN_ARITHMETIC] = "is near the FP32 or FP64 peak, where lower precision may be faster",
    [OTHER] = "stays under 80% of the tensor core, DRAM, FP32 and FP64 peaks"};

/* A framework runs each such operator as a kernel of its own, unless it is compiled. */
static bool is_fusable(const struct gp_analysis *analysis, const struct gp_kernel_row *row)
{
    enum gp_family family = row->group->family;
    return gp_rule_is_python(analysis) &&
           (family == GP_FAMILY_ELEMENTWISE || family == GP_FAMILY_CAST_OR_COPY ||
            family == GP_FAMILY_OPTIMIZER || family == GP_FAMILY_NORMALISATION ||
            family == GP_FAMILY_REDUCTION) &&
           !strstr(row->name, "triton_") && !strstr(row->name, "fusion");
}

static enum use use_of(const struct gp_analysis *analysis, const struct gp_kernel_row *row)
{
    const double *of = row->metrics.of;
    if (gp_useful_peak(row))
        return is_fusable(analysis, row) ? FUSABLE : gp_is_tf32_product(row) ? TF32 : USEFUL;
    return row->basis == GP_MEASURED &&
                   (of[GP_METRIC_fp32] >= GP_AT_CEILING || of[GP_METRIC_fp64] >= GP_AT_CEILING)
               ? PLAIN_ARITHMETIC
               : OTHER;
}

static void describe_kernels(const struct gp_analysis *analysis, char **text)
{
    const struct gp_steady_row *steady = analysis->steady;
    double shares[USES] = {0}, measured = gp_ratio(steady->measured_ns, steady->kernel_ns);
    const char *unit = NULL;
    GP_EACH (row, analysis->steady_kernels) {
        enum use use = use_of(analysis, *row);
        shares[use] += gp_ratio((*row)->steady_ns, steady->kernel_ns);
        unit = unit || use != USEFUL ? unit : gp_useful_peak(*row);
    }
    if (shares[USEFUL] >= MOSTLY && gp_part_share(&steady->split, GP_PART_COMPUTE) >= WELL_BUSY) {
        gp_append(text,
                  " The job is well tuned for the work that it does: %s of its kernel time is near "
                  "a peak, mostly that of the %s. Not checked: whether all that work is needed, "
                  "and whether fusion or lower precision would reduce it.",
                  GP_SHARE(shares[USEFUL]), unit);
        return;
    }
    if (!(measured >= MOSTLY)) {
        gp_append(text,
                  " Checked: idle time and copies. Not checked: the kernels themselves, since "
                  "counters cover %s of their time.",
                  GP_SHARE(measured));
        return;
    }
    gp_append(text, " Checked: idle time, copies and each kernel's bound (see --view bounds).");
    for (enum use use = 0; use < USES; use++)
        if (shares[use] >= WORTH_NAMING)
            gp_append(text, " %s of kernel time %s.", GP_SHARE(shares[use]), use_words[use]);
    gp_append(text,
              " Not checked: lower precision, the algorithm, and whether all the work is needed.");
}

char *gp_without_findings(const struct gp_analysis *analysis)
{
    if (gp_blind_spot_of(analysis))
        return gp_format("too little of the run was timed.");
    char *text = gp_format("no check found a gain of %.0f%% or more.", GP_WORTHWHILE * 100);
    if (analysis->verdict->class == GP_CLASS_TRANSFER)
        gp_append(&text, " Too few kernels run to overlap with the copies, or the copies are "
                         "within or between GPUs. Moving less data would help.");
    else if (analysis->steady->kernel_ns)
        describe_kernels(analysis, &text);
    return text;
}
