/* gpuprobe doctor: checks the set-up by recording a child that starts CUDA, so that what it finds
 * is what a real run would meet. */
#include "base/error.h"
#include "cli/commands.h"
#include "prescan/prescan.h"

#include <argp.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

enum outcome { STARTED, NO_DRIVER, NO_DEVICE, NO_CONTEXT };

/* The counters take about a second to start. */
enum { TRIAL_SECONDS = 2, PATIENCE_SECONDS = 60 };

static bool healthy = true;

static void say(const char *mark, const char *topic, char *text)
{
    struct gp_screen screen = gp_screen_of(stdout);
    char *lead = gp_format("%-5s %-10s ", mark, topic);
    gp_screen_paragraph(&screen, lead, "%s", text);
    healthy &= strcmp(mark, "FAIL") != 0;
    free(lead);
    free(text);
}

#define OK(topic, ...) say("ok", topic, gp_format(__VA_ARGS__))
#define WARN(topic, ...) say("warn", topic, gp_format(__VA_ARGS__))
#define FAIL(topic, ...) say("FAIL", topic, gp_format(__VA_ARGS__))

static enum outcome start_cuda(void)
{
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY), *context;
    int (*initialise)(unsigned) = driver ? (int (*)(unsigned))dlsym(driver, "cuInit") : NULL;
    int (*retain)(void **, int) =
        driver ? (int (*)(void **, int))dlsym(driver, "cuDevicePrimaryCtxRetain") : NULL;
    if (!initialise || !retain)
        return NO_DRIVER;
    if (initialise(0))
        return NO_DEVICE;
    if (retain(&context, 0))
        return NO_CONTEXT;
    sleep(TRIAL_SECONDS);
    return STARTED;
}

static bool record_trial(const char *library, const char *trace)
{
    fflush(stdout);
    pid_t child = fork();
    if (!child) {
        setenv("CUDA_INJECTION64_PATH", library, true);
        setenv("GPUPROBE_OUTPUT", trace, true);
        dup2(open("/dev/null", O_WRONLY), STDERR_FILENO); /* what it would say is in the trace */
        alarm(PATIENCE_SECONDS);
        exit((int)start_cuda());
    }
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) < 0 || !WIFEXITED(status))
        FAIL("driver", "a trial run of CUDA crashed or hung. Check that nvidia-smi works.");
    else if (WEXITSTATUS(status) == NO_DRIVER)
        FAIL("driver",
             "libcuda.so.1 was not found. Install NVIDIA's driver; in a container, start it with "
             "--gpus all. Without it, you can still record NVTX ranges and read traces.");
    else if (WEXITSTATUS(status) == NO_DEVICE)
        FAIL("driver", "CUDA sees no GPU. Check nvidia-smi and CUDA_VISIBLE_DEVICES; on a cluster, "
                       "run on a GPU node.");
    else if (WEXITSTATUS(status) != STARTED)
        FAIL("driver", "no CUDA context could be created on GPU 0. Its memory may be full, or it "
                       "may be in exclusive mode.");
    else
        return true;
    return false;
}

static void judge(const struct gp_job *job)
{
    const struct gp_process *process = job->processes.items[0];
    const struct gp_gpu *device = process->gpus.count ? process->gpus.items[0] : NULL;
    const char *cuda = gp_process_meta(job, process, "cuda_driver"),
               *why = gp_process_notice(job, process, "tracing");
    OK("driver", "CUDA %s%s%s", cuda ? cuda : "of an unknown version", device ? " on " : "",
       device ? gp_text(job, device->limits.name) : "");
    if (why) {
        FAIL("CUPTI", "%s A PyTorch program brings its own CUPTI, so it may still be traced.", why);
        return;
    }
    OK("CUPTI", "API version %s", gp_process_meta(job, process, "cupti"));
    if (device && device->sampler.bursts)
        OK("counters", "metric set \"%s\"%s", gp_text(job, device->sampler.set),
           device->sampler.checked ? "" : ", which has not been checked on this chip");
    else
        WARN("counters", "bounds will be inferred, not measured: %s",
             (why = gp_process_notice(job, process, "counters")) ? why : "they did not start.");
    static const char *const extras[] = {"partial", "telemetry", "stacks", "threads"};
    for (size_t i = 0; i < GP_COUNT(extras); i++)
        if ((why = gp_process_notice(job, process, extras[i])))
            WARN(extras[i], "%s", why);
}

/* The driver says nothing when it cannot load what this variable names. */
static void check_library_path(const char *library)
{
    const char *named = getenv("CUDA_INJECTION64_PATH");
    named = named && *named ? named : NULL;
    char *folder = gp_format("%.*s", (int)(basename(library) - library - 1), library);
    void *loaded = dlopen(named ? named : "libgpuprobe.so", RTLD_LAZY);
    if (named && (!loaded || !dlsym(loaded, "InitializeInjectionNvtx2") ||
                  !strstr(basename(named), "libgpuprobe")))
        FAIL("library", "CUDA_INJECTION64_PATH is %s, which %s. Set it to %s.", named,
             loaded ? "is not gpuprobe" : "cannot be loaded", library);
    else if (!loaded)
        OK("library", "%s. To use just the name libgpuprobe.so, add %s to LD_LIBRARY_PATH.",
           library, folder);
    else
        OK("library", "%s", library);
    free(folder);
}

int gp_command_doctor(int argc, char **argv)
{
    static const struct argp argp = {
        .doc = "Checks the driver, CUPTI, the counters' permissions and the library's path. Exits "
               "with 1 if the GPU cannot be traced."};
    argp_parse(&argp, argc, argv, 0, NULL, NULL);
    char *library = gp_recorder_path();
    if (!library)
        return GP_EXIT_GATE;
    char *folder =
        gp_format("%s/gpuprobe-doctor-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    char *trace = mkdtemp(folder) ? gp_format("%s/trace.zst", folder) : NULL;
    gp_inputs inputs = {0};
    struct gp_job job;
    if (!trace) {
        FAIL("trial", "cannot make %s: %s. Set TMPDIR.", folder, strerror(errno));
    } else if (record_trial(library, trace)) {
        if (access(trace, F_OK) || !gp_files_add(&inputs, trace)) {
            FAIL("recorder",
                 "the driver did not load %s. Run `ldd` on it to check for missing libraries.",
                 library);
        } else {
            if (gp_prescan(&job, &inputs, &GP_DEFAULT_OPTIONS))
                judge(&job);
            gp_job_free(&job);
        }
    }
    check_library_path(library);
    if (access(".", W_OK) && !getenv("GPUPROBE_OUTPUT"))
        WARN("output", "the current folder is not writable. Set GPUPROBE_OUTPUT to a path in a "
                       "writable folder.");
    if (trace)
        unlink(trace);
    rmdir(folder);
    gp_files_close(&inputs);
    free(trace);
    free(folder);
    free(library);
    return healthy ? GP_EXIT_DONE : GP_EXIT_GATE;
}
