#include "hardware/calibration.h"

#include "base/memory.h"

static const struct gp_calibration calibrations[] = {
    /* Hopper: an H100 80GB HBM3 with driver 580 and CUDA 13.0, against Nsight Compute 2025.3. */
    {.major = 9,
     .kernel_ramp_ns = 4500,
     .sampling_error = 0.025,
     .pooling_error = 0.035,
     .delivery_ns = 25000,
     .kernel_gap_ns = 700,
     /* Three gathers of 0.2 to 1.4 million blocks of one warp were within 1% of this. */
     .block_start_ns = 80,
     .too_brief_ns = 10000,
     .streaming_ns = 15000,
     .large_product_ns = 150000,
     .tiled_product_ns = 45000,
     .busy_product = 0.56,
     .fast_product = 0.7,
     .fused_attention = 0.45,
     .idle_product = 0.45,
     .computed_compute = 0.68,
     .computed_bandwidth = 0.62,
     .strided_bandwidth = 0.7,
     .starved_product = 0.2,
     .computed_latency = 0.585,
     .traced_launch_ns = 2400,
     /* Between 3.2 us for tiny eager operators and 5.8 us for a language model's generation. */
     .traced_python_launch_ns = 4500,
     .foreign_python_launch_ns = 5700,
     .traced_node_ns = 1300,
     /* From one run of samples/cuda/tiny_copies.cu. */
     .traced_copy_ns = 900,
     /* Bare CUPTI's share of an empty launch. The rest are from the two launch_bound samples, and
      * one run of a language model's generation. */
     .traced_call_share = 0.33,
     .callback_ns = 500,
     .tracked_tensor_ns = 300,
     .traced_dispatch_share = 0.28,
     .warm_dispatch_ns = 4500,
     .cold_dispatch_ns = 50000,
     .traced_gap_ns = 300,
     .traced_node_gap_ns = 150,
     .launch_call_ns = 5000,
     .launch_latency_ns = 2000,
     .queued_gap_ns = 1200,
     .slowest_node_launch_ns = 2000,
     .graph_launch_ns = 10000,
     .queue_depth = 1024,
     /* Over PCIe 5. */
     .pinned_bytes_per_ns = 45},
};

const struct gp_calibration *gp_calibration_of(const struct gp_device *device)
{
    for (size_t i = 0; i < GP_COUNT(calibrations); i++)
        if (calibrations[i].major == device->major)
            return &calibrations[i];
    return calibrations;
}
