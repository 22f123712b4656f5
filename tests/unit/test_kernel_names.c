#include "unit.h"

#include "base/memory.h"
#include "base/names/kernel_families.h"
#include "base/names/names.h"

#define ATEN(functor) ("void at::native::vectorized_elementwise_kernel<4, " functor " >(int)")
#define MULTI_TENSOR(functor) \
    ("void at::(anonymous namespace)::multi_tensor_apply_kernel<" functor " >()")

static void expect_family(enum gp_family family, const char *const *names)
{
    for (; *names; names++)
        if (gp_kernel_family(*names) != family)
            fail_msg("%s is %s", *names, gp_family_names[gp_kernel_family(*names)]);
}

#define EXPECT(family, ...) expect_family(GP_FAMILY_##family, (const char *[]){__VA_ARGS__, NULL})

static void each_librarys_kernels_have_their_family(void **state)
{
    EXPECT(MATRIX_PRODUCT, "nvjet_sm90_tst_128x256_64x4_2x1_v_bz_coopA_TNN",
           "ampere_sgemm_128x64_nn", "ampere_bf16_s16816gemm_bf16_128x128_ldg8_relu_f2f_tn",
           "_ZN7cutlass7Kernel2I43cutlass_80_simt_sgemm_256x128_8x4_nn_align1EEvNT_6ParamsE",
           "std::enable_if<!(false), void>::type internal::gemvx::kernel<int, float>(Params)",
           "void cublasLt::splitKreduce_kernel<32, 16, int, float>(Params)",
           "triton_tem_fused_addmm_relu_3", "gemm_fusion_dot_12", "matmul_kernel");
    EXPECT(CONVOLUTION, "sm90_xmma_fprop_implicit_gemm_bf16bf16_bf16f32_f32_nhwckrsc_nhwc",
           "void cutlass__5x_cudnn::Kernel<cutlass_tensorop_s1688dgrad_optimized_tf32>(Params)",
           "void implicit_convolve_sgemm<float, float, 128>(int)", "triton_tem_fused_convolution_0",
           "void at::native::(anonymous namespace)::conv_depthwise2d_forward_kernel<3, float>()");
    EXPECT(ATTENTION, "void pytorch_flash::flash_bwd_dq_dk_dv_loop_kernel<Traits>(Params)",
           "void cutlass::device_kernel<flash::FlashAttnFwdSm90<cutlass::gemm::Shape> >(Params)",
           "cudnn_generated_fort_native_sdpa_sm90_flash_fprop_wgmma_f16_knob_7",
           "fmha_cutlassF_f32_aligned_64x64_rf_sm80", "_attn_fwd",
           "triton_tem_fused_flex_attention_0");
    EXPECT(NORMALISATION, "void cudnn::bn_fw_tr_1C11_kernel_NCHW<float, float>(Tensor)",
           "void at::native::batch_norm_backward_reduce_channels_last_kernel<4, float>()",
           "void cuApplyLayerNorm<float, float, float>(float*)", "triton_per_fused__softmax_1",
           "triton_red_fused_add_native_layer_norm_2");
    EXPECT(ELEMENTWISE, ATEN("CUDAFunctor_add<float>"), ATEN("FillFunctor<float>"),
           "triton_poi_fused__scaled_dot_product_cudnn_attention_add_mul_2", "loop_add_fusion_3",
           "triton_poi_fused_convolution_relu_0", "cupy_subtract__float32_float32_float32");
    EXPECT(CAST_OR_COPY,
           ATEN("direct_copy_kernel_cuda(at::TensorIteratorBase&)::{lambda(float)#1}"),
           MULTI_TENSOR("UnaryOpFunctor<float>, Copy<float, float>"), "triton_poi_fused__to_copy_7",
           "void cudnn::engines_precompiled::nchwToNhwcKernel<float>()", "wrapped_convert_1",
           "cupy_copy__float32_float32", "input_transpose_fusion",
           "void cudnn::ops::convertTensor_kernel<float, float>()",
           "void kDequantizeBlockwise<float, 512>(float*)");
    EXPECT(REDUCTION, "void at::native::reduce_kernel<512, 1, ReduceOp<float> >(ReduceOp<float>)",
           MULTI_TENSOR("LpNormFunctor<float>"), "void cub::DeviceReduceKernel<Policy, float*>()",
           "triton_red_fused_mean_0", "input_reduce_fusion_2", "loop_reduce_fusion", "cupy_sum");
    EXPECT(OPTIMIZER, MULTI_TENSOR("FusedAdamMathFunctor<float, 4>"), "triton_for_fused_0",
           MULTI_TENSOR("TernaryOpScalarFunctor<float>, LerpFunctor<float>"),
           "void multi_tensor_apply_kernel<TensorListMetadata<4>, AdamFunctor<float> >(int)",
           "void kOptimizerStatic8bit2StateBlockwise<float, 0>(float*)");
    EXPECT(COMMUNICATION,
           "_Z39ncclDevKernel_AllReduce_Sum_f32_RING_LL24ncclDevKernelArgsStorageILm4096EE",
           "ncclKernel_SendRecv_RING_SIMPLE_Sum_int8_t(ncclWork*)",
           "void vllm::cross_device_reduce_1stage<__nv_bfloat16, 8>(vllm::RankData*)",
           "void deep_ep::internode::dispatch<false, 8>(int4*)", "two_shot_all_reduce_kernel");
}

static void a_name_that_does_not_tell_has_no_family(void **state)
{
    EXPECT(OTHER, "", "jacobi", "fusion_12", "hadamard", "convert_units", "lambda_step", "triton_",
           "void fbgemm_gpu::offsets_range<int>(int)", "void solve<GemmShape<4> >(AdamState*)",
           "integrate(ConvParams const*)", "void cub::DeviceRadixSortExclusiveSumKernel<Policy>()",
           "<(", "(anonymous namespace)");
}

static void a_return_type_is_no_part_of_a_short_name(void **state)
{
    static const char *const pairs[][2] = {
        {"std::enable_if<((4)>(0))&&traits<float>::ok, void>::type lib::scale_rows<float, 4>(int)",
         "scale_rows<float, 4>"},
        {"unsigned int (anonymous namespace)::count<((1)>(2))>(int)", "count<((1)>(2))>"},
        {"decltype (f(1)) lib::apply<int>(int)", "apply<int>"},
        {"std::enable_if<true, void>::type internal::gemvx::kernel<int>(int)",
         "gemvx::kernel<int>"},
        {"plain(std::pair<int, int>, Other<int>)", "plain"},
        {"two words", "two words"}};
    for (size_t i = 0; i < GP_COUNT(pairs); i++) {
        char *brief = gp_name_brief(pairs[i][0]);
        assert_string_equal(brief, pairs[i][1]);
        free(brief);
    }
}

int main(void)
{
    RUN(TEST(each_librarys_kernels_have_their_family),
        TEST(a_name_that_does_not_tell_has_no_family),
        TEST(a_return_type_is_no_part_of_a_short_name));
}
