#include "base/progress.h"

#include "base/memory.h"
#include "base/units.h"

#include <pthread.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define PATIENCE (400 * GP_MS)
#define REDRAW (100 * GP_MS)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct progress {
    const char *task;
    uint64_t total, done, due;
    int width;
} progress;

static uint64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * GP_SECOND + (uint64_t)time.tv_nsec;
}

void gp_progress_begin(const char *task, uint64_t total)
{
    progress = (struct progress){isatty(STDERR_FILENO) ? task : NULL, total, 0, now() + PATIENCE};
}

void gp_progress_add(uint64_t done)
{
    if (!progress.task)
        return;
    pthread_mutex_lock(&lock);
    progress.done = GP_MIN(progress.done + done, progress.total);
    if (progress.done && now() >= progress.due) {
        progress.due = now() + REDRAW;
        progress.width = fprintf(stderr, "\r%s: %3.0f%%", progress.task,
                                 100 * gp_ratio(progress.done, progress.total));
    }
    pthread_mutex_unlock(&lock);
}

void gp_progress_end(void)
{
    if (progress.width > 0)
        fprintf(stderr, "\r%*s\r", progress.width, "");
    progress = (struct progress){0};
}
