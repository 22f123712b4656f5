#include "prescan/communication/clocks.h"

#include "base/containers/search.h"
#include "prescan/communication/groups.h"

#include <math.h>

enum { FEWEST_PAIRS = 3, SAMPLED_PAIRS = 128, NEAR_SHIFTS = 24, MOST_ANCHORS = 4, MOST_ROUNDS = 4 };

/* Processes that name one host have one clock, unless they prove to be further apart than this. */
#define SAME_CLOCK (20 * GP_MS)

struct fit {
    int64_t offset; /* to add to the process's times */
    double spread;  /* three in four of the pairs lie this close to that */
};

static int by_end(const void *a, const void *b)
{
    return GP_ORDER((*(struct gp_collective_kernel *const *)a)->end,
                    (*(struct gp_collective_kernel *const *)b)->end);
}

static int by_value(const void *a, const void *b)
{
    return GP_ORDER(*(const int64_t *)a, *(const int64_t *)b);
}

/* The place of the first that ends at `time` or later. */
static size_t place_of(const gp_collective_kernels *list, uint64_t time)
{
    return GP_COUNT_LEADING(kernel, *list, (*kernel)->end < time);
}

static struct fit fit_of(int64_t *differences, size_t count)
{
    qsort(differences, count, sizeof *differences, by_value);
    int64_t offset = differences[count / 2];
    for (size_t i = 0; i < count; i++)
        differences[i] = llabs(differences[i] / 2 - offset / 2) * 2;
    qsort(differences, count, sizeof *differences, by_value);
    int64_t spread = differences[count * 3 / 4];
    return (struct fit){offset, (double)spread};
}

/* Pairs each of `own` with the one `shift` places on in the reference. */
static struct fit fit_shift(const gp_collective_kernels *reference,
                            const gp_collective_kernels *own, int64_t shift)
{
    int64_t first = GP_MAX(-shift, 0),
            end = GP_MIN((int64_t)own->count, (int64_t)reference->count - shift);
    int64_t differences[SAMPLED_PAIRS];
    size_t count = 0, tried = 0;
    if (end - first < GP_MAX((int64_t)GP_MIN(own->count, reference->count) / 2, FEWEST_PAIRS))
        return (struct fit){0, INFINITY};
    for (int64_t i = first; i < end; i += (end - first) / SAMPLED_PAIRS + 1, tried++)
        if (own->items[i]->name == reference->items[i + shift]->name)
            differences[count++] = (int64_t)(reference->items[i + shift]->end - own->items[i]->end);
    if (count < FEWEST_PAIRS || count < tried * 3 / 4)
        return (struct fit){0, INFINITY};
    return fit_of(differences, count);
}

/* Traces may begin and end at different collectives, so the pairing is sought near three guesses:
 * that they begin together, that they end together, and that the clocks agree. In a very regular
 * job a pairing that is a step out fits as well, so a later one must fit clearly better. */
static struct fit best_fit(const gp_collective_kernels *reference, const gp_collective_kernels *own)
{
    int64_t middle = (int64_t)own->count / 2;
    int64_t guesses[] = {0, (int64_t)reference->count - (int64_t)own->count,
                         (int64_t)place_of(reference, own->items[middle]->end) - middle};
    bool whole = reference->count == own->count;
    struct fit best = fit_shift(reference, own, 0);
    for (size_t i = 0; i < GP_COUNT(guesses); i++) {
        for (int64_t shift = guesses[i] - NEAR_SHIFTS; shift <= guesses[i] + NEAR_SHIFTS; shift++) {
            struct fit fit = fit_shift(reference, own, shift);
            if (fit.spread < best.spread / 2 ||
                (!whole && isfinite(fit.spread) && fit.spread <= best.spread * 2 &&
                 llabs(fit.offset) < llabs(best.offset)))
                best = fit;
        }
    }
    /* Ends that agree no better than any two collectives' would are not of the same ones. */
    double interval = gp_ratio(own->items[own->count - 1]->end - own->items[0]->end, own->count);
    return best.spread < interval / 4 ? best : (struct fit){0, INFINITY};
}

/* Collectives on several streams may end in any order. If the clocks agree, they still pair up. */
static struct fit fit_unmoved(const gp_collective_kernels *reference,
                              const gp_collective_kernels *own)
{
    int64_t differences[SAMPLED_PAIRS];
    size_t count = 0, tried = 0;
    double near = gp_ratio(own->items[own->count - 1]->end - own->items[0]->end, own->count) / 20;
    for (size_t i = 0; i < own->count; i += own->count / SAMPLED_PAIRS + 1, tried++) {
        uint64_t end = own->items[i]->end;
        size_t at = place_of(reference, end - GP_MIN(end, (uint64_t)near));
        if (at < reference->count && reference->items[at]->end <= end + (uint64_t)near &&
            reference->items[at]->name == own->items[i]->name)
            differences[count++] = (int64_t)(reference->items[at]->end - end);
    }
    return count >= FEWEST_PAIRS && 2 * count >= tried ? fit_of(differences, count)
                                                       : (struct fit){0, INFINITY};
}

/* The fit is to the common clock, by way of a process that is on it already. */
static struct fit by_way_of(struct fit fit, const struct gp_process *anchor)
{
    return (struct fit){(int64_t)((uint64_t)fit.offset + (uint64_t)anchor->clock.offset),
                        fit.spread + (double)anchor->clock.uncertainty_ns};
}

static bool leads_to_a_clock(const struct gp_collective_kernel *kernel, bool together)
{
    return kernel->is_matched && gp_ends_together(kernel->kind) == together &&
           kernel->leader->gpu->process->clock.basis;
}

static struct fit fit_by_order(const struct gp_process *process, bool together)
{
    size_t usable = 0, seen = 0, count = 0;
    GP_EACH (kernel, process->collectives->kernels)
        usable += leads_to_a_clock(kernel, together);
    int64_t differences[SAMPLED_PAIRS];
    uint64_t inherited = 0, longest = 0;
    GP_EACH (kernel, process->collectives->kernels) {
        if (!leads_to_a_clock(kernel, together) || seen++ % (usable / SAMPLED_PAIRS + 1))
            continue;
        const struct gp_clock *clock = &kernel->leader->gpu->process->clock;
        differences[count++] =
            (int64_t)(gp_moved(kernel->leader->end, clock->offset) - kernel->end);
        inherited = GP_MAX(inherited, clock->uncertainty_ns);
        longest = GP_MAX(longest, GP_MIN(gp_kernel_ns(kernel), gp_kernel_ns(kernel->leader)));
    }
    if (!count)
        return (struct fit){0, INFINITY};
    struct fit fit = fit_of(differences, count);
    fit.spread += (double)(inherited + (count < FEWEST_PAIRS ? longest : 0));
    return fit;
}

/* The kernels that one of the process's GPUs has in a group, by their ends. */
static gp_collective_kernels lane_of(const struct gp_process *process, const struct gp_group *group,
                                     bool together)
{
    gp_collective_kernels lane = {0};
    GP_EACH (kernel, process->collectives->kernels)
        if (kernel->group == group && !kernel->sequence &&
            gp_ends_together(kernel->kind) == together &&
            (!lane.count || kernel->gpu == lane.items[0]->gpu))
            *GP_ADD(lane) = kernel;
    GP_SORT(lane, by_end);
    return lane;
}

static struct fit fit_in_group(const struct gp_process *process, const struct gp_group *group,
                               bool together)
{
    gp_collective_kernels own = lane_of(process, group, together);
    struct fit fit = {0, INFINITY};
    size_t tried = 0;
    GP_EACH (member, group->members) {
        if (!own.count || isfinite(fit.spread) || tried == MOST_ANCHORS)
            break;
        if (!member->process->clock.basis)
            continue;
        gp_collective_kernels reference = lane_of(member->process, group, together);
        if (reference.count) {
            fit = best_fit(&reference, &own);
            fit = by_way_of(isfinite(fit.spread) ? fit : fit_unmoved(&reference, &own),
                            member->process);
        }
        tried++;
        free(reference.items);
    }
    free(own.items);
    return fit;
}

/* Order is surer than timing, and collectives that end together are surer than others. */
static struct fit fit_process(const struct gp_job *job, const struct gp_process *process)
{
    struct fit fit = {0, INFINITY};
    for (int together = 1; together >= 0 && !isfinite(fit.spread); together--) {
        fit = fit_by_order(process, together);
        for (const struct gp_group *group = job->groups; group && !isfinite(fit.spread);
             group = group->hh.next)
            if (gp_member_of(group, process))
                fit = fit_in_group(process, group, together);
    }
    return fit;
}

static bool set_clock(const struct gp_job *job, struct gp_process *process)
{
    struct fit fit = fit_process(job, process);
    const char *host = process->collectives->host;
    GP_EACH (each, job->processes) {
        const struct gp_process *other = *each;
        if (host && host == other->collectives->host && other->clock.basis &&
            (!isfinite(fit.spread) ||
             fabs((double)fit.offset - (double)other->clock.offset) < SAME_CLOCK)) {
            process->clock = other->clock;
            return true;
        }
    }
    if (isfinite(fit.spread))
        process->clock = (struct gp_clock){GP_CLOCK_ESTIMATED, fit.offset,
                                           (uint64_t)fmin(fmax(fit.spread, GP_US), GP_MAX_TIME)};
    return process->clock.basis;
}

void gp_clocks_estimate(struct gp_job *job)
{
    job->processes.items[job->reference ? job->reference->index : 0]->clock.basis = GP_CLOCK_SHARED;
    /* A process may be tied to the first only through later ones. */
    for (int round = 0, added = 1; added && round < MOST_ROUNDS; round++) {
        added = 0;
        GP_EACH (process, job->processes)
            if (!(*process)->clock.basis && (*process)->collectives->kernels.count)
                added += set_clock(job, *process);
    }
}

bool gp_share_a_clock(const struct gp_process *a, const struct gp_process *b)
{
    return a == b || (a->collectives->host && a->collectives->host == b->collectives->host &&
                      a->clock.offset == b->clock.offset);
}
