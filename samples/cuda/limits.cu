// One kernel for each limit that a GPU has, to check verdicts and occupancy against.
#include "sample.h"

#include <cuda_fp16.h>
#include <mma.h>

#define INDEX (blockIdx.x * (size_t)blockDim.x + threadIdx.x)

__global__ void fp64_pipe(double *data, int rounds)
{
    double a = data[INDEX], b = a + 1;
#pragma unroll 16
    for (int i = 0; i < rounds; i++) {
        a = a * 0.5 + 1;
        b = b * 0.5 + 1;
    }
    data[INDEX] = a + b;
}

__global__ void integer_pipe(unsigned *data, int rounds)
{
    unsigned a = data[INDEX], b = a + 1;
#pragma unroll 16
    for (int i = 0; i < rounds; i++) {
        a ^= __funnelshift_l(a, b, 7);
        b ^= __funnelshift_l(b, a, 11);
    }
    data[INDEX] = a ^ b;
}

__global__ void special_pipe(float *data, int rounds)
{
    float a = data[INDEX], b = a + 1;
#pragma unroll 16
    for (int i = 0; i < rounds; i++) {
        a = __sinf(a);
        b = __cosf(b);
    }
    data[INDEX] = a + b;
}

__global__ void tensor_pipe(float *data, int rounds)
{
    using namespace nvcuda::wmma;
    fragment<matrix_a, 16, 16, 16, half, row_major> a;
    fragment<matrix_b, 16, 16, 16, half, col_major> b;
    fragment<accumulator, 16, 16, 16, float> sums[4];
    fill_fragment(a, data[INDEX]);
    fill_fragment(b, data[INDEX]);
    for (int k = 0; k < 4; k++)
        fill_fragment(sums[k], k);
    for (int i = 0; i < rounds; i++)
        for (auto &sum : sums)
            mma_sync(sum, a, b, sum);
    float total = 0;
    for (auto &sum : sums)
        for (float x : sum.x)
            total += x;
    data[INDEX] = total * 0;
}

__global__ void dram_copy(float4 *out, const float4 *in)
{
    out[INDEX] = in[INDEX];
}

__global__ void strided_read(float *out, const float *in)
{
    out[INDEX] = in[INDEX * 16];
}

// Rereads `mask` + 1 elements: from L1 if `cached`, else from L2.
template <bool cached>
__global__ void reread(float *out, const float4 *in, unsigned mask, int rounds)
{
    float sum = 0;
#pragma unroll 8
    for (unsigned i = 0, at = INDEX; i < rounds; i++, at += 33 * 256) {
        float4 x = cached ? __ldca(in + (at & mask)) : __ldcg(in + (at & mask));
        sum += x.x + x.y + x.z + x.w;
    }
    out[INDEX] = sum;
}

__global__ void bank_conflicts(float *data, int rounds)
{
    __shared__ volatile float tile[256 * 8];
    tile[threadIdx.x * 8] = data[INDEX];
    float sum = 0;
#pragma unroll 8
    for (int i = 0; i < rounds; i++)
        sum += tile[threadIdx.x * 8];
    data[INDEX] = sum;
}

// Each load waits for the one before. The array is zero, but the compiler cannot know that.
__device__ void chase(unsigned *out, const unsigned *in, int rounds)
{
    unsigned at = blockIdx.x * 4099;
    for (int i = 0; i < rounds; i++)
        at += __ldcg(in + at % (1 << 20)) + 1031;
    out[INDEX] = at;
}

#define CHASER(name, ...)                                                           \
    __global__ void __VA_ARGS__ name(unsigned *out, const unsigned *in, int rounds) \
    {                                                                               \
        chase(out, in, rounds);                                                     \
    }
CHASER(few_blocks)
CHASER(small_blocks)
CHASER(much_shared_memory)
CHASER(tail_wave)
CHASER(clustered)

__global__ void uneven_warps(unsigned *out, const unsigned *in, int rounds)
{
    chase(out, in, threadIdx.x < 32 ? rounds : 0);
}

template <int COUNT> __device__ void hold_values(unsigned *out, const unsigned *in, int rounds)
{
    unsigned values[COUNT], at = blockIdx.x;
#pragma unroll
    for (int k = 0; k < COUNT; k++)
        values[k] = in[threadIdx.x + k * 256];
    for (int i = 0; i < rounds; i++) {
        at += __ldcg(in + at % (1 << 20)) + 1031;
        if (at % 4096 == 4095)
#pragma unroll
            for (int k = 0; k < COUNT; k++)
                values[k] = values[k] * at + values[(k + 1) % COUNT];
    }
#pragma unroll
    for (int k = 0; k < COUNT; k++)
        at ^= values[k] * (k + 1);
    out[INDEX] = at;
}

__global__ void many_registers(unsigned *out, const unsigned *in, int rounds)
{
    hold_values<160>(out, in, rounds);
}

__global__ void __launch_bounds__(256, 4) spills(unsigned *out, const unsigned *in, int rounds)
{
    hold_values<160>(out, in, rounds);
}

static void launch_clustered(int blocks, unsigned *out, const unsigned *in)
{
    cudaLaunchAttribute cluster = {cudaLaunchAttributeClusterDimension};
    cluster.val.clusterDim = {4, 1, 1};
    cudaLaunchConfig_t config = {dim3(blocks / 4 * 4), dim3(256), 60 << 10, 0, &cluster, 1};
    CHECK(cudaLaunchKernelEx(&config, clustered, out, in, 300));
}

int main(int argc, char **argv)
{
    Sample sample(argc, argv);
    const size_t count = 1 << 25;
    const int sms = sm_count(), full = sms * 32, most_shared = 96 << 10;
    float4 *in = device_array<float4>(count), *out = device_array<float4>(count);
    float *reals = (float *)out;
    unsigned *words = (unsigned *)out;
    const unsigned *zeros = (unsigned *)in;
    int has_clusters;
    CHECK(cudaDeviceGetAttribute(&has_clusters, cudaDevAttrClusterLaunch, 0));
    for (auto kernel : {much_shared_memory, clustered})
        CHECK(
            cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, most_shared));

    sample.run([&] {
        multiply_add<<<full, 256>>>(reals, 2048);
        fp64_pipe<<<full, 256>>>((double *)out, 2048);
        integer_pipe<<<full, 256>>>(words, 1024);
        special_pipe<<<full, 256>>>(reals, 512);
        tensor_pipe<<<full, 256>>>(reals, 256);
        dram_copy<<<count / 256, 256>>>(out, in);
        strided_read<<<count / 4 / 256, 256>>>(reals, (float *)in);
        reread<false><<<full, 256>>>(reals, in, (1 << 19) - 1, 96);
        reread<true><<<full, 256>>>(reals, in, (1 << 11) - 1, 512);
        bank_conflicts<<<full, 256>>>(reals, 256);
        few_blocks<<<16, 256>>>(words, zeros, 1500);
        small_blocks<<<sms * 128, 16>>>(words, zeros, 300);
        much_shared_memory<<<sms * 8, 128, most_shared>>>(words, zeros, 300);
        tail_wave<<<sms * 2 + 8, 1024>>>(words, zeros, 600);
        uneven_warps<<<sms * 8, 1024>>>(words, zeros, 300);
        many_registers<<<sms * 4, 256>>>(words, zeros, 300);
        spills<<<sms * 16, 256>>>(words, zeros, 200);
        if (has_clusters)
            launch_clustered(sms * 12, words, zeros);
    });
}
