/* Adds up the PC samples of all bursts, devices and processes. */
#include "analyzers/analyzer.h"
#include "tables/kernels/stalls.h"

/* A trace that no recorder wrote could have a kind for each row. */
enum { MOST_SUMS = 1 << 19 };
#define LARGEST_COUNT (UINT64_C(1) << 32)

struct sums {
    struct gp_pc_sum *table;
    gp_pc_sums rows;
};

static void *create(const struct gp_job *job)
{
    (void)job;
    return GP_NEW(struct sums);
}

static void add(struct sums *sums, const struct gp_pc_sample *key, uint64_t count)
{
    struct gp_pc_sum *sum;
    HASH_FIND(hh, sums->table, key, sizeof *key, sum);
    if (!sum && sums->rows.count == MOST_SUMS)
        return;
    if (!sum) {
        sum = *GP_ADD(sums->rows) = GP_NEW(struct gp_pc_sum);
        sum->key = *key;
        HASH_ADD(hh, sums->table, key, sizeof sum->key, sum);
    }
    sum->count += count;
}

static void take(void *state, const struct gp_event *event, const struct gp_stretch *stretch)
{
    (void)stretch;
    struct gp_pc_sample key = *event->pc_sample;
    key.time = key.device = key.count = 0;
    key.access = key.access < GP_ACCESSES ? key.access : GP_UNKNOWN_ACCESS;
    if (event->pc_sample->count)
        add(state, &key, GP_MIN(event->pc_sample->count, LARGEST_COUNT));
}

static void merge(void *state, void *part)
{
    GP_EACH (more, ((struct sums *)part)->rows)
        add(state, &(*more)->key, (*more)->count);
}

static void finish(void *state, gp_result_tables *tables)
{
    GP_ADD_TABLE(tables, gp_pc_sum, ((struct sums *)state)->rows);
}

static void destroy(void *state)
{
    struct sums *sums = state;
    GP_HASH_FREE(sums->table);
    free(sums->rows.items);
    free(sums);
}

const struct gp_analyzer gp_pc_samples_analyzer = {GP_ON(PC_SAMPLE), false,  create, take, merge,
                                                   finish,           destroy};
