/* The recorder's settings. Each is the variable GPUPROBE_<NAME> and a flag of `gpuprobe run`. */
#ifndef GPUPROBE_SETTINGS_H
#define GPUPROBE_SETTINGS_H

#include <string.h>

#define GP_USUAL_SLOW_COUNT "5"

/* clang-format off */

/* S(NAME, field, type, flag, argument, default, help). A choice's argument lists its words. */
#define GP_SETTINGS(S)                                                                            \
    S(OUTPUT, output, text, "output", "PATH", "trace.zst",                                        \
      "Where the trace goes; %p is the pid, %h the host and %r the rank")                         \
    S(RING_SIZE, ring_size, size, "ring-size", "SIZE", "256M",                                    \
      "The size at which the trace starts to overwrite its oldest part; at least 1M")             \
    S(KEEP, keep, count, "keep", "N", "all", "How many earlier traces to keep")                   \
    S(KEEP_SLOW, keep_slow, text, "keep-slow", "Nx", "",                                          \
      "Save a snapshot of each step that takes N times the median, as in 3x")                     \
    S(KEEP_SLOW_COUNT, keep_slow_count, text, "keep-slow-count", "N", GP_USUAL_SLOW_COUNT,        \
      "How many slow steps to keep, or all")                                                      \
    S(LABELS, labels, text, "labels", "KEY=VALUE,...", "", "Labels to store with the run")        \
    S(COMMIT, commit, text, "commit", "ID", "",                                                   \
      "The commit to store with the run (default: the current folder's, or the CI job's)")        \
    S(CAPTURE, capture, choice, "capture", "all|paused|profiler|always-on", "all",                \
      "When to capture; paused waits for ctl, and profiler for cudaProfilerStart")                \
    S(DELAY, delay, duration, "delay", "TIME", "0", "Begin to capture this long after the start") \
    S(DURATION, duration, duration, "duration", "TIME", "0",                                      \
      "Stop this long after capture begins; 0 for never")                                         \
    S(RANGE, range, text, "range", "NAME", "",                                                    \
      "Begin to capture when this NVTX range opens")                                              \
    S(RANGE_SKIP, range_skip, count, "range-skip", "N", "0",                                      \
      "Skip the first N instances of that range")                                                 \
    S(RANGE_COUNT, range_count, count, "range-count", "N", "1",                                   \
      "Stop after N instances of that range, or all")                                             \
    S(WINDOW, window, duration, "window", "TIME", "250ms", "The length of an always-on window")   \
    S(PERIOD, period, duration, "period", "TIME", "10s",                                          \
      "The mean time between always-on windows")                                                  \
    S(DETACH, detach, choice, "detach", "off|on|auto", "auto",                                    \
      "on leaves CUPTI detached until the first capture, and off attaches it at the start. It "   \
      "then stays attached. auto is on in paused mode")                                           \
    S(GRAPHS, graphs, choice, "graphs", "nodes|sampled|auto", "auto",                             \
      "Time every node of a CUDA graph, or those of only a few replays; auto samples if "         \
      "always-on attaches CUPTI at the start")                                                    \
    S(STALL, stall, duration, "stall", "TIME", "30s",                                             \
      "Report a kernel that runs this long as a possible hang, and force its records out; 0 for " \
      "never")                                                                                    \
    S(CUPTI, cupti, text, "cupti", "PATH", "", "The libcupti to use, or its folder")              \
    S(COUNTERS, counters, choice, "counters", "off|on|generic", "on",                             \
      "Sample the GPU's hardware counters (in always-on mode, only if you set this). generic "    \
      "uses the metric set for unknown chips")                                                    \
    S(SAMPLE_INTERVAL, sample_interval, duration, "sample-interval", "TIME", "5us",               \
      "The length of one counter sample; from 1us to 1ms")                                        \
    S(STALLS, stalls, choice, "stalls", "off|waste|on|stress", "waste",                           \
      "waste finds wasted memory traffic; on adds stall reasons and lines, and pauses the "       \
      "program briefly; stress is for tests")                                                     \
    S(TELEMETRY, telemetry, choice, "telemetry", "off|on", "on",                                  \
      "Record utilisation, power, clocks and memory from NVML")                                   \
    S(STACKS, stacks, choice, "stacks", "none|sampled|all", "sampled",                            \
      "Record call stacks. sampled takes one at every blocking call and allocation, and at some " \
      "launches")                                                                                 \
    S(OPERATORS, operators, choice, "operators", "off|on", "on",                                  \
      "Record PyTorch's operators and modules in a few steps, find the source of CUDA graph "     \
      "nodes, and sample Python stacks")                                                          \
    S(THREADS, threads, choice, "threads", "off|on", "on",                                        \
      "Sample whether the threads that feed the GPU are running or blocked")                      \
    S(UNIFIED_MEMORY, unified_memory, choice, "unified-memory", "off|on", "off",                  \
      "Record the migration of managed memory")

/* clang-format on */

/* Set by `gpuprobe run`, or by the first process that records, for its children. */
#define GP_RUN_VARIABLE "GPUPROBE_RUN_ID"

/* Moves `*text` past the blanks, line ends and quotes that env files and job scripts leave round a
 * value, and returns the length of what is left. */
static inline size_t gp_setting_trim(const char **text)
{
    *text += strspn(*text, " \t\r\n");
    size_t length = strlen(*text);
    while (length && strchr(" \t\r\n", (*text)[length - 1]))
        length--;
    if (length < 2 || !strchr("\"'", **text) || (*text)[length - 1] != **text)
        return length;
    ++*text;
    return length - 2;
}

#endif
