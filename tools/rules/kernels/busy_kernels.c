#include "rules/kernels/busy_kernels.h"

#include "base/names/names.h"
#include "hardware/calibration.h"

#include <math.h>

/* A kernel is placed at a line that has this much of its time among the user's lines. */
#define LEADING 0.75

void gp_kernel_set_add(struct gp_kernel_set *set, const struct gp_kernel_row *row, double saved)
{
    set->largest = set->largest ? set->largest : row;
    set->ns += row->steady_ns;
    set->saved_ns += (double)row->steady_ns * saved;
    if (row->metrics.of[GP_METRIC_tensor] >= 0)
        gp_mean_add(&set->tensor, row->metrics.of[GP_METRIC_tensor], (double)row->steady_ns);
}

/* Where kernels overlap, their times add up to more than the GPU's. */
static double unshared(const struct gp_steady_row *steady)
{
    return fmin(1, gp_ratio(steady->split.parts[GP_PART_COMPUTE],
                            steady->kernel_ns - steady->bound_ns[GP_BOUND_COMMUNICATION]));
}

static const struct gp_call_site *leading_line(const struct gp_kernel_row *row)
{
    const struct gp_site_share *first = NULL;
    double users = 0;
    GP_EACH (each, row->sites) {
        if (!gp_rule_users_line(each->site))
            continue;
        first = first ? first : each;
        users += each->share;
    }
    return first && first->share >= LEADING * users ? first->site : NULL;
}

struct gp_finding *gp_kernel_set_propose(const struct gp_analysis *analysis,
                                         gp_finding_list *findings, const char *id,
                                         const char *title, const struct gp_kernel_set *set)
{
    struct gp_finding *finding =
        set->largest ? gp_rule_propose(analysis, findings, id, title, GP_PART_COMPUTE,
                                       gp_round_down(set->saved_ns * unshared(analysis->steady)))
                     : NULL;
    if (!finding)
        return NULL;
    finding->basis = GP_INFERRED;
    finding->subject = set->largest->short_name;
    finding->example = set->largest->example;
    finding->next = NULL;
    if ((double)set->largest->steady_ns >= LEADING * (double)set->ns)
        finding->site = leading_line(set->largest);
    return finding;
}

void gp_expect_of_kernel(struct gp_finding *finding, const struct gp_kernel_row *row, double likely,
                         double at_best)
{
    likely = fmin(likely, at_best);
    double at_worst = fmax(0, likely - fmax(at_best - likely, 0.1));
    gp_rule_expect(finding, (struct gp_step_change){GP_TARGET_KERNELS,
                                                    {at_worst, likely, at_best},
                                                    .kernel = row->type});
}

double gp_saved_as_fast_product(const struct gp_kernel_row *row, double faster)
{
    const struct gp_calibration *usual = gp_calibration_of(&row->counters->gpu->limits);
    double left = row->compute_use / faster / usual->fast_product +
                  usual->kernel_ramp_ns / gp_kernel_mean_ns(row);
    return row->group->family != GP_FAMILY_MATRIX_PRODUCT || isnan(left) ? NAN : fmax(0, 1 - left);
}

void gp_expect_of_fusing(const struct gp_analysis *analysis, struct gp_finding *finding,
                         unsigned traits, uint64_t ns, double likely)
{
    uint64_t all = gp_time_with(analysis, traits);
    double best = fmin(1, gp_ratio(ns, all));
    if (all)
        gp_rule_expect(finding, (struct gp_step_change){GP_TARGET_KERNELS,
                                                        {best * likely / 2, best * likely, best},
                                                        .traits = traits,
                                                        .fuses = true,
                                                        .compiles = traits == GP_TRAIT_EAGER});
}

static uint64_t time_in(const struct gp_operator_row *row, const struct gp_kernel_row *kernel)
{
    GP_EACH (each, row->kernels)
        if (each->type == kernel->type)
            return each->ns;
    return 0;
}

const struct gp_operator_row *gp_operator_of(const struct gp_analysis *analysis,
                                             const struct gp_kernel_row *kernel)
{
    const struct gp_operator_row *most = NULL;
    GP_EACH (row, analysis->operators)
        if (time_in(*row, kernel) > (most ? time_in(most, kernel) : 0))
            most = *row;
    return most;
}

/* Its softmax looks for rows that are masked whole, which attention written by hand does not. */
const struct gp_operator_row *gp_math_attention_in(const struct gp_analysis *analysis)
{
    GP_EACH (row, analysis->operators)
        if (!strcmp((*row)->name, "aten::isneginf"))
            return *row;
    return NULL;
}

const char gp_math_attention_advice[] =
    "scaled_dot_product_attention seems to have fallen back to its math backend, which stores the "
    "scores. To see why, call it once under sdpa_kernel(SDPBackend.EFFICIENT_ATTENTION).";

static void append_shapes(char **text, const char *all)
{
    enum { LONGEST = 120 };
    char *shapes = gp_shapes_shorten(all);
    gp_append(text, " on %.*s%s", LONGEST, shapes, strlen(shapes) > LONGEST ? "…" : "");
    free(shapes);
}

void gp_finding_name_operator(const struct gp_analysis *analysis, struct gp_finding *finding,
                              const struct gp_kernel_row *kernel, const char *subject)
{
    const struct gp_operator_row *row = gp_operator_of(analysis, kernel);
    if (!row)
        return;
    gp_append(&finding->evidence, " %s runs %.80s", subject, row->name);
    if (row->input_shapes)
        append_shapes(&finding->evidence, row->input_shapes);
    if (row->module)
        gp_append(&finding->evidence, ", in %s", row->module);
    if (row->site)
        gp_append(&finding->evidence, ", %s %s",
                  row->pass == GP_BACKWARD_PASS ? "in the backward pass of" : "at",
                  row->site->text);
    gp_append(&finding->evidence, ".");
}

struct class_time {
    const char *name;
    uint64_t ns;
};

static int by_time(const void *a, const void *b)
{
    const struct class_time *x = *(struct class_time *const *)a,
                            *y = *(struct class_time *const *)b;
    return x->ns != y->ns ? GP_ORDER(y->ns, x->ns) : strcmp(x->name, y->name);
}

void gp_name_modules_with(const struct gp_analysis *analysis, struct gp_finding *finding,
                          unsigned traits, const char *lead)
{
    enum { MOST = 3 };
    GP_INDEXED(struct class_time) classes = {0};
    GP_EACH (row, analysis->operators) {
        const struct gp_node *module = (*row)->module_node;
        GP_EACH (kernel, (*row)->kernels) {
            if (!module ||
                (gp_kernel_row_of(analysis, kernel->type->id)->group->traits & traits) != traits)
                continue;
            struct class_time *class = GP_ROW_AT(classes, module->module_class);
            class->name = gp_text(analysis->job, module->module_class);
            class->ns += kernel->ns;
        }
    }
    GP_SORT(classes.rows, by_time);
    uint64_t all = gp_time_with(analysis, traits);
    size_t at = 0;
    for (; at < GP_MIN(classes.rows.count, MOST) && classes.rows.items[at]->ns >= all / 10; at++)
        gp_append(&finding->evidence, "%s %s (%s)", at ? "," : lead, classes.rows.items[at]->name,
                  GP_SHARE(gp_ratio(classes.rows.items[at]->ns, all)));
    if (at)
        gp_append(&finding->evidence, ".");
    GP_INDEXED_FREE(classes);
}

uint64_t gp_time_with(const struct gp_analysis *analysis, unsigned traits)
{
    uint64_t ns = 0;
    GP_EACH (group, analysis->steady_groups)
        ns += ((*group)->traits & traits) == traits ? (*group)->steady_ns : 0;
    return ns;
}

uint64_t gp_operator_time_with(const struct gp_operator_row *row, unsigned traits)
{
    uint64_t ns = 0;
    GP_EACH (kernel, row->kernels)
        ns += (kernel->type->traits & traits) == traits ? kernel->ns : 0;
    return ns;
}

/* 0 if it is all of one operator. */
static uint64_t eager_time_in_optimizer(const struct gp_analysis *analysis)
{
    uint64_t ns = 0;
    const char *first = NULL;
    bool several = false;
    GP_EACH (row, analysis->operators) {
        if ((*row)->pass != GP_OPTIMIZER_PASS)
            continue;
        first = first ? first : (*row)->name;
        several |= strcmp(first, (*row)->name) != 0;
        ns += gp_operator_time_with(*row, GP_TRAIT_EAGER);
    }
    return several ? ns : 0;
}

/* Plain SGD makes one pass, so there is nothing to fuse. */
uint64_t gp_optimizer_gain(const struct gp_analysis *analysis)
{
    size_t passes = 0;
    uint64_t foreach_ns = gp_time_with(analysis, GP_TRAIT_FOREACH);
    GP_EACH (group, analysis->steady_groups)
        passes += (*group)->traits & GP_TRAIT_FOREACH && (*group)->steady_ns >= foreach_ns / 20;
    bool updates = gp_time_with(analysis, GP_TRAIT_UPDATE) ||
                   eager_time_in_optimizer(analysis) >
                       foreach_ns + gp_time_with(analysis, GP_TRAIT_FUSED_OPTIMIZER);
    return updates || (passes > 1 && !gp_time_with(analysis, GP_TRAIT_FUSED_OPTIMIZER) &&
                       analysis->focus == GP_TRAIN_PHASE)
               ? analysis->costs[GP_COST_OPTIMIZER].ns
               : 0;
}
