#include "sources/counters/metric_sets.h"

#include <fnmatch.h>

#define M(field, name)                                               \
    {                                                                \
        GP_METRIC_##field, name ".avg.pct_of_peak_sustained_elapsed" \
    }

#define GENERIC                                                                                   \
    M(dram, "dram__read_throughput"), M(dram, "dram__write_throughput"), M(l2, "lts__t_sectors"), \
        M(l1, "l1tex__data_pipe_lsu_wavefronts"), M(active, "sm__cycles_active"),                 \
        M(issue, "sm__inst_executed_realtime"),                                                   \
        M(tensor, "sm__pipe_tensor_cycles_active_realtime")

#define INTEGRATED                                                              \
    M(l2, "lts__t_sectors"), M(l1, "l1tex__data_pipe_lsu_wavefronts"),          \
        M(active, "sm__cycles_active"), M(issue, "sm__inst_executed_realtime"), \
        M(warps, "sm__warps_active_shader_cs_realtime")

#define BLACKWELL                                                                               \
    M(dram, "FBSP.TriageCompute.dram__throughput"), M(l2, "LTS.TriageCompute.lts__throughput"), \
        M(l1, "SM_A.TriageCompute.l1tex__throughput"),                                          \
        M(active, "TPC.TriageCompute.sm__cycles_active"),                                       \
        M(warps, "TPC.TriageCompute.tpc__warps_active_shader_cs_realtime"),                     \
        M(issue, "TPC.TriageCompute.sm__inst_executed_realtime"),                               \
        M(tensor, "TPC.TriageCompute.sm__pipe_tensor_cycles_active_realtime"),                  \
        M(fp32, "TPC.TriageCompute.sm__pipe_fma_cycles_active_realtime"),                       \
        M(alu, "TPC.TriageCompute.sm__inst_executed_pipe_alu_realtime"),                        \
        M(special, "SM_A.TriageCompute.sm__inst_executed_pipe_xu_realtime"),                    \
        M(shared, "SM_A.TriageCompute.l1tex__data_pipe_lsu_wavefronts_mem_shared")

/* tpc__warps_active_realtime looks like the metric for occupancy, but it doubles and wraps. */
static const struct gp_metric_set sets[] = {
    {"turing",
     "TU*",
     "",
     {
         M(sm, "SM.TriageA.sm__throughput"),
         M(dram, "FBPA.TriageA.dramc__throughput"),
         M(l2, "LTS.TriageA.lts__throughput"),
         M(l1, "SM.TriageA.l1tex__throughput"),
         M(active, "SM.TriageA.sm__cycles_active"),
         M(warps, "TPC.TriageA.tpc__warps_active_shader_cs_realtime"),
         M(issue, "SM.TriageA.sm__inst_executed_realtime"),
         M(fp32, "SM.TriageA.sm__inst_executed_pipe_fma_realtime"),
         M(alu, "SM.TriageA.sm__inst_executed_pipe_alu_realtime"),
         M(special, "SM.TriageA.sm__inst_executed_pipe_xu_realtime"),
         M(shared, "SM.TriageA.l1tex__data_pipe_lsu_wavefronts_mem_shared"),
     }},
    /* Here SM throughput would leave no room for the L1 or the tensor pipe. */
    {"ampere-ada",
     "@(GA10[2-7]|AD10?)",
     "",
     {
         M(dram, "FBSP.TriageAC.dramc__throughput"),
         M(l2, "LTS.TriageAC.lts__throughput"),
         M(l1, "SM_A.TriageAC.l1tex__throughput"),
         M(active, "SM_A.TriageAC.sm__cycles_active"),
         M(warps, "TPC.TriageAC.tpc__warps_active_shader_cs_realtime"),
         M(issue, "SM_A.TriageAC.sm__inst_executed_realtime"),
         M(tensor, "sm__pipe_tensor_cycles_active_realtime"),
         M(alu, "SM_A.TriageAC.sm__inst_executed_pipe_alu_realtime"),
         M(shared, "SM_A.TriageAC.l1tex__data_pipe_lsu_wavefronts_mem_shared_realtime"),
     }},
    {"hopper",
     "GH100",
     "GH100",
     {
         M(sm, "TriageCompute.sm__throughput"),
         M(dram, "FBSP.TriageCompute.dramc__throughput"),
         M(l2, "LTS.TriageCompute.lts__throughput"),
         M(l1, "SM_A.TriageCompute.l1tex__throughput"),
         M(active, "TPC.TriageCompute.sm__cycles_active"),
         M(warps, "TPC.TriageCompute.tpc__warps_active_shader_cs_realtime"),
         M(issue, "TPC.TriageCompute.sm__inst_executed_realtime"),
         M(tensor, "TPC.TriageCompute.sm__pipe_tensor_cycles_active_realtime"),
         M(fp64, "TPC.TriageCompute.sm__pipe_fp64_cycles_active_realtime"),
         M(fp32, "TPC.TriageCompute.sm__inst_executed_pipe_fma_realtime"),
         M(alu, "TPC.TriageCompute.sm__inst_executed_pipe_alu_realtime"),
         M(special, "SM_A.TriageCompute.sm__inst_executed_pipe_xu_realtime"),
         M(shared, "SM_A.TriageCompute.l1tex__data_pipe_lsu_wavefronts_mem_shared"),
     }},
    /* These share the system's memory, and have none of the usual counters for it. */
    {"jetson",
     "G[AB]10B",
     "",
     {INTEGRATED, M(tensor, "sm__pipe_tensor_cycles_active_realtime"),
      M(dram, "mcc__dram_throughput_op_read"), M(dram, "mcc__dram_throughput_op_write")}},
    {"gb10", "GB20B", "", {INTEGRATED}},
    {"blackwell",
     "GB10[02]",
     "",
     {BLACKWELL, M(sm, "TriageCompute.sm__throughput"),
      M(fp64, "TPC.TriageCompute.sm__pipe_fp64_cycles_active_realtime")}},
    {"blackwell-ultra", "GB11?", "", {BLACKWELL}},
    /* For chips with no triage group. These have no SM throughput as such, so the reader takes the
     * busiest pipe; each has as many pipes as fit in its one pass. */
    {"a100",
     "GA100",
     "",
     {
         GENERIC,
         M(warps, "sm__warps_active_shader_cs_realtime"),
         M(shared, "l1tex__data_pipe_lsu_wavefronts_mem_shared"),
         M(fp64, "sm__pipe_fp64_cycles_active"),
         M(fp32, "sm__inst_executed_pipe_fma_realtime"),
         M(alu, "sm__inst_executed_pipe_alu_realtime"),
     }},
    {"blackwell-rtx", "GB2*", "", {GENERIC, M(warps, "tpc__warps_active_shader_cs_realtime")}},
    {"generic",
     "*",
     "GH100",
     {
         GENERIC,
         M(warps, "sm__warps_active_shader_cs_realtime"),
         M(shared, "l1tex__data_pipe_lsu_wavefronts_mem_shared"),
         M(alu, "sm__inst_executed_pipe_alu_realtime"),
         M(special, "sm__inst_executed_pipe_xu_realtime"),
     }},
};

const struct gp_metric_set *gp_metric_set_for(const char *chip, bool generic)
{
    const struct gp_metric_set *set = sets, *last = &sets[sizeof sets / sizeof *sets - 1];
    while (set != last && (generic || fnmatch(set->chips, chip, FNM_EXTMATCH)))
        set++;
    return set;
}

#define SHARE(field, name)                                           \
    {                                                                \
        GP_DETAIL_##field, name ".avg.pct_of_peak_sustained_elapsed" \
    }
#define SUM(field, name)               \
    {                                  \
        GP_DETAIL_##field, name ".sum" \
    }

#define SECTORS                                                                    \
    SUM(sectors, "l1tex__t_sectors"), SUM(l1_hits, "l1tex__t_sectors_lookup_hit"), \
        SUM(local_sectors, "l1tex__t_sectors_pipe_lsu_mem_local_op_ld")

#define PIPES                                                             \
    SHARE(address, "smsp__inst_executed_pipe_adu"),                       \
        SUM(conflicts, "l1tex__data_bank_conflicts_pipe_lsu_mem_shared"), \
        SUM(wavefronts, "l1tex__data_pipe_lsu_wavefronts_mem_shared"),    \
        SUM(instructions, "sm__inst_executed_realtime"),                  \
        SUM(threads, "sm__thread_inst_executed_pred_on_realtime")

#define REQUESTS                                                \
    SHARE(load_store, "sm__inst_executed_pipe_l1tex_realtime"), \
        SUM(requests, "sm__inst_executed_pipe_l1tex_realtime")

/* The L1's tags and its data banks cannot be counted in one pass. */
static const struct gp_metric_set cache_sets[] = {
    {"hopper-cache",
     "GH100",
     "GH100",
     {SECTORS,
      {GP_DETAIL_l2_hit_rate, "LTS.TriageCompute.lts__average_t_sector_hit_rate_realtime.pct"}}},
    {"cache", "*", "", {SECTORS}},
};

static const struct gp_metric_set pipe_sets[] = {
    {"hopper-pipes",
     "GH100",
     "GH100",
     {PIPES, REQUESTS, SUM(writebacks, "l1tex__lsu_writeback_active_mem_lgds")}},
    {"blackwell-rtx-pipes", "GB2*", "", {PIPES}},
    {"pipes", "*", "", {PIPES, REQUESTS}},
};

const struct gp_metric_set *gp_detail_set_for(const char *chip, unsigned pass)
{
    const struct gp_metric_set *set = pass ? pipe_sets : cache_sets;
    while (fnmatch(set->chips, chip, FNM_EXTMATCH))
        set++;
    return set;
}

const char *gp_metric_in_old_cupti(const char *chip, const char *name)
{
    static const struct {
        const char *chips, *name, *substitute;
    } missing[] = {
        {"G[HB]100", "l1tex__t_sectors.sum", "SM_B.TriageCompute.l1tex__t_sectors.sum"},
        {"G[HB]100", "l1tex__t_sectors_lookup_hit.sum",
         "SM_B.TriageCompute.l1tex__t_sectors_lookup_hit.sum"},
        {"*", "lts__t_sectors.*"},
        {"*", "l1tex__t_sectors*"},
        {"*", "l1tex__data_bank_conflicts*"},
    };
    for (size_t i = 0; i < sizeof missing / sizeof *missing; i++)
        if (!fnmatch(missing[i].chips, chip, 0) && !fnmatch(missing[i].name, name, 0))
            return missing[i].substitute;
    return name;
}

bool gp_metric_set_checked(const struct gp_metric_set *set, const char *chip)
{
    return !fnmatch(set->checked, chip, FNM_EXTMATCH);
}
