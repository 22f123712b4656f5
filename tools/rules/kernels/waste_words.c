#include "rules/kernels/waste_words.h"

#include "base/names/kernel_traits.h"
#include "base/text.h"

static const struct {
    const char *title, *advice;
} kinds[] = {
    [GP_UNCOALESCED] =
        {"Uncoalesced memory access",
         "Make neighbouring threads (threadIdx.x) access neighbouring addresses: swap the indices, "
         "change the layout, or go through shared memory."},
    [GP_STRIDED] = {"Strided memory access",
                    "Store the values that the kernel reads next to each other, as a structure of "
                    "arrays does, or use all the fields of a struct after loading it."},
    [GP_BANK_CONFLICTS] = {"Bank conflicts in shared memory",
                           "Pad each row of the shared array by one element, or swizzle its "
                           "indices, so that a warp's threads use different banks."},
    [GP_SPILLS] =
        {"Spills to local memory",
         "Index small arrays only by constants, so that they stay in registers. If registers spill "
         "(nvcc -Xptxas -v shows that), allow more of them or use smaller tiles."},
    [GP_IDLE_THREADS] = {"Most of a warp's threads are idle",
                         "Make a warp's threads take the same branches and loop counts: group "
                         "similar work together, or give each item fewer threads."},
};

static const char layout_for_a_library[] =
    "It is a library kernel, so change its inputs: keep them contiguous along the dimension that "
    "it works on, avoid transposed or sliced views, and sort any indices.";

bool gp_is_librarys_kernel(const struct gp_kernel_row *row)
{
    return !row->lines.count &&
           (row->group->traits & (GP_TRAIT_EAGER | GP_TRAIT_XLA | GP_TRAIT_INDUCTOR) ||
            gp_text_matches(
                "*@(at::|cub::|thrust::|cudnn|cublas|cutlass|cusparse|xmma|_fft|nvjet_|"
                "flash::|vision::ops::|fbgemm_gpu::|flashinfer::|transformer_engine::)*",
                row->name, false));
}

bool gp_waste_is_of_layout(const struct gp_kernel_row *row)
{
    return row->traffic.waste == GP_UNCOALESCED || row->traffic.waste == GP_STRIDED;
}

const char *gp_waste_title(const struct gp_kernel_row *row)
{
    return kinds[row->traffic.waste].title;
}

const char *gp_waste_advice(const struct gp_kernel_row *row)
{
    if (gp_is_librarys_kernel(row))
        return gp_waste_is_of_layout(row)
                   ? layout_for_a_library
                   : "It is a library kernel, so only other shapes or another operator can change "
                     "that.";
    return kinds[row->traffic.waste].advice;
}

const char *gp_coalesce_advice(const struct gp_kernel_row *row)
{
    return gp_is_librarys_kernel(row) ? layout_for_a_library : kinds[GP_UNCOALESCED].advice;
}

char *gp_waste_evidence(const struct gp_kernel_row *row)
{
    const struct gp_kernel_traffic *traffic = &row->traffic;
    switch (traffic->waste) {
    case GP_BANK_CONFLICTS:
        return gp_format("loses %s of its shared memory cycles to bank conflicts",
                         GP_SHARE(traffic->conflict_share));
    case GP_SPILLS:
        return gp_format("loads %s of its L1 sectors from local memory",
                         GP_SHARE(traffic->local_share));
    case GP_IDLE_THREADS:
        return gp_format("has %.0f of a warp's 32 threads active", traffic->active_threads);
    default:
        return gp_format("uses at most %.0f of the 32 bytes in each sector that it accesses",
                         traffic->bytes_per_sector);
    }
}
