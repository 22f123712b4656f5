#include "whole.h"

#include "analysis/analysis.h"
#include "output/html.h"

#include <locale.h>
#include <unistd.h>

static char path[] = "fuzz-input-XXXXXX";

static void remove_file(void)
{
    unlink(path);
}

static void report(gp_inputs *inputs, FILE *out, struct gp_options options, size_t size)
{
    struct gp_analysis analysis;
    if (gp_analysis_run(&analysis, inputs, &options)) {
        gp_findings findings = gp_rules_run(&analysis);
        struct gp_report report = {&analysis, &findings, {out, 100}, "all,operations", 20};
        gp_write_text(&report);
        report.trace = path;
        bool (*const writers[])(const struct gp_report *) = {gp_write_json,       gp_write_perfetto,
                                                             gp_write_chrome,     gp_write_csv,
                                                             gp_write_prometheus, gp_write_html};
        writers[size / 4 % GP_COUNT(writers)](&report);
        gp_findings_free(&findings);
    }
    gp_analysis_free(&analysis);
}

void read_whole(const void *data, size_t size)
{
    static FILE *out;
    static int fd;
    if (!out) {
        setlocale(LC_CTYPE, "C.UTF-8");
        out = fopen("/dev/null", "we");
        fd = mkstemp(path);
        atexit(remove_file);
    }
    if (ftruncate(fd, 0) || pwrite(fd, data, size, 0) != (ssize_t)size)
        abort();
    gp_inputs inputs = {0};
    struct gp_options options = GP_DEFAULT_OPTIONS;
    if (size % 4 == 3) {
        options.from = GP_US;
        options.to = 100 * GP_MS;
    }
    if (gp_files_add(&inputs, path) && inputs.count)
        report(&inputs, out, options, size);
    gp_files_close(&inputs);
}
