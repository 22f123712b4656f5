/* Times the job's steps on the GPU, from one step's first operation to the next one's. That holds
 * whether or not the host runs ahead. A process with no kernels is timed on the host. */
#include "analysis/pass.h"

static void keep_if_slow(struct gp_steps *steps, const struct gp_step *step)
{
    int at = GP_SLOWEST_STEPS;
    for (; at > 0 && steps->slowest[at - 1].ns < step->ns; at--)
        if (at < GP_SLOWEST_STEPS)
            steps->slowest[at] = steps->slowest[at - 1];
    if (at < GP_SLOWEST_STEPS)
        steps->slowest[at] = *step;
}

static void begin_step(struct gp_pass *pass, uint64_t time, uint32_t capture)
{
    struct gp_walk *walk = &pass->walk;
    struct gp_step *step = &walk->step;
    struct gp_steps *steps = &pass->analysis->steps;
    if (step->start && gp_is_steady(pass, step->start) && time <= walk->steady_to &&
        !step->split.parts[GP_PART_UNOBSERVED] && capture == walk->step_capture) {
        step->ns = time - step->start;
        gp_distribution_add(&steps->times, step->ns);
        gp_series_add(&steps->trend, GP_MAX(walk->steady_from, walk->process->begin),
                      GP_MIN(walk->steady_to, walk->process->end), step->start, (double)step->ns);
        gp_split_add(&steps->total, &step->split);
        keep_if_slow(steps, step);
    }
    /* The step in which the last new kernel appeared is still warm-up. */
    if (walk->steady_from == UINT64_MAX && time >= walk->process->steady_from)
        walk->steady_from = walk->process->steady_from = time;
    *step = (struct gp_step){walk->process, step->number + 1, time};
    walk->step_capture = capture;
}

void gp_steps_range(struct gp_pass *pass, uint64_t time)
{
    /* Of a step that began while capture was off, only the end is on record. */
    if (time >= pass->walk.pause.start && gp_is_paused(pass, time))
        return;
    pass->walk.host_step++;
    if (!pass->walk.process->repeats && gp_is_selected(pass, time))
        begin_step(pass, time, gp_capture_at(pass, time));
}

void gp_steps_operation(struct gp_pass *pass, const struct gp_device_state *device, uint64_t time,
                        const struct gp_launch *launch, uint64_t shape)
{
    struct gp_walk *walk = &pass->walk;
    const struct gp_process *process = walk->process;
    bool begins = process->step_source == GP_STEPS_BY_KERNEL
                      ? shape == process->step_key
                      : launch && launch->step > walk->device_step;
    if (!begins || !process->repeats || (walk->step_device && device != walk->step_device))
        return;
    walk->step_device = device;
    walk->device_step = launch ? launch->step : 0;
    begin_step(pass, time, device->capture);
}

void gp_steps_fold(struct gp_analysis *whole, struct gp_analysis *part, struct gp_process *process)
{
    struct gp_steps *more = &part->steps;
    process->step_ns = (struct gp_mean){(double)more->times.total, (double)more->times.count};
    gp_distribution_absorb(&whole->steps.times, &more->times);
    gp_series_join(&whole->steps.trend, &more->trend);
    gp_split_add(&whole->steps.total, &more->total);
    for (int i = 0; i < GP_SLOWEST_STEPS; i++)
        keep_if_slow(&whole->steps, &more->slowest[i]);
}
