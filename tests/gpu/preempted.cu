// `preempted one_thread|new_threads SECONDS` launches kernels at odd times beside its main thread,
// and has about half of those calls preempted for up to 9 ms, as an overloaded host would now and
// then. With `new_threads`, each launch is the first call of a thread.
#include "../../samples/cuda/sample.h"

#include <sched.h>
#include <semaphore.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <atomic>
#include <random>
#include <thread>

__global__ void increment(long *counter)
{
    ++*counter;
}

static std::atomic<bool> in_call, ended;
static sem_t call_begins;

static void preempt_calls()
{
    std::random_device random;
    prctl(PR_SET_TIMERSLACK, 1);
    while (!sem_wait(&call_begins) && !ended) {
        usleep(5 + random() % 50);
        if (in_call)
            for (double end = seconds_now() + random() % 9000 * 1e-6; seconds_now() < end;)
                continue;
    }
}

// Threads inherit the core and the policy. One under SCHED_IDLE gives way to any other at once.
static long launch_at_odd_times(bool new_threads, cudaStream_t stream, long *counter)
{
    cpu_set_t core;
    CPU_ZERO(&core);
    CPU_SET(sched_getcpu(), &core);
    sched_setaffinity(0, sizeof core, &core);
    std::thread rival(preempt_calls);
    sched_param parameters{};
    CHECK(sched_setscheduler(0, SCHED_IDLE, &parameters) ? cudaErrorOperatingSystem : cudaSuccess);

    auto launch = [=] {
        sem_post(&call_begins);
        in_call = true;
        increment<<<1, 1, 0, stream>>>(counter);
        CHECK(cudaGetLastError());
        in_call = false;
    };
    long launches = 0;
    for (std::random_device random; !ended; launches++) {
        usleep(random() % 8000);
        if (new_threads)
            std::thread(launch).join();
        else
            launch();
    }
    sem_post(&call_begins);
    rival.join();
    return launches;
}

int main(int, char **argv)
{
    cudaStream_t own = new_stream(), other = new_stream();
    long *counters = device_array<long>(2), launches, counted;
    CHECK(cudaDeviceSynchronize());
    sem_init(&call_begins, 0, 0);
    bool new_threads = !strcmp(argv[1], "new_threads");
    std::thread thread([&] { launches = launch_at_odd_times(new_threads, other, counters); });
    for (double end = seconds_now() + atof(argv[2]); seconds_now() < end; usleep(200)) {
        increment<<<1, 1, 0, own>>>(counters + 1);
        CHECK(cudaStreamSynchronize(own));
    }
    ended = true;
    thread.join();
    CHECK(cudaStreamSynchronize(other));
    CHECK(cudaMemcpy(&counted, counters, sizeof counted, cudaMemcpyDefault));
    CHECK(counted == launches ? cudaSuccess : cudaErrorAssert);
    puts("right");
}
