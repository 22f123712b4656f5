// Fault: uploads and kernels take turns on one stream. Fixed: on two, so that they overlap.
#include "sample.h"

int main(int argc, char **argv)
{
    Sample sample(argc, argv);
    const size_t count = 1 << 22, bytes = count * sizeof(float);
    float *input, *data[] = {device_array<float>(count), device_array<float>(count)};
    CHECK(cudaMallocHost(&input, bytes));
    cudaStream_t streams[] = {new_stream(), new_stream()};
    sample.run([&] {
        for (int chunk = 0; chunk < 24; chunk++) {
            int side = sample.fixed ? chunk % 2 : 0;
            cudaStream_t stream = streams[side];
            CHECK(cudaMemcpyAsync(data[side], input, bytes, cudaMemcpyDefault, stream)); // FAULT
            multiply_add<<<count / 256, 256, 0, stream>>>(data[side], 1024);
        }
    });
}
