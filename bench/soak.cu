// A worker for soak.py. Replays a graph of 1,000 kernels, a copy and a fill until the given number
// of kernels have run. Ten times on the way it prints the host's and the GPU's memory in use, in
// bytes; at the end, the time.
#include "../samples/cuda/sample.h"

#include <unistd.h>

__global__ void empty()
{
}

static void print_memory()
{
    size_t pages = 0, free, total;
    FILE *file = fopen("/proc/self/statm", "r");
    if (!file || fscanf(file, "%*u %zu", &pages) != 1)
        exit(1);
    fclose(file);
    CHECK(cudaMemGetInfo(&free, &total));
    printf("%zu %zu\n", pages * getpagesize(), total - free);
}

int main(int argc, char **argv)
{
    const long replays = atol(argv[1]) / 1000;
    float *data = device_array<float>(256);
    cudaStream_t stream = new_stream();
    cudaGraphExec_t graph = capture(stream, [&] {
        CHECK(cudaMemsetAsync(data, 0, 512, stream));
        CHECK(cudaMemcpyAsync(data + 128, data, 512, cudaMemcpyDefault, stream));
        for (int i = 0; i < 1000; i++)
            empty<<<1, 1, 0, stream>>>();
    });
    for (long i = 1; i <= replays; i++) {
        CHECK(cudaGraphLaunch(graph, stream));
        if (i % 10 == 0 || i == replays)
            CHECK(cudaStreamSynchronize(stream));
        if (i * 10 % replays < 10)
            print_memory();
    }
    timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    printf("%ld%09ld\n", now.tv_sec, now.tv_nsec);
}
