#include "analysis/sources/sources.h"

#include "analysis/sources/modules.h"
#include "analysis/sources/operators.h"
#include "analysis/sources/order.h"

static const char *const evidence_words[GP_EVIDENCES] = {
    [GP_BY_OWN_LAUNCH] = "recorded at the launch",
    [GP_BY_REPETITION] = "carried over from inspected steps",
    [GP_BY_CAPTURE] = "recorded when a graph was captured",
    [GP_BY_OTHER_LAUNCH] = "estimated from other launches",
    [GP_BY_KERNEL_NAME] = "read from kernel names"};

gp_source_times gp_source_times_of(const struct gp_analysis *analysis)
{
    return GP_ROWS_OF(gp_phase_tables(analysis), gp_source_time);
}

static int lines_by_time(const void *a, const void *b)
{
    const struct gp_line_row *x = *(struct gp_line_row *const *)a,
                             *y = *(struct gp_line_row *const *)b;
    return GP_THEN(GP_ORDER(y->gpu_ns, x->gpu_ns), gp_order_sites(x->site, y->site));
}

static void join_lines(struct gp_analysis *analysis, gp_source_times times)
{
    GP_INDEXED(struct gp_line_row) lines = {0};
    GP_EACH (each, times) {
        const struct gp_source_time *time = *each;
        const struct gp_node *node = time->key.node;
        if (!node->site || !time->ns)
            continue;
        struct gp_line_row *row = GP_ROW_AT(lines, node->site->id.n);
        row->site = node->site;
        row->gpu_ns += time->ns;
        row->backward_ns += node->use.pass == GP_BACKWARD_PASS ? time->ns : 0;
        row->operations += time->count;
        row->share = gp_ratio(row->gpu_ns, analysis->source_ns);
        row->largest = row->largest && row->largest->ns >= time->ns ? row->largest : time;
    }
    free(lines.by_id.items);
    analysis->lines = (gp_line_rows){lines.rows.items, lines.rows.count};
    GP_SORT(analysis->lines, lines_by_time);
    GP_KEEP_TABLE(analysis, gp_line_row, analysis->lines);
}

static const char *describe(struct gp_analysis *analysis)
{
    const struct gp_attribution *shares = &analysis->trust->attribution;
    if (!(analysis->trust->attributed_share > 0))
        return "No GPU time has an operator or a line.";
    char *text = gp_format("%s of GPU time has %s", GP_SHARE(analysis->trust->attributed_share),
                           shares->of_operators ? "an operator" : "a line");
    int ways = 0, shown = 0;
    for (int evidence = 0; evidence < GP_EVIDENCES; evidence++)
        ways += shares->by[evidence] >= 0.005;
    for (int evidence = 0; evidence < GP_EVIDENCES; evidence++) {
        if (!(shares->by[evidence] >= 0.005))
            continue;
        if (ways == 1)
            gp_append(&text, ", %s", evidence_words[evidence]);
        else
            gp_append(&text, "%s %s %s", shown++ ? "," : ":", GP_SHARE(shares->by[evidence]),
                      evidence_words[evidence]);
    }
    gp_append(&text, ".");
    return gp_pool_keep(&analysis->pool, text);
}

static void join_shares(struct gp_analysis *analysis, gp_source_times times)
{
    uint64_t operator_ns = 0, shapes_ns = 0, module_ns = 0, line_ns = 0, all = analysis->source_ns;
    uint64_t by_operator[GP_EVIDENCES] = {0}, by_line[GP_EVIDENCES] = {0};
    GP_EACH (each, times) {
        const struct gp_node *node = (*each)->key.node;
        operator_ns += node->use.name ? (*each)->ns : 0;
        shapes_ns += node->use.shapes ? (*each)->ns : 0;
        module_ns += node->module ? (*each)->ns : 0;
        line_ns += node->site ? (*each)->ns : 0;
        for (int evidence = 0; evidence < GP_EVIDENCES; evidence++) {
            by_operator[evidence] += node->use.name ? (*each)->ns_by[evidence] : 0;
            by_line[evidence] += node->site ? (*each)->ns_by[evidence] : 0;
        }
    }
    struct gp_attribution *shares = &analysis->trust->attribution;
    /* The names of torch.compile's kernels give operators even where none were recorded. A job that
     * launches its own kernels has few, though all were recorded. */
    bool of_operators = operator_ns && (shapes_ns ? 10 : 2) * operator_ns >= line_ns;
    *shares = (struct gp_attribution){gp_ratio(operator_ns, all), gp_ratio(shapes_ns, all),
                                      gp_ratio(module_ns, all), gp_ratio(line_ns, all),
                                      .of_operators = of_operators};
    for (int evidence = 0; evidence < GP_EVIDENCES; evidence++)
        shares->by[evidence] = gp_ratio((of_operators ? by_operator : by_line)[evidence], all);
    analysis->trust->attributed_share = of_operators ? shares->with_operator : shares->with_line;
    analysis->trust->attribution_note = describe(analysis);
}

void gp_sources_join(struct gp_analysis *analysis)
{
    gp_source_times times = gp_source_times_of(analysis);
    GP_EACH (time, times)
        analysis->source_ns += (*time)->ns;
    gp_modules_join(analysis, times);
    gp_operators_join(analysis, times);
    join_lines(analysis, times);
    join_shares(analysis, times);
}
