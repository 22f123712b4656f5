#include "sources/cupti/api.h"

#include "settings.h"
#include "sources/driver.h"
#include "store/writer.h"

#include <glob.h>
#include <limits.h>
#include <link.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

struct gp_cupti gp_cupti;

/* Where toolkits, and NVIDIA's Python packages, keep the library under their root. */
static const char *const layouts[] = {
    "extras/CUPTI/lib64",
    "lib64",
    "lib",
    "targets/*/lib",
    "lib*/python3*/*-packages/nvidia/cu1?/lib",
    "lib*/python3*/*-packages/nvidia/cuda_cupti/lib",
};
enum { FIRST_OF_PIP = 4 };

static int find_mapped(struct dl_phdr_info *module, size_t size, void *path)
{
    (void)size;
    if (strncmp(basename(module->dlpi_name), "libcupti", strlen("libcupti")) != 0)
        return 0;
    snprintf(path, PATH_MAX, "%s", module->dlpi_name);
    return 1;
}

static void *open_under(const char *root, const char *layout, int major)
{
    char pattern[PATH_MAX + 128];
    glob_t found;
    snprintf(pattern, sizeof pattern, "%s/%s/libcupti.so.%d", root, layout, major);
    if (glob(pattern, 0, NULL, &found))
        return NULL;
    void *library = NULL;
    for (size_t i = found.gl_pathc; !library && i-- > 0;)
        library = dlopen(found.gl_pathv[i], GP_OPEN_FLAGS);
    globfree(&found);
    return library;
}

static void *open_release(int major)
{
    char name[32];
    snprintf(name, sizeof name, "libcupti.so.%d", major);
    /* pip installs us into an environment, whose CUPTI goes with the rest of its CUDA. */
    static char own[PATH_MAX];
    Dl_info self;
    void *library = NULL;
    if (dladdr((void *)open_release, &self))
        snprintf(own, sizeof own, "%.*s..", (int)(basename(self.dli_fname) - self.dli_fname),
                 self.dli_fname);
    for (size_t k = FIRST_OF_PIP; !library && k < sizeof layouts / sizeof *layouts; k++)
        library = open_under(own, layouts[k], major);
    library = library ? library : dlopen(name, GP_OPEN_FLAGS);

    /* A virtual environment that was never activated shows in the path of its interpreter. */
    static char program[PATH_MAX], user[PATH_MAX];
    const char *started_as = (const char *)getauxval(AT_EXECFN), *home = getenv("HOME");
    int folder = started_as ? (int)(basename(started_as) - started_as) : 0;
    snprintf(program, sizeof program, "%.*s..", folder, folder ? started_as : "");
    snprintf(user, sizeof user, "%s/.local", home ? home : "");
    const char *roots[] = {
        getenv("CUDA_HOME"),   getenv("CUDA_PATH"),    "/usr/local/cuda*",      "/opt/cuda",
        getenv("VIRTUAL_ENV"), getenv("CONDA_PREFIX"), folder ? program : NULL, user};
    for (size_t i = 0; !library && i < sizeof roots / sizeof *roots; i++)
        for (size_t k = 0; !library && roots[i] && k < sizeof layouts / sizeof *layouts; k++)
            library = open_under(roots[i], layouts[k], major);
    return library;
}

static void *open_override(const char *path)
{
    void *library = NULL;
    for (int major = 13; !library && major >= 12; major--)
        library = open_under(path, ".", major);
    if (!library && !(library = dlopen(path, GP_OPEN_FLAGS)))
        gp_post_notice("tracing", true,
                       "the GPU is not traced: GPUPROBE_CUPTI cannot be loaded (%s).", dlerror());
    return library;
}

static void *open_cupti(void)
{
    /* A driver runs the CUPTI of its own major release and older ones, but no newer. */
    int driver = gp_driver_version() / 1000, newest = driver == 12 ? 12 : 13;
    if (*gp_settings.cupti)
        return open_override(gp_settings.cupti);

    static char mapped[PATH_MAX];
    void *library = dl_iterate_phdr(find_mapped, mapped) ? dlopen(mapped, GP_OPEN_FLAGS) : NULL;
    for (int major = newest; !library && major >= 12; major--)
        library = open_release(major);
    if (!library)
        gp_post_notice(
            "tracing", true,
            "the GPU is not traced: no libcupti.so.%d was found. Install it (pip install "
            "nvidia-cuda-cupti%s) or set GPUPROBE_CUPTI to its path.",
            newest, newest == 12 ? "-cu12" : "");
    return library;
}

bool gp_cupti_load(void)
{
    void *library = gp_cupti.library = open_cupti();
    if (!library)
        return false;

    const char *missing = NULL;
#define REQUIRED(name)                              \
    if (!GP_FUNCTION_LOAD(gp_cupti, library, name)) \
        missing = #name;
#define OPTIONAL(name) GP_FUNCTION_LOAD(gp_cupti, library, name);
    GP_CUPTI_COUNTERS(REQUIRED)
    gp_cupti.has_counters = !missing;
    missing = NULL;
    GP_CUPTI_PC_SAMPLING(REQUIRED)
    gp_cupti.has_pc_sampling = !missing;
    missing = NULL;
    GP_CUPTI_OPTIONAL(OPTIONAL)
    GP_CUPTI_TRACING(REQUIRED)

    struct link_map *module = NULL;
    const char *path = dlinfo(library, RTLD_DI_LINKMAP, &module) ? "CUPTI" : module->l_name;
    if (missing) {
        gp_post_notice("tracing", true,
                       "the GPU is not traced: %s has no %s. Set GPUPROBE_CUPTI to a libcupti of "
                       "CUDA 12.1 to 13.x.",
                       path, missing);
        return false;
    }
    if (!gp_cupti_vital(gp_cupti.cuptiGetVersion(&gp_cupti.version), "cuptiGetVersion"))
        return false;
    if (gp_cupti.version < GP_CUPTI_12_1 || gp_cupti.version >= GP_CUPTI_14_0) {
        gp_post_notice("tracing", true,
                       "the GPU is not traced: %s has API version %u, whose record format is not "
                       "supported. Set GPUPROBE_CUPTI to a libcupti of CUDA 12.1 to 13.x.",
                       path, gp_cupti.version);
        return false;
    }
    gp_cupti.has_counters &= gp_cupti.version >= GP_CUPTI_12_6;
    gp_post_meta("cupti", "%u", gp_cupti.version);
    return true;
}

void gp_cupti_load_counter_libraries(void)
{
    static const char *const names[] = {"libnvperf_host.so", "libnvperf_target.so"};
    char folder[PATH_MAX], path[PATH_MAX + 32];
    if (dlinfo(gp_cupti.library, RTLD_DI_ORIGIN, folder))
        return;
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        snprintf(path, sizeof path, "%s/%s", folder, names[i]);
        if (!dlopen(names[i], GP_OPEN_FLAGS | RTLD_NOLOAD))
            dlopen(path, GP_OPEN_FLAGS);
    }
}

const char *gp_cupti_error(CUptiResult result)
{
    const char *name = NULL;
    return gp_cupti.cuptiGetResultString(result, &name) || !name ? "an unknown CUPTI error" : name;
}

bool gp_cupti_vital(CUptiResult result, const char *step)
{
    /* An attachment may be tried again for each capture, and some may succeed. */
    static atomic_bool told;
    const char *topic = gp_cupti.has_traced ? "attach" : "tracing";
    const char *what =
        gp_cupti.has_traced ? "some captures lack the GPU's work" : "the GPU is not traced";
    if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
        gp_post_notice(topic, !atomic_exchange(&told, true),
                       "%s: another profiler is already attached. Run without it.", what);
    else if (result)
        gp_post_notice(topic, !atomic_exchange(&told, true),
                       "%s: %s failed with %s. Check that CUPTI is no newer than the driver; "
                       "`gpuprobe doctor` shows both.",
                       what, step, gp_cupti_error(result));
    return !result;
}

void gp_cupti_partial(CUptiResult result, const char *what)
{
    static atomic_bool told;
    if (result && !atomic_exchange(&told, true))
        gp_post_notice("partial", true, "%s are missing from the trace: CUPTI returned %s.", what,
                       gp_cupti_error(result));
}
