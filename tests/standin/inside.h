/* Between the parts of the stand-in for CUPTI. */
#ifndef STANDIN_INSIDE_H
#define STANDIN_INSIDE_H

#include "standin.h"

#include <cupti.h>
#include <stdatomic.h>
#include <stdbool.h>

extern atomic_int standin_fills_being_queued;

const char *standin_kept(const char *name);
bool standin_kind_is_on(CUpti_ActivityKind kind);
void standin_record_call(CUpti_ActivityAPI call, bool enabled);
void standin_record_context(uint32_t device);
void standin_begin_replay(void);
void standin_forget_records(void);

void standin_module_event(CUpti_CallbackId id, CUpti_ModuleResourceData *module);

/* The two samplers share the hardware. If both want it, CUPTI has a fatal error. */
bool standin_samples_counters(void);
bool standin_samples_pcs(void);

/* Adds a line to STANDIN_LOG. */
void standin_note(const char *what, size_t device);

/* Aborts during a launch, where the real CUPTI hangs, and during a stream capture. */
void standin_require_no_launch(void);

/* Aborts while a context is being made, where CUPTI 12.8 can crash. */
void standin_require_whole_contexts(void);

#endif
