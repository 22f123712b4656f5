#include "cli/selection.h"

#include "base/error.h"

static bool has_gpu(const struct gp_job *job, size_t id)
{
    GP_EACH (process, job->processes)
        if (id < (*process)->gpus.count && (*process)->gpus.items[id])
            return true;
    return false;
}

static bool refuse_device(const struct gp_job *job)
{
    char *ids = NULL;
    for (size_t id = 0; id < GP_DEVICE_IDS; id++)
        if (has_gpu(job, id))
            gp_append(&ids, "%s%zu", ids ? ", " : "", id);
    if (ids)
        gp_error("--device %ld: the trace has no such GPU, only GPU %s. Each process numbers the "
                 "GPUs that it can see from 0.",
                 job->options.device, ids);
    else
        gp_error("--device %ld: the trace has no GPU.", job->options.device);
    free(ids);
    return false;
}

bool gp_selection_exists(const struct gp_analysis *analysis)
{
    const struct gp_options *options = &analysis->job->options;
    if (analysis->devices.count)
        return true;
    if (options->device >= 0 && !has_gpu(analysis->job, (size_t)options->device))
        return refuse_device(analysis->job);
    if (options->range || gp_options_limit_time(options))
        return true;
    if (options->stream >= 0)
        gp_error("--stream %ld: the trace has no work on it; `--view timeline` lists the streams.",
                 options->stream);
    else if (options->device >= 0)
        gp_error("--device %ld: the trace has no work on this GPU.", options->device);
    return true;
}
