/* Constants that were fitted to measurements on a GPU, by architecture. */
#ifndef GP_CALIBRATION_H
#define GP_CALIBRATION_H

#include <gpuprobe/records.h>

/* What recording adds to an NVTX push and its pop, on a 2 GHz Xeon. */
#define GP_TRACED_RANGE_NS 100

struct gp_calibration {
    uint64_t major; /* of the compute capability */

    /* Counter samples from inside a kernel miss its start, its ramps and its drain, which Nsight
     * Compute's figures include. That comes to about this long at no throughput; half of it lies
     * outside the times that CUPTI gives. */
    double kernel_ramp_ns;

    /* What is left of a sampled throughput's error, however many samples there are. */
    double sampling_error;

    /* What is added to that when the samples are of similar shapes. */
    double pooling_error;

    /* The most that a launch takes to reach the GPU, and an asynchronous copy to return. */
    uint64_t delivery_ns;

    /* The pause between two kernels however they are launched, in a graph too. */
    uint64_t kernel_gap_ns;

    /* No unit gets up to speed in a kernel shorter than the first. A streaming kernel needs the
     * second, and a matrix product is bound by compute from the third on, or from the fourth if
     * its tiles are large. */
    double too_brief_ns, streaming_ns, large_product_ns, tiled_product_ns;
    double block_start_ns; /* the least time between the starts of two blocks on one SM */

    /* Shares of the published peaks, by an operator's shapes. From the first two on, counters call
     * a kernel bound by compute or by bandwidth. Under the last, of bandwidth, they call it bound
     * by latency, if it has few instructions for each byte. */
    double computed_compute, computed_bandwidth, computed_latency;
    double strided_bandwidth; /* for a kernel that works out an address for each element */
    double starved_product;   /* under this share of both peaks, one wave of any product waits */

    /* Likewise for a product on the tensor cores. It may be bound by compute from the first share
     * of the peak FLOP/s on. Under the second, of both peaks, it is bound by latency. */
    double busy_product, idle_product;

    /* What tracing adds on the host, for a trace that does not say: to a launch from C, to one from
     * Python, to one from Python under Nsight Systems or torch.profiler, and to a graph node. */
    double traced_launch_ns, traced_python_launch_ns, foreign_python_launch_ns, traced_node_ns;
    double traced_copy_ns; /* the same, to a small copy from C */

    /* The simulator's view of the same, for our own traces: a share of each call, our callbacks if
     * the trace does not give their time, and a share of the code between two calls from one length
     * up to another. */
    double traced_call_share, callback_ns;
    double traced_dispatch_share, warm_dispatch_ns, cold_dispatch_ns;

    /* What PyTorch's allocator adds to a launch while it reports to the recorder. */
    double tracked_tensor_ns;

    /* The shares of the peak FLOP/s that libraries' best kernels reach. */
    double fast_product, fused_attention;

    /* What tracing adds on the GPU, to an operation that was launched by itself and to a node. */
    double traced_gap_ns, traced_node_gap_ns;

    /* Under tracing: a launch call, from its end to its kernel's start on an idle GPU, the pause
     * between two kernels in a queue, and the most that a graph's launch takes for each node. */
    uint64_t launch_call_ns, launch_latency_ns, queued_gap_ns, slowest_node_launch_ns;

    uint64_t graph_launch_ns; /* untraced, whatever the graph's size */
    uint64_t queue_depth;     /* how many launches may be unfinished before the next one waits */
    double pinned_bytes_per_ns;
};

/* An architecture that has not been measured gets the constants of the first that was. */
const struct gp_calibration *gp_calibration_of(const struct gp_device *device);

#endif
