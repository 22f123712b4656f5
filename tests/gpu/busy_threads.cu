// `busy_threads LETTERS SECONDS` runs a thread for each letter, each of which uses CUDA in another
// way and checks its own results. Capture is started and stopped under it, again and again.
#include "../../samples/cuda/sample.h"

#include <unistd.h>

#include <atomic>
#include <random>
#include <thread>

enum { BATCH = 20 };

__global__ void increment(long *counter)
{
    ++*counter;
}

struct Lane {
    cudaStream_t stream = new_stream();
    long *counter = device_array<long>(16), expected = 0;
    cudaEvent_t event;
    cudaGraphExec_t graph;
    cudaStreamCaptureMode mode;
    std::minstd_rand random{(unsigned)getpid()};

    explicit Lane(bool alone)
        : mode(alone ? cudaStreamCaptureModeGlobal : cudaStreamCaptureModeThreadLocal)
    {
        CHECK(cudaDeviceSynchronize());
        CHECK(cudaEventCreate(&event));
        capture_graph(0);
    }

    void launch()
    {
        for (int i = 0; i < BATCH; i++)
            increment<<<1, 1, 0, stream>>>(counter);
        CHECK(cudaMemsetAsync(counter + 8, 0, 8, stream));
        CHECK(cudaMemcpyAsync(counter + 9, counter, 8, cudaMemcpyDefault, stream));
    }

    // A capture that falls silent may outlast a whole window.
    void capture_graph(unsigned silence_us)
    {
        cudaGraph_t source;
        CHECK(cudaStreamBeginCapture(stream, mode));
        launch();
        usleep(silence_us);
        CHECK(cudaStreamEndCapture(stream, &source));
        CHECK(cudaGraphInstantiateWithFlags(&graph, source, 0));
        CHECK(cudaGraphDestroy(source));
    }

    // A capital letter sleeps between its calls and never waits, so it can wake at any moment.
    void step(char letter)
    {
        void *memory;
        if (isupper(letter))
            usleep(random() % 6000);
        switch (tolower(letter)) {
        case 'c':
            CHECK(cudaGraphExecDestroy(graph));
            capture_graph(random() % 8 ? 0 : random() % 80000);
            [[fallthrough]];
        case 'g':
            CHECK(cudaGraphLaunch(graph, stream));
            expected += BATCH;
            break;
        case 'l':
            launch();
            expected += BATCH;
            break;
        case 'q':
            CHECK(cudaMallocAsync(&memory, 1024, stream));
            CHECK(cudaMemsetAsync(memory, 0, 1024, stream));
            CHECK(cudaFreeAsync(memory, stream));
            CHECK(cudaEventRecord(event, stream));
            while (cudaEventQuery(event) == cudaErrorNotReady)
                cudaGetLastError();
            break;
        case 't':
            std::thread(&Lane::step, this, 'l').join();
            break;
        case 'd':
            for (int i = 0; i < BATCH; i++)
                CHECK(cudaMemcpyAsync(counter + 9, counter, 8, cudaMemcpyDefault, stream));
            break;
        case 'h':
            CHECK(cudaMallocHost(&memory, 1024));
            CHECK(cudaFreeHost(memory));
            break;
        case 'm':
            CHECK(cudaMalloc(&memory, 1024));
            CHECK(cudaFree(memory));
            break;
        }
        CHECK(cudaGetLastError());
        if (islower(letter))
            CHECK(cudaStreamSynchronize(stream));
    }

    void run(char letter, double seconds)
    {
        for (double end = seconds_now() + seconds; seconds_now() < end;)
            step(letter);
        long counted;
        CHECK(cudaMemcpyAsync(&counted, counter, sizeof counted, cudaMemcpyDefault, stream));
        CHECK(cudaStreamSynchronize(stream));
        CHECK(counted == expected ? cudaSuccess : cudaErrorAssert);
    }
};

int main(int, char **argv)
{
    size_t count = strlen(argv[1]);
    std::vector<Lane> lanes;
    std::vector<std::thread> threads;
    for (size_t i = 0; i < count; i++)
        lanes.emplace_back(count == 1);
    for (size_t i = 0; i < count; i++)
        threads.emplace_back(&Lane::run, &lanes[i], argv[1][i], atof(argv[2]));
    for (std::thread &thread : threads)
        thread.join();
    puts("right");
}
