/* A stand-in for CUPTI and the driver, so that the recorder can be tested without a GPU. It holds
 * what we believe of them, and proves nothing about hardware.
 *
 * It delivers only what was enabled, late and out of order. A host makes things happen with the
 * functions below, giving wall-clock times. These variables steer it:
 *   STANDIN_FAIL=function[:code]   that CUPTI function fails
 *   STANDIN_VERSION=N              what cuptiGetVersion() says
 *   STANDIN_CHIP=name              the chip, GH100 unless set
 *   STANDIN_GREEN_SMS=N            contexts are green, with that many SMs
 *   STANDIN_SLOW=1                 the counters take 1.5 s to start
 *   STANDIN_SLOW_FLUSH=1           a flush takes 50 ms, and switching a kind meanwhile aborts
 *   STANDIN_STALL=ms               taking the counters, and each burst, holds up allocations
 *   STANDIN_VGPU=1                 the counters are not supported
 *   STANDIN_MIG=1                  NVML knows the device only as a MIG instance
 *   STANDIN_NEIGHBOUR=1            NVML sees a second process on the device
 *   STANDIN_LOG=path               gets a line when a sampler is taken or given back */
#ifndef STANDIN_H
#define STANDIN_H

#include <stdint.h>

/* As cuInit and the first context would. */
void standin_start(void);

/* Returns the call's correlation id. `bytes` is its second argument. */
uint32_t standin_call(const char *name, uint64_t start, uint64_t end, uint32_t result,
                      uint64_t bytes);

/* The two halves of that. `symbol` is the kernel that a launch is of, or NULL. */
uint32_t standin_enter(const char *name, uint64_t bytes, const char *symbol);
void standin_leave(const char *name, uint32_t correlation, uint64_t start, uint64_t end,
                   uint32_t result);

/* Of the thread's later calls. `bytes` is their second. */
void standin_set_first_argument(uint64_t value);

/* As behind an unfinished kernel, only a forced flush now delivers. A fault takes all kernels'
 * times. */
void standin_hold(int faulted);

/* How many of the records that a launch makes are switched on, and how many calls' callbacks. */
int standin_tracing(void);
int standin_callbacks(void);

/* Returns once no context is being made. */
void standin_await_whole_contexts(void);

/* Whether anyone is subscribed. */
int standin_attached(void);

/* As when CUPTI has a fatal error, or the program's own profiler tears it down. */
void standin_shut_down(int fatally);

/* As cudaDeviceReset would. The log gets a line once the callback has returned. */
void standin_context_destroyed(uint32_t device);

void standin_load_module(uint32_t id, const char *cubin, uint64_t size);
void standin_reload_module(void);
void standin_conditional_node(void);

/* A graph gains a node, as in a call that is being captured, or a copy of the node `original`. */
void standin_add_node(uint64_t id, uint64_t original);

void standin_correlate_from(uint32_t id);

/* This thread's kernels are from now on nodes of that graph, or of none for 0. */
void standin_set_graph(uint32_t id);

void standin_kernel(uint32_t correlation, const char *name, uint64_t start, uint64_t end,
                    uint32_t stream, uint32_t device, int blocks, int shared);

/* `kind` and `memory` are CUPTI's; a `kind` of 0 is a fill. */
void standin_copy(uint32_t correlation, uint8_t kind, uint8_t memory, uint64_t bytes,
                  uint64_t start, uint64_t end, uint32_t stream);

void standin_memory(uint32_t correlation, int release, uint64_t address, uint64_t bytes,
                    uint64_t time);
void standin_overhead(uint32_t kind, uint64_t start, uint64_t end);
void standin_drop(uint32_t count);

/* Among the stand-in's own files. */
int standin_failure(const char *function);
void standin_wait_for_driver(void);
void standin_context_created(uint32_t device);

#define MAY_FAIL()                               \
    do {                                         \
        int failure = standin_failure(__func__); \
        if (failure)                             \
            return (CUptiResult)failure;         \
    } while (0)

#endif
