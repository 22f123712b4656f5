#include "analysis/projection.h"

/* Work runs after its range has closed, so this many closed ranges wait for it. The driver lets a
 * host get about a thousand launches ahead. */
enum { WAITING = 1 << 17 };

static struct gp_instance *find(const struct gp_projector *projector, uint64_t number)
{
    struct gp_instance *instance;
    HASH_FIND(hh, projector->instances, &number, sizeof number, instance);
    return instance;
}

static void widen(struct gp_instance *instance, struct gp_shadow more)
{
    GP_EACH (shadow, instance->shadows) {
        if (shadow->device == more.device) {
            shadow->start = GP_MIN(shadow->start, more.start);
            shadow->end = GP_MAX(shadow->end, more.end);
            return;
        }
    }
    *GP_ADD(instance->shadows) = more;
}

static void retire_oldest(struct gp_projector *projector)
{
    struct gp_instance *instance = projector->oldest,
                       *parent = find(projector, instance->range.parent);
    projector->oldest = instance->next_closed;
    projector->closed--;
    if (instance->launches)
        projector->projected(projector->context, instance);
    if (instance->launches && parent) {
        parent->launches += instance->launches;
        parent->children++;
        GP_EACH (shadow, instance->shadows)
            widen(parent, *shadow);
    }
    if (projector->instances)
        HASH_DEL(projector->instances, instance);
    free(instance->shadows.items);
    free(instance);
}

static void queue(struct gp_projector *projector, struct gp_instance *instance)
{
    *(projector->closed++ ? &projector->newest->next_closed : &projector->oldest) = instance;
    projector->newest = instance;
}

struct gp_instance *gp_projector_open(struct gp_projector *projector,
                                      const struct gp_seen_range *range)
{
    struct gp_instance *instance = GP_NEW(struct gp_instance);
    instance->range = *range;
    instance->last_correlation = UINT64_MAX;
    HASH_ADD(hh, projector->instances, range.number, sizeof range->number, instance);
    return instance;
}

struct gp_instance *gp_projector_close(struct gp_projector *projector,
                                       const struct gp_seen_range *range)
{
    if (projector->closed == WAITING)
        retire_oldest(projector);
    struct gp_instance *instance = find(projector, range->number);
    if (instance) {
        instance->range.end = range->end;
        queue(projector, instance);
    }
    return instance;
}

void gp_projector_operation(struct gp_projector *projector, const struct gp_seen_operation *seen)
{
    const struct gp_operation *operation = seen->operation;
    struct gp_instance *instance = find(projector, seen->launch.range);
    if (!instance || (!projector->borrows && instance->range.thread != seen->launch.thread))
        return;
    instance->launches += operation->correlation != instance->last_correlation;
    instance->last_correlation = operation->correlation;
    widen(instance, (struct gp_shadow){seen->device->limits.id, operation->start, operation->end});
}

void gp_projector_flush(struct gp_projector *projector)
{
    while (projector->closed)
        retire_oldest(projector);
    for (struct gp_instance *open = projector->instances; open; open = open->hh.next)
        free(open->shadows.items);
    GP_HASH_FREE(projector->instances);
}
