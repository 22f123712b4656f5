/* The job computes in a wider type than it may need: FP64, FP32 without the tensor cores, or TF32.
 */
#include "analysis/kernels/bounds.h"
#include "base/text.h"
#include "hardware/gpus.h"
#include "rules/kernels/busy_kernels.h"
#include "rules/kernels/kernel_signs.h"

/* Shares of kernel time. A job with this much in wide products is taken to keep its tensors in
 * FP32; the second is enough where next to nothing is in 16 bits. */
#define MUCH 0.25
#define SOME 0.1
#define NEXT_TO_NOTHING 0.02

/* The shares of their time that kernels usually lose to the fix. Autocast keeps some kernels in
 * FP32 and adds casts, so the others do not halve. */
#define LIKELY_FROM_FP32 0.9
#define LIKELY_FROM_FP32_TO_TF32 0.8
#define LIKELY_FROM_TF32 0.5
#define LIKELY_FROM_FP64 0.33
#define LIKELY_FROM_FP64_UNIT 0.6
#define LIKELY_OF_OTHERS 0.3

/* Autocast launches casts, so the host takes this much longer over a step. */
#define AUTOCAST_ADDS 0.4

enum kind { FP64, FP32_PRODUCT, TF32_PRODUCT, NARROW, OTHER, UNTOUCHED };

struct types {
    struct gp_kernel_set fp64, fp32, tf32;
    uint64_t narrow_ns, narrow_product_ns;
    uint64_t other_ns, unnamed_ns; /* the rest, which a 16-bit type may halve; that of no family */
};

/* A Python job gets FP64 by default, from NumPy. In other programs the type is a choice, so it is
 * named only where the FP64 unit is the limit. */
static bool is_fp64(const struct gp_kernel_row *row, bool python)
{
    return row->metrics.of[GP_METRIC_fp64] >= GP_FAR_FROM_CEILING ||
           (python && row->group->traits & GP_TRAIT_FP64);
}

/* The bytes halve. Arithmetic may gain far more, since FP32 has special functions in hardware. */
static double saved_from_fp64(const struct gp_kernel_row *row)
{
    const double *of = row->metrics.of;
    return row->group->traits & GP_TRAIT_PRODUCT || of[GP_METRIC_fp64] >= GP_FAR_FROM_CEILING
               ? fmin(GP_BY_TENSOR_CORES, 1 - of[GP_METRIC_dram] / 2)
               : 0.5;
}

/* What would go at the 16-bit peak, with half the bytes. */
static double saved_from_tf32(const struct gp_kernel_row *row)
{
    double use = fmax(row->metrics.of[GP_METRIC_tensor], row->metrics.of[GP_METRIC_dram]);
    return 1 - (isnan(use) ? 1 : fmax(use, GP_FAR_FROM_CEILING)) / 2;
}

static double likely_from_fp32(const struct gp_job *job, const struct gp_kernel_row *row,
                               enum gp_arithmetic to)
{
    const struct gp_device *gpu = &row->counters->gpu->limits;
    struct gp_peaks peaks = gp_gpu_peaks(gp_text(job, gpu->name), gpu);
    double saved = gp_saved_as_fast_product(row, peaks.flops[to] / peaks.flops[GP_FP32]);
    return !isnan(saved) ? saved : to == GP_TF32 ? LIKELY_FROM_FP32_TO_TF32 : LIKELY_FROM_FP32;
}

static enum kind kind_of(const struct gp_kernel_row *row, bool python)
{
    return is_fp64(row, python)                                                   ? FP64
           : gp_is_slow_product(row)                                              ? FP32_PRODUCT
           : gp_is_tf32_product(row)                                              ? TF32_PRODUCT
           : row->group->traits & GP_TRAIT_NARROW                                 ? NARROW
           : row->type->communicates || row->group->family == GP_FAMILY_OPTIMIZER ? UNTOUCHED
                                                                                  : OTHER;
}

static struct types types_of(const struct gp_analysis *analysis)
{
    struct types types = {0};
    bool python = gp_rule_is_python(analysis);
    GP_EACH (each, analysis->steady_kernels) {
        const struct gp_kernel_row *row = *each;
        enum gp_family family = row->group->family;
        enum kind kind = kind_of(row, python);
        if (kind == FP64) {
            gp_kernel_set_add(&types.fp64, row, saved_from_fp64(row));
        } else if (kind == FP32_PRODUCT) {
            gp_kernel_set_add(&types.fp32, row, GP_BY_TENSOR_CORES);
        } else if (kind == TF32_PRODUCT) {
            gp_kernel_set_add(&types.tf32, row, saved_from_tf32(row));
        } else if (kind == NARROW) {
            types.narrow_ns += row->steady_ns;
            types.narrow_product_ns += row->group->traits & GP_TRAIT_PRODUCT ? row->steady_ns : 0;
        } else if (kind == OTHER) {
            types.other_ns += row->steady_ns;
            types.unnamed_ns += family == GP_FAMILY_OTHER ? row->steady_ns : 0;
        }
    }
    /* The copies of a job that is mostly in FP64 halve too. */
    if (types.fp64.ns > analysis->steady->kernel_ns / 2)
        types.fp64.saved_ns += (double)analysis->steady->split.parts[GP_PART_COPIES] / 2;
    return types;
}

static void propose_for_fp64(const struct gp_analysis *analysis, gp_finding_list *findings,
                             const struct gp_kernel_set *set)
{
    struct gp_finding *finding =
        gp_kernel_set_propose(analysis, findings, "slow-precision", "Kernels compute in FP64", set);
    if (!finding)
        return;
    bool python = gp_rule_is_python(analysis);
    GP_EACH (row, analysis->steady_kernels) {
        if (kind_of(*row, python) != FP64)
            continue;
        double saved = saved_from_fp64(*row);
        gp_expect_of_kernel(finding, *row, saved > 0.5 ? LIKELY_FROM_FP64_UNIT : LIKELY_FROM_FP64,
                            saved);
    }
    double unit = set->largest->metrics.of[GP_METRIC_fp64];
    finding->evidence = gp_format("Kernels in FP64 take %s of kernel time",
                                  GP_SHARE(gp_ratio(set->ns, analysis->steady->kernel_ns)));
    if (unit >= GP_FAR_FROM_CEILING) {
        finding->basis = GP_MEASURED;
        gp_append(&finding->evidence, ". The largest has the FP64 unit at %s of peak.",
                  GP_SHARE(unit));
    } else {
        gp_append(&finding->evidence,
                  ", according to the kernels' names. FP32 moves half the bytes.");
    }
    gp_finding_name_operator(analysis, finding, set->largest, "The largest kernel");
    finding->advice = gp_format(
        "If it is accurate enough, compute in FP32. %s",
        gp_rule_is_python(analysis)
            ? "NumPy and CuPy make float64 by default, and torch.from_numpy keeps it. Pass "
              "dtype=float32 where the arrays are made."
            : "Use float, and write constants and functions as 1.0f and expf: one double makes "
              "the whole expression double.");
}

static void describe_products(const struct gp_analysis *analysis, struct gp_finding *finding,
                              const struct types *types)
{
    uint64_t all = analysis->steady->kernel_ns;
    bool plain = types->fp32.ns >= types->tf32.ns;
    const struct gp_kernel_set *most = plain ? &types->fp32 : &types->tf32,
                               *rest = plain ? &types->tf32 : &types->fp32;
    finding->evidence = gp_format("Matrix products and convolutions in %s take %s of kernel time",
                                  plain ? "FP32" : "TF32", GP_SHARE(gp_ratio(most->ns, all)));
    if (plain && !isnan(gp_mean_of(most->tensor))) {
        finding->basis = GP_MEASURED;
        gp_append(&finding->evidence, ", with the tensor cores at %s of peak.",
                  GP_SHARE(gp_mean_of(most->tensor)));
    } else {
        gp_append(&finding->evidence, ", according to the kernels' names.");
    }
    if (gp_ratio(rest->ns, all) >= GP_WORTHWHILE)
        gp_append(&finding->evidence, " Those in %s take another %s.", plain ? "TF32" : "FP32",
                  GP_SHARE(gp_ratio(rest->ns, all)));
}

/* The flag changes matrix products alone: cuDNN's convolutions take TF32 by default. */
static void offer_tf32(const struct gp_analysis *analysis, struct gp_finding *finding)
{
    gp_append(&finding->advice,
              " A smaller change is TF32: torch.set_float32_matmul_precision(\"high\").");
    GP_EACH (row, analysis->steady_kernels) {
        if (kind_of(*row, true) != FP32_PRODUCT ||
            (*row)->group->family != GP_FAMILY_MATRIX_PRODUCT)
            continue;
        double saved = likely_from_fp32(analysis->job, *row, GP_TF32);
        *GP_ADD(finding->smaller_fix) = (struct gp_step_change){
            GP_TARGET_KERNELS, {saved, saved, saved}, .kernel = (*row)->type};
    }
}

/* TF32 and bfloat16 came with Ampere. */
static bool has_only_float16(const struct gp_analysis *analysis)
{
    uint64_t major = analysis->devices.items[0]->gpu->limits.major;
    return major && major < 8;
}

static void advise_pytorch(const struct gp_analysis *analysis, struct gp_finding *finding,
                           bool mixed, bool only_float16)
{
    bool infers = gp_phase_only_infers(analysis);
    finding->advice = gp_format(
        "%sIf it is accurate enough, run %s under torch.autocast(\"cuda\", torch.%s)%s.",
        mixed ? "Other matrix products use 16 bits already, so only some layers (such as adapters) "
                "have FP32 weights. "
              : "",
        mixed    ? "those layers"
        : infers ? "the model"
                 : "the forward pass and the loss",
        only_float16 ? "float16" : "bfloat16",
        only_float16 && !infers ? ", with a GradScaler" : "");
}

static bool is_of_math_attention(const struct gp_analysis *analysis,
                                 const struct gp_kernel_row *kernel)
{
    const struct gp_operator_row *product = gp_operator_of(analysis, kernel),
                                 *attention = gp_math_attention_in(analysis);
    return product && attention && product->site && product->site == attention->site;
}

static void advise(const struct gp_analysis *analysis, struct gp_finding *finding,
                   const struct types *types, const struct gp_kernel_set *products)
{
    bool only_float16 = has_only_float16(analysis);
    bool plain = types->fp32.ns >= types->tf32.ns, tf32_helps = plain && !only_float16;
    const char *fix = NULL;
    if (!gp_rule_is_python(analysis))
        fix = tf32_helps     ? "use TF32 or a 16-bit type for them: in cuBLAS, "
                               "CUBLAS_TF32_TENSOR_OP_MATH, or cublasGemmEx with 16-bit inputs"
              : only_float16 ? "compute in float16"
                             : "compute in bfloat16 or float16";
    else if (gp_time_with(analysis, GP_TRAIT_XLA))
        fix = only_float16
                  ? "cast the weights and inputs of those layers with .astype(jnp.float16)"
                  : "cast the weights and inputs of those layers with .astype(jnp.bfloat16)";
    else if (gp_time_with(analysis, GP_TRAIT_OF_CUPY) && plain)
        fix = tf32_helps ? "set CUPY_TF32=1, or use float16 arrays" : "use float16 arrays";
    if (fix) {
        finding->advice = gp_format("If it is accurate enough, %s.", fix);
        return;
    }
    bool mixed = types->narrow_product_ns > products->ns / 4;
    if (mixed && is_of_math_attention(analysis, products->largest))
        finding->advice =
            gp_format("%s That backend uses FP32 even under autocast.", gp_math_attention_advice);
    else
        advise_pytorch(analysis, finding, mixed, only_float16);
    if (tf32_helps)
        offer_tf32(analysis, finding);
}

/* The products, and for a job that is all in FP32 the bytes of its other kernels too.
 * `halved` becomes the share of kernel time in those. */
static struct gp_kernel_set products_of(const struct gp_analysis *analysis,
                                        const struct types *types, double *halved)
{
    uint64_t all = analysis->steady->kernel_ns;
    struct gp_kernel_set set = types->fp32.ns >= types->tf32.ns ? types->fp32 : types->tf32;
    set.ns = types->fp32.ns + types->tf32.ns;
    bool all_wide = gp_ratio(types->narrow_ns, all) < NEXT_TO_NOTHING;
    if (gp_ratio(set.ns, all) < (all_wide && gp_rule_is_python(analysis) ? SOME : MUCH))
        return types->fp32;
    uint64_t rest = types->other_ns - (gp_rule_is_python(analysis) ? 0 : types->unnamed_ns);
    *halved = all_wide ? gp_ratio(rest, all) : 0;
    set.saved_ns = types->fp32.saved_ns + types->tf32.saved_ns + (all_wide ? (double)rest / 2 : 0);
    return set;
}

static void expect_of_products(const struct gp_analysis *analysis, struct gp_finding *finding,
                               const struct types *types, bool halves_the_rest)
{
    bool python = gp_rule_is_python(analysis);
    /* In JAX the arrays themselves become narrow. */
    double others = gp_time_with(analysis, GP_TRAIT_XLA) ? 0.5 : LIKELY_OF_OTHERS;
    GP_EACH (row, analysis->steady_kernels) {
        enum kind kind = kind_of(*row, python);
        if (kind == FP32_PRODUCT)
            gp_expect_of_kernel(finding, *row, likely_from_fp32(analysis->job, *row, GP_TENSOR_16),
                                GP_BY_TENSOR_CORES);
        else if (kind == TF32_PRODUCT && types->tf32.ns)
            gp_expect_of_kernel(finding, *row, LIKELY_FROM_TF32, saved_from_tf32(*row));
        else if (kind == OTHER && halves_the_rest)
            gp_expect_of_kernel(finding, *row, others, 0.5);
    }
    if (python && !gp_time_with(analysis, GP_TRAIT_XLA) &&
        !gp_time_with(analysis, GP_TRAIT_OF_CUPY))
        gp_rule_expect(finding, (struct gp_step_change){GP_TARGET_DISPATCH,
                                                        {-2 * AUTOCAST_ADDS, -AUTOCAST_ADDS, 0}});
}

/* TF32 is the default in cuDNN and in XLA. PyTorch's matrix products use it only if the job asks,
 * which is one of the two fixes of `slow-precision`. */
static bool chose_tf32(const struct gp_analysis *analysis, const struct types *types)
{
    uint64_t ns = 0;
    GP_EACH (row, analysis->operators) {
        if (!gp_text_starts((*row)->name, "aten::") || !gp_text_ends((*row)->name, "mm"))
            continue;
        GP_EACH (kernel, (*row)->kernels)
            ns += gp_is_tf32_product(gp_kernel_row_of(analysis, kernel->type->id)) ? kernel->ns : 0;
    }
    return types->tf32.ns > types->fp32.ns && ns > types->tf32.ns / 2;
}

void gp_rule_slow_precision(const struct gp_analysis *analysis, gp_finding_list *findings)
{
    struct types types = types_of(analysis);
    double halved = 0;
    struct gp_kernel_set products = products_of(analysis, &types, &halved);
    if (types.fp64.largest && types.fp64.saved_ns > products.saved_ns) {
        propose_for_fp64(analysis, findings, &types.fp64);
        return;
    }
    if (products.ns == types.fp32.ns)
        types.tf32 = (struct gp_kernel_set){0};
    struct gp_finding *finding = gp_kernel_set_propose(
        analysis, findings, chose_tf32(analysis, &types) ? "no-mixed-precision" : "slow-precision",
        types.fp32.ns >= types.tf32.ns
            ? "Matrix products in FP32 leave the tensor cores idle"
            : "Matrix products in TF32 run at half the rate of 16-bit ones",
        &products);
    if (!finding)
        return;
    expect_of_products(analysis, finding, &types, halved > 0);
    describe_products(analysis, finding, &types);
    if (halved >= GP_WORTHWHILE)
        gp_append(&finding->evidence,
                  " A 16-bit type also halves the bytes that other kernels move.");
    gp_finding_name_operator(analysis, finding, products.largest, "The largest kernel");
    advise(analysis, finding, &types, &products);
}
