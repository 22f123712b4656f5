/* What the CUDA driver, which the host has already loaded, says of itself and its devices. */
#ifndef GP_DRIVER_H
#define GP_DRIVER_H

#include <cuda.h>
#include <stdbool.h>
#include <stdint.h>

/* Devices past this are traced, but get no limits, counters or telemetry. */
#define GP_MAX_DEVICES 64

#define GP_UUID_SIZE sizeof "GPU-01234567-0123-0123-0123-0123456789ab"

/* Once, inside cuInit. */
void gp_driver_load(void);

/* As 13000 for 13.0; 0 if unknown. */
int gp_driver_version(void);

/* Records a device and its limits. Not inside cuInit, where device queries fail. */
void gp_driver_record_device(uint32_t device);

/* The devices recorded so far, a bit each, and the UUID of one of them. Any thread. */
uint64_t gp_driver_devices(void);
const char *gp_driver_uuid(uint32_t device);

/* NULL if the stream is not valid. */
CUcontext gp_driver_context_of(CUstream stream);

#endif
