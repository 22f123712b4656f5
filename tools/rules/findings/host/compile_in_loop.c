/* Kernels go on being compiled and loaded after the job has settled. */
#include "base/text.h"
#include "rules/idle_causes.h"
#include "rules/kernels/busy_kernels.h"

/* Names the kernel that most of the loads lead to, and says whether its shapes vary. */
static const char *describe_kernel(const struct gp_analysis *analysis, struct gp_finding *finding)
{
    const struct gp_kernel_row *first = NULL;
    uint64_t shapes = 0;
    GP_EACH (row, analysis->steady_kernels) {
        if ((*row)->shape.name == analysis->costs[GP_COST_COMPILING].subject) {
            first = first ? first : *row;
            shapes++;
        }
    }
    if (!first)
        return "";
    finding->subject = first->short_name;
    gp_append(&finding->evidence, " The loaded kernel is usually %.110s", first->short_name);
    if (shapes > 1)
        gp_append(&finding->evidence, ", which is launched in %s shapes", GP_NUMBER(shapes));
    gp_append(&finding->evidence, ".");
    return first->name;
}

static const char *advise(const struct gp_analysis *analysis, const char *kernel)
{
    if (!gp_rule_is_python(analysis))
        return "Build and load each module or graph once, before the loop, and keep it.";
    if (gp_text_matches("*@(nvjet_|_xmma_|cutlass_)*", kernel, false))
        return "cuBLAS and cuDNN choose a kernel for each new shape, and load it on first use. "
               "That stops once every shape has been seen. Pad inputs to a few sizes to get there "
               "sooner.";
    if (strstr(kernel, "cudnn") && strstr(kernel, "sdpa"))
        return "cuDNN builds an attention kernel for each new sequence length. Choose another "
               "backend (torch.backends.cuda.enable_cudnn_sdp(False)), or pad to a few lengths.";
    if (gp_text_matches("triton_@(poi|red|per|tem|for|spl)_*", kernel, false))
        return "torch.compile compiles again when a size or a Python value changes, and "
               "TORCH_LOGS=recompiles says which. Pass dynamic=True, or pad to a few sizes.";
    if (gp_time_with(analysis, GP_TRAIT_XLA))
        return "jax.jit compiles again for each new shape or static argument, and "
               "JAX_EXPLAIN_CACHE_MISSES=1 says which. Pad to a few sizes, and call jax.jit once, "
               "outside the loop.";
    return "Each new shape can mean a new kernel in torch.compile, JAX, Triton and cuDNN's "
           "attention. Pad to a few sizes (a static KV cache does), mark the size as dynamic, or "
           "choose a backend that accepts any size.";
}

void gp_rule_compile_in_loop(const struct gp_analysis *analysis, gp_finding_list *findings)
{
    uint64_t ns = gp_idle_causes_of(analysis).ns[GP_CAUSE_COMPILING];
    bool mostly_host = analysis->costs[GP_IDLE_LOADING].ns < ns / 2;
    struct gp_finding *finding = gp_rule_propose(analysis, findings, "compile-in-loop",
                                                 "Kernels are compiled or loaded in the loop",
                                                 mostly_host ? GP_IDLE_HOST : GP_IDLE_LOADING, ns);
    if (!finding)
        return;
    finding->basis = mostly_host ? GP_INFERRED : GP_MEASURED;
    finding->evidence =
        gp_format("The GPU is idle %s of the time during kernel loads (%s) and the host work just "
                  "before them, which is probably compilation.",
                  GP_SHARE(gp_rule_share(analysis, ns)),
                  gp_rule_rate(analysis, analysis->costs[GP_COST_COMPILING].count).text);
    finding->advice = gp_format("%s", advise(analysis, describe_kernel(analysis, finding)));
    gp_rule_expect(finding, (struct gp_step_change){GP_TARGET_COMPILING, {0.8, 1, 1}});
    gp_rule_locate(analysis, finding, GP_COST_COMPILING, GP_OF_THE_STEP);
}
