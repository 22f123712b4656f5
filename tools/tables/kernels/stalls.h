/* The inside of a kernel: why its warps wait, on which lines, and how much of its memory traffic is
 * of use. PC samples are by kernel name, so all the launch shapes of a name share theirs. */
#ifndef GP_TABLES_STALLS_H
#define GP_TABLES_STALLS_H

#include "tables/types/terms.h"

/* Samples, by enum gp_access. */
struct gp_access_counts {
    uint64_t of[GP_ACCESSES];
};

enum gp_waste {
    GP_NO_WASTE,
    GP_UNCOALESCED,
    GP_STRIDED, /* the same, where the unused bytes fill DRAM */
    GP_BANK_CONFLICTS,
    GP_SPILLS,
    GP_IDLE_THREADS,
    GP_WASTES
};

extern const char *const gp_waste_names[GP_WASTES];

/* clang-format off */
#define GP_STALL_SHARE(C, V, I)                                                                \
    C(TEXT, reason) /* as Nsight Compute names it */                                           \
    C(REAL, share)  /* of the kernel's samples */                                              \
    C(TEXT, meaning)                                                                           \
    C(TEXT, advice)                                                                            \
    I(struct gp_access_counts, accesses)
GP_ROW(gp_stall_share, GP_STALL_SHARE)

#define GP_LINE_SHARE(C, V, I)                                                                 \
    C(TEXT, file)                                                                              \
    C(COUNT, line)                                                                             \
    C(REAL, share)                                                                             \
    C(TEXT, meaning) /* of the stall with the most samples there */                            \
    C(TEXT, text)    /* of the line, if its source was found */                                \
    I(struct gp_access_counts, accesses)                                                       \
    I(const struct gp_call_site *, site) /* the same place, for a finding */
GP_ROW(gp_line_share, GP_LINE_SHARE)

#define GP_KERNEL_TRAFFIC(C, V, I)                                                             \
    C(REAL, sectors_per_request) /* of 32 bytes, for a warp's global or local access */        \
    C(REAL, bytes_per_sector)    /* that are used, at most */                                  \
    C(REAL, conflict_share)      /* of shared memory's wavefronts */                           \
    C(REAL, active_threads)      /* of a warp's 32, in a mean instruction */                   \
    C(REAL, local_share)         /* of the L1's sectors, that are loads of local memory */     \
    C(REAL, l1_hit_rate)                                                                       \
    C(REAL, l2_hit_rate)                                                                       \
    C(REAL, address_unit)        /* these two are shares of a peak, over a launch */           \
    C(REAL, load_store_pipe)                                                                   \
    C(ENUM(gp_waste), waste)     /* the kind that costs it most */                             \
    C(REAL, waste_share)         /* the most of its time that a fix could save */              \
    I(bool, knows_widths)                                                                      \
    I(double, sectors_per_ns)                                                                  \
    I(bool, known)               /* any of them is */
GP_ROW(gp_kernel_traffic, GP_KERNEL_TRAFFIC)
/* clang-format on */

/* What a reason means, in words that follow "its warps are", and what to do about it. `access` is
 * that of the instructions waited for. The advice is NULL where there is nothing to mend. */
struct gp_stall_words {
    const char *meaning, *advice;
} gp_stall_words_for(const char *reason, enum gp_access access);

/* The PC samples of one kind. The record's time and device are 0. */
struct gp_pc_sum {
    struct gp_pc_sample key; /* with a count of 0 */
    uint64_t count;
    UT_hash_handle hh;
};
GP_INTERNAL_TABLE(gp_pc_sum)

/* The later passes' samples that lay wholly inside a kernel's launches, by enum gp_detail. */
struct gp_kernel_details {
    const struct gp_kernel_type *type;
    struct gp_detail_sum {
        double total; /* of a count; or of a share in thousandths, times each sample's time */
        uint64_t ns, samples;
    } of[GP_DETAIL_COUNT];
};
GP_INTERNAL_TABLE(gp_kernel_details)

#endif
