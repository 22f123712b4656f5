// Keeps the FP32 pipes full. Well tuned: there is nothing to mend.
#include "sample.h"

int main(int argc, char **argv)
{
    Sample sample(argc, argv);
    int blocks = sm_count() * 64;
    float *data = device_array<float>(blocks * 256);
    sample.run([&] {
        for (int i = 0; i < 4; i++)
            multiply_add<<<blocks, 256>>>(data, 4096);
    });
}
