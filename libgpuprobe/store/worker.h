/* A background thread with a guest's manners: it takes none of the host's signals, and whoever
 * stops it waits no longer than a deadline. */
#ifndef GP_WORKER_H
#define GP_WORKER_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct gp_worker {
    pthread_t thread;
    atomic_int bell;
    const char *name;
    void (*run)(void);
    atomic_bool started, stopping, ended;
    atomic_bool advanced; /* the worker may set this to show that it is slow and not stuck */
};

/* Returns 0 or a negative errno. `name` has at most 15 characters. */
int gp_worker_start(struct gp_worker *worker, const char *name, void (*run)(void));

/* On the worker: sleeps until woken or for `ns`. Returns false once it has been told to stop. */
bool gp_worker_sleep(struct gp_worker *worker, uint64_t ns);

/* On the worker: whether every thread of the host has ended, as after pthread_exit() from main().
 * The process would then have exited but for us, so the worker must return, and is no longer
 * stopped.
 */
bool gp_worker_is_last(struct gp_worker *worker);

void gp_worker_wake(struct gp_worker *worker);

/* Something that a worker does on request. It reads `asked`, does it, and sets `done` to that. */
struct gp_errand {
    _Atomic uint64_t asked, done;
};

/* Asks, and returns whether it was done by `deadline`. */
bool gp_worker_await(struct gp_worker *worker, struct gp_errand *errand, uint64_t deadline);

/* In a forked child. */
void gp_workers_forget(void);

/* Returns false if the thread is still running at `deadline`, a time on gp_now()'s clock. Each time
 * that it has advanced, it gets as long again. */
bool gp_worker_stop(struct gp_worker *worker, uint64_t deadline);

#endif
