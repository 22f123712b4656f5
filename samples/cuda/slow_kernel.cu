// Fault: the one kernel has too few threads in flight to cover DRAM's latency, though every SM has
// a block and GPU-Util reads 100%. Fixed: the same kernel with enough of them.
#include "sample.h"

__global__ void scale(float4 *data, size_t count)
{
    size_t stride = gridDim.x * (size_t)blockDim.x;
    for (size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x; i < count; i += stride) {
        float4 x = data[i];
        data[i] = {2 * x.x, 2 * x.y, 2 * x.z, 2 * x.w};
    }
}

int main(int argc, char **argv)
{
    Sample sample(argc, argv);
    const size_t count = 1 << 27;
    float4 *data = device_array<float4>(count);
    int blocks = sample.fixed ? count / 256 : sm_count(), threads = sample.fixed ? 256 : 128;
    sample.run([&] {
        scale<<<blocks, threads>>>(data, count); // FAULT
    });
}
