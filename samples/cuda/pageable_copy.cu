// Fault: each step uploads its input from pageable memory. Fixed: from pinned memory.
#include "sample.h"

int main(int argc, char **argv)
{
    Sample sample(argc, argv);
    const size_t count = 1 << 24, bytes = count * sizeof(float);
    std::vector<float> pageable(count, 1);
    float *input = pageable.data(), *data = device_array<float>(count);
    if (sample.fixed)
        CHECK(cudaMallocHost(&input, bytes));
    sample.run([&] {
        CHECK(cudaMemcpyAsync(data, input, bytes, cudaMemcpyHostToDevice)); // FAULT
        multiply_add<<<count / 256, 256>>>(data, 256);
    });
}
