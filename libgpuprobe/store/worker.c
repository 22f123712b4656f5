#include "store/worker.h"

#include "store/clock.h"

#include <errno.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

static atomic_uint alive;

static void *enter(void *worker)
{
    ((struct gp_worker *)worker)->run();
    alive--;
    return NULL;
}

int gp_worker_start(struct gp_worker *worker, const char *name, void (*run)(void))
{
    worker->run = run;
    worker->stopping = false;
    sem_init(&worker->bell, 0, 0);

    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(&worker->thread, NULL, enter, worker);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    alive += !error;
    if (!error)
        pthread_setname_np(worker->thread, name);
    worker->started = !error;
    return -error;
}

bool gp_worker_sleep(struct gp_worker *worker, uint64_t ns)
{
    if (!worker->stopping) {
        struct timespec then = gp_wall_time_in(ns);
        sem_timedwait(&worker->bell, &then);
    }
    return !worker->stopping;
}

bool gp_worker_is_last(struct gp_worker *worker)
{
    /* The main thread stays as a zombie, with no executable. This folder has two links of its
     * own, and one for each thread. */
    struct stat tasks;
    char path[1];
    return !stat("/proc/self/task", &tasks) && tasks.st_nlink == 3 + alive &&
           readlink("/proc/self/exe", path, 1) < 0 && errno == ENOENT &&
           atomic_exchange(&worker->started, false);
}

void gp_workers_forget(void)
{
    alive = 0;
}

bool gp_worker_await(struct gp_worker *worker, struct gp_errand *errand, uint64_t deadline)
{
    uint64_t ticket = ++errand->asked;
    gp_worker_wake(worker);
    while (errand->done < ticket && worker->started && gp_now() < deadline)
        usleep(500);
    return errand->done >= ticket;
}

void gp_worker_wake(struct gp_worker *worker)
{
    if (worker->started)
        sem_post(&worker->bell);
}

bool gp_worker_stop(struct gp_worker *worker, uint64_t deadline)
{
    if (!atomic_exchange(&worker->started, false))
        return true;
    worker->stopping = true;
    sem_post(&worker->bell);
    uint64_t now = gp_now();
    struct timespec then = gp_wall_time_in(deadline > now ? deadline - now : 0);
    return pthread_timedjoin_np(worker->thread, NULL, &then) == 0;
}
