// Fault: a cache takes nearly all of the card's memory. Fixed: it takes half.
#include "sample.h"

int main(int argc, char **argv)
{
    Sample sample(argc, argv);
    const size_t count = 1 << 22;
    size_t available, total;
    CHECK(cudaMemGetInfo(&available, &total));
    float *cache;
    CHECK(cudaMalloc(&cache, available / 100 * (sample.fixed ? 50 : 98))); // FAULT
    sample.run([&] { multiply_add<<<count / 256, 256>>>(cache, 4096); });
}
