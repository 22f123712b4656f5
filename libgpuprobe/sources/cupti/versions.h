/* What each release of CUPTI is known to do, and to do wrong. Any thread, once CUPTI is loaded. */
#ifndef GP_VERSIONS_H
#define GP_VERSIONS_H

#include <stdbool.h>

/* True only of releases on which that has been run on a GPU, since a mistake kills the program. */
bool gp_cupti_can_attach_late(void);
bool gp_cupti_can_sample_graphs(void);

/* What the recording does that a release may have a fault in. */
enum gp_cupti_use {
    GP_USE_FLUSHING,
    GP_USE_STOPPING,
    GP_USE_GRAPHS_AFTER_STOP,
    GP_USE_MODULE_RELOAD,
    GP_USE_LONG_TRACE,
    GP_USE_COUNT
};

/* Warns, the first time, if this release has a known fault in that use. */
void gp_cupti_note_use(enum gp_cupti_use use);

/* A name can go stale only if a module is loaded after another was unloaded. */
void gp_cupti_note_module_unload(void);
void gp_cupti_note_module_load(void);

#endif
