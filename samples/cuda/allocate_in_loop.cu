// Fault: a scratch buffer is allocated and freed for every kernel. Fixed: it is allocated once.
#include "sample.h"

int main(int argc, char **argv)
{
    Sample sample(argc, argv);
    const size_t count = 1 << 22, bytes = 512 << 20;
    float *scratch = sample.fixed ? device_array<float>(bytes / sizeof(float)) : nullptr;
    sample.run([&] {
        for (int i = 0; i < 8; i++) {
            if (!sample.fixed)
                CHECK(cudaMalloc(&scratch, bytes)); // FAULT
            multiply_add<<<count / 256, 256>>>(scratch, 512);
            if (!sample.fixed)
                CHECK(cudaFree(scratch)); // FAULT
        }
    });
}
