#include "output/json_parts.h"

#include <math.h>

void gp_put_communication(gp_json json, const struct gp_communication *communication)
{
    bool matched = communication->matched_ns;
    gp_json_whole(json, "kernel_ns", communication->kernel_ns);
    gp_json_whole(json, "matched_ns", communication->matched_ns);
    gp_json_maybe(json, "waiting_ns", matched, communication->waiting_ns);
    gp_json_maybe(json, "caused_ns", matched, communication->caused_ns);
}

static void put_rank(const struct gp_json_writer *w, const struct gp_rank *rank)
{
    gp_json json = w->json;
    gp_json_object(json, NULL);
    gp_put_process_key(json, rank->process);
    gp_json_text(json, "host", gp_process_meta(w->analysis, rank->process, "host"));
    gp_json_whole(json, "wall_ns", gp_process_wall(w->analysis, rank->process));
    gp_json_whole(json, "in_regions_ns", rank->process->in_regions_ns);
    gp_json_real(json, "step_ns", gp_mean_of(rank->process->step_ns));
    gp_json_whole(json, "work_ns", rank->working_ns);
    gp_json_real(json, "against_mean", rank->against_mean);
    gp_put_path(w, "worst_region", rank->worst);
    gp_json_real(json, "worst_excess_ns", rank->worst ? round(rank->excess_ns) : NAN);
    gp_put_split(json, "steady_split_ns", &rank->steady);
    gp_json_object(json, "communication");
    gp_put_communication(json, &rank->communication);
    gp_json_end_object(json);
    gp_json_end_object(json);
}

void gp_put_ranks(const struct gp_json_writer *w)
{
    gp_json json = w->json;
    const struct gp_analysis *analysis = w->analysis;
    gp_json_array(json, "ranks");
    GP_EACH (rank, analysis->ranks)
        put_rank(w, rank);
    gp_json_end_array(json);

    gp_json_object(json, "communication");
    gp_put_communication(json, &analysis->communication);
    gp_json_whole(json, "exposed_ns", analysis->steady.parts[GP_PART_COMMUNICATION]);
    if (analysis->straggler) {
        gp_json_object(json, "straggler");
        gp_put_process_key(json, analysis->straggler->process);
        gp_json_whole(json, "device", analysis->straggler->limits.id);
        gp_json_end_object(json);
    } else {
        gp_json_null(json, "straggler");
    }
    gp_json_end_object(json);
}
