// Fault: 1,024 uploads of one row each. Fixed: one upload of them all.
#include "sample.h"

int main(int argc, char **argv)
{
    Sample sample(argc, argv);
    const size_t rows = 1024, row = 256, bytes = row * sizeof(float), count = 1 << 22;
    float *input, *data = device_array<float>(count);
    CHECK(cudaMallocHost(&input, rows * bytes));
    sample.run([&] {
        if (sample.fixed)
            CHECK(cudaMemcpyAsync(data, input, rows * bytes, cudaMemcpyDefault));
        else
            for (size_t at = 0; at < rows * row; at += row)
                CHECK(cudaMemcpyAsync(data + at, input + at, bytes, cudaMemcpyDefault)); // FAULT
        multiply_add<<<count / 256, 256>>>(data, 2048);
    });
}
