/* Sizes or a layout keep matrix products and convolutions from the fast tensor-core kernels. */
#include "analysis/kernels/bounds.h"
#include "analysis/roofline/inputs.h"
#include "base/text.h"
#include "hardware/calibration.h"
#include "rules/kernels/advice.h"
#include "rules/kernels/busy_kernels.h"
#include "rules/kernels/kernel_signs.h"

/* The share of a kernel's time that padding usually gains, where its FLOPs are not known. */
#define BY_PADDING 0.6

/* The share of DRAM's peak that cuDNN's batch norm reaches in NHWC, in a ResNet on an H100. */
#define NORM_IN_NHWC 0.67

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

/* The library may have no better kernel, so the range begins at nothing. */
static void propose_for_fallbacks(const struct gp_analysis *analysis, gp_finding_list *findings,
                                  const struct gp_kernel_set *set)
{
    struct gp_finding *finding =
        gp_kernel_set_propose(analysis, findings, "awkward-shapes",
                              "A 16-bit convolution or product runs without the tensor cores", set);
    if (!finding)
        return;
    GP_EACH (row, analysis->steady_kernels)
        if (gp_is_fallback_product(*row))
            gp_expect_of_kernel(finding, *row, GP_BY_TENSOR_CORES / 2, GP_BY_TENSOR_CORES);
    finding->evidence = gp_format("Kernels that a library falls back on for unusual shapes take %s "
                                  "of kernel time.",
                                  GP_SHARE(gp_ratio(set->ns, analysis->steady->kernel_ns)));
    gp_finding_name_operator(analysis, finding, set->largest, "The largest kernel");
    finding->advice = gp_format("%s", gp_fallback_advice(set->largest));
}

/* Of the convolution with the most time. PyTorch hands a 1D one to cuDNN as a 2D one. */
static size_t convolved_dimensions(const struct gp_analysis *analysis)
{
    struct gp_operator_tensors inputs;
    GP_EACH (row, analysis->operators) {
        const struct gp_node *module = (*row)->module_node;
        if (!strstr((*row)->name, "convolution") ||
            !gp_operator_tensors_read(&inputs, (*row)->input_shapes, (*row)->types))
            continue;
        if (module && gp_text_ends(gp_text(analysis->job, module->module_class), "1d"))
            return 1;
        return inputs.at[0].rank - GP_MIN(inputs.at[0].rank, 2);
    }
    return 2;
}

/* PyTorch refuses channels_last for a tensor that does not have four dimensions. */
static const char *layout_advice(const struct gp_analysis *analysis)
{
    if (!gp_rule_is_python(analysis))
        return ".";
    switch (convolved_dimensions(analysis)) {
    case 1:
        return ". PyTorch has no such layout for Conv1d. Use Conv2d with kernel_size=(1, k) on "
               "x.unsqueeze(2), and call .to(memory_format=torch.channels_last) on the model and "
               "its inputs.";
    case 3:
        return ": in PyTorch, call .to(memory_format=torch.channels_last_3d) on the model and its "
               "inputs.";
    default:
        return ": in PyTorch, call .to(memory_format=torch.channels_last) on the model and its "
               "inputs.";
    }
}

/* In NCHW a batch norm has one block for each channel. In NHWC it fills the GPU. */
static bool lacks_channels(const struct gp_kernel_row *row)
{
    return row->group->traits & GP_TRAIT_BLOCK_PER_CHANNEL && row->occupancy.flags & GP_FEW_BLOCKS;
}

/* What goes if it reaches that share of DRAM's peak. With no counters, it gets twice the SMs. */
static double saved_of_norm(const struct gp_kernel_row *row, double reached)
{
    double dram = row->metrics.of[GP_METRIC_dram];
    return isnan(dram) ? 0.5 : fmax(0, 1 - dram / reached);
}

static void propose_for_layout(const struct gp_analysis *analysis, gp_finding_list *findings,
                               const struct gp_kernel_set *set)
{
    struct gp_finding *finding = gp_kernel_set_propose(
        analysis, findings, "awkward-shapes", "Convolutions convert their tensors' layout", set);
    if (!finding)
        return;
    uint64_t conversions = gp_time_with(analysis, GP_TRAIT_LAYOUT);
    gp_expect_of_fusing(analysis, finding, GP_TRAIT_LAYOUT, conversions, 1);
    GP_EACH (row, analysis->steady_kernels)
        if (lacks_channels(*row))
            gp_expect_of_kernel(finding, *row, saved_of_norm(*row, NORM_IN_NHWC),
                                saved_of_norm(*row, 1));
    finding->evidence = gp_format("The tensor cores need the channels-last layout. cuDNN's "
                                  "conversions between NCHW and NHWC take %s of kernel time.",
                                  GP_SHARE(gp_ratio(conversions, analysis->steady->kernel_ns)));
    double norms = gp_ratio(set->ns - conversions, analysis->steady->kernel_ns);
    if (norms >= 0.01)
        gp_append(&finding->evidence,
                  " Batch norms with too few channels to fill the GPU in NCHW take another %s.",
                  GP_SHARE(norms));
    finding->advice = gp_format("Keep the tensors in NHWC%s", layout_advice(analysis));
}

void gp_rule_awkward_shapes(const struct gp_analysis *analysis, gp_finding_list *findings)
{
    struct gp_kernel_set sizes = {0}, fallbacks = {0}, layout = {0};
    GP_EACH (row, analysis->steady_kernels) {
        if (is_held_back(*row))
            gp_kernel_set_add(&sizes, *row, slack_of(*row));
        else if (gp_is_fallback_product(*row))
            gp_kernel_set_add(&fallbacks, *row, GP_BY_TENSOR_CORES);
        else if ((*row)->group->traits & GP_TRAIT_LAYOUT)
            gp_kernel_set_add(&layout, *row, 1);
    }
    GP_EACH (row, analysis->steady_kernels)
        if (layout.largest && lacks_channels(*row))
            gp_kernel_set_add(&layout, *row, saved_of_norm(*row, 1));
    if (fallbacks.saved_ns > fmax(sizes.saved_ns, layout.saved_ns))
        propose_for_fallbacks(analysis, findings, &fallbacks);
    else if (sizes.largest && sizes.saved_ns >= layout.saved_ns)
        propose_for_sizes(analysis, findings, &sizes);
    else
        propose_for_layout(analysis, findings, &layout);
}
