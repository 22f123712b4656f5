/* gpuprobe occupancy: a what-if calculator for one launch. */
#include "analysis/analysis.h"
#include "base/error.h"
#include "cli/commands.h"
#include "hardware/gpus.h"
#include "output/what_if.h"

#include <argp.h>
#include <errno.h>
#include <math.h>

enum { GPU = 256, KERNEL, BLOCK, REGISTERS, SHARED, GRID };

static const struct argp_option flags[] = {
    {"gpu", GPU, "NAME", 0,
     "A GPU model or a compute capability, such as H100 or sm_86 (default: the trace's)"},
    {"kernel", KERNEL, "TEXT", 0,
     "Use the trace's kernel with TEXT in its name (of several, the one with the most time)"},
    {"block", BLOCK, "N", 0, "Threads per block, such as 256 or 16x16"},
    {"registers", REGISTERS, "N", 0, "Registers per thread"},
    {"shared", SHARED, "SIZE", 0, "Shared memory per block, such as 48K"},
    {"grid", GRID, "N", 0, "Blocks in the launch"},
    {"format", 'f', "FORMAT", 0, "text or json"},
    {0},
};

struct request {
    const char *gpu, *kernel, *trace;
    double values[GRID + 1 - BLOCK]; /* NaN where not given */
    bool json;
};

#define VALUE(request, key) ((request)->values[(key)-BLOCK])

/* A number, or a product such as 16x16. */
static bool parse_extent(char *text, double *value)
{
    *value = 1;
    char *copy = gp_format("%s", text), *rest = copy;
    bool sound = true;
    for (const char *factor; sound && (factor = strsep(&rest, "xX*"));) {
        uint64_t count;
        sound = gp_parse_count(factor, &count);
        *value *= (double)count;
    }
    free(copy);
    return sound;
}

static error_t parse(int key, char *text, struct argp_state *state)
{
    struct request *request = state->input;
    if (key == GPU || key == KERNEL) {
        *(key == GPU ? &request->gpu : &request->kernel) = text;
    } else if (key == ARGP_KEY_ARG && !request->trace) {
        request->trace = text;
    } else if (key == 'f') {
        if (!(request->json = !strcmp(text, "json")) && strcmp(text, "text") != 0)
            return gp_error("--format %s: give text or json.", text), EINVAL;
    } else if (key >= BLOCK && key <= GRID) {
        double *value = &VALUE(request, key);
        bool sound = key == SHARED ? gp_parse_amount(text, true, value)
                                   : parse_extent(text, value) && *value > 0;
        if (!sound || *value > 1e15)
            return gp_error("--%s %s: give %s.", flags[key - GPU].name, text,
                            key == SHARED ? "a size such as 0, 4096 or 48K"
                                          : "a whole number above 0"),
                   EINVAL;
    } else {
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static bool find_kernel(const struct request *request, const struct gp_analysis *analysis,
                        struct gp_what_if *what_if)
{
    GP_EACH (each, analysis->kernels) {
        const struct gp_kernel_row *row = *each;
        if (request->kernel && !strstr(row->short_name, request->kernel) &&
            !strstr(row->name, request->kernel) &&
            !strstr(gp_text(analysis->job, row->shape.name), request->kernel))
            continue;
        *what_if = (struct gp_what_if){gp_text(analysis->job, row->counters->gpu->limits.name),
                                       row->counters->gpu->limits, row->shape, row};
        return true;
    }
    return gp_error("%s has no kernel%s%s; `gpuprobe dump --view kernels` lists them.",
                    request->trace, request->kernel ? " whose name contains " : "",
                    request->kernel ? request->kernel : "");
}

static bool apply(const struct request *request, struct gp_what_if *what_if)
{
    if (request->gpu) {
        what_if->gpu = request->gpu;
        what_if->shape.max_clusters = 0;
        if (!gp_gpu_named(request->gpu, &what_if->device)) {
            char *names = gp_gpu_names();
            gp_error("the GPU \"%s\" is not known; give one of %s.", request->gpu, names);
            free(names);
            return false;
        }
    }
    if (!what_if->device.threads_per_sm)
        return gp_error("name a GPU with --gpu, or a trace that has its limits.");
    static const enum gp_limiter resources[] = {GP_BY_BLOCK_SIZE, GP_BY_REGISTERS,
                                                GP_BY_SHARED_MEMORY};
    for (size_t i = 0; i < GP_COUNT(resources); i++)
        if (!isnan(request->values[i]))
            what_if->shape =
                gp_shape_with(&what_if->shape, resources[i], (uint64_t)request->values[i]);
    if (!isnan(VALUE(request, GRID))) {
        what_if->shape.grid_x = (uint64_t)VALUE(request, GRID);
        what_if->shape.grid_y = what_if->shape.grid_z = 1;
    }
    return (gp_shape_threads(&what_if->shape) && what_if->shape.registers) ||
           gp_error("give --block and --registers, or a trace to take them from.");
}

int gp_command_occupancy(int argc, char **argv)
{
    static const struct argp argp = {
        flags, parse, "[TRACE]",
        "Shows a launch's occupancy, what limits it, and the smallest change that fits more "
        "blocks.\vgpuprobe occupancy --gpu H100 --block 256 --registers 96 --shared 48K\ngpuprobe "
        "occupancy trace.zst --kernel softmax --block 128"};
    struct request request = {.values = {NAN, NAN, NAN, NAN}};
    if (argp_parse(&argp, argc, argv, 0, NULL, &request))
        return GP_EXIT_BAD_INPUT;
    if (request.kernel && !request.trace)
        request.trace = "trace.zst";

    gp_inputs inputs = {0};
    struct gp_analysis analysis = {0};
    struct gp_what_if what_if = {0};
    bool ok = !request.trace ||
              (gp_files_add(&inputs, request.trace) &&
               gp_analysis_run(&analysis, &inputs, &GP_DEFAULT_OPTIONS, GP_NO_TIMELINE) &&
               find_kernel(&request, &analysis, &what_if));
    if ((ok = ok && apply(&request, &what_if))) {
        struct gp_screen screen = gp_screen_of(stdout);
        (request.json ? gp_write_what_if_json : gp_write_what_if)(&screen, &what_if);
    }
    gp_analysis_free(&analysis);
    gp_files_close(&inputs);
    return ok ? GP_EXIT_DONE : GP_EXIT_BAD_INPUT;
}
