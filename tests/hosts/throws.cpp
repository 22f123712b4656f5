// A C++ library that launches while it is being loaded, throws, and ends a thread early.
extern "C" {
#include "../standin/standin.h"
}

#include <cstdio>
#include <ctime>
#include <pthread.h>

namespace
{

struct Noisy {
    ~Noisy()
    {
        puts("unwound");
    }
};

void launch(const char *name)
{
    uint64_t now = static_cast<uint64_t>(time(nullptr)) * 1000000000;
    standin_kernel(standin_call("cudaMalloc", now, now + 1, 0, 0), name, now + 2, now + 3, 7, 0, 1,
                   0);
}

__attribute__((constructor)) void loaded()
{
    launch("at_load");
    puts("loaded");
}

void *leave(void *)
{
    Noisy noisy;
    launch("in_thread");
    pthread_exit(nullptr);
}

} // namespace

extern "C" void throw_and_exit()
{
    try {
        Noisy noisy;
        launch("before_throw");
        throw 1;
    } catch (int) {
        puts("caught");
    }
    pthread_t thread;
    pthread_create(&thread, nullptr, leave, nullptr);
    pthread_join(thread, nullptr);
}
