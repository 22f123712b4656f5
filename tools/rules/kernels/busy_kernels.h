/* What the findings for a busy GPU have in common. */
#ifndef GP_BUSY_KERNELS_H
#define GP_BUSY_KERNELS_H

#include "base/names/kernel_traits.h"
#include "rules/finding.h"

/* Kernels that one fix would speed up. Zeroed is empty. */
struct gp_kernel_set {
    const struct gp_kernel_row *largest;
    uint64_t ns;
    double saved_ns;
    struct gp_mean tensor;
};

/* `saved` is the share of the kernel's time that may go. Add the largest first. */
void gp_kernel_set_add(struct gp_kernel_set *set, const struct gp_kernel_row *row, double saved);

/* As gp_rule_propose(), with the largest kernel as the subject, and its line if it has just one. */
struct gp_finding *gp_kernel_set_propose(const struct gp_analysis *analysis,
                                         gp_finding_list *findings, const char *id,
                                         const char *title, const struct gp_kernel_set *set);

/* Tells the simulator the shares of a kernel's time that will probably go, and that may. */
void gp_expect_of_kernel(struct gp_finding *finding, const struct gp_kernel_row *row, double likely,
                         double at_best);

/* The share of a matrix product's time that goes if it runs as a library's fast kernels do, in a
 * type whose peak is `faster` times as high. NaN if its shapes are not known. */
double gp_saved_as_fast_product(const struct gp_kernel_row *row, double faster);

/* As gp_expect_of_kernel(), for the kernels with all these traits, which become fewer. `ns` is the
 * most that may go of their time, and `likely` is a share of that. */
void gp_expect_of_fusing(const struct gp_analysis *analysis, struct gp_finding *finding,
                         unsigned traits, uint64_t ns, double likely);

/* Adds a kernel's operator, shapes and module, if they are known. `subject` begins the sentence. */
void gp_finding_name_operator(const struct gp_analysis *analysis, struct gp_finding *finding,
                              const struct gp_kernel_row *kernel, const char *subject);

/* The operator with the most time in a kernel, or NULL. */
const struct gp_operator_row *gp_operator_of(const struct gp_analysis *analysis,
                                             const struct gp_kernel_row *kernel);

/* Whether the phase in focus shows no sign of training. */
static inline bool gp_phase_only_infers(const struct gp_analysis *analysis)
{
    return analysis->focus == GP_EVAL_PHASE || analysis->focus == GP_PREFILL_PHASE ||
           analysis->focus == GP_DECODE_PHASE || analysis->focus == GP_LOOP_PHASE;
}

/* An operator of scaled_dot_product_attention's math backend, or NULL if the job has none. */
const struct gp_operator_row *gp_math_attention_in(const struct gp_analysis *analysis);
extern const char gp_math_attention_advice[];

/* Adds the classes of module that have the most time in kernels with all these traits. */
void gp_name_modules_with(const struct gp_analysis *analysis, struct gp_finding *finding,
                          unsigned traits, const char *lead);

/* The time in the phase of the kernels that have all these traits. */
uint64_t gp_time_with(const struct gp_analysis *analysis, unsigned traits);

/* The same, of one operator's kernels. */
uint64_t gp_operator_time_with(const struct gp_operator_row *row, unsigned traits);

/* The most that a fused optimizer would save, or 0 if the job has one or needs none. */
uint64_t gp_optimizer_gain(const struct gp_analysis *analysis);

#endif
