#include "base/parallel.h"

#include "base/memory.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

/* Each job holds some tens of megabytes. */
enum { MAX_THREADS = 32, WAITING = 2 * MAX_THREADS };

struct pool {
    const struct gp_jobs *jobs;
    size_t begun, collected, room;
    struct {
        void *result;
        bool ready;
    } slots[WAITING];
    bool collecting;
    pthread_mutex_t lock;
    pthread_cond_t moved;
};

static atomic_int at_work;

static int cores(void)
{
    cpu_set_t set;
    return sched_getaffinity(0, sizeof set, &set) ? 1 : CPU_COUNT(&set);
}

int gp_parallel_spare(void)
{
    int sharing = at_work;
    return GP_MAX(cores() / GP_MAX(sharing, 1) - 1, 0);
}

/* With the lock held. */
static void collect_ready(struct pool *pool)
{
    if (pool->collecting)
        return;
    pool->collecting = true;
    for (size_t next; pool->slots[(next = pool->collected) % WAITING].ready;) {
        pthread_mutex_unlock(&pool->lock);
        pool->jobs->collect(pool->jobs->context, next, pool->slots[next % WAITING].result);
        pthread_mutex_lock(&pool->lock);
        pool->slots[pool->collected++ % WAITING].ready = false;
        pthread_cond_broadcast(&pool->moved);
    }
    pool->collecting = false;
}

static void *serve(void *data)
{
    struct pool *pool = data;
    pthread_mutex_lock(&pool->lock);
    while (pool->begun < pool->jobs->count) {
        if (pool->begun == pool->collected + pool->room) {
            pthread_cond_wait(&pool->moved, &pool->lock);
            continue;
        }
        size_t index = pool->begun++;
        pthread_mutex_unlock(&pool->lock);
        void *result = pool->jobs->work(pool->jobs->context, index);
        pthread_mutex_lock(&pool->lock);
        pool->slots[index % WAITING].result = result;
        pool->slots[index % WAITING].ready = true;
        collect_ready(pool);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

void gp_parallel_run(const struct gp_jobs *jobs)
{
    size_t wanted = GP_MIN(jobs->count, (size_t)GP_MIN(cores(), MAX_THREADS)), started = 0;
    struct pool pool = {jobs, .room = 2 * wanted, .lock = PTHREAD_MUTEX_INITIALIZER,
                        .moved = PTHREAD_COND_INITIALIZER};
    pthread_t threads[MAX_THREADS];
    at_work += (int)wanted;
    while (started + 1 < wanted && !pthread_create(&threads[started], NULL, serve, &pool))
        started++;
    serve(&pool);
    while (started)
        pthread_join(threads[--started], NULL);
    at_work -= (int)wanted;
}
