// Fault: the CPU prepares each step's input while the GPU waits. Fixed: the GPU prepares it.
#include "sample.h"

#include <cmath>

__host__ __device__ float feature(int i)
{
    return sinf(i * 0.001f) * expf(cosf(i * 0.002f));
}

__global__ void prepare(float *data)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    data[i] = feature(i);
}

int main(int argc, char **argv)
{
    Sample sample(argc, argv);
    const int inputs = 1 << 19, count = 1 << 22;
    float *input, *data = device_array<float>(count);
    CHECK(cudaMallocHost(&input, inputs * sizeof(float)));
    sample.run([&] {
        if (sample.fixed) {
            prepare<<<inputs / 256, 256>>>(data);
        } else {
            for (int i = 0; i < inputs; i++)
                input[i] = feature(i);
            CHECK(cudaMemcpyAsync(data, input, inputs * sizeof(float), cudaMemcpyDefault)); // FAULT
        }
        multiply_add<<<count / 256, 256>>>(data, 4096);
    });
}
