#include "sources/counters/coverage.h"

#include "settings.h"
#include "sources/driver.h"
#include "store/clock.h"
#include "store/intern.h"
#include "store/queue.h"

#include <stdatomic.h>

/* A kernel has enough once bursts have covered this many launches' worth, or this much time. */
#define ENOUGH_LAUNCHES 2
#define ENOUGH_TIME (15 * GP_MS)

/* Bursts are wanted while more than 1 part in this of the latest kernel time lacks them. */
#define TOLERANCE 200

/* Some kernels never get theirs: they are seldom launched, or always run between bursts. So
 * if this many bursts have not cut what lacks by a fifth, there is a rest, twice as long each time.
 */
enum { TRIAL_BURSTS = 24 };
#define FIRST_REST (4 * GP_SECOND)
#define LONGEST_REST (256 * GP_SECOND)

/* The later turns are only for the kernels that matter, on a GPU that works one part in this. */
enum { TURN_TOLERANCE = 10, BUSY = 20 };

#define EPOCH (150 * GP_MS)
#define STALE GP_SECOND

enum { SLOTS = 8192, PROBES = 8, BURSTS = 16 };

struct burst {
    uint64_t device, start, end;
    enum gp_turn turn;
};

static struct slot {
    uint64_t key, covered;
    unsigned turns; /* that it has had, a bit each */
} slots[SLOTS];

static struct device {
    struct burst bursts[BURSTS];
    unsigned next, main_bursts, trial_start;
    uint64_t epoch_end, total, lacking;
    uint64_t trial_total, trial_lacking, rest, rest_end;
    double lacked; /* the share of kernel time that lacked samples in the trial before, or 0 */
    _Atomic uint64_t wanted_until;
    uint64_t without_turn[GP_TURNS], octaves; /* the second sums each kernel's, times its time */
    _Atomic uint64_t busy_until, typical_ns;
    atomic_uint wanted_turns;
    atomic_bool mostly_idle, mostly_covered;
} devices[GP_MAX_DEVICES];

static atomic_bool launched;

static void receive_burst(const void *message, uint32_t thread)
{
    (void)thread;
    const struct burst *burst = message;
    devices[burst->device].bursts[devices[burst->device].next++ % BURSTS] = *burst;
    devices[burst->device].main_bursts += burst->turn == GP_MAIN_PASS;
}

void gp_coverage_burst(uint32_t device, enum gp_turn turn, uint64_t start, uint64_t end)
{
    struct burst *burst = gp_queue_reserve(receive_burst, sizeof *burst);
    if (burst) {
        *burst = (struct burst){device, start, end, turn};
        gp_queue_commit(burst);
    }
}

/* A full table forgets a kernel, which then only asks for samples again. */
static struct slot *slot_of(uint64_t key)
{
    size_t at = key % SLOTS;
    for (int i = 0; i < PROBES && slots[at].key && slots[at].key != key; i++)
        at = (at + 1) % SLOTS;
    if (slots[at].key != key)
        slots[at] = (struct slot){key};
    return &slots[at];
}

static void judge_trial(struct device *device, uint64_t now)
{
    device->trial_total += device->total;
    device->trial_lacking += device->lacking;
    if (device->main_bursts - device->trial_start < TRIAL_BURSTS)
        return;
    double share = (double)device->trial_lacking / (double)device->trial_total;
    if (device->lacked > 0 && share > 0.8 * device->lacked) {
        device->rest = !device->rest ? FIRST_REST : device->rest << (device->rest < LONGEST_REST);
        device->rest_end = now + device->rest;
    }
    device->lacked = share;
    device->trial_start = device->main_bursts;
    device->trial_total = device->trial_lacking = 0;
}

static void judge_turns(struct device *device, uint64_t span)
{
    unsigned wanted = 0;
    for (enum gp_turn turn = GP_MAIN_PASS + 1; turn < GP_TURNS; turn++) {
        wanted |= (unsigned)(device->without_turn[turn] > device->total / TURN_TOLERANCE) << turn;
        device->without_turn[turn] = 0;
    }
    device->wanted_turns = wanted;
    device->mostly_covered = device->lacking <= device->total / TURN_TOLERANCE;
    device->typical_ns =
        device->total ? UINT64_C(3) << (device->octaves / device->total & 63) >> 1 : 0;
    device->busy_until = device->total > span / BUSY ? gp_now() + STALE : 0;
    device->octaves = 0;
}

static void note_bursts(const struct device *device, struct slot *slot, uint64_t start,
                        uint64_t end)
{
    for (const struct burst *burst = device->bursts; burst < device->bursts + BURSTS; burst++) {
        if (burst->start >= end || start >= burst->end)
            continue;
        slot->turns |= 1u << burst->turn;
        if (burst->turn == GP_MAIN_PASS)
            slot->covered += (end < burst->end ? end : burst->end) -
                             (start > burst->start ? start : burst->start);
    }
}

static void end_epoch(struct device *device)
{
    uint64_t now = gp_now();
    bool lacks = device->lacking > device->total / TOLERANCE;
    if (lacks) {
        judge_trial(device, now);
    } else {
        device->trial_start = device->main_bursts;
        device->trial_total = device->trial_lacking = device->rest = 0;
        device->lacked = 0;
    }
    device->wanted_until = lacks && now >= device->rest_end ? now + STALE : 0;
    device->total = device->lacking = 0;
}

void gp_coverage_kernel(uint32_t id, uint64_t identity, uint64_t blocks, uint64_t start,
                        uint64_t end)
{
    if (id >= GP_MAX_DEVICES)
        return;
    struct device *device = &devices[id];

    /* The report pools the samples of launches within a factor of two in both duration and grid.
     * The duration also tells apart the problems that a library launches with one shape. */
    uint64_t duration = end - start;
    uint64_t key[] = {identity, id, (uint64_t)__builtin_clzll(duration | 1),
                      (uint64_t)__builtin_clzll(blocks | 1)};
    /* A kernel that is shorter than a sample cannot be measured, so all such count as one. */
    if (duration < gp_settings.sample_interval)
        key[0] = key[2] = key[3] = 0;
    struct slot *slot = slot_of(gp_hash(key, sizeof key) | 1);
    note_bursts(device, slot, start, end);

    device->total += duration;
    device->octaves += duration * (uint64_t)(63 - __builtin_clzll(duration | 1));
    for (enum gp_turn turn = GP_MAIN_PASS + 1; turn < GP_TURNS; turn++)
        device->without_turn[turn] += slot->turns >> turn & 1 ? 0 : duration;
    if (slot->covered < ENOUGH_TIME && slot->covered < duration * ENOUGH_LAUNCHES - duration / 4)
        device->lacking += duration;
    if (end >= device->epoch_end) {
        device->mostly_idle = device->total < (end + EPOCH - device->epoch_end) / 2;
        judge_turns(device, end + EPOCH - device->epoch_end);
        end_epoch(device);
        device->epoch_end = end + EPOCH;
    }
}

bool gp_coverage_lacking(uint32_t device)
{
    return gp_now() < devices[device].wanted_until;
}

bool gp_coverage_mostly_covered(uint32_t device)
{
    return devices[device].mostly_covered;
}

bool gp_coverage_is_busy(uint32_t device)
{
    return gp_now() < devices[device].busy_until;
}

bool gp_coverage_wants(uint32_t device, enum gp_turn turn)
{
    return devices[device].wanted_turns >> turn & 1;
}

uint64_t gp_coverage_typical_ns(uint32_t device)
{
    return devices[device].typical_ns;
}

bool gp_coverage_mostly_idle(uint32_t device)
{
    return devices[device].mostly_idle;
}

/* It seldom writes, so that threads which launch do not fight over the flag. */
void gp_coverage_launch(void)
{
    if (!atomic_load_explicit(&launched, memory_order_relaxed))
        atomic_store_explicit(&launched, true, memory_order_relaxed);
}

bool gp_coverage_launched(void)
{
    return atomic_exchange_explicit(&launched, false, memory_order_relaxed);
}
