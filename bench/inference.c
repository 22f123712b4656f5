/* How often a bound that is given without counters is right. For each kernel whose bound was
 * measured, it asks what would have been said without the samples.
 *
 *     inference TRACE... */
#include "analysis/kernels/inference.h"
#include "analysis/analysis.h"
#include "input/files/files.h"

#include <stdio.h>

/* Shares of a trace's measured kernel time, so that each trace weighs the same. */
struct score {
    const char *clue;
    double judged, right;
};

typedef GP_LIST(struct score) scores;

static struct score *score_of(scores *all, const char *clue)
{
    GP_EACH (score, *all)
        if (!strcmp(score->clue, clue))
            return score;
    struct score *score = GP_ADD(*all);
    score->clue = clue;
    return score;
}

static void print(const char *name, struct score score, double traces)
{
    printf("| %s | %.1f%% | ", name, 100 * score.judged / traces);
    printf(score.judged > 0 ? "%.1f%% |\n" : "- |\n", 100 * score.right / score.judged);
}

static struct score judge(const struct gp_analysis *analysis, scores *by_clue)
{
    struct gp_clues clues = gp_infer_clues(analysis);
    struct score total = {0};
    GP_EACH (row, analysis->steady_kernels) {
        struct gp_kernel_row guess = **row;
        gp_infer_bound(&clues, &guess);
        if ((*row)->basis != GP_MEASURED || !guess.basis)
            continue;
        double share = gp_ratio(guess.steady_ns, analysis->steady->measured_ns);
        struct score *both[] = {&total, score_of(by_clue, guess.clue)};
        for (size_t i = 0; i < GP_COUNT(both); i++) {
            both[i]->judged += share;
            both[i]->right += guess.bound == (*row)->bound ? share : 0;
        }
    }
    return total;
}

int main(int count, char **arguments)
{
    puts("| Trace, or clue | Judged | Of that, right |\n|---|---|---|");
    scores by_clue = {0};
    struct score all = {0};
    bool ok = count > 1;
    for (int i = 1; ok && i < count; i++) {
        gp_inputs inputs = {0};
        struct gp_analysis analysis = {0};
        ok = gp_files_add(&inputs, arguments[i]) &&
             gp_analysis_run(&analysis, &inputs, &GP_DEFAULT_OPTIONS, GP_NO_TIMELINE);
        if (ok) {
            struct score score = judge(&analysis, &by_clue);
            print(basename(arguments[i]), score, 1);
            all.judged += score.judged;
            all.right += score.right;
        }
        gp_analysis_free(&analysis);
        gp_files_close(&inputs);
    }
    if (ok) {
        GP_EACH (score, by_clue)
            print(score->clue, *score, count - 1);
        print("all", all, count - 1);
    }
    free(by_clue.items);
    return ok ? 0 : 2;
}
