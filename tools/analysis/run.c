#include "analysis/run.h"

#include "analysis/run_labels.h"

/* Another profiler's clock may count from when its machine started. */
#define YEAR_2000 (UINT64_C(946684800) * GP_SECOND)

static const char *first_meta(const struct gp_job *job, const char *key)
{
    GP_EACH (process, job->processes) {
        const char *value = gp_process_meta(job, *process, key);
        if (value && *value)
            return value;
    }
    return NULL;
}

static char *gpu_models(const struct gp_analysis *analysis)
{
    char *models = NULL;
    GP_EACH (device, analysis->devices) {
        struct gp_device_row **first = analysis->devices.items;
        while ((*first)->name != (*device)->name)
            first++;
        if (first == device && (*device)->name)
            gp_append(&models, "%s%s", models ? ", " : "", gp_text(analysis->job, (*device)->name));
    }
    return models;
}

/* The catalog has each text once, so equal names are one pointer. */
static uint64_t count_hosts(const struct gp_job *job)
{
    GP_LIST(const char *) hosts = {0};
    GP_EACH (process, job->processes) {
        const char *host = gp_process_meta(job, *process, "host");
        bool is_new = host;
        GP_EACH (other, hosts)
            is_new &= *other != host;
        if (is_new)
            *GP_ADD(hosts) = host;
    }
    free(hosts.items);
    return hosts.count;
}

static char *date_of(uint64_t ns)
{
    char text[32];
    struct tm parts;
    strftime(text, sizeof text, "%FT%TZ", gmtime_r(&(time_t){(time_t)(ns / GP_SECOND)}, &parts));
    return gp_format("%s", text);
}

void gp_run_join(struct gp_analysis *analysis)
{
    const struct gp_job *job = analysis->job;
    gp_pool *pool = &analysis->pool;
    struct gp_run_row **slot = GP_NEW(struct gp_run_row *);
    gp_pool_keep(pool, slot);
    struct gp_run_row *run = *slot = GP_NEW(struct gp_run_row);
    gp_pool_keep(pool, run);
    GP_ADD_ROWS(&analysis->tables, gp_run_row, slot, 1);
    if (job->begin >= YEAR_2000) {
        run->began_ns = job->begin;
        run->began = gp_pool_keep(pool, date_of(job->begin));
    }
    run->recorded_ns = gp_since_begin(job, job->end);
    const char *labels = first_meta(job, "labels");
    run->labels = gp_run_labels_split(gp_pool_keep(pool, gp_format("%s", labels ? labels : "")));
    gp_pool_keep(pool, run->labels.items);
    run->command = first_meta(job, "command");
    run->team = gp_run_label_named(&run->labels, "team", NULL);
    run->job = gp_run_label_named(&run->labels, "job", run->command);
    run->commit = first_meta(job, "commit");
    run->gpu = gp_pool_keep(pool, gpu_models(analysis));
    run->gpus = analysis->gpu_count;
    run->hosts = count_hosts(job);
    run->cpu = first_meta(job, "cpu");
    run->driver = first_meta(job, "driver");
    run->cuda_driver = first_meta(job, "cuda_driver");
}
