/* Divides a GPU's time in collectives into moving data and waiting for the last member to come. */
#include "analysis/pass.h"

static void blame(struct gp_pass *pass, struct gp_device_use *device, uint64_t ns)
{
    size_t at = pass->waited_for.count;
    while (at > 0 && pass->waited_for.items[at - 1].device != device)
        at--;
    struct gp_waited_for *entry = at ? &pass->waited_for.items[at - 1] : GP_ADD(pass->waited_for);
    entry->device = device;
    entry->ns += ns;
}

void gp_communication_kernel(struct gp_pass *pass, struct gp_device_use *device,
                             const struct gp_kernel_row *row, const struct gp_operation *kernel)
{
    uint64_t steady = gp_steady_part(pass, kernel->start, kernel->end);
    device->communication.kernel_ns += steady;
    const struct gp_collective *collective =
        steady && pass->walk.process->clock.basis
            ? gp_collectives_find(pass->analysis->collectives, row->shape.name, kernel->start,
                                  kernel->end)
            : NULL;
    if (!collective)
        return;
    uint64_t waiting = gp_steady_part(pass, kernel->start, kernel->end - collective->shortest);
    device->communication.matched_ns += steady;
    device->communication.waiting_ns += waiting;
    if (waiting)
        blame(pass, collective->device, waiting);
    if (waiting > device->communication.longest_wait_ns) {
        device->communication.longest_wait_ns = waiting;
        device->communication.longest_wait_at = kernel->start;
    }
}
