#include "sources/counters/turns.h"

#include "settings.h"
#include "sources/budget.h"
#include "sources/cupti/graphs.h"
#include "sources/driver.h"
#include "sources/stalls/stalls.h"
#include "store/clock.h"
#include "store/queue.h"
#include "store/writer.h"

#include <string.h>

/* Kernels that a turn missed ask for another, after a rest that doubles each time. */
#define FIRST_REST (500 * GP_MS)
enum { MOST_DOUBLINGS = 9 };

/* A full ring loses its oldest samples, so they are taken anew this often. */
#define RENEWAL (300 * GP_SECOND)

/* A change of sampler holds up allocations, so a turn waits this long for them to end. */
#define PATIENCE (5 * GP_SECOND)

#define PC_BURST (100 * GP_MS)
#define STRESS_BURST (10 * GP_MS)

/* A pass takes samples that are this many to a typical kernel. */
enum { SAMPLES_IN_A_KERNEL = 12, PASS_SAMPLES = 600, FIRST_BURSTS = 2, MOST_BURSTS = 6 };
#define LONGEST_INTERVAL (50 * GP_US)

static struct turn {
    struct gp_pm pm;
    unsigned count;
    uint64_t last;
    bool failed;
} turns[GP_MAX_DEVICES][GP_TURNS];

/* The turn that is being taken. */
static struct {
    uint32_t device;
    enum gp_turn turn;
    struct gp_turn_hooks hooks;
} current;

static bool is_due(uint32_t device, enum gp_turn which)
{
    const struct turn *turn = &turns[device][which];
    if (turn->failed || !gp_coverage_is_busy(device))
        return false;
    if (gp_settings.stalls == GP_STALLS_STRESS)
        return which == GP_PC_SAMPLING;
    uint64_t since = gp_now() - turn->last;
    unsigned doublings = turn->count < MOST_DOUBLINGS ? turn->count : MOST_DOUBLINGS;
    return since > (gp_coverage_wants(device, which) ? FIRST_REST << doublings : RENEWAL);
}

static enum gp_turn first_due(uint32_t device)
{
    for (enum gp_turn turn = GP_MAIN_PASS + 1; gp_settings.stalls && turn < GP_TURNS; turn++)
        if (is_due(device, turn) && (turn != GP_PC_SAMPLING || gp_stalls_are_possible(device)))
            return turn;
    return GP_MAIN_PASS;
}

enum gp_turn gp_turn_due(uint32_t device)
{
    static uint64_t due_since[GP_MAX_DEVICES];
    enum gp_turn turn = first_due(device);
    uint64_t now = gp_now();
    due_since[device] = !turn ? 0 : due_since[device] ? due_since[device] : now;
    bool waits = gp_settings.stalls != GP_STALLS_STRESS && gp_budget_program_allocates() &&
                 now - due_since[device] < PATIENCE;
    return waits ? GP_MAIN_PASS : turn;
}

static bool is_ready(uint32_t device)
{
    return current.hooks.sleep(device, 0);
}

static void wait_out(uint32_t device, uint64_t ns)
{
    uint64_t now = gp_now();
    gp_coverage_burst(device, current.turn, now, now + ns);
    gp_graphs_by_nodes_until(now + ns);
    if (!turns[device][current.turn].count)
        current.hooks.loaded();
    for (uint64_t end = now + ns; now < end && current.hooks.sleep(device, end - now);)
        now = gp_now();
}

static void wait_out_pc_burst(void *unused)
{
    (void)unused;
    wait_out(current.device, gp_settings.stalls == GP_STALLS_STRESS ? STRESS_BURST : PC_BURST);
}

static void receive(const void *message, uint32_t thread)
{
    (void)thread;
    struct gp_detail_sample sample = *(const struct gp_detail_sample *)message;
    sample.end = gp_clock_from_wall(sample.end);
    gp_frame_add(gp_writer_frame(), GP_KIND_detail_sample, &sample);
}

static void keep(const struct gp_pm *pm, const struct gp_pm_sample *sample)
{
    struct gp_detail_sample *record = gp_queue_reserve(receive, sizeof *record);
    if (!record)
        return;
    *record =
        (struct gp_detail_sample){sample->end, sample->duration, pm->device, gp_pm_fields(pm)};
    memcpy(gp_sample_details(record), sample->fields, GP_DETAIL_COUNT * sizeof *sample->fields);
    gp_queue_commit(record);
}

static uint64_t interval_for(const struct gp_pm *main)
{
    uint64_t interval = gp_coverage_typical_ns(main->device) / SAMPLES_IN_A_KERNEL;
    interval = interval < LONGEST_INTERVAL ? interval : LONGEST_INTERVAL;
    return interval > main->interval ? interval : main->interval;
}

static CUptiResult take_pass(struct turn *turn, const struct gp_pm *main)
{
    struct gp_pm *pm = &turn->pm;
    pm->device = main->device;
    pm->interval = interval_for(main);
    memcpy(pm->chip, main->chip, sizeof pm->chip);
    CUptiResult result = CUPTI_SUCCESS;
    if (!pm->config)
        result = gp_pm_prepare_set(pm, gp_detail_set_for(pm->chip, current.turn - GP_CACHE_PASS));
    if (result)
        return result;
    result = gp_pm_acquire(pm);
    for (unsigned i = 0; !result && i < FIRST_BURSTS + turn->count && i < MOST_BURSTS; i++)
        result = gp_pm_burst(pm, PASS_SAMPLES, is_ready, wait_out, keep);
    gp_pm_release(pm);
    return result;
}

void gp_turn_take(const struct gp_pm *main, enum gp_turn which, struct gp_turn_hooks hooks)
{
    struct turn *turn = &turns[main->device][which];
    current.device = main->device;
    current.turn = which;
    current.hooks = hooks;
    CUptiResult result = CUPTI_SUCCESS;
    if (which == GP_PC_SAMPLING)
        gp_stalls_burst(main->device, wait_out_pc_burst, NULL);
    else
        result = take_pass(turn, main);
    /* Another process had the hardware, or this thread was held up in mid-burst. */
    turn->failed =
        result && result != CUPTI_ERROR_HARDWARE_BUSY && result != CUPTI_ERROR_OUT_OF_MEMORY;
    if (turn->failed && !turn->pm.name_count)
        gp_post_notice("details", false,
                       "wasted memory traffic was not measured: on %s that needs CUPTI 12.9.",
                       main->chip);
    else if (turn->failed)
        gp_post_notice("details", false,
                       "wasted memory traffic was not measured: %s failed with %s on %s.",
                       turn->pm.step, gp_cupti_error(result), main->chip);
    turn->count++;
    turn->last = gp_now();
}
