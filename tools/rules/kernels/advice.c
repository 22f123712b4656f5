#include "rules/kernels/advice.h"

#include "analysis/kernels/bounds.h"
#include "hardware/calibration.h"
#include "rules/kernels/kernel_signs.h"
#include "rules/kernels/waste_words.h"

#include <inttypes.h>
#include <math.h>

static bool is(const char *unit, const char *name)
{
    return unit && !strcmp(unit, name);
}

static const char *for_compute(const struct gp_kernel_row *row)
{
    return is(row->sm_unit, "tensor") ? "less work, or lower precision"
           : is(row->sm_unit, "FP64")
               ? "FP32 where it is accurate enough, or FP64 tensor cores"
               : "lower precision, tensor cores for any matrix product, or fewer instructions";
}

static const char *for_bandwidth(const struct gp_kernel_row *row)
{
    return is(row->memory_unit, "shared memory")
               ? "fewer bank conflicts, or more reuse in registers"
           : is(row->memory_unit, "L1") || is(row->memory_unit, "L2")
               ? "coalesced accesses, or more reuse in shared memory and registers"
               : "moving fewer bytes: fusion with neighbouring kernels, a larger batch, or smaller "
                 "data types";
}

static void add_occupancy_advice(const struct gp_kernel_row *row, char **text)
{
    const struct gp_device *device = &row->counters->gpu->limits;
    struct gp_occupancy_change change;
    if (row->occupancy.flags & GP_FEW_BLOCKS)
        gp_append(text,
                  " It has %s block%s, and %s would fit on the GPU. Launch more blocks, or run "
                  "other kernels on parallel streams.",
                  GP_NUMBER(gp_shape_blocks(&row->shape)),
                  gp_shape_blocks(&row->shape) == 1 ? "" : "s", GP_NUMBER(row->occupancy.resident));
    if (row->occupancy.flags & GP_SMALL_BLOCKS)
        gp_append(text, " Use blocks of 128 or 256 threads, not %" PRIu64 ".",
                  gp_shape_threads(&row->shape));
    if (row->occupancy.flags & GP_MANY_REGISTERS && !row->local_bytes &&
        (change = gp_occupancy_change(device, &row->shape, GP_BY_REGISTERS)).found)
        gp_append(text,
                  " With %" PRIu64 " registers, not %" PRIu64
                  ", occupancy would be %s; but " GP_SPILL_WARNING ".",
                  change.value, row->shape.registers, GP_SHARE(change.result.theoretical));
    if (row->occupancy.flags & GP_MUCH_SHARED &&
        (change = gp_occupancy_change(device, &row->shape, GP_BY_SHARED_MEMORY)).found)
        gp_append(text, " With %s of shared memory per block, not %s, occupancy would be %s.",
                  GP_SIZE(change.value), GP_SIZE(row->shared_bytes),
                  GP_SHARE(change.result.theoretical));
    if (row->occupancy.flags & GP_TAIL_WAVE)
        gp_append(text,
                  " It runs in %.2f waves, and the partly empty last wave takes up to %s of its "
                  "time. Make the grid a multiple of %s blocks.",
                  row->occupancy.waves, GP_SHARE(row->occupancy.tail),
                  GP_NUMBER(row->occupancy.resident));
    if (row->occupancy.flags & GP_UNDERACHIEVED)
        gp_append(text,
                  " Its achieved occupancy is %s of a possible %s, so its warps or blocks finish "
                  "at different times. Balance their work.",
                  GP_SHARE(row->occupancy.achieved), GP_SHARE(row->occupancy.theoretical));
}

static bool waits_for_blocks_to_start(const struct gp_kernel_row *row)
{
    const struct gp_device *gpu = &row->counters->gpu->limits;
    const struct gp_calibration *fitted = gp_calibration_of(gpu);
    return fitted->major == gpu->major &&
           gp_ratio(gp_shape_blocks(&row->shape), gpu->sms) * fitted->block_start_ns >=
               0.9 * gp_kernel_mean_ns(row);
}

const char *gp_fallback_advice(const struct gp_kernel_row *row)
{
    return row->group->family == GP_FAMILY_CONVOLUTION
               ? "Let cuDNN time its other kernels: in PyTorch, set "
                 "torch.backends.cudnn.benchmark = True. If none is faster, try other numbers of "
                 "channels and groups, or a smaller filter."
               : "Make each size of the matrices a multiple of 8.";
}

char *gp_kernel_advice(const struct gp_kernel_row *row)
{
    char *text = NULL;
    bool compute = row->bound == GP_BOUND_COMPUTE;
    const char *peak = gp_useful_peak(row);
    if (row->traffic.waste) {
        char *waste = gp_waste_evidence(row);
        gp_append(&text, "It %s. %s", waste, gp_waste_advice(row));
        free(waste);
    } else if (gp_is_slow_product(row)) {
        gp_append(&text, "It multiplies in FP32, without the tensor cores. Use TF32 or a 16-bit "
                         "type if that is accurate enough.");
    } else if (gp_is_fallback_product(row)) {
        gp_append(&text, "It has a 16-bit type, but does not use the tensor cores. %s",
                  gp_fallback_advice(row));
    } else if (gp_is_tf32_product(row) && row->bound != GP_BOUND_LATENCY) {
        gp_append(
            &text,
            "It multiplies in TF32. A 16-bit type has twice the peak, and moves half the bytes.");
    } else if (gp_wastes_traffic(row)) {
        gp_append(&text,
                  "Its caches are busy while DRAM is not, so its accesses are probably "
                  "uncoalesced or strided. %s",
                  gp_coalesce_advice(row));
    } else if (peak && (compute || row->bound == GP_BOUND_BANDWIDTH)) {
        gp_append(
            &text,
            "It runs near the peak of the %s, so tuning it gains little%s. What still helps is %s.",
            peak,
            compute || row->traffic.knows_widths
                ? ""
                : ", unless its accesses are strided (GPUPROBE_STALLS=on checks that)",
            compute ? for_compute(row) : for_bandwidth(row));
    } else if (compute || row->bound == GP_BOUND_BANDWIDTH) {
        gp_append(&text, "What helps is %s. Counters do not show how much of its work is needed.",
                  compute ? for_compute(row) : for_bandwidth(row));
    } else if (gp_latency_may_be_dram(row)) {
        gp_append(&text, "This chip's counters do not include DRAM. Calculate its bandwidth before "
                         "you tune it for latency.");
    } else if (row->bound == GP_BOUND_BALANCED) {
        gp_append(&text, "It uses compute and memory about equally, so a fix must reduce both. "
                         "Lower precision does that.");
    } else if (row->bound == GP_BOUND_LATENCY && gp_kernel_mean_ns(row) < 10 * GP_US) {
        gp_append(&text, "It is too short to fill the GPU. Fuse it with neighbouring kernels, or "
                         "give it more work.");
    } else if (row->bound == GP_BOUND_LATENCY && waits_for_blocks_to_start(row)) {
        gp_append(
            &text,
            "The GPU cannot start blocks any faster, and it has %s blocks of %" PRIu64
            " threads. %s",
            GP_NUMBER(gp_shape_blocks(&row->shape)), gp_shape_threads(&row->shape),
            gp_is_librarys_kernel(row)
                ? "It seems to be a library kernel with a block for each row, so give it fewer "
                  "and wider rows, or let torch.compile replace it."
                : "Give each block more work.");
    } else if (row->bound == GP_BOUND_LATENCY && gp_is_librarys_kernel(row) &&
               gp_shape_blocks(&row->shape) == 1) {
        gp_append(&text, "It has one block, so the rest of the GPU is idle while it runs. It seems "
                         "to be a library kernel, so give it a smaller input, call it less often, "
                         "or run its calls on parallel streams.");
    } else if (row->bound == GP_BOUND_LATENCY && gp_is_librarys_kernel(row)) {
        gp_append(&text, "It needs more parallel work to hide latency. It seems to be a library "
                         "kernel, so change what it is given: try a larger batch, other sizes or "
                         "layouts, or another backend.");
    } else if (row->bound == GP_BOUND_LATENCY) {
        gp_append(&text, "It needs more parallel work to hide latency: more warps, or more "
                         "independent loads in each thread.");
        add_occupancy_advice(row, &text);
    }
    if (row->occupancy.flags & GP_LOCAL_MEMORY && !gp_is_librarys_kernel(row))
        gp_append(&text,
                  "%sEach thread has %s of local memory, for spilled registers or arrays, so do "
                  "not lower its register limit.",
                  text ? " " : "", GP_SIZE(row->local_bytes));
    return text;
}
