/* Device memory grows from step to step, and does not level off. */
#include "rules/finding.h"

/* A cache may fill for this many steps. */
enum { FEWEST_STEPS = 20 };

#define LEAST_OF_THE_CARD 0.005

/* A caching allocator's own growth is no leak, or else its tensors show it better. */
static bool is_told_by_tensors(gp_memory_growths rows, const struct gp_memory_growth *row)
{
    if (row->of_tensors || (row->site && !row->site->caching_allocator))
        return false;
    GP_EACH (other, rows)
        if ((*other)->of_tensors && (*other)->is_known && (*other)->gpu == row->gpu)
            return true;
    return false;
}

const struct gp_memory_growth *gp_rule_leak(const struct gp_analysis *analysis)
{
    /* A KV cache is meant to grow with each token. */
    if (analysis->focus != analysis->job->focus || analysis->focus == GP_DECODE_PHASE ||
        analysis->focus == GP_PREFILL_PHASE)
        return NULL;
    const struct gp_memory_growth *worst = NULL;
    gp_memory_growths rows = GP_ROWS_OF(&analysis->tables, gp_memory_growth);
    GP_EACH (each, rows) {
        const struct gp_memory_growth *row = *each;
        if (row->gpu->process->phases[analysis->focus].step.count >= FEWEST_STEPS &&
            gp_ratio(row->bytes, row->gpu->limits.memory) >= LEAST_OF_THE_CARD &&
            (!worst || row->bytes > worst->bytes) && !is_told_by_tensors(rows, row))
            worst = row;
    }
    return worst;
}

static void name_tensors(char **text, const struct gp_job *job, const struct gp_memory_growth *leak)
{
    if (!leak->site && !leak->by_backward)
        return;
    gp_append(text, " %s of that is in tensors from %s",
              GP_SHARE(gp_ratio(leak->site_bytes, leak->bytes)),
              leak->site ? leak->site->text : "the backward pass");
    char *path = gp_module_path(job, leak->module);
    if (path)
        gp_append(text, ", allocated by the module %s (%s)", path,
                  gp_text(job, leak->module->module_class));
    gp_append(text, ".");
    free(path);
}

static char *describe(const struct gp_analysis *analysis, const struct gp_memory_growth *leak)
{
    const struct gp_memory_use *memory = &gp_device_row_of(analysis, leak->gpu)->memory;
    double steps = (double)leak->gpu->process->phases[analysis->focus].step.count *
                   (GP_GROWTH_PARTS - 1) / GP_GROWTH_PARTS;
    double each = (double)leak->bytes / steps;
    char *text = gp_format("%s grew by %s in %s, about %s per step, and did not level off.",
                           leak->of_tensors ? "Tensor memory" : "The process's memory",
                           GP_SIZE(leak->bytes), GP_TIME(leak->ns), GP_SIZE(each));
    if (leak->of_tensors)
        name_tensors(&text, analysis->job, leak);
    uint64_t used = GP_MAX(gp_memory_held(memory), memory->device_peak_bytes);
    if (memory->failures)
        gp_append(&text, " An allocation failed.");
    else if (memory->capacity_bytes > used)
        gp_append(&text, " At that rate, GPU memory will be full in about %s more steps.",
                  GP_NUMBER(gp_round_down((double)(memory->capacity_bytes - used) / each)));
    if (leak->site && !leak->of_tensors)
        gp_append(&text, " %s of the growth was allocated at %s.",
                  GP_SHARE(gp_ratio(leak->site_bytes, leak->bytes)), leak->site->text);
    if (leak->caching_allocator)
        gp_append(&text, " That is only where the caching allocator grew. The leaked tensors may "
                         "come from any line.");
    return text;
}

static const char *advise(const struct gp_analysis *analysis, const struct gp_memory_growth *leak)
{
    if (!gp_rule_is_python(analysis))
        return "Free in each step what it allocates, or allocate once before the loop.";
    if (!leak->of_tensors)
        return "Look for a list or a running total that keeps a tensor from each step, such as "
               "outputs or losses. Store its .item() or .detach().cpu() instead.";
    if (leak->site_bytes > leak->bytes / 2)
        return "Something keeps those tensors from each step, such as a list, a running total or a "
               "hook. Store their .item() or .detach().cpu() instead: .detach() alone keeps their "
               "memory.";
    return "Tensors from many lines accumulate. That happens when a loss or an output is kept with "
           "its autograd graph. Store its .item() or .detach().cpu() instead, or run that code "
           "under torch.no_grad().";
}

void gp_rule_memory_leak(const struct gp_analysis *analysis, gp_finding_list *findings)
{
    const struct gp_memory_growth *leak = gp_rule_leak(analysis);
    if (!leak)
        return;
    bool names_the_owner =
        leak->of_tensors || (!leak->caching_allocator && leak->site_bytes > leak->bytes / 2);
    *GP_ADD(*findings) =
        (struct gp_finding){"memory-leak",
                            "GPU memory grows with every step",
                            .basis = leak->of_tensors ? GP_MEASURED : GP_INFERRED,
                            .evidence = describe(analysis, leak),
                            .advice = gp_format("%s", advise(analysis, leak)),
                            .site = names_the_owner ? gp_rule_users_line(leak->site) : NULL,
                            .example = leak->example};
}
