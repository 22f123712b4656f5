/* Shares a list of jobs out over the cores. */
#ifndef GP_PARALLEL_H
#define GP_PARALLEL_H

#include <stdbool.h>
#include <stddef.h>

struct gp_jobs {
    size_t count;
    void *context;

    /* On any thread, beside other jobs. What it returns goes to `collect`. */
    void *(*work)(void *context, size_t index);

    /* For one job at a time and in their order, so that the outcome never depends on timing. Only a
     * few results wait for this at once. */
    void (*collect)(void *context, size_t index, void *result);
};

/* Returns when every job has been collected. */
void gp_parallel_run(const struct gp_jobs *jobs);

/* How many more threads the caller may start without taking a core from another job. */
int gp_parallel_spare(void);

#endif
