/* Simple operators run as a kernel each, and pass their results through memory. */
#include "analysis/prediction/prediction.h"
#include "base/text.h"
#include "hardware/calibration.h"
#include "rules/idle_causes.h"
#include "rules/kernels/busy_kernels.h"

/* Nearly every eager job has some chains, and a compiled one keeps a few outside. */
#define WORTH_COMPILING 0.1
#define WORTH_COMPILING_MORE 0.2

/* Under this share of the untraced time in kernels, it is not they that hold the job back. */
#define BUSY 0.6

#define WORTH_NAMING 0.02

/* From this share of the untraced time in waits for launches, faster kernels may not help. */
#define WAITS_FOR_LAUNCHES 0.1

/* The shares of the upper bound that torch.compile usually gains, and one kernel of CuPy's. */
#define BY_COMPILING 0.9
#define BY_ONE_KERNEL 0.95

/* A classifier's last softmax also lies between two products, but only once a step. */
static uint64_t attention_gain(const struct gp_analysis *analysis)
{
    const struct gp_cost_total *attention = &analysis->costs[GP_COST_UNFUSED_ATTENTION];
    return 2 * attention->count > 3 * analysis->steps->times.count * analysis->devices.count
               ? attention->ns
               : 0;
}

static struct gp_finding *propose(const struct gp_analysis *analysis, gp_finding_list *findings,
                                  const char *title, uint64_t ns)
{
    const struct gp_split untraced = gp_untraced_split(analysis);
    /* Where shapes vary, `launch-bound` cannot advise a graph, and has the same fix. */
    if ((gp_rule_shapes_vary(analysis) && ns < gp_idle_causes_of(analysis).ns[GP_CAUSE_LAUNCH]) ||
        !(gp_part_share(&untraced, GP_PART_COMPUTE) >= BUSY))
        return NULL;
    struct gp_finding *finding =
        gp_rule_propose(analysis, findings, "unfused-kernels", title, GP_PART_COMPUTE, ns);
    if (finding) {
        finding->basis = GP_INFERRED;
        finding->next = NULL;
    }
    return finding;
}

/* A fused kernel has the FLOPs of the batched products to do, and little else. */
static void expect_of_attention(const struct gp_analysis *analysis, struct gp_finding *finding,
                                uint64_t ns)
{
    double at_peak_ns = 0;
    GP_EACH (row, analysis->operators)
        if (gp_text_ends((*row)->name, "bmm") && !isnan((*row)->compute_use))
            at_peak_ns += (*row)->compute_use * (double)(*row)->elapsed_ns;
    double left_ns = at_peak_ns /
                     gp_calibration_of(&analysis->devices.items[0]->gpu->limits)->fused_attention,
           all = (double)analysis->steady->kernel_ns, saved = ((double)ns - left_ns) / all;
    if (at_peak_ns > 0 && saved > 0)
        gp_rule_expect(finding, (struct gp_step_change){GP_TARGET_KERNELS,
                                                        {fmax(0, saved - left_ns / all), saved,
                                                         saved + left_ns / all / 2}});
}

static const char attention_advice[] =
    "Call torch.nn.functional.scaled_dot_product_attention(q, k, v), with is_causal=True in "
    "place of a causal mask. In transformers, set attn_implementation=\"sdpa\". If the job "
    "calls it already, it fell back to the math backend: check the type and the head size.";

static bool propose_for_attention(const struct gp_analysis *analysis, gp_finding_list *findings)
{
    uint64_t ns = attention_gain(analysis);
    struct gp_finding *finding =
        ns >= analysis->costs[GP_COST_UNFUSED].ns / 2
            ? propose(analysis, findings, "Attention is computed in separate kernels", ns)
            : NULL;
    if (!finding)
        return false;
    finding->evidence = gp_format(
        "A softmax runs between two matrix products (%s), as in attention that stores its scores. "
        "Those kernels and the simple ones between them take %s of the time.",
        gp_rule_rate(analysis, analysis->costs[GP_COST_UNFUSED_ATTENTION].count).text,
        GP_SHARE(gp_rule_share(analysis, ns)));
    gp_name_modules_with(analysis, finding, GP_TRAIT_SOFTMAX, " The softmax is in");
    finding->advice = gp_format("%s", gp_math_attention_in(analysis) ? gp_math_attention_advice
                                                                     : attention_advice);
    expect_of_attention(analysis, finding, ns);
    gp_rule_locate(analysis, finding, GP_COST_UNFUSED_ATTENTION, GP_OF_THE_STEP);
    return true;
}

static void describe_chains(const struct gp_analysis *analysis, struct gp_finding *finding)
{
    uint64_t casts = 0, all = analysis->steady->kernel_ns;
    GP_EACH (group, analysis->steady_groups) {
        if (!((*group)->traits & GP_TRAIT_EAGER))
            continue;
        finding->subject = finding->subject ? finding->subject : (*group)->short_name;
        casts += (*group)->family == GP_FAMILY_CAST_OR_COPY ? (*group)->steady_ns : 0;
    }
    finding->evidence =
        gp_format("Simple operators, such as elementwise ones, take %s of kernel time. Each runs "
                  "as its own kernel (%s), so every intermediate result goes through GPU memory.",
                  GP_SHARE(gp_ratio(gp_time_with(analysis, GP_TRAIT_EAGER), all)),
                  gp_rule_rate(analysis, analysis->costs[GP_COST_UNFUSED].count).text);
    if (gp_ratio(casts, all) >= GP_WORTHWHILE)
        gp_append(&finding->evidence, " Casts, copies and indexing alone take %s.",
                  GP_SHARE(gp_ratio(casts, all)));
}

/* The line of the largest simple operator outside any module, if such operators take most of the
 * simple ones' time. Compiling a model would leave them as they are. */
static const struct gp_call_site *line_outside_modules(const struct gp_analysis *analysis)
{
    const struct gp_call_site *line = NULL;
    uint64_t outside = 0;
    GP_EACH (row, analysis->operators) {
        uint64_t ns = gp_operator_time_with(*row, GP_TRAIT_EAGER);
        if (!ns || (*row)->module || !(*row)->site || (*row)->pass == GP_OPTIMIZER_PASS)
            continue;
        line = line ? line : (*row)->site;
        outside += ns;
    }
    return 2 * outside > gp_time_with(analysis, GP_TRAIT_EAGER) ? line : NULL;
}

static char *what_to_compile(const struct gp_analysis *analysis)
{
    const struct gp_call_site *line = line_outside_modules(analysis);
    char *advice =
        line ? gp_format("Most of these kernels run outside any module. Put @torch.compile on the "
                         "function that launches them, beginning with the one at %s.",
                         line->text)
             : gp_format("Compile the model%s: model = torch.compile(model).",
                         gp_phase_only_infers(analysis) ? "" : " and its loss");
    gp_append(&advice, " Add dynamic=True if the sizes vary.");
    return advice;
}

static bool is_of_cupy(const struct gp_analysis *analysis)
{
    return 2 * gp_time_with(analysis, GP_TRAIT_EAGER | GP_TRAIT_OF_CUPY) >
           gp_time_with(analysis, GP_TRAIT_EAGER);
}

static void advise(const struct gp_analysis *analysis, struct gp_finding *finding, bool compiles)
{
    if (is_of_cupy(analysis)) {
        finding->advice = gp_format(
            "Put the arithmetic in one function under @cupy.fuse(), or in one "
            "cupy.ElementwiseKernel. Read neighbours through slices, and not through copies.");
        return;
    }
    finding->advice =
        compiles
            ? gp_format("The job already uses torch.compile, and these kernels are outside it. "
                        "Compile that code too. TORCH_LOGS=graph_breaks shows what it leaves out.")
            : what_to_compile(analysis);
    const struct gp_split untraced = gp_untraced_split(analysis);
    if (gp_part_share(&untraced, GP_IDLE_LAUNCH) >= WAITS_FOR_LAUNCHES)
        gp_append(&finding->advice, " The GPU also waits for launches, so compiling may gain "
                                    "little until that is fixed too.");
    double loss = gp_rule_share(analysis, analysis->costs[GP_COST_UNFUSED_LOSS].ns),
           attention = gp_rule_share(analysis, attention_gain(analysis));
    if (loss >= WORTH_NAMING)
        gp_append(
            &finding->advice,
            " Compiling only the log-softmax of the loss, and the casts around it, gains up to %s.",
            GP_SHARE(loss));
    if (attention >= WORTH_NAMING && gp_math_attention_in(analysis))
        gp_append(&finding->advice, " %s A fused backend gains up to %s.", gp_math_attention_advice,
                  GP_SHARE(attention));
    else if (attention >= WORTH_NAMING)
        gp_append(&finding->advice,
                  " A softmax between two products looks like attention: "
                  "scaled_dot_product_attention gains up to %s there.",
                  GP_SHARE(attention));
}

void gp_rule_unfused_kernels(const struct gp_analysis *analysis, gp_finding_list *findings)
{
    if (propose_for_attention(analysis, findings))
        return;
    uint64_t ns = analysis->costs[GP_COST_UNFUSED].ns;
    bool compiles = gp_time_with(analysis, GP_TRAIT_INDUCTOR);
    struct gp_finding *finding =
        gp_rule_share(analysis, ns) >= (compiles ? WORTH_COMPILING_MORE : WORTH_COMPILING)
            ? propose(analysis, findings, "Chains of simple kernels are not fused", ns)
            : NULL;
    if (!finding)
        return;
    describe_chains(analysis, finding);
    gp_name_modules_with(analysis, finding, GP_TRAIT_EAGER,
                         " By module, those operators are mostly in");
    advise(analysis, finding, compiles);
    gp_expect_of_fusing(analysis, finding, GP_TRAIT_EAGER, ns,
                        is_of_cupy(analysis) ? BY_ONE_KERNEL : BY_COMPILING);
    gp_rule_locate(analysis, finding, GP_COST_UNFUSED, GP_OF_THE_STEP);
}
