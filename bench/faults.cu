// Kernels with one known fault each, and their fixed twins, launched in turn. The line that holds
// a fault is marked, for bench/stalls.py to find.
//   --seconds S   of running (default 2); 0 launches each kernel once
//   --fix         run the twins instead
//   --both        run the faulty kernels and the twins
#include <cuda_runtime.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>

constexpr int SIDE = 4096, COUNT = SIDE * SIDE, BLOCK = 256, FIELDS = 8, FEW = 1 << 19, KERNELS = 8;

static __device__ int thread_index()
{
    return blockIdx.x * blockDim.x + threadIdx.x;
}

template <bool FIXED> __global__ void uncoalesced(const float *a, const float *b, float *sum)
{
    int x = thread_index() % SIDE, y = thread_index() / SIDE;
    int at = FIXED ? y * SIDE + x : x * SIDE + y;
    sum[at] = a[at] + b[at]; // planted: uncoalesced
}

// One field of an array of structures. It keeps DRAM busy with bytes that it does not use.
template <bool FIXED> __global__ void strided(const float *records, float *out)
{
    int i = thread_index();
    out[i] = 2 * records[FIXED ? i : i * FIELDS]; // planted: strided
}

template <bool FIXED> __global__ void conflicts(const float *in, float *out)
{
    __shared__ float tile[32][FIXED ? 33 : 32];
    int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    for (int row = warp; row < 32; row += BLOCK / 32)
        tile[row][lane] = in[blockIdx.x * 1024 + row * 32 + lane];
    __syncthreads();
    float sum = 0;
#pragma unroll 1
    for (int column = 0; column < 128; column++)
        sum += tile[lane][(column + warp) % 32]; // planted: conflicts
    out[thread_index()] = sum;
}

// One thread in 32 has a long loop. The twin puts those threads in the same warps.
template <bool FIXED> __global__ void divergence(const float *in, float *out)
{
    int i = thread_index();
    float x = in[i];
    if ((FIXED ? i / 32 : i) % 32 == i / 1024 % 32)
#pragma unroll 16
        for (int k = 0; k < 4096; k++)
            x = x * x + 0.25f; // planted: divergence
    out[i] = x;
}

// An array that is indexed by a variable lives in local memory, as spilled registers do.
template <bool FIXED> __global__ void spills(const float *in, float *out, int step)
{
    constexpr int SIZE = 64;
    float sums[SIZE], x = in[thread_index()];
#pragma unroll
    for (int k = 0; k < SIZE; k++)
        sums[k] = x + k;
#pragma unroll 1
    for (int round = 0; round < 16; round++)
#pragma unroll
        for (int k = 0; k < SIZE; k++)
            sums[FIXED ? k : (k * step + round) % SIZE] *= x; // planted: spills
#pragma unroll
    for (int k = 0; k < SIZE; k++)
        x += sums[k];
    out[thread_index()] = x;
}

template <bool FIXED> __global__ void atomics(const float *in, float *total)
{
    float sum = 0;
    for (int k = 0; k < 16; k++) {
        float x = in[k * gridDim.x * BLOCK + thread_index()];
        if (FIXED)
            sum += x;
        else
            atomicAdd(&total[threadIdx.x % 32], x); // planted: atomics
    }
    if (FIXED)
        total[thread_index()] = sum;
}

// One warp works while the others wait for it. The twin shares the work out.
template <bool FIXED> __global__ void barriers(const float *in, float *out, int work)
{
    float x = in[thread_index()];
    int mine = FIXED ? work / (BLOCK / 32) : threadIdx.x < 32 ? work : 0;
#pragma unroll 1
    for (int round = 0; round < 8; round++) {
#pragma unroll 16
        for (int k = 0; k < mine; k++)
            x = x * x + 0.25f;
        x += __syncthreads_count(x < 0); // planted: barriers
    }
    out[thread_index()] = x;
}

// Each load needs the one before it for its address. The twin knows its addresses.
template <bool FIXED> __global__ void chain(const int *next, int *out)
{
    int at = thread_index(), sum = 0;
#pragma unroll 16
    for (int k = 0; k < 512; k++) {
        int value = next[(at + (FIXED ? 0 : sum) + k * 32768) % COUNT]; // planted: chain
        sum += value;
    }
    out[thread_index()] = sum;
}

template <bool FIXED> static void launch_all(const float *in, float *out)
{
    // Most twins are so fast that they need more blocks, for counter samples to fall inside them.
    constexpr int MORE = FIXED ? 8 : 1, BLOCKS = MORE * FEW / BLOCK;
    uncoalesced<FIXED><<<COUNT / BLOCK, BLOCK>>>(in, in + COUNT, out);
    strided<FIXED><<<COUNT / BLOCK, BLOCK>>>(in, out);
    conflicts<FIXED><<<BLOCKS, BLOCK>>>(in, out);
    divergence<FIXED><<<4 * BLOCKS, BLOCK>>>(in, out);
    spills<FIXED><<<BLOCKS, BLOCK>>>(in, out, 1);
    atomics<FIXED><<<BLOCKS, BLOCK>>>(in, out);
    barriers<FIXED><<<BLOCKS, BLOCK>>>(in, out, 2048);
    chain<FIXED><<<MORE * 128, BLOCK>>>((const int *)in, (int *)out);
}

static double now()
{
    using namespace std::chrono;
    return duration<double>(steady_clock::now().time_since_epoch()).count();
}

int main(int argc, char **argv)
{
    double seconds = 2;
    bool fix = false, both = false;
    for (int i = 1; i < argc; i++) {
        if (!strcmp(argv[i], "--fix")) {
            fix = true;
        } else if (!strcmp(argv[i], "--both")) {
            both = true;
        } else if (!strcmp(argv[i], "--seconds") && i + 1 < argc) {
            seconds = atof(argv[++i]);
        } else {
            fprintf(stderr, "usage: %s [--seconds S] [--fix] [--both]\n", argv[0]);
            return 2;
        }
    }
    float *in, *out;
    cudaMalloc(&in, sizeof(float) * COUNT * FIELDS);
    cudaMalloc(&out, sizeof(float) * COUNT);
    cudaMemset(in, 0, sizeof(float) * COUNT * FIELDS);
    double end = now() + seconds, longest = 0;
    int rounds = 0;
    cudaError_t error;
    do {
        double start = now();
        if (both || !fix)
            launch_all<false>(in, out);
        if (both || fix)
            launch_all<true>(in, out);
        if (rounds++) // the first loads the code
            longest = std::max(longest, now() - start);
        error = cudaDeviceSynchronize();
    } while (!error && now() < end);
    printf("launches=%d longest_round_of_launches_ms=%.2f\n", rounds * KERNELS * (1 + both),
           longest * 1e3);
    if (error)
        fprintf(stderr, "%s\n", cudaGetErrorString(error));
    return error != cudaSuccess;
}
