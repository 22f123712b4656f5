/* GPU time by operator, module and line, and idle time by the host's function. */
#include "base/names/module_paths.h"
#include "base/names/names.h"
#include "output/text/sections.h"

enum { INPUTS = 3 };

#define NEGLIGIBLE 0.005

/* Of the sum of an operator's kernel times, the elapsed time under which they clearly overlap. */
#define SIDE_BY_SIDE 0.75

#define INDENT "          "

static const char *site_text(const struct gp_call_site *site)
{
    return site ? site->text : "-";
}

static void print_note(const struct gp_report *report)
{
    gp_screen_paragraph(&report->screen, "  ", "%s", report->analysis->trust->attribution_note);
}

static void print_no_operators(const struct gp_report *report)
{
    gp_screen_paragraph(
        &report->screen, "  ",
        "None in this trace. Record a PyTorch program without GPUPROBE_OPERATORS=off, or read a "
        "torch.profiler trace (with_stack=True adds modules). `--view lines` works without them.");
}

/* Readers take "memory-bandwidth" to mean DRAM, so a unit on the chip is named instead. */
static const char *bound_words(const struct gp_operator_row *row)
{
    const char *unit = row->memory_unit ? row->memory_unit : "DRAM";
    return !strcmp(unit, "DRAM") ? gp_bound_names[row->bound]
           : !strcmp(unit, "L2") ? "L2 cache"
           : !strcmp(unit, "L1") ? "L1 cache"
                                 : unit;
}

static uint64_t time_with_words(const struct gp_operator_group *group, const char *words)
{
    uint64_t ns = 0;
    GP_EACH (row, group->rows)
        ns += strcmp(bound_words(*row), words) ? 0 : (*row)->gpu_ns;
    return ns;
}

/* The bound that most of the group's time has, if there is one. */
static const char *bound_of(const struct gp_operator_group *group)
{
    uint64_t ns[GP_BOUND_COUNT] = {0};
    GP_EACH (each, group->rows) {
        const struct gp_operator_row *row = *each;
        if (row->bound && 2 * (ns[row->bound] += row->gpu_ns) > group->gpu_ns)
            return 2 * time_with_words(group, bound_words(row)) > group->gpu_ns
                       ? bound_words(row)
                       : gp_bound_names[row->bound];
    }
    return NULL;
}

/* Its share then overstates what it costs the step. */
static bool runs_side_by_side(const struct gp_operator_group *group)
{
    return gp_ratio(group->elapsed_ns, group->gpu_ns) < SIDE_BY_SIDE;
}

static void note_side_by_side(const struct gp_report *report, size_t shown)
{
    for (size_t i = 0; i < shown; i++) {
        const struct gp_operator_group *group = report->analysis->operator_groups.items[i];
        if (!runs_side_by_side(group))
            continue;
        gp_screen_paragraph(
            &report->screen, "  ",
            "The kernels of row %zu run side by side. They add up to %s, but take %s.", i + 1,
            GP_TIME(group->gpu_ns), GP_TIME(group->elapsed_ns));
        return;
    }
}

void gp_print_top_operators(const struct gp_report *report, size_t most)
{
    const gp_operator_groups *groups = &report->analysis->operator_groups;
    size_t count = GP_MIN(groups->count, most);
    while (count > 1 && groups->items[count - 1]->share < NEGLIGIBLE)
        count--;
    bool bounds = false, sites = false, classes = false;
    for (size_t i = 0; i < count; i++) {
        bounds |= bound_of(groups->items[i]) != NULL;
        sites |= groups->items[i]->site != NULL;
        classes |= groups->items[i]->module_class != NULL;
    }
    char *titles = gp_format("Share|?Calls|~Operator|<Pass%s%s%s", bounds ? "|<Bound" : "",
                             classes ? "|~Module" : "", sites ? "|~Line" : "");
    struct gp_table table = {titles};
    for (size_t i = 0; i < count; i++) {
        const struct gp_operator_group *group = groups->items[i];
        gp_table_text(&table, GP_SHARE(group->share));
        gp_table_text(&table, GP_NUMBER(group->count));
        gp_table_text(&table, group->name);
        gp_table_text(&table, group->pass ? gp_pass_names[group->pass] : "-");
        if (bounds)
            gp_table_text(&table, bound_of(group) ? bound_of(group) : "-");
        if (classes)
            gp_table_text(&table, group->module_class                 ? group->module_class
                                  : (*group->rows.items)->module_node ? "(several)"
                                                                      : "-");
        if (sites)
            gp_table_text(&table, site_text(group->site));
    }
    gp_screen_heading(&report->screen, "Top operators by share of GPU time (%s in total)",
                      GP_NUMBER(groups->count));
    gp_table_print(&table, &report->screen);
    note_side_by_side(report, count);
    free(titles);
}

static void add_rates(char **text, const struct gp_operator_row *row)
{
    if (row->multiplies && row->flops_per_second > 0) {
        gp_append(text, "; %s%.1f TFLOP/s", row->flops_at_most ? "at most " : "",
                  row->flops_per_second / 1e12);
        if (row->compute_use > 0)
            gp_append(text, " (%s of peak)", GP_SHARE(row->compute_use));
    }
    if (row->bytes_per_second > 0)
        gp_append(text, "; %s/s", GP_SIZE(row->bytes_per_second));
    if (row->bandwidth_use > 0)
        gp_append(text, " (%s of peak%s)", GP_SHARE(row->bandwidth_use),
                  row->bandwidth_use > 1 ? ", so some inputs are cached or shared" : "");
}

static void print_inputs(const struct gp_report *report, const struct gp_operator_inputs *inputs)
{
    const struct gp_operator_row *row = inputs->largest;
    char *text = gp_format("%s", GP_TIME(inputs->gpu_ns));
    if (inputs->count)
        gp_append(&text, " in %s call%s", GP_NUMBER(inputs->count), inputs->count == 1 ? "" : "s");
    char *shapes = row->input_shapes ? gp_shapes_shorten(row->input_shapes) : NULL;
    gp_append(&text, ": %s", shapes ? shapes : "shapes not seen");
    if (row->dtype)
        gp_append(&text, "%s %s", shapes ? "" : ";", row->dtype);
    free(shapes);
    if (row->basis)
        gp_append(&text, "; %s (%s)", bound_words(row), gp_basis_names[row->basis]);
    if (inputs->modules > 1)
        gp_append(&text, "; in %s modules", GP_NUMBER(inputs->modules));
    else if (row->module)
        gp_append(&text, "; in %s", row->module);
    add_rates(&text, row);
    if (row->kernels.count)
        gp_append(&text, "; runs %s%s",
                  gp_kernel_name(report,
                                 gp_kernel_row_of(report->analysis, row->kernels.items->type->id)),
                  row->kernels.count > 1 ? " and others" : "");
    gp_screen_paragraph(&report->screen, INDENT "- ", "%s", text);
    free(text);
}

static void print_group(const struct gp_report *report, const struct gp_operator_group *group)
{
    char *lead = gp_format("  %6s  ", GP_SHARE(group->share)), *text = gp_format("%s", group->name);
    if (group->pass)
        gp_append(&text, ", %s", gp_pass_names[group->pass]);
    if (group->site)
        gp_append(&text, ", %s %s", group->pass == GP_BACKWARD_PASS ? "for" : "at",
                  group->site->text);
    gp_append(&text, ": %s", GP_TIME(group->gpu_ns));
    if (runs_side_by_side(group))
        gp_append(&text, " of kernels that run side by side, in %s of elapsed time",
                  GP_TIME(group->elapsed_ns));
    gp_screen_paragraph(&report->screen, lead, "%s", text);
    size_t shown = GP_MIN(group->inputs.count, report->top == SIZE_MAX ? SIZE_MAX : INPUTS);
    for (size_t i = 0; i < shown; i++)
        print_inputs(report, &group->inputs.items[i]);
    if (shown < group->inputs.count)
        gp_screen_paragraph(&report->screen, INDENT "- ", "and %s more; --top 0 shows all",
                            GP_NUMBER(group->inputs.count - shown));
    free(lead);
    free(text);
}

void gp_view_operators(const struct gp_report *report)
{
    const gp_operator_groups *groups = &report->analysis->operator_groups;
    gp_screen_heading(&report->screen, "Operators, by share of GPU time");
    if (!groups->count) {
        print_no_operators(report);
        return;
    }
    GP_EACH_SHOWN (group, *groups, report)
        print_group(report, *group);
    gp_print_rest(report, groups->count);
    print_note(report);
}

/* The least time of the `top` largest groups. Their callers have at least as much. */
static uint64_t least_shown(const gp_module_groups *groups, size_t top)
{
    GP_LIST(uint64_t) times = {0};
    GP_EACH (group, *groups)
        *GP_ADD(times) = (*group)->sum.gpu_ns;
    uint64_t least = gp_nth_largest(times.items, times.count, top);
    free(times.items);
    return least;
}

#define MODULE_TITLES "Share|GPU time|Forward|Backward|?Own|~Module|~Class"

static void put_module(struct gp_table *table, const struct gp_module_row *row)
{
    gp_table_text(table, GP_SHARE(row->share));
    gp_table_text(table, GP_TIME(row->gpu_ns));
    gp_table_text(table, GP_TIME(row->forward_ns));
    gp_table_text(table, row->backward_ns ? GP_TIME(row->backward_ns) : "-");
    gp_table_text(table, GP_TIME(row->own_ns));
    gp_table_cell(table, "%*s%s", (int)row->depth, "", row->name);
    gp_table_text(table, row->class);
}

static void print_each_module(const struct gp_report *report)
{
    struct gp_table table = {MODULE_TITLES};
    GP_EACH (row, report->analysis->modules)
        put_module(&table, *row);
    gp_table_print(&table, &report->screen);
}

static void put_members(struct gp_table *table, const struct gp_report *report,
                        const struct gp_module_group *group)
{
    if (group->modules < 2 || !gp_path_is_pattern(group->sum.name))
        gp_table_text(table, "");
    else if (!group->largest)
        gp_table_text(table, GP_NUMBER(group->modules));
    else
        gp_table_cell(table, "%s (%s)", GP_NUMBER(group->modules),
                      GP_SHARE(gp_ratio(group->largest_ns, report->analysis->source_ns)));
}

static void print_module_groups(const struct gp_report *report)
{
    const gp_module_groups *groups = &report->analysis->module_groups;
    bool merged = groups->count < report->analysis->modules.count;
    uint64_t least = least_shown(groups, report->top);
    size_t shown = 0;
    struct gp_table table = {merged ? MODULE_TITLES "|<Count (largest)" : MODULE_TITLES};
    GP_EACH (each, *groups) {
        const struct gp_module_group *group = *each;
        if (group->sum.gpu_ns < least || shown++ >= report->top)
            continue;
        put_module(&table, &group->sum);
        if (merged)
            put_members(&table, report, group);
    }
    gp_table_print(&table, &report->screen);
    gp_print_rest(report, groups->count);
    if (merged)
        gp_screen_paragraph(&report->screen, "  ",
                            "A row with * adds up numbered modules; --top 0 lists each one.");
}

void gp_view_modules(const struct gp_report *report)
{
    gp_screen_heading(&report->screen, "Modules (times include the modules that each one calls)");
    if (!report->analysis->modules.count) {
        print_no_operators(report);
        return;
    }
    (report->top == SIZE_MAX ? print_each_module : print_module_groups)(report);
    gp_screen_paragraph(&report->screen, "  ", "%s of GPU time is in a module.",
                        GP_SHARE(report->analysis->trust->attribution.with_module));
}

static const char *work_of(const struct gp_report *report, const struct gp_source_key *key)
{
    return key->node->use.name ? gp_text(report->analysis->job, key->node->use.name)
           : key->type ? gp_kernel_name(report, gp_kernel_row_of(report->analysis, key->type->id))
           : key->copy_kind < GP_COPY_KINDS ? gp_copy_names[key->copy_kind]
                                            : GP_OTHERS_TEXT;
}

void gp_view_lines(const struct gp_report *report)
{
    const gp_line_rows *lines = &report->analysis->lines;
    bool backward = false;
    GP_EACH (row, *lines)
        backward |= (*row)->backward_ns != 0;
    struct gp_table table = {backward ? "Share|GPU time|Backward|?Launches|~Line|~Largest work"
                                      : "Share|GPU time|?Launches|~Line|~Largest work"};
    GP_EACH_SHOWN (each, *lines, report) {
        const struct gp_line_row *row = *each;
        gp_table_text(&table, GP_SHARE(row->share));
        gp_table_text(&table, GP_TIME(row->gpu_ns));
        if (backward)
            gp_table_text(&table, row->backward_ns ? GP_TIME(row->backward_ns) : "-");
        gp_table_text(&table, GP_NUMBER(row->operations));
        gp_table_text(&table, row->site->text);
        gp_table_text(&table, work_of(report, &row->largest->key));
    }
    gp_screen_heading(&report->screen, "Lines, by share of GPU time");
    gp_table_print(&table, &report->screen);
    gp_print_rest(report, lines->count);
    const struct gp_attribution *shares = &report->analysis->trust->attribution;
    if (lines->count && shares->of_operators)
        gp_screen_paragraph(&report->screen, "  ", "%s of GPU time has a line.",
                            GP_SHARE(shares->with_line));
    else if (lines->count)
        print_note(report);
}

void gp_view_host(const struct gp_report *report)
{
    const gp_host_rows *rows = &report->analysis->host_functions;
    gp_screen_heading(&report->screen, "Python functions that ran while the GPU was idle");
    if (!rows->count) {
        gp_screen_paragraph(&report->screen, "  ",
                            "The trace has no samples of Python in idle time. `--view idle` names "
                            "the CUDA call that ended each gap.");
        return;
    }
    struct gp_table table = {"Of idle|Idle time|?Samples|~Function|~Your line"};
    GP_EACH_SHOWN (each, *rows, report) {
        const struct gp_host_row *row = *each;
        gp_table_text(&table, GP_SHARE(row->share));
        gp_table_text(&table, GP_TIME(row->idle_ns));
        gp_table_text(&table, GP_NUMBER(row->samples));
        gp_table_cell(&table, "%s (%s)", row->function, basename(row->file));
        gp_table_text(&table, site_text(row->site));
    }
    gp_table_print(&table, &report->screen);
    gp_print_rest(report, rows->count);
    gp_screen_paragraph(&report->screen, "  ", "These times are estimates, from samples.");
}
