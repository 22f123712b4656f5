#include "input/architectures.h"

#include "base/memory.h"

/* clang-format off */
static const struct architecture {
    unsigned capability, threads, blocks, shared_kib;
} architectures[] = {
    {70, 2048, 32, 96},  {75, 1024, 16, 64},  {80, 2048, 32, 164},  {86, 1536, 16, 100},
    {87, 1536, 16, 164}, {89, 1536, 24, 100}, {90, 2048, 32, 228},  {100, 2048, 32, 228},
    {103, 2048, 32, 228}, {110, 1536, 24, 228}, {120, 1536, 24, 100}, {121, 1536, 24, 100},
};
/* clang-format on */

bool gp_architecture_limits(struct gp_device *device)
{
    for (size_t i = 0; i < GP_COUNT(architectures); i++) {
        const struct architecture *known = &architectures[i];
        if (known->capability / 10 != device->major || known->capability % 10 != device->minor)
            continue;
        device->threads_per_sm = known->threads;
        device->blocks_per_sm = known->blocks;
        device->registers_per_sm = 65536;
        device->shared_per_sm = (uint64_t)known->shared_kib << 10;
        device->shared_reserved = device->major >= 8 ? 1024 : 0;
        device->shared_per_block = device->shared_per_sm - device->shared_reserved;
        return true;
    }
    return false;
}

unsigned gp_architecture_at(size_t index)
{
    return index < GP_COUNT(architectures) ? architectures[index].capability : 0;
}
