// Streams three 1 GiB arrays through DRAM. Well tuned: there is nothing to mend.
#include "sample.h"

__global__ void triad(float4 *out, const float4 *a, const float4 *b)
{
    size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
    float4 x = a[i], y = b[i];
    out[i] = {x.x + 2 * y.x, x.y + 2 * y.y, x.z + 2 * y.z, x.w + 2 * y.w};
}

int main(int argc, char **argv)
{
    Sample sample(argc, argv);
    const size_t count = 1 << 26;
    float4 *out = device_array<float4>(count);
    float4 *a = device_array<float4>(count), *b = device_array<float4>(count);
    sample.run([&] {
        for (int i = 0; i < 4; i++)
            triad<<<count / 256, 256>>>(out, a, b);
    });
}
