#include "analysis/roofline/known_kernels.h"

#include "base/names/kernel_traits.h"
#include "hardware/calibration.h"

#include <ctype.h>

#define COMPUTE GP_BOUND_COMPUTE
#define BANDWIDTH GP_BOUND_BANDWIDTH
#define BALANCED GP_BOUND_BALANCED
#define LATENCY GP_BOUND_LATENCY

static const char large_tiles[] = "an FP32 matrix product with large tiles",
                  narrow_tiles[] =
                      "an FP32 matrix product whose narrow tiles also keep shared memory busy",
                  addresses[] = "a strided kernel, which calculates an address for each element",
                  scattered[] = "a strided kernel so slow that its accesses must be scattered",
                  streams[] = "a large streaming kernel";

/* What counters showed of each on an H100. The first row whose words are both in a name decides. A
 * row with no words is another case of the row before it. */
static const struct known {
    const char *word, *other_word;
    enum gp_bound bound;
    double from_us, until_us; /* of a launch */
    const char *clue;
    double blocks_per_us, most_blocks_per_us; /* on each SM, if not 0 */
} knowns[] = {
    {0},
    {"_ffma_", "tilesize128x128x", COMPUTE, 40, INFINITY, large_tiles},
    {"_ffma_", "_tn_n_tilesize128x64x", BALANCED, 150, INFINITY, narrow_tiles},
    {"_ffma_", "_tn_n_tilesize64x128x", BALANCED, 150, INFINITY, narrow_tiles},
    {"_ffma_", "_nn_n_tilesize64x128x", COMPUTE, 150, INFINITY, large_tiles},
    {"_ffma_", "_tn_n_tilesize64x64x", BANDWIDTH, 150, INFINITY,
     "an FP32 matrix product whose small tiles keep shared memory busy"},
    {"_ffma_", "tilesize256x128x", COMPUTE, 40, INFINITY, large_tiles},
    {"nvjet_", "_256x1", COMPUTE, 30, INFINITY, "a large matrix product"},
    {"simt_sgemm_", "_256x128_", COMPUTE, 40, INFINITY, large_tiles},
    {"simt_sgemm_", "_128x64_", COMPUTE, 40, INFINITY, large_tiles},
    /* Hopper's tensor cores cannot transpose TF32, so the other layouts go through shared memory.
     */
    {"sm90_xmma_gemm_f32f32_tf32", "_tn_n_tilesize128x", COMPUTE, 150, INFINITY,
     "a large matrix product"},
    {"sm90_xmma_gemm_f32f32_tf32", "_nn_n_tilesize", COMPUTE, 150, INFINITY,
     "a large matrix product"},
    {"sm90_xmma_gemm_f32f32_tf32", "_nt_n_tilesize", BANDWIDTH, 150, INFINITY,
     "a TF32 matrix product that transposes its tiles in shared memory"},

    {"::conv_depthwise2d_", "", COMPUTE, 40, INFINITY,
     "a depthwise convolution, which calculates an address for each product"},

    {"fmha_cutlassF_f32", "", BANDWIDTH, 100, INFINITY,
     "memory-efficient attention, whose forward pass keeps the caches busy"},
    {"fmha_cutlassB_", "", LATENCY, 10, INFINITY,
     "memory-efficient attention, whose backward pass has too few warps"},
    {"_sdpa_sm90_flash_", "x64_4x1x1_", LATENCY, 10, 250, "attention with small heads"},
    {"_sdpa_sm90_flash_", "x64_1x4x1_", LATENCY, 10, 250, "attention with small heads"},
    {"_sdpa_sm80_flash_fprop", "_16x128x", BANDWIDTH, 30, INFINITY,
     "attention for a few queries, which streams the keys"},

    {"::unrolled_elementwise_kernel<", "direct_copy_kernel", LATENCY, 10, INFINITY,
     "a cast that loads one element at a time"},
    {"::unrolled_elementwise_kernel<", "CUDAFunctor_add<float>", BANDWIDTH, 32, INFINITY, streams},
    {"::elementwise_kernel<128, 4,", "CUDAFunctor_add<", COMPUTE, 15, INFINITY, addresses, 3.6},
    {"::elementwise_kernel<128, 4,", "MulFunctor<", COMPUTE, 15, INFINITY, addresses, 4.2},
    {"::elementwise_kernel<128, 4,", "direct_copy_kernel", COMPUTE, 15, INFINITY, addresses, 4.2},
    {NULL, NULL, BANDWIDTH, 30, INFINITY, scattered, 0, 2.2},
    {"::elementwise_kernel<128, 2,", "direct_copy_kernel", BANDWIDTH, 30, INFINITY, scattered, 0,
     3.7},
    {"::elementwise_kernel<128, 2,", "CUDAFunctor_add<", BANDWIDTH, 30, INFINITY, scattered, 0,
     3.7},
    {"::indexFuncLargeIndex<", "", LATENCY, 10, INFINITY,
     "an indexing kernel, whose few threads each wait for one element after another"},
    {"::_scatter_gather_elementwise_kernel<", "", BANDWIDTH, 60, INFINITY, streams},
    {"::indexing_backward_kernel<", "", BANDWIDTH, 60, INFINITY, streams},
    {"native::reduce_kernel<512,", "", COMPUTE, 30, INFINITY,
     "a reduction of many short rows, with more instructions than bytes", 1.6},
    {"::cunn_SoftMax", "", BANDWIDTH, 60, INFINITY,
     "a softmax of long rows, which reads each twice"},
    {"::max_pool_backward_n", "", COMPUTE, 20, INFINITY,
     "a pooling backward pass, which searches the windows for each element"},
    {"::vectorized_layer_norm_kernel<float", "", COMPUTE, 20, INFINITY,
     "a layer norm of short rows, with more instructions than bytes", 2.7},
    {NULL, NULL, LATENCY, 10, 45, "a short layer norm, which waits for the sum of each row"},
    {"::layer_norm_grad_input_kernel_vectorized<", "", BANDWIDTH, 20, INFINITY, streams},
    {"batchnorm_", "_nhwc_semiPersist", BANDWIDTH, 60, INFINITY,
     "a batch norm whose data does not fit in the caches"},
    {NULL, NULL, LATENCY, 10, 40, "a short batch norm, which waits for the sums of all its blocks"},
    {"::batch_norm_", "_channels_last_kernel<", LATENCY, 10, INFINITY,
     "PyTorch's own batch norm, which loads one element at a time"},
    {"::fused_dropout_kernel_vec<float", "", BANDWIDTH, 24, INFINITY, streams},
    {"::CatArrayBatchedCopy_vectorized<", "", BANDWIDTH, 20, INFINITY, streams},
    {"dot_kernel<", "cublas", BANDWIDTH, 20, INFINITY, streams},
};

unsigned gp_known_kernel_named(const char *name)
{
    for (unsigned i = 1; i < GP_COUNT(knowns); i++)
        if (knowns[i].word && strstr(name, knowns[i].word) && strstr(name, knowns[i].other_word))
            return i;
    return 0;
}

enum gp_bound gp_known_kernel_bound(unsigned known, const struct gp_kernel_row *row,
                                    const char **clue)
{
    const struct gp_device *gpu = &row->counters->gpu->limits;
    const struct gp_calibration *fitted = gp_calibration_of(gpu);
    double us = gp_kernel_mean_ns(row) / 1e3;
    double rate =
        gp_ratio(gp_shape_blocks(&row->shape), gpu->sms) / (us + fitted->kernel_ramp_ns / 2e3);
    /* Another architecture has another balance of its units. */
    if (!known || fitted->major != gpu->major)
        return GP_BOUND_UNKNOWN;
    const struct known *each = &knowns[known];
    do {
        *clue = each->clue;
        if (us >= each->from_us && us < each->until_us && rate >= each->blocks_per_us &&
            !(each->most_blocks_per_us > 0 && rate > each->most_blocks_per_us))
            return each->bound;
    } while (++each < knowns + GP_COUNT(knowns) && !each->word);
    return GP_BOUND_UNKNOWN;
}

/* The name ends with the type of each operand, as in cupy_add__float_float64_float64, where one
 * with no size is a Python number. Each thread takes one element. */
static double cupy_bytes_for_a_thread(const struct gp_kernel_row *row)
{
    const char *at = strstr(row->name, "__");
    if (!at || !(row->group->traits & GP_TRAIT_OF_CUPY) ||
        (row->group->family != GP_FAMILY_ELEMENTWISE && !strstr(row->name, "cupy_copy__")))
        return 0;
    double bits = 0;
    for (; *at; at++)
        if (isdigit((unsigned char)*at) && !isdigit((unsigned char)at[-1]))
            bits += (double)strtoul(at, NULL, 10);
    return bits / 8;
}

struct gp_grid_bytes gp_known_kernel_bytes(const struct gp_kernel_row *row)
{
    /* Each thread reads so many bytes at most, and writes them. */
    static const struct {
        const char *word;
        double bytes;
    } movers[] = {{"::vectorized_gather_kernel<16,", 16},
                  {"::nchwToNhwcKernel<float", 16},
                  {"::nhwcToNchwKernel<float", 16},
                  {"::nchwToNhwcKernel<__", 8},
                  {"::nhwcToNchwKernel<__", 8}};
    double threads = (double)gp_shape_blocks(&row->shape) * (double)gp_shape_threads(&row->shape);
    for (size_t i = 0; i < GP_COUNT(movers); i++)
        if (strstr(row->name, movers[i].word))
            return (struct gp_grid_bytes){2 * movers[i].bytes * threads, true};
    return (struct gp_grid_bytes){cupy_bytes_for_a_thread(row) * threads};
}
