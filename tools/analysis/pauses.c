/* When capture was off, and whether the windows between have their kernels. CUPTI can lose all of a
 * window's kernels without a word. Single launches are not judged, since those that are captured
 * into a graph have no kernel either. */
#include "analysis/pass.h"

void gp_pauses_add(struct gp_pass *pass, const struct gp_pause *pause)
{
    struct gp_walk *walk = &pass->walk;
    walk->paused_before += walk->pause.end - walk->pause.start;
    walk->pause = *pause;
    walk->pauses++;
    gp_track_cover(pass->analysis, &walk->process->paused, pause->start, pause->end);
}

static struct gp_capture *slot_of(struct gp_pass *pass, uint32_t number)
{
    return &pass->walk.captures[number % GP_COUNT(pass->walk.captures)];
}

static bool lacks_kernels(const struct gp_capture *capture)
{
    return capture->launches && !capture->has_kernels;
}

static void judge(struct gp_pass *pass, const struct gp_capture *capture)
{
    if (pass->walk.pauses && lacks_kernels(capture))
        pass->analysis->trust.without_kernel += capture->launches;
}

void gp_pauses_launch(struct gp_pass *pass, const struct gp_launch *launch)
{
    struct gp_capture *capture = slot_of(pass, launch->capture);
    if (capture->number != launch->capture) {
        judge(pass, capture);
        *capture = (struct gp_capture){launch->capture};
    }
    capture->launches += !launch->in_pause;
}

void gp_pauses_kernel(struct gp_pass *pass, uint64_t correlation)
{
    const struct gp_launch *launch = gp_host_launch(pass, correlation);
    uint32_t number =
        launch && launch->thread ? launch->capture : gp_capture_at(pass, pass->walk.now);
    struct gp_capture *capture = slot_of(pass, number);
    capture->has_kernels |= capture->number == number;
}

bool gp_pauses_await_kernels(struct gp_pass *pass, uint32_t number)
{
    const struct gp_capture *capture = slot_of(pass, number);
    return number && capture->number == number && lacks_kernels(capture);
}

void gp_pauses_end_process(struct gp_pass *pass)
{
    for (size_t i = 0; i < GP_COUNT(pass->walk.captures); i++)
        judge(pass, &pass->walk.captures[i]);
}
