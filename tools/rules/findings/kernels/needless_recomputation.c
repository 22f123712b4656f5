/* The backward pass computes activations again, though the card has room to keep more of them. */
#include "base/text.h"
#include "rules/finding.h"

/* With less room, few layers could keep their activations. */
#define FULLEST 0.6

/* The fullest GPU's, or NULL if any GPU's is not known. */
static const struct gp_memory_use *fullest_of(const struct gp_analysis *analysis, uint64_t *bytes)
{
    const struct gp_memory_use *fullest = NULL;
    GP_EACH (device, analysis->devices) {
        const struct gp_memory_use *memory = &(*device)->memory;
        uint64_t used = GP_MAX(memory->peak_bytes, memory->device_peak_bytes);
        if (!used || !memory->capacity_bytes || memory->failures ||
            (memory->maps_pages && !memory->device_peak_bytes))
            return NULL;
        if (!fullest ||
            gp_ratio(used, memory->capacity_bytes) > gp_ratio(*bytes, fullest->capacity_bytes)) {
            fullest = memory;
            *bytes = used;
        }
    }
    return fullest;
}

/* The outermost module that the backward pass calls for its largest recomputed operator. */
static const struct gp_node *recomputed_module(const struct gp_analysis *analysis)
{
    GP_EACH (row, analysis->operators) {
        const struct gp_node *module = (*row)->module_node;
        if (!(*row)->recomputed || !module)
            continue;
        while (gp_outer_module(module))
            module = gp_outer_module(module);
        return module;
    }
    return NULL;
}

/* Whether a node's line is the one that calls PyTorch's checkpoint(). That file also has hooks,
 * which any operator may call. */
static bool calls_checkpoint(const struct gp_job *job, const struct gp_node *node)
{
    enum { MAX_DEPTH = 128 };
    bool inside = false;
    GP_EACH_FRAME (frame, job->catalog, node->python, MAX_DEPTH) {
        const char *file = gp_text(job, frame->file);
        if (!gp_is_file_of_pytorch(file))
            return inside;
        inside |= gp_text_ends(file, "/torch/utils/checkpoint.py") &&
                  !strcmp(gp_text(job, frame->function), "checkpoint");
    }
    return false;
}

static const struct gp_call_site *checkpointing_line(const struct gp_analysis *analysis)
{
    GP_EACH (row, analysis->operators)
        if ((*row)->pass == GP_FORWARD_PASS &&
            calls_checkpoint(analysis->job, (*row)->times.items[0]->key.node))
            return gp_rule_users_line((*row)->site);
    return NULL;
}

void gp_rule_needless_recomputation(const struct gp_analysis *analysis, gp_finding_list *findings)
{
    const struct gp_cost_total *cost = &analysis->costs[GP_COST_RECOMPUTATION];
    uint64_t used = 0;
    const struct gp_memory_use *memory = fullest_of(analysis, &used);
    struct gp_finding *finding =
        memory && gp_ratio(used, memory->capacity_bytes) <= FULLEST
            ? gp_rule_propose(analysis, findings, "needless-recomputation",
                              "Activations are recomputed, though much memory is free",
                              GP_PART_COMPUTE, cost->ns)
            : NULL;
    if (!finding)
        return;
    finding->next = NULL;
    finding->site = checkpointing_line(analysis);
    finding->example = cost->example;
    finding->evidence = gp_format("The backward pass runs forward modules again, which takes %s of "
                                  "the time (%s). At most %s of the GPU's %s was in use.",
                                  GP_SHARE(gp_rule_share(analysis, cost->ns)),
                                  gp_rule_rate(analysis, cost->count).text, GP_SIZE(used),
                                  GP_SIZE(memory->capacity_bytes));
    const struct gp_node *module = recomputed_module(analysis);
    if (module)
        gp_append(&finding->evidence, " The largest recomputed operator is in a %.80s.",
                  gp_text(analysis->job, module->module_class));
    finding->advice = gp_format(
        "Turn activation checkpointing off: model.gradient_checkpointing_disable() in "
        "transformers, or call the layers without torch.utils.checkpoint. If the activations do "
        "not all fit, checkpoint only some layers.");
    gp_rule_expect(finding, (struct gp_step_change){
                                GP_TARGET_KERNELS, {1, 1, 1}, .recomputed = true, .fuses = true});
}
