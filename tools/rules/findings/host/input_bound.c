/* The GPU waits while the host waits for data, or is in the code that loads it. */
#include "model/host/host_activity.h"
#include "rules/finding.h"
#include "rules/idle_causes.h"

static const char *advise(const struct gp_analysis *analysis, const char *name,
                          enum gp_wait_kind wait)
{
    bool waits_for_workers = wait == GP_WAIT_CHANNEL || wait == GP_WAIT_THREAD;
    if (!gp_rule_is_python(analysis))
        return waits_for_workers ? "The input is produced too slowly. Run more of it in parallel."
                                 : "Read and prepare input ahead of the GPU, on other threads.";
    if (strstr(name, "MultiProcessing") || (waits_for_workers && !strstr(name, "SingleProcess")))
        return "Batches are produced too slowly. If they come from a DataLoader, give it more "
               "workers, make each item cheaper, or cache decoded data on a local disk.";
    return "Load and prepare batches ahead of the GPU, in other processes (a DataLoader's "
           "num_workers), or cache decoded data on a local disk.";
}

/* Workers that are too slow make the job wait once in as many steps as there are workers. */
enum { RARE = 16 };

/* The longest wait gives the fewest waits that there can have been. The steps' 90th percentile
 * shows that there were not many shorter ones. Every step also spends a little on fetching its
 * batch, so only the time that the slow steps add is counted. */
static bool waits_rarely(const struct gp_analysis *analysis)
{
    const struct gp_cost_total *input = &analysis->costs[GP_COST_INPUT];
    const struct gp_distribution *steps = &analysis->steps->times;
    double excess_ns = (double)steps->count *
                       (gp_distribution_mean(steps) - (double)gp_distribution_quantile(steps, 0.5));
    double waited_ns = excess_ns >= (double)input->ns / 2 ? GP_MIN(excess_ns, (double)input->ns)
                                                          : (double)input->ns;
    double waits = waited_ns / (double)input->example.within_ns;
    double spread =
        (double)gp_distribution_quantile(steps, 0.9) - (double)gp_distribution_quantile(steps, 0.1);
    return waits >= 2 && (double)steps->count >= RARE * waits &&
           spread < (double)input->example.within_ns / 4;
}

static void describe_samples(const struct gp_analysis *analysis, struct gp_finding *finding)
{
    finding->title = "Input is prepared between the steps";
    finding->evidence =
        gp_format("The GPU is idle %s of the time while the thread that feeds it prepares data, "
                  "according to stack samples. --view host lists the functions.",
                  GP_SHARE(gp_rule_share(analysis, analysis->costs[GP_COST_INPUT].ns)));
    finding->advice = gp_format(
        "Prepare batches ahead of the GPU, in other processes: DataLoader(num_workers=8, "
        "persistent_workers=True, pin_memory=True). Or prepare the data once, and cache it.");
    finding->site = analysis->sampled_input.site;
    finding->example = analysis->costs[GP_COST_INPUT].example;
}

/* The simulator knows input by the upload after it. A loader that fetches a batch ahead works after
 * the upload, so that part comes off the host's other work, evenly. */
static void expect(const struct gp_analysis *analysis, struct gp_finding *finding)
{
    const struct gp_cost_total *costs = analysis->costs;
    uint64_t ahead = costs[GP_COST_INPUT_THEN_KERNEL].ns,
             other = costs[GP_COST_HOST_WORK].ns - costs[GP_COST_WORK_THEN_UPLOAD].ns +
                     costs[GP_COST_DISPATCH].ns;
    double share = gp_ratio(ahead, ahead + other);
    gp_rule_expect(finding, (struct gp_step_change){GP_TARGET_INPUT, {0.6, 0.98, 1}});
    if (ahead)
        gp_rule_expect(finding, (struct gp_step_change){GP_TARGET_HOST_WORK,
                                                        {0.6 * share, 0.98 * share, share}});
}

void gp_rule_input_bound(const struct gp_analysis *analysis, gp_finding_list *findings)
{
    const struct gp_cost_total *input = &analysis->costs[GP_COST_INPUT],
                               *named = &analysis->costs[GP_COST_NAMED_INPUT];
    const struct gp_sampled_input *sampled = &analysis->sampled_input;
    bool by_samples = named->ns < input->ns / 2 && sampled->running_ns > input->ns / 2;
    struct gp_finding *finding =
        gp_rule_propose(analysis, findings, "input-bound", "Waiting for input",
                        by_samples ? GP_IDLE_HOST : GP_IDLE_BLOCKED,
                        gp_idle_causes_of(analysis).ns[GP_CAUSE_INPUT]);
    if (!finding)
        return;
    expect(analysis, finding);
    if (by_samples) {
        describe_samples(analysis, finding);
        return;
    }
    bool is_named = named->ns >= input->ns / 2;
    bool blocked = input->subject && analysis->costs[GP_IDLE_BLOCKED].ns >= input->ns / 2;
    const char *name = is_named ? gp_text(analysis->job, named->subject) : "",
               *call = blocked ? gp_text(analysis->job, input->subject) : "";
    finding->evidence = gp_format("The GPU is idle %s of the time while the host is ",
                                  GP_SHARE(gp_rule_share(analysis, input->ns)));
    bool is_sampled = !is_named && sampled->blocked_ns > input->ns / 2;
    if (is_sampled) {
        gp_append(&finding->evidence,
                  "blocked in the code that loads data, according to stack samples.");
    } else if (is_named) {
        gp_append(&finding->evidence, "in %.80s%s%s.", name, blocked ? ", mostly blocked in " : "",
                  call);
    } else {
        finding->basis = GP_INFERRED;
        gp_append(&finding->evidence,
                  "blocked%s%s. A copy to the GPU follows, so it probably waits for data.",
                  blocked ? ", mostly in " : "", call);
    }
    finding->advice = gp_format("%s", advise(analysis, name, gp_wait_of(call)));
    if (gp_rule_is_python(analysis) && waits_rarely(analysis)) {
        gp_append(&finding->evidence, " Few steps wait, for up to %s each.",
                  GP_TIME(input->example.within_ns));
        free(finding->advice);
        finding->advice =
            gp_format("If those steps begin an epoch, more workers will not help. Pass "
                      "persistent_workers=True to the DataLoader, and use longer epochs or a "
                      "sampler that does not end. Otherwise raise prefetch_factor.");
    }
    gp_rule_locate(analysis, finding, GP_COST_INPUT, GP_OF_A_LINE);
    if (is_sampled && sampled->site)
        finding->site = sampled->site;
    else if (finding->site)
        gp_append(&finding->evidence, " The location shown is the first CUDA call after the wait.");
}
