/* The record table. Each kind is declared here once; its struct, its encoding, its decoding and
 * the schema in the file's header all follow from it.
 *
 * Kinds and fields are only ever appended, and a new field must read sensibly as 0, which is what
 * an older trace gives for it. Times are nanoseconds since the Unix epoch. */
#ifndef GPUPROBE_RECORDS_H
#define GPUPROBE_RECORDS_H

#include <stddef.h>
#include <stdint.h>

/* How a column is stored. From GP_TEXT on, a value refers to something defined in the same frame,
 * counting from 1; 0 refers to nothing. */
enum gp_coding {
    GP_PLAIN,
    GP_DELTA, /* as the difference from the row before */
    GP_GAP,   /* as the difference from the end of the row before */
    GP_END,   /* as the difference from the row's first field */
    GP_TEXT,
    GP_SHAPE,
    GP_STREAM,
    GP_SITE,
};

enum gp_role {
    GP_DEFINITION, /* referred to by other rows; equal rows are stored once */
    GP_STATE,      /* repeated in every frame; the last row with a key holds */
    GP_EVENT,      /* the first field is its time */
};

/* clang-format off */

/* K(name, role, how many leading fields are the key). A kind's number is its place in this list. */
#define GP_KINDS(K)                  \
    K(shape, GP_DEFINITION, 0)       \
    K(stream, GP_DEFINITION, 0)      \
    K(site, GP_DEFINITION, 0)        \
    K(meta, GP_STATE, 1)             \
    K(notice, GP_STATE, 1)           \
    K(status, GP_STATE, 0)           \
    K(device, GP_STATE, 1)           \
    K(context, GP_STATE, 1)          \
    K(stream_info, GP_STATE, 2)      \
    K(name, GP_STATE, 3)             \
    K(sampler, GP_STATE, 1)          \
    K(open_range, GP_STATE, 0)       \
    K(nvtx, GP_EVENT, 0)             \
    K(call, GP_EVENT, 0)             \
    K(stack, GP_EVENT, 0)            \
    K(kernel, GP_EVENT, 0)           \
    K(copy, GP_EVENT, 0)             \
    K(fill, GP_EVENT, 0)             \
    K(untimed, GP_EVENT, 0)          \
    K(allocation, GP_EVENT, 0)       \
    K(migration, GP_EVENT, 0)        \
    K(overhead, GP_EVENT, 0)         \
    K(sample, GP_EVENT, 0)           \
    K(telemetry, GP_EVENT, 0)        \
    K(thread_state, GP_EVENT, 0)     \
    K(held, GP_STATE, 0)             \
    K(pause, GP_EVENT, 0)            \
    K(stall, GP_EVENT, 0)            \
    K(loss, GP_EVENT, 0)             \
    K(whole_replay, GP_EVENT, 0)     \
    K(recorder_cost, GP_EVENT, 0)    \
    K(operator, GP_EVENT, 0)         \
    K(inspection, GP_EVENT, 0)       \
    K(captured_node, GP_EVENT, 0)    \
    K(host_sample, GP_EVENT, 0)      \
    K(dependency, GP_EVENT, 0)       \
    K(communicator, GP_STATE, 3)     \
    K(collective, GP_EVENT, 0)           \
    K(tensor_level, GP_EVENT, 0)         \
    K(tensor_snapshot, GP_EVENT, 0)      \
    K(tensors, GP_EVENT, 0)              \
    K(tensor_growth, GP_EVENT, 0)    \
    K(detail_sample, GP_EVENT, 0)    \
    K(pc_sample, GP_EVENT, 0)

/* A kernel and how it was launched. `carveout` is 1 + the percentage asked for, or 0.
 * `widest_access` is the most bytes that a global or local access moves for a thread, or 0. */
#define GP_FIELDS_shape(F)                                                              \
    F(name, GP_TEXT) F(grid_x, GP_PLAIN) F(grid_y, GP_PLAIN) F(grid_z, GP_PLAIN)        \
    F(block_x, GP_PLAIN) F(block_y, GP_PLAIN) F(block_z, GP_PLAIN)                      \
    F(cluster_x, GP_PLAIN) F(cluster_y, GP_PLAIN) F(cluster_z, GP_PLAIN)                \
    F(registers, GP_PLAIN) F(static_shared, GP_PLAIN) F(dynamic_shared, GP_PLAIN)       \
    F(carveout, GP_PLAIN) F(cache_preference, GP_PLAIN) F(shared_executed, GP_PLAIN)    \
    F(max_clusters, GP_PLAIN) F(local_per_thread, GP_PLAIN) F(local_total, GP_PLAIN) \
    F(widest_access, GP_PLAIN)

#define GP_FIELDS_stream(F) F(device, GP_PLAIN) F(context, GP_PLAIN) F(id, GP_PLAIN)

/* One frame of a call stack: native (module, build id, offset) or Python (file, function, line). */
#define GP_FIELDS_site(F)                                                               \
    F(caller, GP_SITE) F(module, GP_TEXT) F(build_id, GP_TEXT) F(offset, GP_PLAIN)      \
    F(file, GP_TEXT) F(function, GP_TEXT) F(line, GP_PLAIN)

#define GP_FIELDS_meta(F) F(key, GP_TEXT) F(value, GP_TEXT)

/* Why something is missing from the trace, and the cure. Empty text withdraws the notice. */
#define GP_FIELDS_notice(F) F(topic, GP_TEXT) F(text, GP_TEXT)

/* `opened` and `closed` are the frame's; the losses are totals since `started`. `snapshot` marks a
 * frame that was written on request, with all that had finished by then. `prompt` is set while
 * frames follow their events within 50 ms, as they do in a worker process. */
#define GP_FIELDS_status(F)                                                             \
    F(started, GP_PLAIN) F(opened, GP_PLAIN) F(closed, GP_PLAIN) F(clean_end, GP_PLAIN) \
    F(lost_by_cupti, GP_PLAIN) F(lost_in_queue, GP_PLAIN) F(lost_in_tables, GP_PLAIN)   \
    F(lost_on_disk, GP_PLAIN) F(clock_steps, GP_PLAIN) F(snapshot, GP_PLAIN)            \
    F(prompt, GP_PLAIN)

#define GP_FIELDS_device(F)                                                             \
    F(id, GP_PLAIN) F(name, GP_TEXT) F(uuid, GP_TEXT) F(major, GP_PLAIN)                \
    F(minor, GP_PLAIN) F(sms, GP_PLAIN) F(threads_per_sm, GP_PLAIN)                     \
    F(blocks_per_sm, GP_PLAIN) F(registers_per_sm, GP_PLAIN) F(shared_per_sm, GP_PLAIN) \
    F(shared_per_block, GP_PLAIN) F(shared_reserved, GP_PLAIN) F(memory, GP_PLAIN)      \
    F(l2_bytes, GP_PLAIN) F(clock_khz, GP_PLAIN) F(memory_khz, GP_PLAIN)                \
    F(bus_bits, GP_PLAIN) F(copy_engines, GP_PLAIN)

/* `sms` is how many a green context may use, and 0 for any other context. */
#define GP_FIELDS_context(F)                                                            \
    F(id, GP_PLAIN) F(device, GP_PLAIN) F(null_stream, GP_PLAIN) F(sms, GP_PLAIN)

#define GP_FIELDS_stream_info(F)                                                        \
    F(context, GP_PLAIN) F(id, GP_DELTA) F(priority, GP_PLAIN) F(flags, GP_PLAIN)

/* `id` is a thread id, a category of `domain`, or context << 32 | stream id. */
#define GP_FIELDS_name(F) F(subject, GP_PLAIN) F(id, GP_DELTA) F(domain, GP_TEXT) F(name, GP_TEXT)

/* The metric set in use on a device. Bit N of `metrics` is set if it has enum gp_metric N. */
#define GP_FIELDS_sampler(F)                                                            \
    F(device, GP_PLAIN) F(chip, GP_TEXT) F(set, GP_TEXT) F(checked, GP_PLAIN)           \
    F(metrics, GP_PLAIN) F(cpu_ns, GP_PLAIN) F(bursts, GP_PLAIN)

/* `id` is the depth of a push or a pop, counting from 0, or the id of a start or an end. */
#define GP_FIELDS_nvtx(F)                                                               \
    F(time, GP_DELTA) F(action, GP_PLAIN) F(thread, GP_DELTA) F(domain, GP_TEXT)        \
    F(id, GP_DELTA) F(name, GP_TEXT) F(category, GP_PLAIN) F(payload_type, GP_PLAIN)    \
    F(payload, GP_PLAIN)

/* The push or start of a range that was open when the frame began. */
#define GP_FIELDS_open_range(F) GP_FIELDS_nvtx(F)

#define GP_FIELDS_call(F)                                                               \
    F(start, GP_GAP) F(end, GP_END) F(thread, GP_DELTA) F(name, GP_TEXT)              \
    F(correlation, GP_DELTA) F(result, GP_PLAIN)

/* Where a call was made from, taken on entry. `bytes` is what an allocation asked for. One with
 * no name is of the range that the thread opens next. `modules` are the PyTorch modules that were
 * being called, innermost first, as frames: `function` is the class, and `file` the path if known. */
#define GP_FIELDS_stack(F)                                                              \
    F(time, GP_DELTA) F(thread, GP_DELTA) F(name, GP_TEXT) F(correlation, GP_DELTA)     \
    F(native, GP_SITE) F(python, GP_SITE) F(bytes, GP_PLAIN) F(modules, GP_SITE)

/* What kernels, copies and fills begin with. */
#define GP_FIELDS_operation(F)                                                          \
    F(start, GP_GAP) F(end, GP_END) F(stream, GP_STREAM) F(correlation, GP_DELTA)     \
    F(graph, GP_PLAIN) F(node, GP_DELTA)

#define GP_FIELDS_kernel(F) GP_FIELDS_operation(F) F(shape, GP_SHAPE)

#define GP_FIELDS_copy(F)                                                               \
    GP_FIELDS_operation(F) F(bytes, GP_PLAIN) F(direction, GP_PLAIN)                    \
    F(from_memory, GP_PLAIN) F(to_memory, GP_PLAIN) F(from_device, GP_PLAIN)            \
    F(to_device, GP_PLAIN)

#define GP_FIELDS_fill(F) GP_FIELDS_operation(F) F(bytes, GP_PLAIN)

/* An operation that came without usable times, at the time it came. Only kernels have a shape. */
#define GP_FIELDS_untimed(F)                                                            \
    F(time, GP_DELTA) F(stream, GP_STREAM) F(correlation, GP_DELTA) F(shape, GP_SHAPE)  \
    F(node, GP_DELTA)

#define GP_FIELDS_allocation(F)                                                         \
    F(time, GP_DELTA) F(device, GP_PLAIN) F(correlation, GP_DELTA) F(address, GP_DELTA) \
    F(bytes, GP_PLAIN) F(memory, GP_PLAIN) F(release, GP_PLAIN) F(pooled, GP_PLAIN)

/* Unified memory moved by the driver. It is `asked_for` if the program prefetched it. */
#define GP_FIELDS_migration(F)                                                          \
    F(start, GP_DELTA) F(end, GP_END) F(device, GP_PLAIN) F(direction, GP_PLAIN)        \
    F(bytes, GP_PLAIN) F(asked_for, GP_PLAIN)

#define GP_FIELDS_overhead(F)                                                           \
    F(start, GP_DELTA) F(end, GP_END) F(thread, GP_DELTA) F(cause, GP_PLAIN)

/* Counters, in thousandths of their peak. `warps` is over all SMs, active or not. */
#define GP_METRICS(F)                                                                   \
    F(sm, GP_PLAIN) F(dram, GP_PLAIN) F(l2, GP_PLAIN) F(l1, GP_PLAIN)                   \
    F(active, GP_PLAIN) F(warps, GP_PLAIN) F(issue, GP_PLAIN) F(tensor, GP_PLAIN)       \
    F(fp64, GP_PLAIN) F(fp32, GP_PLAIN) F(alu, GP_PLAIN) F(special, GP_PLAIN)           \
    F(shared, GP_PLAIN)

/* Ordered by its end, so that a reader has met every kernel that ran in it. */
#define GP_FIELDS_sample(F)                                                             \
    F(end, GP_DELTA) F(duration, GP_PLAIN) F(device, GP_PLAIN) GP_METRICS(F)

/* NVML's readings, each stored plus one so that 0 means unknown. Shares are thousandths.
 * `process_memory` is this process's part of `memory_used`. */
#define GP_FIELDS_telemetry(F)                                                          \
    F(time, GP_DELTA) F(device, GP_PLAIN) F(utilisation, GP_PLAIN) F(power_mw, GP_DELTA)\
    F(limit_mw, GP_DELTA) F(sm_mhz, GP_DELTA) F(max_sm_mhz, GP_DELTA)                   \
    F(memory_mhz, GP_DELTA) F(throttle, GP_PLAIN) F(memory_used, GP_DELTA)              \
    F(memory_free, GP_DELTA) F(processes, GP_PLAIN) F(sm_active, GP_PLAIN)              \
    F(occupancy, GP_PLAIN) F(tensor, GP_PLAIN) F(dram, GP_PLAIN)                        \
    F(process_memory, GP_DELTA)

/* A thread was seen in a new state: "running", the system call it is blocked in, or none. */
#define GP_FIELDS_thread_state(F) F(time, GP_DELTA) F(thread, GP_DELTA) F(state, GP_TEXT)

/* All the device memory that was allocated when the frame began, as one allocation at address 0. */
#define GP_FIELDS_held(F) GP_FIELDS_allocation(F)

/* Capture was off, so calls made in this time, and the work that they launched, are missing. */
#define GP_FIELDS_pause(F) F(start, GP_DELTA) F(end, GP_END)

/* CUPTI was made to give up records that it had held `since` then; those of unfinished operations
 * follow as untimed. After a device fault, `error` is what the call `name` returned. */
#define GP_FIELDS_stall(F)                                                              \
    F(time, GP_DELTA) F(since, GP_PLAIN) F(error, GP_PLAIN) F(name, GP_TEXT)            \
    F(correlation, GP_PLAIN)

/* `count` records of this time are missing, or an unknown number if that is 0. `thread` is whose
 * they were, or 0 if that is not known. A range is dropped whole, with all the ranges inside it. */
#define GP_FIELDS_loss(F)                                                               \
    F(start, GP_DELTA) F(end, GP_END) F(thread, GP_DELTA) F(count, GP_PLAIN)            \
    F(cause, GP_PLAIN)

/* A graph's replay that was timed as a whole, and has no records of its nodes. They are those of
 * the latest replay of the same graph that has. If only its start is known, `end` equals that. */
#define GP_FIELDS_whole_replay(F) GP_FIELDS_operation(F)

/* What recording cost the program's threads in this time. `callback_ns` and `wait_ns` are measured
 * totals: in the recorder's callbacks, and waiting for its samplers. `launch_ns` and `node_ns` are
 * estimates of what CUPTI adds to each of the `launches`, and to each of the graph `nodes`. */
#define GP_FIELDS_recorder_cost(F)                                                      \
    F(start, GP_DELTA) F(end, GP_END) F(callback_ns, GP_PLAIN) F(wait_ns, GP_PLAIN)     \
    F(launches, GP_PLAIN) F(launch_ns, GP_PLAIN) F(nodes, GP_PLAIN) F(node_ns, GP_PLAIN)

/* One of PyTorch's operators begins on a thread, or ends if it has no `name`. `depth` counts from 0.
 * `shapes` is of its inputs, as in "[[8, 64], [64], []]", and `types` likewise, as in "float,float,".
 * Convolutions, pooling and attention have their flags and strides there too, as in "=2 2".
 * `sequence` is 1 + autograd's number, which ties a backward function to its forward one, or 0.
 * The end of one that has such a number and launched nothing has `python` and `modules`, as a stack. */
#define GP_FIELDS_operator(F)                                                           \
    F(time, GP_DELTA) F(thread, GP_DELTA) F(depth, GP_PLAIN) F(name, GP_TEXT)           \
    F(shapes, GP_TEXT) F(types, GP_TEXT) F(sequence, GP_DELTA) F(python, GP_SITE)       \
    F(modules, GP_SITE)

/* In this time operators were recorded and every launch had a stack, which slows the host. */
#define GP_FIELDS_inspection(F) F(start, GP_DELTA) F(end, GP_END)

/* The call `correlation` was captured as a graph's `node`. If `original` is set instead, the node is
 * a copy of that one, as those that are replayed are. */
#define GP_FIELDS_captured_node(F)                                                      \
    F(time, GP_DELTA) F(node, GP_DELTA) F(correlation, GP_DELTA) F(original, GP_DELTA)

/* Where a thread that feeds the GPU was in Python. It stands for `ns` of that thread's time. */
#define GP_FIELDS_host_sample(F)                                                        \
    F(time, GP_DELTA) F(thread, GP_DELTA) F(python, GP_SITE) F(ns, GP_PLAIN)

/* The call `correlation` has returned, having done `action` with an event, a stream or both. `event`
 * is any number that tells the process's events apart. `stream` is an id, or 0 if it is not known.
 * A loop of queries has one, for the query that found the work finished. */
#define GP_FIELDS_dependency(F)                                                         \
    F(time, GP_DELTA) F(thread, GP_DELTA) F(correlation, GP_DELTA) F(action, GP_PLAIN)  \
    F(event, GP_DELTA) F(stream, GP_PLAIN)

/* A NCCL communicator that has this process's GPU `device` as its `rank` of `size`. `id` is the same
 * in every member, and 0 before NCCL 2.25. If `split_key` is set, the rank and size are those in the
 * communicator that it was split from, and the members are in the order of that key, then of rank.
 * Only imports have a `name`. */
#define GP_FIELDS_communicator(F)                                                       \
    F(id, GP_PLAIN) F(size, GP_PLAIN) F(device, GP_PLAIN) F(rank, GP_PLAIN)             \
    F(split_key, GP_PLAIN) F(name, GP_TEXT)

/* A thread calls a collective, a send or a receive, such as "ncclAllReduce". `bytes` is NCCL's count
 * times the element's size. `peer` is 1 + the root or the peer, or 0. `sequence` counts from 1 among
 * the communicator's collectives, or its sends to that peer, or its receives from it; 0 is unknown.
 * `place` counts from 0 between ncclGroupStart and ncclGroupEnd. Imports give the `correlation` of
 * the kernel. */
#define GP_FIELDS_collective(F)                                                         \
    F(time, GP_DELTA) F(thread, GP_DELTA) F(name, GP_TEXT) F(communicator, GP_PLAIN)    \
    F(sequence, GP_DELTA) F(bytes, GP_PLAIN) F(peer, GP_PLAIN) F(place, GP_PLAIN)       \
    F(correlation, GP_DELTA)

/* PyTorch's caching allocator, in the tenth of a second before `time`: the least and the most that
 * its tensors took, and what they took at the end; then the same two for what it had reserved. */
#define GP_FIELDS_tensor_level(F)                                                       \
    F(time, GP_DELTA) F(device, GP_PLAIN) F(lowest, GP_DELTA) F(highest, GP_DELTA)      \
    F(allocated, GP_DELTA) F(most_reserved, GP_DELTA) F(reserved, GP_DELTA)

/* That allocator at a peak, or else as it failed to give `requested` bytes to the stack `python`,
 * with `device_free` left on the card. `failures` is the total so far. `expandable` is set if it
 * uses expandable segments. The `tensors` rows of the same time and device say what was live. */
#define GP_FIELDS_tensor_snapshot(F)                                                    \
    F(time, GP_DELTA) F(device, GP_PLAIN) F(allocated, GP_PLAIN) F(reserved, GP_PLAIN)  \
    F(expandable, GP_PLAIN) F(failures, GP_PLAIN) F(requested, GP_PLAIN)                \
    F(device_free, GP_PLAIN) F(python, GP_SITE)

/* The live tensors from one stack, or from none that is known. `modules` are as in a `stack`, but
 * include those that were being constructed or moved. `backward` is set for autograd's threads, and
 * `recurs` if the stack has allocated again after one of its tensors was freed. */
#define GP_FIELDS_tensors(F)                                                            \
    F(time, GP_DELTA) F(device, GP_PLAIN) F(python, GP_SITE) F(modules, GP_SITE)        \
    F(backward, GP_PLAIN) F(recurs, GP_PLAIN) F(bytes, GP_PLAIN) F(count, GP_PLAIN)

/* All through the tenth of a second before `time`, that stack's tensors took `bytes` more than all
 * through any earlier one. `count` is how many were live at the end. */
#define GP_FIELDS_tensor_growth(F) GP_FIELDS_tensors(F)

/* The counters of the later passes. The first three are in thousandths: the use of the address unit
 * and of the load and store pipe, and the L2's hit rate. The rest are counts over the whole GPU:
 * warps' `instructions` and their active `threads`; instructions that are `requests` to the L1, and
 * its `writebacks` of global and local data to registers; shared memory's `wavefronts`, of which
 * `conflicts` are extra; the `sectors` looked up in the L1, its hits, and loads of local memory. */
#define GP_DETAILS(F)                                                                   \
    F(address, GP_PLAIN) F(load_store, GP_PLAIN) F(l2_hit_rate, GP_PLAIN)               \
    F(instructions, GP_PLAIN) F(threads, GP_PLAIN) F(requests, GP_PLAIN)                \
    F(writebacks, GP_PLAIN) F(wavefronts, GP_PLAIN) F(conflicts, GP_PLAIN)              \
    F(sectors, GP_PLAIN) F(l1_hits, GP_PLAIN) F(local_sectors, GP_PLAIN)

/* Like a `sample`. Bit N of `measured` is set if its pass has enum gp_detail N. */
#define GP_FIELDS_detail_sample(F)                                                      \
    F(end, GP_DELTA) F(duration, GP_PLAIN) F(device, GP_PLAIN) F(measured, GP_PLAIN)    \
    GP_DETAILS(F)

/* In the burst of PC sampling that ended at `time`, `count` samples found a warp of the kernel
 * `function` in the state `reason`, by CUPTI's name for it. The rest is of the instruction that the
 * warp was waiting for, or else was at: its enum gp_access, the bytes that it moves for a thread, and
 * its line. The kernel begins at `first_line` of that file, which had `file_size` bytes. */
#define GP_FIELDS_pc_sample(F)                                                          \
    F(time, GP_DELTA) F(device, GP_PLAIN) F(function, GP_TEXT) F(reason, GP_TEXT)       \
    F(count, GP_PLAIN) F(access, GP_PLAIN) F(width, GP_PLAIN) F(file, GP_TEXT)          \
    F(line, GP_PLAIN) F(first_line, GP_PLAIN) F(file_size, GP_PLAIN)

/* clang-format on */

enum gp_nvtx_action { GP_PUSH, GP_POP, GP_RANGE_START, GP_RANGE_END, GP_MARK };
enum gp_payload_type { GP_NO_PAYLOAD, GP_UNSIGNED, GP_SIGNED, GP_DOUBLE };
enum gp_subject { GP_THREAD_BY_OS, GP_THREAD_BY_NVTX, GP_STREAM_BY_NVTX, GP_CATEGORY };
enum gp_direction { GP_ELSEWHERE, GP_UPLOAD, GP_DOWNLOAD, GP_ON_DEVICE, GP_PEER, GP_ON_HOST };
enum gp_memory { GP_UNKNOWN_MEMORY, GP_PAGEABLE, GP_PINNED, GP_DEVICE_MEMORY, GP_MANAGED };
enum gp_overhead_cause { GP_BY_PROFILER, GP_BY_LOADING, GP_BY_FULL_QUEUE };

enum gp_dependency_action {
    GP_NO_DEPENDENCY,
    GP_EVENT_RECORDED,
    GP_STREAM_AWAITS_EVENT,
    GP_HOST_AWAITS_EVENT,
    GP_HOST_AWAITS_STREAM,
};

/* What an instruction does with memory. A generic access may be of any kind. */
enum gp_access {
    GP_UNKNOWN_ACCESS,
    GP_NO_ACCESS,
    GP_GLOBAL_LOAD,
    GP_GLOBAL_STORE,
    GP_GENERIC_ACCESS,
    GP_ATOMIC_ACCESS,
    GP_LOCAL_ACCESS,
    GP_SHARED_ACCESS,
    GP_ACCESSES
};

/* The first loses a thread's ranges, marks and stacks. The others lose calls and the GPU's work. */
enum gp_loss_cause { GP_QUEUE_FULL, GP_BUFFERS_FULL, GP_CUPTI_DROPPED, GP_CUPTI_FAILED };

#define GP_X(name, coding) GP_METRIC_##name,
enum gp_metric { GP_METRICS(GP_X) GP_METRIC_COUNT };
#undef GP_X

#define GP_X(name, coding) GP_DETAIL_##name,
enum gp_detail { GP_DETAILS(GP_X) GP_DETAIL_COUNT };
#undef GP_X

#define GP_X(name, role, key) GP_KIND_##name,
enum gp_kind { GP_KINDS(GP_X) GP_KIND_COUNT };
#undef GP_X

/* Every field is a uint64_t, so that a record can also be walked as an array of them. */
#define GP_MEMBER(name, coding) uint64_t name;
#define GP_X(name, role, key)       \
    struct gp_##name {              \
        GP_FIELDS_##name(GP_MEMBER) \
    };
GP_KINDS(GP_X)
GP_X(operation, , )
#undef GP_X
#undef GP_MEMBER

#define GP_MAX_FIELDS 24

struct gp_field {
    const char *name;
    enum gp_coding coding;
};

struct gp_schema {
    const char *name;
    enum gp_role role;
    unsigned key, count;
    struct gp_field fields[GP_MAX_FIELDS];
};

/* Each side defines its own copy: `const struct gp_schema gp_schemas[] = GP_SCHEMAS;` */
extern const struct gp_schema gp_schemas[GP_KIND_COUNT];

#define GP_FIELD_ENTRY(name, coding) {#name, coding},
#define GP_SCHEMA_ENTRY(name, role, key) \
    {#name, role, key, sizeof(struct gp_##name) / 8, {GP_FIELDS_##name(GP_FIELD_ENTRY)}},
#define GP_SCHEMAS                \
    {                             \
        GP_KINDS(GP_SCHEMA_ENTRY) \
    }

/* The kind that a reference other than GP_TEXT points at. */
static inline enum gp_kind gp_referent(enum gp_coding coding)
{
    return (enum gp_kind)(GP_KIND_shape + (coding - GP_SHAPE));
}

/* Its counters, indexed by enum gp_detail. */
static inline uint64_t *gp_sample_details(const struct gp_detail_sample *sample)
{
    return (uint64_t *)sample + offsetof(struct gp_detail_sample, address) / sizeof(uint64_t);
}

/* A sample's counters, indexed by enum gp_metric. */
static inline uint64_t *gp_sample_metrics(const struct gp_sample *sample)
{
    return (uint64_t *)sample + offsetof(struct gp_sample, sm) / sizeof(uint64_t);
}

#endif
