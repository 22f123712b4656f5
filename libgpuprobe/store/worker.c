#include "store/worker.h"

#include "store/clock.h"

#include <errno.h>
#include <linux/futex.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static atomic_uint alive;

/* Not a semaphore: the timed waits of glibc 2.28 go by the wall clock, so a step back in that would
 * leave us asleep for as long. */
static void ring(struct gp_worker *worker)
{
    worker->bell = 1;
    syscall(SYS_futex, &worker->bell, FUTEX_WAKE_PRIVATE, 1);
}

static void *enter(void *worker)
{
    prctl(PR_SET_NAME, ((struct gp_worker *)worker)->name);
    ((struct gp_worker *)worker)->run();
    alive--;
    ((struct gp_worker *)worker)->ended = true;
    return NULL;
}

int gp_worker_start(struct gp_worker *worker, const char *name, void (*run)(void))
{
    worker->name = name;
    worker->run = run;
    worker->stopping = worker->ended = false;
    worker->bell = 0;

    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(&worker->thread, NULL, enter, worker);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    alive += !error;
    worker->started = !error;
    return -error;
}

bool gp_worker_sleep(struct gp_worker *worker, uint64_t ns)
{
    if (!worker->stopping)
        syscall(SYS_futex, &worker->bell, FUTEX_WAIT_PRIVATE, 0,
                &(struct timespec){(time_t)(ns / GP_SECOND), (long)(ns % GP_SECOND)});
    atomic_exchange(&worker->bell, 0);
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
        ring(worker);
}

bool gp_worker_stop(struct gp_worker *worker, uint64_t deadline)
{
    if (!atomic_exchange(&worker->started, false))
        return true;
    worker->stopping = true;
    ring(worker);
    /* The last thread to end runs the exit handlers, and may be this very one. */
    for (uint64_t now = gp_now(), patience = deadline - now;
         !worker->ended && (now = gp_now()) < deadline; usleep(100))
        if (atomic_exchange(&worker->advanced, false))
            deadline = now + patience;
    return worker->ended &&
           (pthread_equal(worker->thread, pthread_self()) || !pthread_join(worker->thread, NULL));
}
