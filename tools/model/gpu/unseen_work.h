/* Finds the time in which counters or NVML show a busy GPU and the trace shows nothing. Kernels
 * that the device launches have no records, and neither have another process's. */
#ifndef GP_MODEL_UNSEEN_WORK_H
#define GP_MODEL_UNSEEN_WORK_H

#include "model/state.h"

void gp_unseen_take_sample(struct gp_gpu_tracker *gpu, const struct gp_sample *sample);
void gp_unseen_take_reading(struct gp_tracker *tracker, struct gp_gpu_tracker *gpu,
                            const struct gp_telemetry *reading);

/* Whether the gap in the tracker's pieces probably holds such work. Samples and readings cover only
 * some gaps, so what the latest of them showed is taken to hold until others show otherwise. */
bool gp_unseen_fills_gap(const struct gp_tracker *tracker, struct gp_gpu_tracker *gpu,
                         struct gp_interval gap);

#endif
