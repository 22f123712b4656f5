#include "output/json_parts.h"

static void put_time(const struct gp_json_writer *w, const char *key, uint64_t time)
{
    if (time)
        gp_put_moment(w, key, time);
    else
        gp_json_null(w->json, key);
}

static void put_unfinished(const struct gp_json_writer *w, const struct gp_unfinished *kernel)
{
    gp_json json = w->json;
    gp_json_object(json, NULL);
    gp_json_text(json, "name", kernel->name);
    gp_json_whole(json, "count", kernel->count);
    gp_json_whole(json, "device", kernel->stream.device);
    gp_json_whole(json, "stream", kernel->stream.id);
    gp_json_bool(json, "leads", kernel->leads);
    put_time(w, "launched_ns", kernel->launched);
    put_time(w, "earliest_start_ns", kernel->earliest);
    put_time(w, "given_up_ns", kernel->given_up);
    put_time(w, "finished_by_ns", kernel->finished_by);
    gp_put_path(w, "region", kernel->region);
    gp_put_site(w, kernel->place, true);
    gp_json_bool(json, "site_is_of_another_launch", kernel->place && kernel->place_is_borrowed);
    gp_json_end_object(json);
}

static void put_wait(const struct gp_json_writer *w, const struct gp_wait *wait)
{
    gp_json_object(w->json, NULL);
    gp_json_whole(w->json, "thread", wait->thread);
    gp_put_id(w, "call", wait->call);
    put_time(w, "since_ns", wait->since);
    gp_put_id(w, "state", wait->state);
    gp_put_site(w, wait->place, true);
    gp_json_end_object(w->json);
}

static void put_incident(const struct gp_json_writer *w, const struct gp_process *process)
{
    gp_json json = w->json;
    const struct gp_incident *incident = &process->incident;
    gp_json_object(json, NULL);
    gp_json_text(json, "kind", gp_incident_names[incident->kind]);
    gp_put_process_key(json, process);
    gp_put_moment(w, "time_ns", incident->time);
    gp_json_maybe(json, "error", incident->error, incident->error);
    gp_put_owned(w, "error_text", incident->error ? gp_fault_words(incident->error) : NULL);
    gp_put_id(w, "call", incident->call);
    gp_put_site(w, incident->place, true);
    if (incident->last_finished) {
        gp_json_object(json, "last_finished");
        gp_json_text(json, "name", incident->last_finished->name);
        gp_json_whole(json, "stream", incident->last_stream);
        gp_put_moment(w, "end_ns", incident->last_end);
        gp_json_end_object(json);
    } else {
        gp_json_null(json, "last_finished");
    }
    gp_json_array(json, "unfinished");
    GP_EACH (kernel, incident->unfinished)
        put_unfinished(w, kernel);
    gp_json_end_array(json);
    gp_json_array(json, "threads");
    GP_EACH (wait, incident->waits)
        put_wait(w, wait);
    gp_json_end_array(json);
    gp_json_end_object(json);
}

void gp_put_incidents(const struct gp_json_writer *w)
{
    gp_json_array(w->json, "incidents");
    GP_EACH (process, w->analysis->processes)
        if ((*process)->incident.kind)
            put_incident(w, *process);
    gp_json_end_array(w->json);
}
