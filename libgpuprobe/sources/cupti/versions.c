#include "sources/cupti/versions.h"

#include "sources/cupti/api.h"
#include "store/writer.h"

#include <stdatomic.h>

/* clang-format off */
/* 13.5 cannot go back to tracing nodes once it has traced a graph whole. */
static const struct release {
    uint32_t version;
    bool attaches_late, samples_graphs;
} tested[] = {
    {24, true, true},     /* 12.6 */
    {26, true, true},     /* 12.8 */
    {28, true, true},     /* 12.9 update 1 */
    {130000, false, true},
    {130001, true, true},
    {130101, true, true},
    {130202, true, true},
    {130301, true, true},
    {130401, true, true},
    {130501, true, false},
};

/* From NVIDIA's release notes, which name the release that fixed a fault and not the one that
 * brought it in. A fault that can end the program is told on standard error too. */
static const struct {
    uint32_t from, fixed_in;
    bool tell;
    const char *topic, *fault, *cure;
} faults[GP_USE_COUNT] = {
    [GP_USE_FLUSHING] = {GP_CUPTI_13_0, 130001, true, "cupti-flush",
                         "can crash when its records are flushed", "13.0 update 1"},
    [GP_USE_STOPPING] = {0, 130001, false, "cupti-stop",
                         "can deadlock when capture stops", "13.0 update 1"},
    [GP_USE_GRAPHS_AFTER_STOP] = {0, 130101, false, "cupti-graphs",
                         "can tie a graph's kernels to the wrong launch after the first capture",
                         "13.1 update 1"},
    [GP_USE_MODULE_RELOAD] = {0, 130401, false, "cupti-names",
                         "can give a kernel an old name when modules are reloaded, as they were here",
                         "13.4 update 1"},
    [GP_USE_LONG_TRACE] = {0, 130401, false, "cupti-cpu",
                         "can use more and more CPU time in a trace as long as this one",
                         "13.4 update 1"},
};
/* clang-format on */

static struct release this_release(void)
{
    for (size_t i = 0; i < sizeof tested / sizeof *tested; i++)
        if (tested[i].version == gp_cupti.version)
            return tested[i];
    return (struct release){0};
}

bool gp_cupti_can_attach_late(void)
{
    return this_release().attaches_late;
}

bool gp_cupti_can_sample_graphs(void)
{
    return this_release().samples_graphs;
}

void gp_cupti_note_use(enum gp_cupti_use use)
{
    static atomic_bool noted[GP_USE_COUNT];
    if (gp_cupti.version < faults[use].from || gp_cupti.version >= faults[use].fixed_in ||
        noted[use] || atomic_exchange(&noted[use], true))
        return;
    gp_post_notice(
        faults[use].topic, faults[use].tell,
        "this CUPTI (API version %u) %s. CUPTI %s fixes that; GPUPROBE_CUPTI selects it.",
        gp_cupti.version, faults[use].fault, faults[use].cure);
}

static atomic_bool unloaded;

void gp_cupti_note_module_unload(void)
{
    unloaded = true;
}

void gp_cupti_note_module_load(void)
{
    if (unloaded)
        gp_cupti_note_use(GP_USE_MODULE_RELOAD);
}
