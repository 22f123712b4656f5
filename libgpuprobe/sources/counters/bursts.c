#include "sources/counters/bursts.h"

#include "settings.h"
#include "sources/budget.h"
#include "sources/counters/contention.h"
#include "sources/counters/coverage.h"
#include "sources/counters/pm_sampling.h"
#include "sources/counters/turns.h"
#include "sources/cupti/graphs.h"
#include "sources/driver.h"
#include "sources/driver_lock.h"
#include "sources/stalls/stalls.h"
#include "store/clock.h"
#include "store/pause.h"
#include "store/queue.h"
#include "store/worker.h"
#include "store/writer.h"

#include <string.h>
#include <unistd.h>

#define LOOK_PERIOD (25 * GP_MS)
#define RARE_PERIOD (15 * GP_SECOND)
#define BUSY_RETRY (5 * GP_SECOND)
#define HOLD_TIME (1500 * GP_MS)
#define COVERAGE_TRAILS (500 * GP_MS)
#define SWITCHING_ON (100 * GP_MS)
#define RELEASE_DEADLINE GP_SECOND

/* Decoding costs about 200 µs a sample. The thread may spend this much CPU time at once, and earns
 * it back at one part in this many of the time that passes. Once it has run out, it saves up. */
#define CPU_ALLOWANCE ((int64_t)(12 * GP_SECOND))
#define CPU_EARNING 30
#define CPU_SAVINGS ((int64_t)(600 * GP_MS))

enum { DENSE_SAMPLES = 1000, RARE_SAMPLES = 400, STRESS_SAMPLES = 200, MAX_FAILURES = 5 };

/* The first bursts do not wait for work, since a short program may have no time for more. */
enum { PROMPT_BURSTS = 4 };
#define LAUNCH_POLL GP_MS
#define LONGEST_WAIT (700 * GP_MS)

/* Some programs never stop needing bursts, so the other samplers get their turn after this many.
 * They get it sooner if only rare kernels lack samples, since a short run would end first. */
enum { BURSTS_BEFORE_TURN = 12, FEWEST_BURSTS = 3 };

struct device {
    struct gp_pm pm;
    uint64_t bursts, last_burst, retry_at, held_since, last_dense;
    uint64_t bursts_at_turn; /* as the latest turn was taken */
    unsigned failures;
    atomic_int contexts;
    bool called_off; /* the latest burst, while it waited for work */
    atomic_bool held, initialized;
    atomic_bool emptied; /* its last context has been destroyed */
};

static struct gp_worker worker;
static struct device devices[GP_MAX_DEVICES];
static void (*note_loading)(void);
static _Atomic uint64_t resumed;
static atomic_bool allowed, old_cupti_started;
static struct gp_errand start;

static void receive_sample(const void *message, uint32_t thread)
{
    (void)thread;
    struct gp_sample sample = *(const struct gp_sample *)message;
    sample.end = gp_clock_from_wall(sample.end);
    gp_frame_add(gp_writer_frame(), GP_KIND_sample, &sample);
}

static void keep_sample(const struct gp_pm *pm, const struct gp_pm_sample *sample)
{
    struct gp_sample *copy = gp_queue_reserve(receive_sample, sizeof *copy);
    if (copy) {
        *copy = (struct gp_sample){sample->end, sample->duration, pm->device};
        memcpy(gp_sample_metrics(copy), sample->fields, GP_METRIC_COUNT * sizeof *sample->fields);
        gp_queue_commit(copy);
    }
}

/* A thread of the program waits for this, whichever GPU it is. */
static bool must_let_go(void)
{
    for (uint64_t left = gp_driver_devices(); left; left &= left - 1) {
        const struct device *device = &devices[__builtin_ctzll(left)];
        if (device->emptied && device->held)
            return true;
    }
    return false;
}

/* Returns false if the device's hardware is to be given back. */
static bool sleep_holding(uint32_t id, uint64_t ns)
{
    return gp_worker_sleep(&worker, ns) && allowed && !devices[id].emptied && !must_let_go() &&
           !gp_paused() && start.asked == start.done;
}

/* A sample of an idle GPU costs as much as any other, and says nothing. So where the GPU is mostly
 * idle, a burst waits until the program has been launching for a few milliseconds. That time
 * differs from burst to burst, so that they fall on different kernels. Some programs launch seldom,
 * so in the second half of the wait one launch is enough. */
static bool wait_for_work(uint32_t id)
{
    struct device *device = &devices[id];
    device->called_off = false;
    if (device->bursts < PROMPT_BURSTS || !gp_coverage_lacking(id) || !gp_coverage_mostly_idle(id))
        return true;
    uint64_t needed = 2 + device->bursts * 5 % 12, in_a_row = 0, end = gp_now() + LONGEST_WAIT;
    gp_coverage_launched();
    while (in_a_row < needed && gp_now() < end && !device->called_off) {
        device->called_off = !sleep_holding(id, LAUNCH_POLL);
        in_a_row = gp_coverage_launched() ? in_a_row + 1 : 0;
        needed = gp_now() + LONGEST_WAIT / 2 < end ? needed : 1;
    }
    return !device->called_off;
}

static void wait_out_burst(uint32_t device, uint64_t ns)
{
    uint64_t now = gp_now();
    gp_coverage_burst(device, GP_MAIN_PASS, now, now + ns);
    gp_graphs_by_nodes_until(now + ns);
    for (uint64_t end = now + ns; now < end && gp_worker_sleep(&worker, end - now);)
        now = gp_now();
}

static void explain(struct device *device, CUptiResult result)
{
    const struct gp_pm *pm = &device->pm;
    device->retry_at = gp_now() + BUSY_RETRY;
    if (result == CUPTI_ERROR_HARDWARE_BUSY) {
        if (!device->bursts)
            gp_post_notice("counters", false,
                           "another process (DCGM's profiling, Nsight or a second rank) was using "
                           "the counters. Pause it, as with `dcgmi profile --pause`.");
        return;
    }
    device->failures++;
    /* This thread was held up in mid-burst, and the hardware's buffer overflowed. */
    if (result == CUPTI_ERROR_OUT_OF_MEMORY && device->failures < MAX_FAILURES) {
        device->retry_at = 0;
        return;
    }
    if (result == CUPTI_ERROR_INSUFFICIENT_PRIVILEGES ||
        result == CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES) {
        device->failures = MAX_FAILURES;
        gp_post_notice(
            "counters", false,
            "the driver lets only root read the counters. Run with CAP_SYS_ADMIN, or ask your "
            "administrator to set the nvidia module option NVreg_RestrictProfilingToAdminUsers=0.");
    } else if (pm->unsupported) {
        gp_post_notice("counters", false, "CUPTI cannot sample the counters of %s.",
                       pm->unsupported);
    } else {
        gp_post_notice("counters", false, "%s failed with %s on %s.", pm->step,
                       gp_cupti_error(result), *pm->chip ? pm->chip : "this GPU");
    }
}

static void record_sampler(const struct device *device)
{
    const struct gp_pm *pm = &device->pm;
    struct gp_sampler record = {pm->device,
                                GP_POSTED(pm->chip),
                                GP_POSTED(pm->set->name),
                                gp_metric_set_checked(pm->set, pm->chip),
                                gp_pm_fields(pm),
                                gp_clock_read(CLOCK_THREAD_CPUTIME_ID),
                                device->bursts};
    gp_post(GP_KIND_sampler, &record);
}

static void release(struct device *device)
{
    gp_pm_release(&device->pm);
    device->held = false;
}

static CUptiResult prepare(struct device *device)
{
    if (device->initialized)
        return CUPTI_SUCCESS;
    gp_budget_begin_step();
    gp_driver_lock_want();
    old_cupti_started = gp_cupti.version < GP_CUPTI_13_0;
    CUptiResult result = gp_pm_initialize(&device->pm);
    gp_driver_lock_done();
    if (!device->pm.config) {
        if (!result)
            result = gp_pm_prepare(&device->pm, gp_settings.counters == GP_COUNTERS_GENERIC);
        note_loading();
    }
    gp_budget_end_step();
    device->initialized = !result;
    if (result)
        device->failures = MAX_FAILURES;
    return result;
}

static CUptiResult make_ready(struct device *device)
{
    struct gp_pm *pm = &device->pm;
    CUptiResult result = prepare(device);
    /* Said before the contexts are looked at, as a thread that destroys one does the reverse. */
    device->held = true;
    if (!result && !pm->sampler && !worker.stopping && !device->emptied) {
        device->held_since = gp_now();
        result = gp_pm_acquire(pm);
        if (!device->bursts)
            note_loading();
    }
    return result;
}

/* A GPU has been seen to give no more samples, to any process, after one faulted while it was being
 * sampled. Every call still succeeded. */
static void judge_burst(struct device *device)
{
    bool first = !device->bursts++;
    if (device->pm.kept) {
        if (first || device->failures)
            gp_post_notice("counters", false, "%s", "");
        device->failures = 0;
    } else if (!worker.stopping) {
        device->failures++;
        gp_post_notice(
            "counters", false,
            "the GPU's counters started, but gave no samples. That can follow a fault on "
            "the GPU, in any process.");
    }
}

static void burst(struct device *device, bool dense)
{
    uint32_t count = gp_settings.stalls == GP_STALLS_STRESS ? STRESS_SAMPLES
                     : dense                                ? DENSE_SAMPLES
                                                            : RARE_SAMPLES;
    CUptiResult result = make_ready(device);
    if (!result && device->pm.sampler && !worker.stopping) {
        result = gp_pm_burst(&device->pm, count, wait_for_work, wait_out_burst, keep_sample);
        if (!result && !device->called_off)
            judge_burst(device);
        record_sampler(device);
    }
    device->last_burst = gp_now();
    if (result)
        explain(device, result);
    if (result)
        release(device);
}

static bool is_harmless(void)
{
    static bool said;
    enum gp_contention contention = gp_contention_so_far();
    if (contention == GP_CONTENDED && !said && old_cupti_started)
        gp_post_notice("counters-slow", true,
                       "the counters may be slowing this program: with CUPTI 12 they make a launch "
                       "wait for other threads' blocking calls. Use CUPTI 13, or set "
                       "GPUPROBE_COUNTERS=off.");
    else if (contention == GP_CONTENDED && !said)
        gp_post_notice("counters", false,
                       "with CUPTI 12 they would slow this program, which launches on one thread "
                       "while it waits on another. CUPTI 13 does not have that fault.");
    said |= contention == GP_CONTENDED;
    return old_cupti_started || contention == GP_UNCONTENDED;
}

static bool is_usable(const struct device *device)
{
    return allowed && is_harmless() && !device->emptied && device->failures < MAX_FAILURES &&
           gp_now() >= device->retry_at;
}

static bool is_capturing(void)
{
    return !gp_paused() || gp_now() - resumed < SWITCHING_ON;
}

/* While the host waits. Preparing takes no hardware, so it is done even before capture begins. */
static void start_device(struct device *device, bool capturing)
{
    CUptiResult result = !is_usable(device) ? CUPTI_SUCCESS
                         : capturing        ? make_ready(device)
                                            : prepare(device);
    if (result) {
        explain(device, result);
        release(device);
    }
}

/* Taking the hardware and giving it back each stall an allocation for about 35 ms. So it is kept
 * while more bursts are likely, and for longer while the program is allocating. */
static bool is_worth_holding(const struct device *device, uint64_t now)
{
    uint64_t used = device->last_dense > device->held_since ? device->last_dense : 0;
    uint64_t quiet = now - (used ? used : device->held_since);
    if (gp_budget_program_allocates())
        return quiet < RARE_PERIOD;
    return quiet < HOLD_TIME && (used || device->bursts <= 1);
}

/* Taking the counters first shows that no other process has them. */
static void take_turn(struct device *device, enum gp_turn turn)
{
    CUptiResult result = turn == GP_PC_SAMPLING ? make_ready(device) : CUPTI_SUCCESS;
    device->held = true;
    gp_pm_release(&device->pm);
    /* It is not known whether CUPTI minds the other sampler on another GPU, so none is risked. */
    for (struct device *other = devices; other < devices + GP_MAX_DEVICES; other++)
        if (turn == GP_PC_SAMPLING && other != device)
            release(other);
    if (result)
        explain(device, result);
    else if (sleep_holding(device->pm.device, 0))
        gp_turn_take(&device->pm, turn, (struct gp_turn_hooks){sleep_holding, note_loading});
    device->held = false;
    if (gp_settings.stalls == GP_STALLS_STRESS || !gp_turn_due(device->pm.device))
        device->bursts_at_turn = device->bursts;
}

static enum gp_turn turn_for(const struct device *device, bool dense)
{
    uint64_t bursts = device->bursts - device->bursts_at_turn;
    bool covered = gp_coverage_mostly_covered(device->pm.device) && bursts >= FEWEST_BURSTS;
    bool may = gp_settings.stalls == GP_STALLS_STRESS ? bursts > 0
               : dense                                ? covered || bursts >= BURSTS_BEFORE_TURN
                                                      : device->bursts > 0;
    return may && device->initialized && !device->failures ? gp_turn_due(device->pm.device)
                                                           : GP_MAIN_PASS;
}

/* Returns whether it took a burst. */
static bool serve(struct device *device, bool affordable)
{
    uint64_t now = gp_now();
    bool usable = is_usable(device) && is_capturing();
    bool dense = gp_coverage_lacking(device->pm.device) || now - resumed < COVERAGE_TRAILS;
    if (gp_settings.stalls == GP_STALLS_STRESS)
        affordable = dense = true;
    enum gp_turn turn =
        usable && affordable && !gp_paused() ? turn_for(device, dense) : GP_MAIN_PASS;
    if (turn) {
        take_turn(device, turn);
        return true;
    }
    if (usable && affordable && !gp_paused() &&
        (dense || !device->bursts || now - device->last_burst > RARE_PERIOD)) {
        burst(device, dense);
        device->last_dense = dense ? device->last_burst : device->last_dense;
        return true;
    }
    if (device->held && !(usable && is_worth_holding(device, now)))
        release(device);
    return false;
}

/* Returns whether it took a burst. */
static bool serve_all(bool affordable)
{
    uint64_t ticket = start.asked;
    bool held = false, worked = false, starting = ticket != start.done;
    bool capturing = !gp_paused() || gp_now() - resumed < GP_SECOND;
    for (uint64_t left = gp_driver_devices(); left && !worker.stopping; left &= left - 1) {
        struct device *device = &devices[__builtin_ctzll(left)];
        device->pm.device = (uint32_t)__builtin_ctzll(left);
        device->pm.interval = gp_settings.sample_interval;
        if (starting)
            start_device(device, capturing);
        else
            worked |= serve(device, affordable);
        held |= device->held;
    }
    if (starting && capturing)
        gp_counters_resume();
    start.done = ticket;
    if (!held)
        gp_pm_trim();
    return worked;
}

static void run(void)
{
    int64_t allowance = CPU_ALLOWANCE;
    uint64_t wall = gp_now(), cpu = 0;
    bool affordable = true, worked = false;
    while (gp_worker_sleep(&worker, worked ? 0 : LOOK_PERIOD) && gp_writer_running()) {
        worked = serve_all(affordable && gp_budget_allows(GP_FOR_SAMPLERS));

        uint64_t wall_now = gp_now(), cpu_now = gp_clock_read(CLOCK_THREAD_CPUTIME_ID);
        allowance += (int64_t)((wall_now - wall) / CPU_EARNING) - (int64_t)(cpu_now - cpu);
        allowance = allowance < CPU_ALLOWANCE ? allowance : CPU_ALLOWANCE;
        affordable = allowance > (affordable ? 0 : CPU_SAVINGS);
        wall = wall_now;
        cpu = cpu_now;
    }
    for (int i = 0; i < GP_MAX_DEVICES; i++)
        release(&devices[i]);
}

static void start_thread(void)
{
    gp_stalls_start();
    if (!gp_settings.counters) {
        gp_post_notice("counters", false, "GPUPROBE_COUNTERS is off%s.",
                       gp_settings.capture == GP_CAPTURE_ALWAYS_ON
                           ? ", as it is in always-on mode unless you set it"
                           : "");
    } else if (!gp_cupti.has_counters) {
        gp_post_notice("counters", false,
                       "this CUPTI cannot sample counters; CUDA 12.6 and later can.");
    } else {
        gp_post_notice("counters", false,
                       "the program ended before the counters started. Run it for longer.");
        gp_worker_start(&worker, "gpuprobe-count", run);
    }
}

void gp_counters_start(void (*loaded)(void), uint64_t deadline)
{
    if (!note_loading) {
        note_loading = loaded;
        start_thread();
    }
    gp_worker_await(&worker, &start, deadline);
}

void gp_counters_allow(bool on)
{
    allowed = on;
    if (!on)
        gp_worker_wake(&worker);
}

void gp_counters_context(uint32_t id, bool created)
{
    /* A context that is older than the attachment was never counted. */
    struct device *device = &devices[id];
    device->contexts += created ? 1 : -(device->contexts > 0);
    device->emptied = !device->contexts;
    if (!device->emptied || !worker.started)
        return;
    /* The sampler must let go before the driver tears down the device's last context. */
    gp_worker_wake(&worker);
    for (uint64_t deadline = gp_now() + RELEASE_DEADLINE; device->held && gp_now() < deadline;)
        usleep(1000);
}

void gp_counters_resume(void)
{
    if (gp_paused())
        resumed = gp_now();
}

void gp_counters_stop(uint64_t deadline)
{
    gp_worker_stop(&worker, deadline);
}

void gp_counters_forget(void)
{
    worker.started = false;
}
