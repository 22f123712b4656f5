/* GPU time by its source: operator, module and line. Idle time by the host's function. All are of
 * one phase, summed over the GPUs. Shares of GPU time are of all its kernels, copies and fills. */
#ifndef GP_TABLES_SOURCES_H
#define GP_TABLES_SOURCES_H

#include "tables/kernels/kernels.h"

static const char *const gp_pass_names[GP_PASSES] = {"other", "forward", "backward", "optimizer"};

/* One type of kernel, or one kind of copy, that ran for one source. */
struct gp_source_time {
    struct gp_source_key {
        const struct gp_node *node;
        const struct gp_kernel_type *type; /* or NULL, and then: */
        uint64_t copy_kind;                /* GP_COPY_KINDS for the work past the limit */
    } key;
    uint64_t ns, count, calls;
    uint64_t overlap_ns; /* of `ns`, while earlier work of the same call still ran */
    uint64_t ns_by[GP_EVIDENCES];
    struct gp_example first;
    UT_hash_handle hh;
};
GP_INTERNAL_TABLE(gp_source_time)

/* The samples of one Python stack in which the GPU was idle for one cause. */
struct gp_stack_time {
    struct gp_stack_key {
        uint64_t python, cause;
    } key;
    const struct gp_call_site *site;
    uint64_t ns, samples;
    struct gp_example first;
    UT_hash_handle hh;
};
GP_INTERNAL_TABLE(gp_stack_time)

/* The samples whose stacks are in code that loads data. */
struct gp_sampled_input {
    uint64_t running_ns, blocked_ns;
    uint64_t receiving_ns; /* of running, to take batches from other processes; not in the first */
    const struct gp_call_site *site; /* the user's line with the most of them, or NULL */
};

/* A type of kernel that an operator ran. */
struct gp_operator_kernel {
    const struct gp_kernel_type *type;
    uint64_t ns, count;
};

typedef GP_LIST(struct gp_operator_kernel) gp_operator_kernels;

/* clang-format off */
#define GP_OPERATOR_ROW(C, V, I)                                                               \
    C(TEXT, name)                                                                              \
    C(TEXT, input_shapes) /* "[[8, 64], [64], []]", or NULL if they were not seen */           \
    C(TEXT, dtype)        /* "bfloat16": of its first floating-point input, or its first */    \
    C(ENUM(gp_pass), pass)                                                                     \
    C(TEXT, module) /* its path */                                                             \
    C(SITE, site)                                                                              \
    C(COUNT, count) /* of calls */                                                             \
    C(COUNT, gpu_ns)                                                                           \
    C(NONZERO, flops) /* of one call, as are the bytes */                                      \
    C(NONZERO, bytes)                                                                          \
    C(ENUM(gp_bound), bound, GP_IF(basis))                                                     \
    C(ENUM(gp_basis), basis)                                                                   \
    C(REAL, share)                                                                             \
    C(FLAG, flops_at_most, GP_IF(flops)) /* a flag that is not recorded may halve them */      \
    C(REAL, flops_per_second)                                                                  \
    C(REAL, bytes_per_second)                                                                  \
    C(REAL, compute_use) /* of the peak for its type */                                        \
    C(REAL, bandwidth_use)                                                                     \
    C(FLAG, recomputed) /* forward work that the backward pass does again */                   \
    C(TEXT, memory_unit) /* the busiest, if it was measured to be bound by memory */           \
    C(COUNT, elapsed_ns) /* less than gpu_ns if a call's kernels run side by side */           \
    I(bool, multiplies)                                                                        \
    I(const char *, types) /* of all its inputs, as in an `operator` record; or NULL */        \
    I(const struct gp_node *, module_node)                                                     \
    I(gp_operator_kernels, kernels) /* the most time first; copies and fills are the rest */   \
    I(gp_source_times, times)       /* that it is the sum of */                                \
    I(struct gp_example, example)
GP_ROW(gp_operator_row, GP_OPERATOR_ROW)
GP_TABLE(gp_operator_row, "operators")

/* The calls of a group that have the same inputs. */
#define GP_OPERATOR_INPUTS(C, V, I)                                                            \
    C(TEXT, input_shapes) C(TEXT, dtype) C(COUNT, count) C(COUNT, gpu_ns) C(COUNT, modules)    \
    I(const struct gp_operator_row *, largest)
GP_ROW(gp_operator_inputs, GP_OPERATOR_INPUTS)

/* An operator in one pass at one line, whatever its shapes and modules. */
#define GP_OPERATOR_GROUP(C, V, I)                                                             \
    C(TEXT, name)                                                                              \
    C(ENUM(gp_pass), pass)                                                                     \
    C(SITE, site)                                                                              \
    C(TEXT, module_class) /* if all its calls have the same */                                 \
    C(COUNT, count)                                                                            \
    C(COUNT, gpu_ns)                                                                           \
    C(REAL, share)                                                                             \
    C(ROWS(gp_operator_inputs), inputs) /* the most time first */                              \
    C(COUNT, elapsed_ns)                                                                       \
    I(gp_operator_rows, rows)
GP_ROW(gp_operator_group, GP_OPERATOR_GROUP)
GP_TABLE(gp_operator_group, "operator_groups")

/* Its times include those of the modules that it calls, but for `own_ns`. */
#define GP_MODULE_ROW(C, V, I)                                                                 \
    C(TEXT, path)                                                                              \
    C(TEXT, class)                                                                             \
    C(COUNT, gpu_ns)                                                                           \
    C(COUNT, forward_ns)                                                                       \
    C(COUNT, backward_ns)                                                                      \
    C(COUNT, own_ns)                                                                           \
    C(REAL, share)                                                                             \
    C(COUNT, depth)                                                                            \
    I(const char *, name) /* what its path adds to its caller's */                             \
    I(const struct gp_module_group *, group)                                                   \
    I(const struct gp_module_row *, caller)                                                    \
    I(const struct gp_node *, node)
GP_ROW(gp_module_row, GP_MODULE_ROW)
GP_TABLE(gp_module_row, "modules")

/* The modules whose paths differ only by numbers, added up. The sum's caller is a group's sum. */
#define GP_MODULE_GROUP(C, V, I)                                                               \
    C(SPLICE(gp_module_row), sum)                                                              \
    C(COUNT, modules) /* without the rows that stand for several */                            \
    C(TEXT, largest)  /* the path of the one with the most time, if that is known */           \
    C(COUNT, largest_ns, GP_IF(largest))
GP_ROW(gp_module_group, GP_MODULE_GROUP)
GP_TABLE(gp_module_group, "module_groups")

#define GP_LINE_ROW(C, V, I)                                                                   \
    C(SITE, site)                                                                              \
    C(COUNT, gpu_ns)                                                                           \
    C(COUNT, backward_ns)                                                                      \
    C(COUNT, operations)                                                                       \
    C(REAL, share)                                                                             \
    I(const struct gp_source_time *, largest)
GP_ROW(gp_line_row, GP_LINE_ROW)
GP_TABLE(gp_line_row, "lines")

/* The innermost Python function, under one line of the user's. */
#define GP_HOST_ROW(C, V, I)                                                                   \
    C(TEXT, function)                                                                          \
    C(TEXT, file)                                                                              \
    C(SITE, site)                                                                              \
    C(COUNT, idle_ns) /* an estimate, from its samples */                                      \
    C(COUNT, samples)                                                                          \
    C(REAL, share) /* of the idle time */
GP_ROW(gp_host_row, GP_HOST_ROW)
GP_TABLE(gp_host_row, "host_functions")
/* clang-format on */

#endif
