// Fault: 1,000 tiny kernels a step, launched one by one. Fixed: replayed as one CUDA graph.
#include "sample.h"

__global__ void increment(float *data)
{
    data[blockIdx.x * blockDim.x + threadIdx.x] += 1;
}

int main(int argc, char **argv)
{
    Sample sample(argc, argv);
    int blocks = sm_count();
    float *data = device_array<float>(blocks * 128);
    cudaStream_t stream = new_stream();
    auto launch_all = [&] {
        for (int i = 0; i < 1000; i++)
            increment<<<blocks, 128, 0, stream>>>(data); // FAULT
    };
    if (sample.fixed) {
        cudaGraphExec_t graph = capture(stream, launch_all);
        sample.run([&] { CHECK(cudaGraphLaunch(graph, stream)); });
    } else {
        sample.run(launch_all);
    }
}
