#include "base/names/kernel_traits.h"

#include "base/text.h"

#include <stdlib.h>

#define HAS(name, ...) has_any(name, (const char *const[]){__VA_ARGS__, NULL})

static bool has_any(const char *name, const char *const *words)
{
    while (*words && !strcasestr(name, *words))
        words++;
    return *words;
}

/* index_add, scatter_add and their like. A compiler makes them the last step of a kernel. */
static bool scatters(const char *name, enum gp_family family)
{
    return family == GP_FAMILY_OTHER &&
           HAS(name, "::indexFuncLargeIndex<", "::indexFuncSmallIndex<",
               "::_scatter_gather_elementwise_kernel<");
}

static unsigned origin_of(const char *name, enum gp_family family)
{
    if (gp_text_matches("triton_@(poi|red|per|tem|for|spl)_*", name, false))
        return GP_TRAIT_INDUCTOR;
    if (gp_text_matches("@(loop|input|gemm)_*fusion*", name, false))
        return GP_TRAIT_XLA;
    bool simple = family == GP_FAMILY_ELEMENTWISE || family == GP_FAMILY_CAST_OR_COPY ||
                  family == GP_FAMILY_NORMALISATION || family == GP_FAMILY_REDUCTION;
    if (gp_text_starts(name, "cupy_"))
        return GP_TRAIT_OF_CUPY | (simple ? GP_TRAIT_EAGER : 0);
    if (HAS(name, "nchwToNhwc", "nhwcToNchw"))
        return GP_TRAIT_LAYOUT;
    if (scatters(name, family))
        return GP_TRAIT_EAGER | GP_TRAIT_BARRIER;
    return simple && !strstr(name, "multi_tensor_apply") &&
                   HAS(name, "at::native::", "softmax_warp_", "cudnn::bn_", "batchnorm_fwtr",
                       "batchnorm_bwtr")
               ? GP_TRAIT_EAGER
               : 0;
}

/* softmax_warp_forward<input, output, sum, size, is_log, ...> */
static bool is_log_softmax(const char *name)
{
    const char *yes = strstr(name, "true"), *no = strstr(name, "false");
    return strstr(name, "softmax_warp_") ? yes && (!no || yes < no) : HAS(name, "LogSoftMax");
}

static unsigned role_of(const char *name, enum gp_family family, bool eager)
{
    if (family == GP_FAMILY_MATRIX_PRODUCT || family == GP_FAMILY_CONVOLUTION)
        return GP_TRAIT_PRODUCT;
    if (eager && HAS(name, "softmax"))
        return is_log_softmax(name) ? GP_TRAIT_LOG_SOFTMAX : GP_TRAIT_SOFTMAX;
    if (eager && HAS(name, "batch_norm_collect_statistics", "batch_norm_backward_reduce"))
        return GP_TRAIT_BARRIER;
    if (HAS(name, "::bn_fw_tr_1C11_", "::bn_bw_1C11_"))
        return GP_TRAIT_BLOCK_PER_CHANNEL;
    if (HAS(name, "::compute_grad_weight", "::embedding_backward_feature_kernel"))
        return GP_TRAIT_EMBEDDING_GRADIENT;
    if (eager)
        return HAS(name, "addcdiv")       ? GP_TRAIT_UPDATE
               : HAS(name, "FillFunctor") ? GP_TRAIT_FILL
                                          : 0;
    if (family != GP_FAMILY_OPTIMIZER)
        return 0;
    if (HAS(name, "adam", "adagrad", "sgd", "LAMBStage", "triton_for_"))
        return GP_TRAIT_FUSED_OPTIMIZER;
    /* Clipping multiplies by a tensor, and a loss scaler has a function of its own. */
    if (!HAS(name, "at::native::") || HAS(name, "ScalarTensorFunctor", "non_finite"))
        return 0;
    return GP_TRAIT_FOREACH |
           (HAS(name, "PointwiseOp") && HAS(name, "divides") ? GP_TRAIT_UPDATE : 0);
}

/* Scalars are often passed as doubles, so that word counts only where no other type is named. */
static unsigned type_of(const char *name)
{
    if (HAS(name, "f16", "fp16", "float16", "half", "hgemm", "e4m3", "e5m2", "float8") ||
        gp_text_matches("nvjet_?(sm+([0-9])_)[htq]*", name, false))
        return GP_TRAIT_NARROW;
    /* CUTLASS leaves the type out of the name where it is FP32. */
    if (HAS(name, "tf32", "tensorop_s1688gemm_") ||
        gp_text_matches("nvjet_?(sm+([0-9])_)sss*", name, false))
        return GP_TRAIT_TF32;
    return HAS(name, "float64", "complex128", "f64f64", "_dgemm", "_zgemm", "d884gemm",
               "z884gemm") ||
                   (gp_text_matches("*[<( ]double[>,)*]*", name, false) && !HAS(name, "float"))
               ? GP_TRAIT_FP64
               : 0;
}

/* CUTLASS ends a name with the number of elements that it loads at once. */
static bool is_misaligned(const char *name, unsigned type)
{
    const char *align = strstr(name, "_align");
    if (!align || !strstr(name, "tensorop") || type == GP_TRAIT_FP64)
        return false;
    long elements = strtol(align + strlen("_align"), NULL, 10);
    return elements > 0 && elements < (type == GP_TRAIT_NARROW ? 8 : 4);
}

static unsigned load_of(const char *name)
{
    if (HAS(name, "nvjet_", "sm90_xmma_fprop_", "sm90_xmma_dgrad_", "_sdpa_sm90_"))
        return GP_TRAIT_WELL_FED;
    /* A reduction that carries an index beside each value can be bound by its instructions. */
    if (HAS(name, "::ArgMaxOps<", "::ArgMinOps<", "::MaxOps<", "::MinOps<"))
        return 0;
    return HAS(name, "::elementwise_kernel<", "::CatArrayBatchedCopy<", "::conv_depthwise")
               ? GP_TRAIT_STRIDED
           : HAS(name, "::unrolled_elementwise_kernel<", "native::reduce_kernel<", "softmax_warp_")
               ? GP_TRAIT_LIGHT
               : 0;
}

unsigned gp_kernel_traits(const char *name, enum gp_family family)
{
    unsigned origin = origin_of(name, family), type = type_of(name);
    unsigned role = role_of(name, family, origin & GP_TRAIT_EAGER);
    return origin | type | role | load_of(name) |
           (role == GP_TRAIT_PRODUCT && is_misaligned(name, type) ? GP_TRAIT_MISALIGNED : 0);
}

bool gp_kernel_adds_up_parts(const char *name)
{
    return HAS(name, "splitKreduce", "split_k_reduce", "ReduceSplitK", "_execute_split_k_kernel",
               "lean_reduction", "splitkv_combine", "FlashAttnFwdCombine",
               "paged_attention_v2_reduce");
}
