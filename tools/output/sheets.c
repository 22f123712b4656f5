#include "output/sheets.h"

#include "output/trust.h"

#define STATISTICS "count,total_ns,mean_ns,median_ns,p99_ns,min_ns,max_ns"
#define STATISTICS_OF(d)                                                                       \
    gp_whole((d)->count), gp_whole((d)->total), gp_real(gp_distribution_mean(d)),              \
        gp_real(gp_distribution_quantile(d, 0.5)), gp_real(gp_distribution_quantile(d, 0.99)), \
        gp_maybe((d)->count, (d)->min), gp_maybe((d)->count, (d)->max)

#define DEVICE "rank,pid,device"
#define DEVICE_OF(device)                                                      \
    gp_maybe((device)->process->rank >= 0, (uint64_t)(device)->process->rank), \
        gp_whole((device)->process->input->pid), gp_whole((device)->limits.id)

static struct gp_value text_of(const struct gp_report *report, uint64_t id)
{
    return gp_string(id ? gp_text(report->analysis, id) : NULL);
}

static struct gp_value site_of(const struct gp_place *place)
{
    return gp_string(place ? place->text : NULL);
}

static void fill_verdict(const struct gp_report *report, const struct gp_rows_out *out)
{
    const struct gp_analysis *analysis = report->analysis;
    const struct gp_verdict *verdict = &analysis->verdict;
    GP_ROW(out, gp_string(gp_class_names[verdict->class]),
           gp_string(gp_basis_names[verdict->basis]), gp_string(verdict->summary),
           gp_whole(gp_steady_span(analysis)),
           gp_real(gp_ratio(GP_BUSY(&analysis->steady), GP_OBSERVED(&analysis->steady))),
           gp_real(gp_distribution_mean(&analysis->steps.times)),
           gp_whole(analysis->trust.clean_end), gp_whole(analysis->trust.dropped));
}

static void fill_findings(const struct gp_report *report, const struct gp_rows_out *out)
{
    GP_EACH (finding, *report->findings)
        GP_ROW(out, gp_string(finding->id), gp_string(finding->title),
               gp_maybe(!finding->failure, finding->gain_ns),
               gp_string(gp_basis_names[finding->basis]), gp_string(finding->subject),
               site_of(finding->place), gp_string(finding->evidence), gp_string(finding->advice));
}

static void fill_caveats(const struct gp_report *report, const struct gp_rows_out *out)
{
    gp_caveats caveats = gp_caveats_of(report->analysis);
    GP_EACH (caveat, caveats)
        GP_ROW(out, gp_string(*caveat));
    gp_caveats_free(&caveats);
}

static void fill_devices(const struct gp_report *report, const struct gp_rows_out *out)
{
    GP_EACH (each, report->analysis->devices) {
        const struct gp_device_use *device = *each;
        GP_ROW(out, DEVICE_OF(device), text_of(report, device->limits.name),
               text_of(report, device->limits.uuid), gp_whole(device->last - device->first),
               gp_whole(GP_BUSY(&device->whole)), gp_whole(GP_IDLE(&device->whole)),
               gp_whole(device->communication_ns), gp_real(gp_hidden_communication(device)),
               gp_maybe(device->memory.peak, device->memory.peak));
    }
}

static void fill_split(const struct gp_report *report, const struct gp_rows_out *out)
{
    GP_EACH (device, report->analysis->devices)
        for (int part = 0; part < GP_PART_COUNT; part++)
            GP_ROW(out, DEVICE_OF(*device), gp_string(gp_part_names[part].key),
                   gp_whole((*device)->whole.parts[part]), gp_whole((*device)->steady.parts[part]));
}

static void fill_kernels(const struct gp_report *report, const struct gp_rows_out *out)
{
    GP_EACH (each, report->analysis->kernels) {
        const struct gp_kernel_row *row = *each;
        const struct gp_shape *shape = &row->shape;
        GP_ROW(out, gp_whole(row->index), gp_string(row->full_name), gp_string(row->name),
               STATISTICS_OF(&row->durations), gp_string(gp_bound_names[row->bound]),
               gp_string(gp_basis_names[row->basis]), gp_real(row->compute), gp_real(row->memory),
               gp_real(row->occupancy.theoretical), gp_real(row->achieved),
               gp_string(row->occupancy.known ? gp_limiter_names[row->occupancy.limiter] : NULL),
               gp_whole(shape->grid_x), gp_whole(shape->grid_y), gp_whole(shape->grid_z),
               gp_whole(shape->block_x), gp_whole(shape->block_y), gp_whole(shape->block_z),
               gp_whole(shape->registers), gp_whole(gp_shape_shared(shape)), site_of(row->place));
    }
}

static void fill_regions(const struct gp_report *report, const struct gp_rows_out *out)
{
    GP_EACH (each, report->analysis->regions) {
        const struct gp_region *region = *each;
        const struct gp_rank *slowest = region->balance.slowest;
        char *path = gp_region_path(report->analysis, region);
        GP_ROW(out, gp_string(path), text_of(report, region->name),
               STATISTICS_OF(&region->durations), gp_whole(region->own_ns),
               gp_whole(region->totals.gpu_ns), gp_whole(region->totals.operations),
               gp_maybe(slowest, slowest ? (uint64_t)slowest->rank : 0),
               gp_real(region->balance.imbalance));
        free(path);
    }
}

const struct gp_sheet gp_sheets[] = {
    {"kernels",
     "id,name,short_name," STATISTICS ",bound,basis,sm_throughput,memory_throughput,"
     "theoretical_occupancy,achieved_occupancy,limiter,grid_x,grid_y,grid_z,block_x,block_y,"
     "block_z,registers,shared_bytes,site",
     fill_kernels},
    {"regions", "path,name," STATISTICS ",own_ns,gpu_ns,operations,slowest_rank,imbalance",
     fill_regions},
    {"devices",
     DEVICE ",name,uuid,span_ns,busy_ns,idle_ns,communication_ns,communication_overlap,peak_bytes",
     fill_devices},
    {"split", DEVICE ",part,total_ns,steady_ns", fill_split},
    {"verdict", "class,basis,summary,steady_ns,busy,step_ns,clean_end,dropped", fill_verdict},
    {"findings", "id,title,gain_ns,basis,subject,site,evidence,advice", fill_findings},
    {"caveats", "text", fill_caveats},
    {0},
};
