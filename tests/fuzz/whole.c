#include "whole.h"

#include "analysis/analysis.h"
#include "analysis/slow_step/search.h"
#include "output/columnar/stream.h"
#include "output/report.h"
#include "rules/plan/requests.h"
#include "rules/rules.h"

#include <fcntl.h>
#include <locale.h>
#include <unistd.h>

size_t split_into_ranks(const uint8_t *data, size_t size, struct bytes ranks[MOST_RANKS])
{
    const uint8_t *end = data + size, *mark;
    size_t count = 0;
    for (; count + 1 < MOST_RANKS &&
           (mark = memmem(data, (size_t)(end - data), NEXT_RANK, strlen(NEXT_RANK)));
         data = mark + strlen(NEXT_RANK))
        ranks[count++] = (struct bytes){data, (size_t)(mark - data)};
    ranks[count] = (struct bytes){data, (size_t)(end - data)};
    return count + 1;
}

/* The names are those of the seeds. */
static void predict(struct gp_analysis *analysis, const struct gp_report *report)
{
    static struct gp_change_request changes[] = {{GP_REQUEST_KERNEL, "e", 2},
                                                 {GP_REQUEST_OPERATOR, "mm", 2},
                                                 {GP_REQUEST_MODULE, "net", 2},
                                                 {GP_REQUEST_FAMILY, "matrix product", 0.5},
                                                 {GP_REQUEST_NO_SYNC},
                                                 {GP_REQUEST_GRAPH},
                                                 {GP_REQUEST_PINNED},
                                                 {GP_REQUEST_OVERLAP},
                                                 {GP_REQUEST_HOST, .factor = 2},
                                                 {GP_REQUEST_NETWORK, .factor = 2},
                                                 {GP_REQUEST_NO_STRAGGLER},
                                                 {GP_REQUEST_GPU, "A100"}};
    for (size_t i = 0; analysis->prediction && i < GP_COUNT(changes); i++) {
        if (gp_requests_predict(analysis, &(gp_change_requests){&changes[i], 1})) {
            gp_write_prediction_text(report);
            gp_write_prediction_json(report);
        }
    }
}

static void report(gp_inputs *inputs, FILE *out, struct gp_options options, size_t size)
{
    bool (*const writers[])(const struct gp_report *) = {
        gp_write_json,       gp_write_perfetto, gp_write_chrome, gp_write_csv,
        gp_write_prometheus, gp_write_html,     gp_write_folded};
    bool (*write_other)(const struct gp_report *) = writers[size % GP_COUNT(writers)];
    struct gp_analysis analysis;
    struct gp_report report = {&analysis, {out, 100}, "all,operations", 20, .trace = "trace"};
    bool is_page = write_other == gp_write_html;
    if (gp_analysis_run(&analysis, inputs, &options,
                        is_page ? gp_html_needs(&report) : gp_text_needs(&report))) {
        gp_rules_run(&analysis);
        if (!is_page)
            gp_write_text(&report);
        write_other(&report);
        if (size % 4 == 2)
            predict(&analysis, &report);
    }
    gp_analysis_free(&analysis);
}

static bool add_file(gp_inputs *inputs, size_t rank, struct bytes file)
{
    char path[32];
    snprintf(path, sizeof path, "fuzz-input-%zu", rank);
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (write(fd, file.data, file.size) != (ssize_t)file.size || ftruncate(fd, (off_t)file.size))
        abort();
    close(fd);
    return gp_files_add(inputs, path);
}

void read_whole(const struct bytes *files, size_t count, size_t size)
{
    static FILE *out;
    if (!out) {
        setlocale(LC_CTYPE, "C.UTF-8");
        out = fopen("/dev/null", "we");
    }
    gp_inputs inputs = {0};
    struct gp_options options = GP_DEFAULT_OPTIONS;
    if (size % 16 == 3) {
        options.from = GP_US;
        options.to = 100 * GP_MS;
    }
    bool ok = true;
    for (size_t rank = 0; ok && rank < count; rank++)
        ok = add_file(&inputs, rank, files[rank]);
    if (ok && inputs.count)
        report(&inputs, out, options, size);
    if (inputs.count && size % 8 == 1)
        gp_write_batches(out, &inputs, &options,
                         "kernels,copies,calls,ranges,gaps,steps,allocations,readings");
    if (inputs.count && size % 8 == 5)
        free(gp_slow_steps_in(inputs.items, &(struct gp_slow_search){0}, 2, true).items);
    gp_files_close(&inputs);
}
