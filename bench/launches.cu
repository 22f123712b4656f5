// A worker for overhead.py. For each workload named on standard input it prints the median
// seconds that one empty launch, graph node, or NVTX push and pop took.
#include "../samples/cuda/sample.h"

#include <unistd.h>

__global__ void empty()
{
}

template <typename Work> static double time_each(int repeats, int items, int pause_us, Work work)
{
    std::vector<double> times;
    for (int i = 0; i < repeats; i++) {
        double start = seconds_now();
        work();
        times.push_back((seconds_now() - start) / items);
        usleep(pause_us);
    }
    return median_of(times);
}

int main()
{
    const int count = 1000, pairs = 20000;
    cudaStream_t stream = new_stream();
    auto launch_all = [&] {
        for (int i = 0; i < count; i++)
            empty<<<1, 1, 0, stream>>>();
    };
    cudaGraphExec_t graph = capture(stream, launch_all);
    printf("ready %d\n", getpid());
    fflush(stdout);

    for (char name[32]; scanf("%31s", name) == 1; fflush(stdout)) {
        if (!strcmp(name, "nvtx"))
            printf("%g\n", time_each(7, pairs, 10000, [&] {
                       for (int i = 0; i < pairs; i++) {
                           nvtxRangePushA("a range");
                           nvtxRangePop();
                       }
                   }));
        else
            printf("%g\n", time_each(25, count, 0, [&] {
                       if (!strcmp(name, "graph"))
                           CHECK(cudaGraphLaunch(graph, stream));
                       else
                           launch_all();
                       CHECK(cudaStreamSynchronize(stream));
                   }));
    }
}
