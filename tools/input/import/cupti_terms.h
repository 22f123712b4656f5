/* Other profilers pass on what CUPTI gave them, by its number or by its name. These turn that into
 * the terms of our records. */
#ifndef GP_CUPTI_TERMS_H
#define GP_CUPTI_TERMS_H

#include <gpuprobe/records.h>

/* Stands for the correlation of a call that has none, so that no operation is taken for its. */
#define GP_UNCORRELATED UINT32_MAX

enum gp_direction gp_direction_numbered(uint64_t copy_kind);

/* From text that begins as "HtoD" does. */
enum gp_direction gp_direction_named(const char *text);

/* From text that begins as "Pinned" does. */
enum gp_memory gp_memory_named(const char *text);

enum gp_overhead_cause gp_overhead_named(const char *name);

#endif
