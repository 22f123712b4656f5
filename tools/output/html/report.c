/* The report's page: its JSON, and what the charts need besides. */
#include "output/report.h"

#include "base/parallel.h"
#include "base/text.h"
#include "output/html/document.h"
#include "output/html/excerpt.h"
#include "output/html/flame.h"
#include "output/html/timeline.h"
#include "output/json/rows.h"
#include "output/what_if.h"
#include "rules/kernels/advice.h"
#include "rules/plan/plan.h"

enum { BINS = 32 };

/* Writes the report's blob with as many rows as fit, and returns those. */
static struct gp_excerpt put_report(FILE *out, const struct gp_analysis *analysis)
{
    for (size_t rows = GP_PAGE_ROWS;; rows /= 4) {
        struct gp_excerpt excerpt = gp_excerpt_of(analysis, rows);
        struct gp_blob *blob = gp_blob_new();
        gp_json_report(gp_blob_file(blob), analysis->job, &excerpt.tables, false);
        if (gp_blob_fits(blob) || rows == 1) {
            gp_blob_put(blob, out, "report");
            return excerpt;
        }
        gp_blob_free(blob);
        gp_excerpt_free(&excerpt);
    }
}

static void put_histogram(gp_json json, const struct gp_distribution *distribution)
{
    uint64_t bins[BINS] = {0};
    gp_distribution_histogram(distribution, bins, BINS);
    gp_json_wholes(json, "histogram", bins, BINS);
}

/* All that a kernel's occupancy curves depend on. Most kernels share theirs with many others. */
struct curves {
    struct curves_key {
        const struct gp_device *device;
        struct gp_shape shape;
    } key;
    size_t index;
    UT_hash_handle hh;
};

static size_t curves_of(struct curves **table, const struct gp_kernel_row *row)
{
    const struct gp_shape *shape = &row->shape;
    struct curves wanted = {{&row->counters->gpu->limits,
                             {.block_x = gp_shape_threads(shape),
                              1,
                              1,
                              .registers = shape->registers,
                              .dynamic_shared = gp_shape_shared(shape),
                              shape->carveout,
                              shape->cache_preference}},
                            HASH_COUNT(*table)},
                  *curves;
    HASH_FIND(hh, *table, &wanted.key, sizeof wanted.key, curves);
    if (!curves) {
        *(curves = GP_NEW(struct curves)) = wanted;
        HASH_ADD(hh, *table, key, sizeof curves->key, curves);
    }
    return curves->index;
}

static void put_kernels(gp_json json, gp_kernel_rows kernels)
{
    struct curves *table = NULL;
    gp_json_array(json, "kernels");
    GP_EACH (each, kernels) {
        const struct gp_kernel_row *row = *each;
        bool known = row->occupancy.known;
        gp_json_object(json, NULL);
        gp_json_real(json, "share", row->share);
        put_histogram(json, &row->durations);
        gp_json_maybe(json, "curves", known, known ? curves_of(&table, row) : 0);
        gp_json_end_object(json);
    }
    gp_json_end_array(json);
    gp_json_array(json, "curves");
    for (const struct curves *curves = table; curves; curves = curves->hh.next) {
        gp_json_array(json, NULL);
        gp_put_what_if_curves(json, curves->key.device, &curves->key.shape);
        gp_json_end_array(json);
    }
    gp_json_end_array(json);
    GP_HASH_FREE(table);
}

static void put_regions(gp_json json, const struct gp_analysis *analysis,
                        const gp_result_tables *shown)
{
    gp_region_rows regions = GP_ROWS_OF(shown, gp_region_row);
    gp_hotspot_rows hotspots = GP_ROWS_OF(shown, gp_hotspot_row);
    gp_json_array(json, "regions");
    GP_EACH (region, regions) {
        gp_json_object(json, NULL);
        put_histogram(json, &(*region)->durations);
        gp_json_whole(json, "index", (*region)->index);
        gp_json_end_object(json);
    }
    gp_json_end_array(json);
    gp_json_array(json, "hotspots");
    GP_EACH (hotspot, hotspots)
        gp_json_whole(json, NULL, (*hotspot)->region->index);
    gp_json_end_array(json);
    gp_json_array(json, "imbalances");
    for (size_t i = 0; i < GP_MIN(analysis->imbalances.count, GP_PAGE_ROWS); i++)
        gp_json_whole(json, NULL, analysis->imbalances.items[i]->index);
    gp_json_end_array(json);
}

static void put_devices(gp_json json, const struct gp_analysis *analysis)
{
    gp_json_array(json, "devices");
    GP_EACH (device, analysis->devices) {
        uint64_t bytes = (*device)->gpu->limits.memory;
        gp_json_object(json, NULL);
        gp_json_whole(json, "peak_ns", gp_since_begin(analysis->job, (*device)->memory.peak_time));
        gp_json_maybe(json, "memory_bytes", bytes, bytes);
        gp_json_end_object(json);
    }
    gp_json_end_array(json);
}

static void put_totals(gp_json json, const struct gp_analysis *analysis)
{
    const struct gp_job *job = analysis->job;
    const char *file = basename(job->processes.items[0]->input->path);
    gp_json_value(json, "file", gp_owned_string(gp_text_inert(file, strlen(file))));
    gp_json_whole(json, "began_ms", job->begin / GP_MS);
    gp_json_bool(json, "narrowed", gp_options_narrow(&job->options));
    gp_json_row(json, job, "failed", gp_process_columns,
                analysis->failure ? analysis->failure->process : NULL);
    gp_json_text(json, "without_findings", analysis->verdict->without_findings);
    gp_json_whole(json, "kernel_rows", analysis->kernels.count);
    gp_json_whole(json, "kernel_names", analysis->kernel_groups.count);
    gp_json_whole(json, "region_rows", analysis->regions.count);
    gp_json_whole(json, "gpus", analysis->gpu_count);
    gp_json_text(json, "phase", gp_phase_names[analysis->focus]);
    gp_json_row(json, job, "steady_split_ns", gp_split_columns, &analysis->steady->split);
    gp_json_object(json, "bound_ns");
    for (int bound = 0; bound < GP_BOUND_COUNT; bound++)
        gp_json_whole(json, gp_bound_names[bound], analysis->steady->bound_ns[bound]);
    gp_json_end_object(json);
    gp_json_object(json, "family_ns");
    for (int family = 0; family < GP_FAMILY_COUNT; family++)
        gp_json_whole(json, gp_family_names[family], analysis->steady->family_ns[family]);
    gp_json_end_object(json);
}

/* The findings that can be ticked, by their places, and the step after each set of them. A set is
 * found by a bit for each. */
static void put_fixes(gp_json json, const struct gp_analysis *analysis)
{
    enum { MOST = 5 };
    struct gp_finding *all[MOST], *ticked[MOST];
    size_t count = 0;
    gp_json_array(json, "fixes");
    for (size_t i = 0; i < analysis->findings.count && count < MOST; i++) {
        if (!gp_finding_is_simulated(analysis, analysis->findings.items[i]))
            continue;
        all[count++] = analysis->findings.items[i];
        gp_json_whole(json, NULL, i);
    }
    gp_json_end_array(json);
    gp_json_array(json, "after_fixes");
    for (size_t set = 0; count && set < (size_t)1 << count; set++) {
        gp_findings fixes = {ticked};
        for (size_t i = 0; i < count; i++)
            if (set >> i & 1)
                ticked[fixes.count++] = all[i];
        struct gp_plan_step step = gp_outcome_of(analysis, fixes, (gp_step_changes){0});
        gp_json_row(json, analysis->job, NULL, gp_plan_step_columns, &step);
    }
    gp_json_end_array(json);
}

/* Its lists are in the order of the report's. */
static void put_extras(FILE *out, const struct gp_analysis *analysis, const gp_result_tables *shown)
{
    struct gp_blob *blob = gp_blob_new();
    gp_json json = gp_json_new(gp_blob_file(blob), false);
    gp_json_object(json, NULL);
    gp_json_words(json, "parts", gp_part_names, gp_part_words, GP_PART_COUNT);
    gp_json_words(json, "flags", gp_occupancy_flag_names, gp_occupancy_flag_words,
                  GP_OCCUPANCY_FLAGS);
    gp_json_text(json, "spill_warning", GP_SPILL_WARNING);
    put_totals(json, analysis);
    put_kernels(json, GP_ROWS_OF(shown, gp_kernel_row));
    put_regions(json, analysis, shown);
    put_devices(json, analysis);
    put_fixes(json, analysis);
    gp_json_end_object(json);
    gp_json_free(json);
    gp_blob_put(blob, out, "extras");
}

/* The tables and the timeline are packed side by side, each into memory. */
enum { TABLES, TIMELINE, PARTS };

struct page {
    const struct gp_report *report;
    bool ok;
    struct {
        char *text;
        size_t size;
    } parts[PARTS];
};

static void *make_part(void *context, size_t part)
{
    struct page *page = context;
    const struct gp_analysis *analysis = page->report->analysis;
    FILE *out = open_memstream(&page->parts[part].text, &page->parts[part].size);
    if (!out)
        gp_out_of_memory();
    if (part == TIMELINE) {
        page->ok = gp_html_put_timeline(out, analysis);
    } else {
        struct gp_excerpt excerpt = put_report(out, analysis);
        put_extras(out, analysis, &excerpt.tables);
        gp_excerpt_free(&excerpt);
        gp_html_put_flame(out, analysis);
    }
    if (fclose(out))
        gp_out_of_memory();
    return NULL;
}

static void put_part(void *context, size_t part, void *nothing)
{
    (void)nothing;
    struct page *page = context;
    fwrite(page->parts[part].text, 1, page->parts[part].size, page->report->screen.out);
    free(page->parts[part].text);
}

bool gp_write_html(const struct gp_report *report)
{
    struct page page = {report};
    gp_document_begin(report->screen.out);
    gp_parallel_run(&(struct gp_jobs){PARTS, &page, make_part, put_part});
    gp_document_end(report->screen.out, "report");
    return page.ok;
}
