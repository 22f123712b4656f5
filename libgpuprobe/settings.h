/* The GPUPROBE_* settings, read once as recording starts and constant afterwards. */
#ifndef GP_SETTINGS_H
#define GP_SETTINGS_H

#include <gpuprobe/settings.h>

#include <stdbool.h>
#include <stdint.h>

typedef const char *gp_setting_text;
typedef uint64_t gp_setting_size;     /* bytes */
typedef uint64_t gp_setting_count;    /* UINT64_MAX for "all" */
typedef uint64_t gp_setting_duration; /* nanoseconds */
typedef uint64_t gp_setting_choice;   /* the word's place in the list, so "off" is 0 */

enum { GP_CAPTURE_ALL, GP_CAPTURE_PAUSED, GP_CAPTURE_PROFILER, GP_CAPTURE_ALWAYS_ON };
enum { GP_DETACH_OFF, GP_DETACH_ON, GP_DETACH_AUTO };
enum { GP_GRAPHS_NODES, GP_GRAPHS_SAMPLED, GP_GRAPHS_AUTO };
enum { GP_COUNTERS_GENERIC = 2 };
enum { GP_STALLS_OFF, GP_STALLS_WASTE, GP_STALLS_ON, GP_STALLS_STRESS };
enum { GP_STACKS_NONE, GP_STACKS_SAMPLED, GP_STACKS_ALL };

#define GP_X(NAME, field, type, ...) gp_setting_##type field;
extern struct gp_settings {
    GP_SETTINGS(GP_X)
} gp_settings;
#undef GP_X

static inline bool gp_samples_pcs(void)
{
    return gp_settings.stalls == GP_STALLS_ON || gp_settings.stalls == GP_STALLS_STRESS;
}

/* A bad value gets one message, and its default. */
void gp_settings_read(void);

#endif
