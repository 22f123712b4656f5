/* Sizes or a layout keep matrix products and convolutions from the fast tensor-core kernels. */
#include "analysis/kernels/bounds.h"
#include "analysis/roofline/inputs.h"
#include "hardware/calibration.h"
#include "rules/kernels/busy_kernels.h"

/* The share of a kernel's time that padding usually gains, where its FLOPs are not known. */
#define BY_PADDING 0.6

static bool is_held_back(const struct gp_kernel_row *row)
{
    const double *of = row->metrics.of;
    return row->group->traits & GP_TRAIT_MISALIGNED &&
           !(of[GP_METRIC_dram] >= GP_FAR_FROM_CEILING) &&
           !(of[GP_METRIC_tensor] >= GP_FAR_FROM_CEILING) &&
           gp_kernel_mean_ns(row) >= gp_calibration_of(&row->counters->gpu->limits)->streaming_ns;
}

/* What would go if it reached the peak of the tensor cores or of DRAM. */
static double slack_of(const struct gp_kernel_row *row)
{
    /* These kernels use older instructions, which keep the tensor cores busy for twice as long. */
    double use = isnan(row->compute_use) ? row->metrics.of[GP_METRIC_tensor] / 2 : row->compute_use;
    return 1 - fmin(fmax(fmax(use, row->metrics.of[GP_METRIC_dram]), 0), 1);
}

/* Which of a matrix's two sizes lies along its rows is not recorded, so each odd one is named. */
static char *advise_padding(const struct gp_analysis *analysis, const struct gp_kernel_row *kernel)
{
    uint64_t multiple = kernel->group->traits & GP_TRAIT_NARROW ? 8 : 4, named[4];
    size_t count = 0;
    const struct gp_operator_row *row = gp_operator_of(analysis, kernel);
    struct gp_operator_tensors inputs;
    char *text = gp_format("Pad the sizes of those matrices to a multiple of %s, or ideally of 64",
                           GP_NUMBER(multiple));
    if (!row || kernel->group->family != GP_FAMILY_MATRIX_PRODUCT ||
        !gp_operator_tensors_read(&inputs, row->input_shapes, row->types))
        inputs.count = 0;
    for (size_t i = 0; i < 2 * inputs.count && count < GP_COUNT(named); i++) {
        double given = gp_size_from_end(&inputs.at[i / 2], 1 + i % 2);
        uint64_t size = given < UINT32_MAX ? (uint64_t)given : 0;
        bool is_new = size > 1 && size % multiple;
        for (size_t j = 0; j < count; j++)
            is_new &= named[j] != size;
        if (!is_new)
            continue;
        gp_append(&text, "%s %s to %s", count ? ";" : ":", GP_NUMBER(size),
                  GP_NUMBER((size + 63) / 64 * 64));
        named[count++] = size;
    }
    gp_append(&text, ".%s",
              count ? "" : " Look at the vocabulary, the hidden sizes and the sequence length.");
    return text;
}

static void propose_for_sizes(const struct gp_analysis *analysis, gp_finding_list *findings,
                              const struct gp_kernel_set *set)
{
    struct gp_finding *finding =
        gp_kernel_set_propose(analysis, findings, "awkward-shapes",
                              "Matrix sizes are not aligned for the fast tensor-core kernels", set);
    if (!finding)
        return;
    GP_EACH (row, analysis->steady_kernels) {
        if (!is_held_back(*row))
            continue;
        double saved = gp_saved_as_fast_product(*row, 1);
        gp_expect_of_kernel(finding, *row, isnan(saved) ? BY_PADDING : saved, slack_of(*row));
    }
    finding->evidence = gp_format(
        "Slower kernels, for rows that are not aligned to 16 bytes, take %s of kernel time",
        GP_SHARE(gp_ratio(set->ns, analysis->steady->kernel_ns)));
    if (!isnan(gp_mean_of(set->tensor)))
        gp_append(&finding->evidence, ", with the tensor cores at %s of peak",
                  GP_SHARE(gp_mean_of(set->tensor)));
    gp_append(&finding->evidence, ".");
    gp_finding_name_operator(analysis, finding, set->largest, "The largest kernel");
    finding->advice = advise_padding(analysis, set->largest);
}

/* PyTorch refuses channels_last for a tensor of five dimensions. */
static bool convolves_volumes(const struct gp_analysis *analysis)
{
    struct gp_operator_tensors inputs;
    GP_EACH (row, analysis->operators)
        if (strstr((*row)->name, "convolution") &&
            gp_operator_tensors_read(&inputs, (*row)->input_shapes, (*row)->types))
            return inputs.at[0].rank == 5;
    return false;
}

static void propose_for_layout(const struct gp_analysis *analysis, gp_finding_list *findings,
                               const struct gp_kernel_set *set)
{
    struct gp_finding *finding = gp_kernel_set_propose(
        analysis, findings, "awkward-shapes", "Convolutions convert their tensors' layout", set);
    if (!finding)
        return;
    gp_expect_of_fusing(analysis, finding, GP_TRAIT_LAYOUT, set->ns, 1);
    finding->evidence = gp_format("The tensor cores need the channels-last layout. cuDNN's "
                                  "conversions between NCHW and NHWC take %s of kernel time.",
                                  GP_SHARE(gp_ratio(set->ns, analysis->steady->kernel_ns)));
    finding->advice = gp_format("Keep the tensors in NHWC");
    if (gp_rule_is_python(analysis))
        gp_append(
            &finding->advice,
            ": in PyTorch, call .to(memory_format=torch.channels_last%s) on the model and its "
            "inputs",
            convolves_volumes(analysis) ? "_3d" : "");
    gp_append(&finding->advice, ".");
}

void gp_rule_awkward_shapes(const struct gp_analysis *analysis, gp_finding_list *findings)
{
    struct gp_kernel_set sizes = {0}, layout = {0};
    GP_EACH (row, analysis->steady_kernels) {
        if (is_held_back(*row))
            gp_kernel_set_add(&sizes, *row, slack_of(*row));
        else if ((*row)->group->traits & GP_TRAIT_LAYOUT)
            gp_kernel_set_add(&layout, *row, 1);
    }
    if (sizes.largest && sizes.saved_ns >= layout.saved_ns)
        propose_for_sizes(analysis, findings, &sizes);
    else
        propose_for_layout(analysis, findings, &layout);
}
