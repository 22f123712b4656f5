#include "store/ticks.h"

#include <stdio.h>
#include <string.h>

/* More than one drain of the queue can add. */
enum { ANCHORS = 4096 };

bool gp_ticks_are_raw;

/* Both clocks, read together. Between two of these, time is taken to be in proportion to ticks. */
static struct anchor {
    uint64_t ticks, time;
    double rate; /* since the one before */
} anchors[ANCHORS];
static uint64_t newest, recent;

static struct anchor *at(uint64_t number)
{
    return &anchors[number % ANCHORS];
}

/* Takes the tightest of a few readings, since the thread may be preempted between the clocks. */
static struct anchor read_both(void)
{
    struct anchor best = {0};
    for (uint64_t i = 0, narrowest = UINT64_MAX; i < 3; i++) {
        uint64_t before = gp_now(), ticks = gp_ticks(), width = gp_now() - before;
        if (width < narrowest) {
            narrowest = width;
            best = (struct anchor){ticks, before + width / 2};
        }
    }
    return best;
}

void gp_ticks_start(void)
{
    char source[8] = "";
    FILE *file = fopen("/sys/devices/system/clocksource/clocksource0/current_clocksource", "re");
    gp_ticks_are_raw = file && fgets(source, sizeof source, file) && !strcmp(source, "tsc\n");
    if (file)
        fclose(file);
    *at(newest = recent = 0) = read_both();
}

static void add_anchor(void)
{
    struct anchor before = *at(newest), next = read_both();
    if (next.ticks > before.ticks && next.time >= before.time)
        next.rate = (double)(next.time - before.time) / (double)(next.ticks - before.ticks);
    *at(++newest) = next;
}

uint64_t gp_ticks_time(uint64_t ticks)
{
    if (!gp_ticks_are_raw)
        return ticks;
    if (ticks > at(newest)->ticks)
        add_anchor();
    uint64_t oldest = newest < ANCHORS ? 0 : newest - ANCHORS + 1;
    recent = recent < oldest ? oldest : recent;
    while (recent < newest && at(recent)->ticks < ticks)
        recent++;
    while (recent > oldest && at(recent - 1)->ticks >= ticks)
        recent--;
    const struct anchor *after = at(recent);
    return after->time -
           (ticks < after->ticks ? (uint64_t)((double)(after->ticks - ticks) * after->rate) : 0);
}
