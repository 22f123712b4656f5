/* The GPU waits while the host computes. */
#include "rules/finding.h"
#include "rules/idle_causes.h"

/* A wait for the GPU keeps the host from doing its work while the GPU is busy. */
static void advise_on_wait(const struct gp_analysis *analysis, struct gp_finding *finding)
{
    const struct gp_cost_total *wait = &analysis->costs[GP_COST_SYNC_WAIT];
    const struct gp_call_site *line = wait->lines[0].site;
    if (gp_rule_share(analysis, wait->ns) >= GP_WORTHWHILE)
        gp_append(&finding->advice,
                  " The host also waits for the GPU %s of the time%s%s. Without that "
                  "synchronisation, the host could work during that time.",
                  GP_SHARE(gp_rule_share(analysis, wait->ns)), line ? ", most of all at " : "",
                  line ? line->text : "");
}

static void name_sampled_function(const struct gp_analysis *analysis, struct gp_finding *finding,
                                  uint64_t ns)
{
    enum { FEWEST_SAMPLES = 10 };
    const gp_host_rows *rows = &analysis->host_functions;
    const struct gp_host_row *top = rows->count ? rows->items[0] : NULL;
    if (top && top->samples >= FEWEST_SAMPLES && top->idle_ns > ns / 2)
        gp_append(&finding->evidence,
                  " Stack samples put %s of the idle time in %s (%s). See --view host.",
                  GP_SHARE(top->share), top->function, basename(top->file));
}

/* The same fix removes the downloads that feed the host's work. */
static bool propose_for_downloads(const struct gp_analysis *analysis, gp_finding_list *findings,
                                  uint64_t ns)
{
    const struct gp_cost_total *costs = analysis->costs;
    uint64_t work = GP_MIN(costs[GP_COST_WORK_ON_DOWNLOAD].ns, ns),
             copies = costs[GP_COST_PAGEABLE_DOWNLOAD].ns;
    /* The calls that make those copies keep the GPU idle too, before and after each. */
    bool mostly_downloads = copies > costs[GP_COST_PAGEABLE].ns / 2;
    uint64_t in_calls = mostly_downloads ? costs[GP_IDLE_SYNC].ns : 0;
    struct gp_finding *finding = work > ns / 2 && gp_rule_share(analysis, work) >= GP_WORTHWHILE
                                     ? gp_rule_propose(analysis, findings, "host-bound",
                                                       "The host computes on data from the GPU",
                                                       GP_IDLE_HOST, ns + copies + in_calls)
                                     : NULL;
    if (!finding)
        return false;
    finding->next = NULL;
    finding->evidence = gp_format("The GPU is idle %s of the time while the host runs code right "
                                  "after a large copy from the GPU.",
                                  GP_SHARE(gp_rule_share(analysis, work)));
    if (gp_rule_share(analysis, copies) >= 0.01)
        gp_append(&finding->evidence, " Those copies, to pageable memory, take another %s.",
                  GP_SHARE(gp_rule_share(analysis, copies)));
    finding->site = costs[GP_COST_PAGEABLE_DOWNLOAD].lines[0].site;
    finding->site = finding->site ? finding->site : costs[GP_COST_WORK_ON_DOWNLOAD].lines[0].site;
    finding->example = costs[GP_COST_WORK_ON_DOWNLOAD].example;
    name_sampled_function(analysis, finding, ns);
    finding->advice =
        gp_format("Do that work on the GPU, and copy back only the result%s. If it has to run on "
                  "the host, as writing a file does, hand it to another thread.",
                  gp_rule_is_python(analysis) ? ": look for .get(), .cpu() and .numpy()" : "");
    gp_rule_expect(finding, (struct gp_step_change){GP_TARGET_HOST_WORK, {0.7, 0.99, 1}});
    if (mostly_downloads)
        gp_rule_expect(finding, (struct gp_step_change){GP_TARGET_DOWNLOADS, {0.7, 1, 1}});
    return true;
}

/* Among many steps, one long pause is not the work of a step. */
static bool advise_on_one_gap(const struct gp_analysis *analysis, struct gp_finding *finding)
{
    enum { MANY_STEPS = 10 };
    uint64_t longest = finding->example.within_ns;
    if (analysis->steps->times.count < MANY_STEPS ||
        longest <= finding->gain_ns * analysis->devices.count / 2)
        return false;
    gp_append(&finding->evidence, " Most of that time is one gap of %s.", GP_TIME(longest));
    finding->advice = gp_format("Run for longer, to see whether that gap repeats.%s",
                                gp_rule_is_python(analysis)
                                    ? " Python's garbage collector can cause such a pause. Calling "
                                      "gc.freeze() after start-up shortens it."
                                    : "");
    return true;
}

void gp_rule_host_bound(const struct gp_analysis *analysis, gp_finding_list *findings)
{
    const struct gp_cost_total *costs = analysis->costs;
    uint64_t ns = gp_idle_causes_of(analysis).ns[GP_CAUSE_HOST];
    if (propose_for_downloads(analysis, findings, ns))
        return;
    struct gp_finding *finding = gp_rule_propose(
        analysis, findings, "host-bound", "CPU code keeps the GPU waiting", GP_IDLE_HOST, ns);
    if (!finding)
        return;
    gp_rule_expect(finding, (struct gp_step_change){GP_TARGET_HOST_WORK, {0.5, 0.99, 1}});
    if (costs[GP_COST_HOST_WORK].ns < ns / 2)
        gp_rule_expect(finding, (struct gp_step_change){GP_TARGET_COMPILING, {0.5, 0.95, 1}});
    bool before_loads = costs[GP_COST_HOST_WORK].ns < ns / 2;
    finding->evidence = gp_format(
        "The GPU is idle %s of the time while the host %s.", GP_SHARE(gp_rule_share(analysis, ns)),
        analysis->threads_were_sampled
            ? "runs code outside CUDA"
            : "makes no CUDA call. The trace does not show whether the host computes or waits");
    gp_rule_locate(analysis, finding, before_loads ? GP_COST_COMPILING : GP_COST_HOST_WORK,
                   GP_OF_A_LINE);
    if (finding->site)
        gp_append(&finding->evidence,
                  " The location shown is the first CUDA call after that code.");
    name_sampled_function(analysis, finding, ns);
    if (before_loads) {
        finding->advice = gp_format("A kernel load follows most of that work, so it is probably "
                                    "compilation on first use. It does not repeat in this run. "
                                    "Warm up first, or keep the compiler's cache between runs.");
        return;
    }
    if (advise_on_one_gap(analysis, finding))
        return;
    if (analysis->sampled_input.receiving_ns > ns / 2) {
        gp_append(&finding->evidence, " Most of that code takes batches from the DataLoader's "
                                      "workers, according to stack samples.");
        finding->advice = gp_format("Pass pin_memory=True to the DataLoader. Another thread then "
                                    "takes the batches, while the GPU is busy.");
        return;
    }
    if (costs[GP_COST_HOST_WORK].library_ns > ns / 2) {
        finding->advice = gp_format(
            "That work is not in your code. In a backward pass, look for hooks, custom autograd "
            "functions and operators that run on the CPU. --view idle lists the longest gaps.");
        return;
    }
    if (costs[GP_COST_WORK_THEN_UPLOAD].ns > ns / 2)
        finding->advice = gp_format(
            "A copy to the GPU follows most of that work, so it probably prepares input. Do that "
            "ahead of time, in other %s, or on the GPU.",
            gp_rule_is_python(analysis) ? "processes (a DataLoader's num_workers)" : "threads");
    else
        finding->advice = gp_format("Move that work to the GPU or to other threads or processes, "
                                    "or do it while the GPU is busy with the previous step.");
    advise_on_wait(analysis, finding);
}
