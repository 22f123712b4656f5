/* Device memory ran out, or nearly. */
#include "base/text.h"
#include "rules/finding.h"
#include "rules/verdict/verdict.h"

#define NEARLY_FULL 0.92
#define MOSTLY_IN_USE 0.8 /* of what PyTorch has reserved */

enum { NAMED_LINES = 3 };

enum holding {
    OTHER,
    WEIGHTS,
    ACTIVATIONS,
    ATTENTION,
    OPTIMIZER,
    HOLDINGS
}; /* the later, the more telling */

/* What an allocation was for, going by the names of the ranges and functions round it. */
static const struct {
    const char *pattern;
    enum holding holding;
} hints[] = {{"*optim*", OPTIMIZER},
             {"*@(attention|attn)*", ATTENTION},
             {"*@(forward|backward|step|train)*", ACTIVATIONS}};

/* `sign` is in the name of a kernel, or of a file in a holder's stack, if the job has the first
 * cure already. */
static const struct {
    const char *where, *cure, *sign, *other_cure;
} advice[HOLDINGS] = {
    [OTHER] = {"", NULL, NULL,
               "Free buffers sooner, use smaller data types, or split the data across more GPUs."},
    [WEIGHTS] = {"Most of it is weights and their gradients. ",
                 "Shard them over more GPUs (FSDP). ", "*/@(fsdp|deepspeed)/*",
                 "Smaller data types need less memory, and frozen weights need no gradients."},
    [ACTIVATIONS] = {"Most of it was allocated inside the step, as activations are. ",
                     "Use activation checkpointing. ", "*/utils/checkpoint.py",
                     "Smaller batches with gradient accumulation need less memory."},
    [OPTIMIZER] = {"Most of it was allocated by the optimizer. ", "Shard its state (ZeRO, FSDP). ",
                   "*/@(fsdp|deepspeed)/*",
                   "An optimizer with less state for each weight needs less memory."},
    [ATTENTION] = {"Most of it was allocated in attention. ", "Use a fused attention kernel. ",
                   "*@(flash|fmha|sdpa)*",
                   "Shorter sequences or context parallelism need less memory."},
};

static bool is_counted(const struct gp_memory_use *memory)
{
    return !memory->maps_pages || memory->tensors.gpu || memory->process_peak_bytes;
}

static void take_hint(enum holding *best, const char *name)
{
    for (size_t i = 0; i < GP_COUNT(hints); i++)
        if (hints[i].holding > *best && gp_text_matches(hints[i].pattern, name, true))
            *best = hints[i].holding;
}

static enum holding holding_of(const struct gp_analysis *analysis, const struct gp_holder *holder)
{
    enum holding best = OTHER;
    for (const struct gp_node *range = holder->region; range; range = gp_outer_range(range))
        take_hint(&best, gp_text(analysis->job, range->name));
    GP_EACH_FRAME (site, analysis->job->catalog, holder->python, 64) {
        take_hint(&best, strstr(gp_text(analysis->job, site->file), "/optim/")
                             ? "optim"
                             : gp_text(analysis->job, site->function));
    }
    return best;
}

/* What was live when a tensor last did not fit, or else at the peak. NULL if that is not known. */
static const struct gp_tensor_moment *tensors_of(const struct gp_memory_use *memory)
{
    const struct gp_tensor_moment *moment =
        memory->tensor_failed_last ? &memory->tensors.at_failure.moment : &memory->tensors.at_peak;
    /* Most of the memory may be another allocator's. */
    return moment->live.count && memory->tensors.peak_reserved_bytes >= memory->peak_bytes / 2
               ? moment
               : NULL;
}

static bool passes_through(const struct gp_job *job, uint64_t id, const char *files)
{
    GP_EACH_FRAME (site, job->catalog, id, 96) {
        if (gp_text_matches(files, gp_text(job, site->file), false))
            return true;
    }
    return false;
}

static bool has_cure(const struct gp_analysis *analysis, const struct gp_memory_use *memory,
                     enum holding holding)
{
    const char *sign = advice[holding].sign;
    if (holding == ATTENTION) {
        GP_EACH (row, analysis->steady_kernels)
            if (gp_text_matches(sign, (*row)->short_name, true))
                return true;
        return false;
    }
    const struct gp_tensor_moment *tensors = tensors_of(memory);
    if (tensors)
        GP_EACH (live, tensors->live)
            if (passes_through(analysis->job, live->origin.python, sign))
                return true;
    GP_EACH (holder, memory->at_peak)
        if (passes_through(analysis->job, holder->python, sign))
            return true;
    return false;
}

/* An attention module's own tensors are its scores only if it has no fused kernel. */
static enum holding holding_of_tensors(const struct gp_analysis *analysis,
                                       const struct gp_tensor_origin *origin, bool fused_attention)
{
    if (origin->kind == GP_OTHER_TENSORS)
        return holding_of(analysis, &(struct gp_holder){.python = origin->python});
    if (origin->kind != GP_ACTIVATIONS)
        return origin->kind == GP_OPTIMIZER_STATE ? OPTIMIZER : WEIGHTS;
    enum holding best = ACTIVATIONS;
    if (origin->module)
        take_hint(&best, gp_text(analysis->job, origin->module->module_class));
    if (origin->site)
        take_hint(&best, origin->site->function);
    return best == ATTENTION && !fused_attention ? ATTENTION : ACTIVATIONS;
}

static enum holding largest_holding(const struct gp_analysis *analysis,
                                    const struct gp_memory_use *memory)
{
    const struct gp_tensor_moment *tensors = tensors_of(memory);
    uint64_t bytes[HOLDINGS] = {0};
    if (tensors) {
        bool fused = has_cure(analysis, memory, ATTENTION);
        GP_EACH (live, tensors->live)
            bytes[holding_of_tensors(analysis, &live->origin, fused)] += live->bytes;
    } else {
        GP_EACH (holder, memory->at_peak)
            bytes[holding_of(analysis, holder)] += holder->bytes;
    }
    enum holding largest = OTHER;
    for (enum holding holding = 0; holding < HOLDINGS; holding++)
        largest = bytes[holding] > bytes[largest] ? holding : largest;
    return largest;
}

static bool leaks(const struct gp_analysis *analysis, const struct gp_memory_use *memory)
{
    const struct gp_memory_growth *leak = gp_rule_leak(analysis);
    return leak && leak->gpu == memory->gpu;
}

static char *advise(const struct gp_analysis *analysis, const struct gp_memory_use *memory)
{
    if (leaks(analysis, memory))
        return gp_format("Stop the growth from step to step first: see `memory-leak`.");
    bool joins_pieces = memory->maps_pages || memory->pooled;
    if (memory->tensor_failed_last && memory->last_failure.shortage == GP_SHORTAGE_FRAGMENTED)
        return gp_format(
            "%s", memory->tensors.expandable_segments
                      ? "With expandable segments, unused memory is held by CUDA graphs' pools, or "
                        "by pages "
                        "that a small tensor keeps in use. Let graphs share a pool, and allocate "
                        "long-lived tensors first."
                      : "Set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True, so that freed "
                        "pieces can be joined.");
    if (memory->failures && memory->last_failure.shortage == GP_SHORTAGE_FRAGMENTED &&
        !joins_pieces)
        return gp_format("Take memory from one pool (cudaMallocAsync, or expandable segments), so "
                         "that freed pieces can be joined.");
    bool at_limit = memory->tensor_failed_last && memory->tensors.at_failure.at_limit;
    if (!at_limit && is_counted(memory) && gp_memory_held(memory) < memory->device_peak_bytes / 2)
        return gp_format("Most of it is not this process's own allocations: see what else "
                         "`nvidia-smi` lists on this GPU.");
    const struct gp_tensor_memory *tensors = &memory->tensors;
    if (tensors_of(memory) && !memory->tensor_failed_last && !joins_pieces &&
        gp_ratio(tensors->peak_allocated_bytes, tensors->peak_reserved_bytes) < MOSTLY_IN_USE)
        return gp_format(
            "Much of it is only PyTorch's cache. PyTorch frees the cache when a tensor does not "
            "fit, and that synchronises the GPU. Set "
            "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True to keep the cache small.");
    enum holding largest = largest_holding(analysis, memory);
    return gp_format(
        "%s%s%s%s", advice[largest].where,
        advice[largest].cure && !has_cure(analysis, memory, largest) ? advice[largest].cure : "",
        advice[largest].other_cure,
        memory->caching_allocator && !joins_pieces && !tensors_of(memory)
            ? " If the framework reports much reserved but not allocated, its pool is fragmented: "
              "set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True."
            : "");
}

/* The line whose tensors take the most. Failing that, the line that failed, or else the user's line
 * that holds the most. */
static const struct gp_call_site *site_of(const struct gp_memory_use *memory)
{
    const struct gp_tensor_moment *tensors = tensors_of(memory);
    if (tensors && memory->last_failure.shortage != GP_SHORTAGE_FRAGMENTED)
        GP_EACH (line, tensors->lines)
            if (line->site)
                return line->site;
    const struct gp_call_site *failed = memory->failures ? memory->last_failure.site : NULL;
    if (gp_rule_users_line(failed))
        return failed;
    GP_EACH (holder, memory->at_peak)
        if (gp_rule_users_line(holder->site))
            return holder->site;
    return failed;
}

static char *describe_tensors(const struct gp_memory_use *memory)
{
    const struct gp_tensor_moment *moment = tensors_of(memory);
    char *text = NULL, *kinds = gp_tensor_kinds_words(moment);
    if (memory->tensor_failed_last) {
        text = gp_tensor_failure_words(&memory->tensors);
        gp_append(&text, "%s", memory->fatal ? "" : " The job continued.");
    } else {
        if (memory->failures)
            gp_append(&text, "CUDA refused %s allocation%s%s. ", GP_NUMBER(memory->failures),
                      memory->failures > 1 ? "s" : "",
                      memory->tensors.failures ? "" : ", but every tensor fitted in the end");
        gp_append(&text, "Tensors took up to %s, and PyTorch reserved up to %s of the GPU's %s.",
                  GP_SIZE(memory->tensors.peak_allocated_bytes),
                  GP_SIZE(memory->tensors.peak_reserved_bytes), GP_SIZE(memory->capacity_bytes));
    }
    if (memory->device_peak_bytes > gp_memory_held(memory) + memory->capacity_bytes / 20)
        gp_append(&text, " Up to %s was in use by all processes.",
                  GP_SIZE(memory->device_peak_bytes));
    gp_append(&text, " By kind: %s. By line:", kinds);
    for (size_t i = 0; i < GP_MIN(moment->lines.count, NAMED_LINES); i++)
        gp_append(&text, "%s %s from %s", i ? "," : "", GP_SIZE(moment->lines.items[i].sum.bytes),
                  gp_tensor_line_words(&moment->lines.items[i]));
    gp_append(&text, ".");
    free(kinds);
    return text;
}

static char *describe(const struct gp_memory_use *memory)
{
    if (tensors_of(memory) && (memory->tensor_failed_last || !memory->fatal))
        return describe_tensors(memory);
    const struct gp_failed_allocation *failure = &memory->last_failure;
    char *text = NULL;
    if (memory->failures) {
        gp_append(&text, "An allocation%s%s failed%s", failure->bytes ? " of " : "",
                  failure->bytes ? GP_SIZE(failure->bytes) : "",
                  memory->fatal ? "" : ", but the job continued");
        if (failure->by_pages)
            gp_append(&text, ": it asked for single pages, so GPU memory was full");
        else if (failure->shortage == GP_SHORTAGE_FULL)
            gp_append(&text, ": at most %s was left", GP_SIZE(failure->available));
        else if (failure->shortage == GP_SHORTAGE_FRAGMENTED)
            gp_append(&text, ": about %s was free, but probably fragmented",
                      GP_SIZE(failure->available));
        gp_append(&text, ". ");
    }
    gp_append(&text, "At its peak, the process %s %s of the GPU's %s",
              memory->caching_allocator ? "had reserved (in a caching allocator)" : "held",
              GP_SIZE(memory->peak_bytes), GP_SIZE(memory->capacity_bytes));
    if (memory->device_peak_bytes > memory->peak_bytes + memory->capacity_bytes / 20)
        gp_append(&text, ", and all processes together used %s",
                  GP_SIZE(memory->device_peak_bytes));
    if (memory->steady.growth > (int64_t)(memory->capacity_bytes / 100) &&
        memory->growth_bytes_per_step > 0)
        gp_append(&text, "; it grew by %s per step", GP_SIZE(memory->growth_bytes_per_step));
    gp_append(&text, ".");
    if (memory->failures && site_of(memory) != failure->site)
        gp_append(&text, " The failed call is not in your code. The location shown is your line "
                         "that holds the most memory.");
    return text;
}

static double fullness_of(const struct gp_memory_use *memory)
{
    return memory->failures ? 1
                            : gp_ratio(GP_MAX(memory->peak_bytes, memory->device_peak_bytes),
                                       memory->capacity_bytes);
}

void gp_rule_memory_capacity(const struct gp_analysis *analysis, gp_finding_list *findings)
{
    const struct gp_device_row *worst = gp_verdict_out_of_memory(analysis);
    bool out = worst;
    GP_EACH (device, analysis->devices)
        if (!out &&
            fullness_of(&(*device)->memory) >= (worst ? fullness_of(&worst->memory) : NEARLY_FULL))
            worst = *device;
    if (!worst || (!worst->memory.failures && leaks(analysis, &worst->memory)))
        return;
    const struct gp_memory_use *memory = &worst->memory;
    *GP_ADD(*findings) = (struct gp_finding){
        out ? "out-of-memory" : "memory-near-limit",
        out ? "Out of GPU memory" : "GPU memory is near its limit",
        .next = gp_class_names[gp_verdict_class(analysis, &analysis->steady->split)],
        .basis = GP_MEASURED,
        .evidence = describe(memory),
        .advice = advise(analysis, memory),
        .site = site_of(memory),
        .example = {worst->process,
                    memory->failures ? memory->last_failure.time : memory->peak_time, GP_MS}};
}
