/* The tensors in PyTorch's caching allocator on one GPU. */
#ifndef GP_TABLES_TENSORS_H
#define GP_TABLES_TENSORS_H

#include "tables/types/terms.h"

static const char *const gp_tensor_kind_names[GP_TENSOR_KINDS] = {
    "weights", "gradients", "optimizer_state", "activations", "other"};
static const char *const gp_tensor_kind_words[GP_TENSOR_KINDS] = {
    "weights", "gradients", "optimizer state", "activations", "other"};

enum gp_shortage {
    GP_SHORTAGE_UNKNOWN,
    GP_SHORTAGE_FULL,
    GP_SHORTAGE_FRAGMENTED,
    GP_SHORTAGE_LIMIT
};
static const char *const gp_shortage_names[] = {NULL, "full", "fragmented", "limit"};

/* The live tensors of one origin. */
struct gp_live_tensors {
    struct gp_tensor_origin origin;
    uint64_t bytes, count;
};

typedef GP_LIST(struct gp_live_tensors) gp_live_tensors_list;

/* clang-format off */
#define GP_BYTES_BY_KIND(C, V, I)                                                              \
    V(COUNT, weights, of[GP_WEIGHTS])                                                          \
    V(COUNT, gradients, of[GP_GRADIENTS])                                                      \
    V(COUNT, optimizer_state, of[GP_OPTIMIZER_STATE])                                          \
    V(COUNT, activations, of[GP_ACTIVATIONS])                                                  \
    V(COUNT, other, of[GP_OTHER_TENSORS])                                                      \
    I(uint64_t[GP_TENSOR_KINDS], of)
GP_ROW(gp_bytes_by_kind, GP_BYTES_BY_KIND)

#define GP_TENSOR_SUM(C, V, I)                                                                 \
    C(COUNT, bytes)                                                                            \
    C(COUNT, count)               /* of tensors */                                             \
    C(ENUM(gp_tensor_kind), kind) /* that has the most bytes */                                \
    C(OBJECT(gp_bytes_by_kind), kinds)
GP_ROW(gp_tensor_sum, GP_TENSOR_SUM)

/* There are at most two rows with no site: one for the backward pass, and one for the rest. */
#define GP_TENSOR_LINE(C, V, I)                                                                \
    C(SITE, site)                                                                              \
    C(TEXT, module_class) /* if all its tensors have the same */                               \
    C(SPLICE(gp_tensor_sum), sum)
GP_ROW(gp_tensor_line, GP_TENSOR_LINE)

/* What a module allocated itself, without the modules in it. */
#define GP_TENSOR_MODULE(C, V, I)                                                              \
    C(BUILT_TEXT, path) /* in a group of several, with * for each number */                    \
    C(TEXT, class)                                                                             \
    C(COUNT, modules)                                                                          \
    C(SPLICE(gp_tensor_sum), sum)
GP_ROW(gp_tensor_module, GP_TENSOR_MODULE)

/* Each list has the most bytes first. */
#define GP_TENSOR_MOMENT(C, V, I)                                                              \
    C(MOMENT, time_ns)                                                                         \
    C(COUNT, allocated_bytes)                                                                  \
    C(COUNT, reserved_bytes)                                                                   \
    C(OBJECT(gp_bytes_by_kind), kinds)                                                         \
    C(ROWS(gp_tensor_line), lines)                                                             \
    C(ROWS(gp_tensor_module), modules)                                                         \
    C(ROWS(gp_tensor_module), module_groups)                                                   \
    I(gp_live_tensors_list, live)
GP_ROW(gp_tensor_moment, GP_TENSOR_MOMENT)

#define GP_TENSOR_FAILURE(C, V, I)                                                             \
    C(COUNT, requested_bytes)                                                                  \
    C(COUNT, device_free_bytes)                                                                \
    C(ENUM(gp_shortage), shortage)                                                             \
    C(SITE, site)                                                                              \
    C(SPLICE(gp_tensor_moment), moment)                                                        \
    I(bool, at_limit) /* that the program set, whether or not it was also fragmented */
GP_ROW(gp_tensor_failure, GP_TENSOR_FAILURE)

#define GP_TENSOR_MEMORY(C, V, I)                                                              \
    C(COUNT, peak_allocated_bytes)                                                             \
    C(COUNT, peak_reserved_bytes)                                                              \
    C(FLAG, expandable_segments)                                                               \
    C(COUNT, failures) /* that reached the program, as an OutOfMemoryError */                  \
    C(OBJECT(gp_tensor_moment), at_peak, GP_IF(at_peak.allocated_bytes))                       \
    C(OBJECT(gp_tensor_failure), at_failure, GP_IF(at_failure.requested_bytes)) /* the last */ \
    I(const struct gp_gpu *, gpu) /* NULL if tensors were not recorded */
GP_ROW(gp_tensor_memory, GP_TENSOR_MEMORY)
GP_INTERNAL_TABLE(gp_tensor_memory)
/* clang-format on */

/* Works out the kinds, lines and modules from `live`. */
void gp_tensor_moment_sum(const struct gp_job *job, struct gp_tensor_moment *moment);
void gp_tensor_moment_free(struct gp_tensor_moment *moment);

/* The line's own text, or what stands for it. */
const char *gp_tensor_line_words(const struct gp_tensor_line *line);

/* "activations 60.1 GiB (85%), weights 1.0 GiB (1%)", the most first. For the caller to free. */
char *gp_tensor_kinds_words(const struct gp_tensor_moment *moment);

/* What did not fit and why, in sentences. For the caller to free. */
char *gp_tensor_failure_words(const struct gp_tensor_memory *tensors);

#endif
