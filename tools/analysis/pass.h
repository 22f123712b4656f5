/* The working state of the main pass, which the parts of the analysis share. It is theirs alone:
 * rules and outputs see only results.h. Each part has a section here and a file of its own. */
#ifndef GP_PASS_H
#define GP_PASS_H

#include "analysis/observer.h"
#include "analysis/survey.h"

/* Launches are remembered by the low bits of their correlation id. */
#define GP_LAUNCH_SLOTS (1 << 17)

/* A call, and what was open on the host when it was made. */
struct gp_launch {
    uint64_t start, end;
    struct gp_host_thread *thread; /* NULL while only its stack has come */
    struct gp_region *region;
    struct gp_place *place;
    struct gp_call_row *row;
    uint64_t bytes;
    uint64_t range; /* the number of the one that was open */
    uint32_t python, correlation, step, capture;
    uint32_t selection; /* which instance of --range it lies in, or 0 */
    bool claimed, touched;
    bool borrowed; /* its region is another thread's */
    bool in_pause; /* made while capture was being switched */
    bool served;   /* an operation of its has been seen */
};

struct gp_span {
    uint64_t start, end;
    uint64_t what; /* a correlation id, a cause or a state, by the history that it is in */
    struct gp_call_row *row;
};

/* Spans in the order of their starts, kept while a gap that is still open may need them. */
struct gp_history {
    GP_LIST(struct gp_span) spans;
    size_t first;
};

struct gp_live_range {
    struct gp_region *region;
    uint64_t start, id, domain, number, parent;
    bool pushed;
    bool selected, counted; /* it is the one that --range names; it is that or lies inside it */
    uint64_t name;
    bool shown; /* the observer saw it open, and so must see it close */
};

struct gp_host_thread {
    uint32_t id;
    struct gp_thread_use *use;
    struct gp_history calls, overheads;
    GP_LIST(struct gp_live_range) ranges;
    uint64_t ranges_changed, paused_at_change;
    GP_LIST(struct gp_stack) range_stacks; /* for ranges that are about to open */
    struct gp_stack entered;               /* the latest stack of a call */
    struct gp_span last_sync;
    unsigned selected_depth;
    bool has_selected;
    uint64_t device; /* that it last allocated on */
    uint64_t state, state_since;
    bool blocked;
    UT_hash_handle hh;
};

/* An operation that may still be running. */
struct gp_running {
    uint64_t start, end;
    struct gp_kernel_row *kernel;
    struct gp_region *region;
};

struct gp_device_state {
    struct gp_device_use *use;
    uint64_t cursor, until[GP_FIRST_IDLE]; /* time is accounted for up to the cursor */
    uint64_t blind_until; /* an operation whose end is not known may run until then */
    uint32_t selection, capture;
    struct gp_stream_use *last_stream;
    enum gp_cost copy_cost; /* what the running copy is charged to, or 0 */
    struct gp_place *copy_place;
    struct gp_running latest, before; /* the two that end last */
    GP_LIST(struct gp_kernel_row *) row_of_shape;
    struct gp_live_allocation *live;
    struct gp_live_holder *holders;
    bool suspect; /* the last sample showed work that was not ours */
    bool peak_is_pending, recovered;
    uint64_t untracked_bytes, reading_time, memory_changed, launches_at_failure;
};

/* What is known of a range by its name alone. */
struct gp_name_facts {
    uint64_t step_key, region_name;
    uint64_t domain; /* in which `selected` holds */
    bool selected;
};

struct gp_place_costs {
    struct gp_place *place;
    struct gp_tally costs[GP_COST_COUNT];
    struct gp_vote votes[GP_COST_COUNT];
};

struct gp_waited_for {
    struct gp_device_use *device;
    uint64_t ns;
};

/* Each process is walked on its own, into a part that is then folded into the whole. While it is,
 * it writes only to that part, to its process, and to the catalog and the places, which lock. */
struct gp_pass {
    struct gp_analysis *analysis, part;
    struct gp_observer observer;
    const struct gp_analysis *finished; /* when there is an observer */
    struct gp_launch *launches;
    struct gp_stack_place *stack_places;
    GP_LIST(struct gp_place_costs) place_costs; /* by the places' index */
    GP_LIST(struct gp_waited_for) waited_for;
    GP_LIST(struct gp_name_facts) name_facts;
    bool range_found, failed;

    struct gp_walk {
        struct gp_process *process;
        uint64_t steady_from, steady_to, now;
        struct gp_host_thread *threads, *recent_thread;
        GP_LIST(struct gp_host_thread *) threads_in_ranges;
        struct gp_coverage in_regions;
        uint64_t ranges, open_ranges;
        bool showing; /* ranges to the observer */
        uint32_t selection, selected_ranges;
        GP_LIST(struct gp_device_state *) devices;
        GP_LIST(struct gp_stream_use *) stream_of_id;
        uint64_t streams;
        struct gp_history blocked; /* when every thread that feeds the GPU was */
        unsigned sampled_threads, running_threads;
        uint32_t host_step, device_step, step_capture;
        struct gp_step step;
        const struct gp_device_state *step_device;

        struct gp_pause pause; /* the latest of `pauses` */
        uint32_t pauses;
        uint64_t paused_before;
        struct gp_capture {
            uint32_t number;
            bool has_kernels;
            uint64_t launches;
        } captures[64]; /* the latest stretches, by gp_capture_at() */

        struct gp_stall stall; /* the latest */
        uint64_t synchronised; /* the correlation id of the latest that succeeded */
        uint64_t synchronised_at;
        struct {
            struct gp_kernel_row *row;
            uint64_t end, stream;
        } last_kernel;
    } walk;
};

/* For a time that is not before the latest pause. */
static inline bool gp_is_paused(const struct gp_pass *pass, uint64_t time)
{
    return time < pass->walk.pause.end;
}

/* Which stretch of capture a time lies in or follows. */
static inline uint32_t gp_capture_at(const struct gp_pass *pass, uint64_t time)
{
    return pass->walk.pauses - gp_is_paused(pass, time);
}

/* How long capture has been off for, up to a time that is not before the latest pause. */
static inline uint64_t gp_paused_until(const struct gp_pass *pass, uint64_t time)
{
    return pass->walk.paused_before +
           gp_overlap(pass->walk.pause.start, pass->walk.pause.end, 0, time);
}

static inline bool gp_is_selected(const struct gp_pass *pass, uint64_t time)
{
    return time >= pass->analysis->from && time < pass->analysis->to;
}

static inline bool gp_is_steady(const struct gp_pass *pass, uint64_t time)
{
    return time >= pass->walk.steady_from && time < pass->walk.steady_to;
}

static inline uint64_t gp_steady_part(const struct gp_pass *pass, uint64_t start, uint64_t end)
{
    return gp_overlap(start, end, pass->walk.steady_from, pass->walk.steady_to);
}

/* Adds steady time to a cost, in all and at the place if there is one. */
static inline void gp_tally_add(struct gp_pass *pass, enum gp_cost cost, struct gp_place *place,
                                uint64_t ns, uint64_t count)
{
    pass->analysis->costs[cost].ns += ns;
    pass->analysis->costs[cost].count += count;
    if (ns > pass->analysis->examples[cost].ns)
        pass->analysis->examples[cost] =
            (struct gp_example){pass->walk.process, pass->walk.now, ns};
    if (place) {
        struct gp_place_costs *own = GP_AT(pass->place_costs, place->index);
        own->place = place;
        own->costs[cost].ns += ns;
        own->costs[cost].count += count;
    }
}

/* The same, for one occurrence, if it took any time. */
static inline void gp_charge(struct gp_pass *pass, enum gp_cost cost, struct gp_place *place,
                             uint64_t ns)
{
    if (ns)
        gp_tally_add(pass, cost, place, ns, 1);
}

static inline void gp_vote_cast(struct gp_vote *vote, struct gp_vote more)
{
    if (more.python == vote->python)
        vote->lead += more.lead;
    else if (more.lead <= vote->lead)
        vote->lead -= more.lead;
    else
        *vote = (struct gp_vote){more.python, more.lead - vote->lead};
}

/* Notes which of the stacks that lead through its place a call had, for time just charged there. */
static inline void gp_vote(struct gp_pass *pass, enum gp_cost cost, const struct gp_launch *launch,
                           uint64_t ns)
{
    if (launch && launch->python && launch->place)
        gp_vote_cast(&GP_AT(pass->place_costs, launch->place->index)->votes[cost],
                     (struct gp_vote){launch->python, ns});
}

/* walk.c and fold.c. The part takes its times and options from `blank`, which nothing may change
 * meanwhile. With an observer, `whole` must be finished. */
struct gp_pass *gp_pass_walk(const struct gp_analysis *blank, const struct gp_analysis *whole,
                             struct gp_process *process, const struct gp_observer *observer);
void gp_pass_fold(struct gp_pass *pass, struct gp_analysis *whole);
void gp_pass_free(struct gp_pass *pass);

/* timeline.c */
void gp_timeline_plan(struct gp_analysis *analysis);
void gp_track_cover(const struct gp_analysis *analysis, struct gp_track *track, uint64_t start,
                    uint64_t end);
void gp_track_free(struct gp_track *track);

/* host.c: threads, their calls and their states */
struct gp_host_thread *gp_host_thread(struct gp_pass *pass, uint64_t id);
struct gp_launch *gp_host_launch(struct gp_pass *pass, uint64_t correlation); /* or NULL */
void gp_host_call(struct gp_pass *pass, const struct gp_call *call);
void gp_host_stack(struct gp_pass *pass, const struct gp_stack *stack);
void gp_host_overhead(struct gp_pass *pass, const struct gp_overhead *overhead);
void gp_host_state(struct gp_pass *pass, const struct gp_thread_state *state);
void gp_host_end_process(struct gp_pass *pass);
struct gp_call_row *gp_call_row(struct gp_analysis *analysis, uint64_t name);
void gp_calls_end(struct gp_analysis *analysis);
void gp_state_time_add(gp_state_times *states, uint64_t state, uint64_t ns);

/* places.c */
struct gp_place *gp_place_of(struct gp_pass *pass, const struct gp_stack *stack);
struct gp_place_book *gp_places_new(void);
void gp_places_end_process(struct gp_pass *pass);
void gp_places_end(struct gp_analysis *analysis);
void gp_places_free(struct gp_place_book *book);

/* regions.c */
void gp_regions_event(struct gp_pass *pass, const struct gp_nvtx *event);
void gp_regions_locate(struct gp_pass *pass, struct gp_host_thread *thread,
                       struct gp_launch *launch);
void gp_regions_end_process(struct gp_pass *pass);

/* tree.c */
struct gp_region *gp_tree_region(struct gp_analysis *analysis, struct gp_region *parent,
                                 uint64_t name, uint64_t domain);
const struct gp_region *gp_tree_finished(const struct gp_pass *pass, struct gp_region *region);
void gp_tree_fold(struct gp_analysis *whole, struct gp_analysis *part,
                  const struct gp_process *process);
void gp_tree_end(struct gp_analysis *analysis);

/* devices.c: operations, and the split of each device's time */
struct gp_device_state *gp_device_state(struct gp_pass *pass, uint64_t id);
void gp_devices_operation(struct gp_pass *pass, enum gp_kind kind,
                          const struct gp_operation *operation);
void gp_devices_account(struct gp_pass *pass, struct gp_device_state *device, enum gp_cost part,
                        uint64_t start, uint64_t end);
void gp_devices_end_process(struct gp_pass *pass);

/* idle.c: explains the gap before an operation, and returns the steady overhead in it */
uint64_t gp_idle_explain(struct gp_pass *pass, struct gp_device_state *device, uint64_t start,
                         uint64_t end, const struct gp_launch *launch, struct gp_place *place,
                         bool eager_kernel);
void gp_gap_keep_if_long(struct gp_analysis *analysis, struct gp_gap gap);

/* communication.c */
void gp_communication_kernel(struct gp_pass *pass, struct gp_device_use *device,
                             const struct gp_kernel_row *row, const struct gp_operation *kernel);

/* pauses.c. It is told of each kernel's launch that succeeds, and of each kernel. */
void gp_pauses_add(struct gp_pass *pass, const struct gp_pause *pause);
void gp_pauses_launch(struct gp_pass *pass, const struct gp_launch *launch);
void gp_pauses_kernel(struct gp_pass *pass, uint64_t correlation);
/* Whether a stretch of capture that follows a pause has had launches, and no kernel yet. */
bool gp_pauses_await_kernels(struct gp_pass *pass, uint32_t number);
void gp_pauses_end_process(struct gp_pass *pass);

/* incident.c. It is told of each synchronisation that succeeds, and after a stall of each
 * operation.
 */
void gp_incident_stall(struct gp_pass *pass, const struct gp_stall *stall);
void gp_incident_untimed(struct gp_pass *pass, const struct gp_untimed *untimed);
void gp_incident_sync(struct gp_pass *pass, struct gp_host_thread *thread, struct gp_span call);
void gp_incident_operation(struct gp_pass *pass, const struct gp_stream *stream, uint64_t start);
void gp_incident_end_process(struct gp_pass *pass);

/* steps.c */
void gp_steps_range(struct gp_pass *pass, uint64_t time);
void gp_steps_operation(struct gp_pass *pass, const struct gp_device_state *device, uint64_t time,
                        const struct gp_launch *launch, uint64_t shape);
void gp_steps_fold(struct gp_analysis *whole, struct gp_analysis *part, struct gp_process *process);

/* kernels.c */
struct gp_kernel_row *gp_kernels_row(struct gp_pass *pass, struct gp_device_state *device,
                                     const struct gp_kernel *kernel);
void gp_kernels_fold(struct gp_analysis *whole, struct gp_analysis *part);
void gp_kernels_end(struct gp_analysis *analysis);

/* samples.c: lays counter samples over kernels */
struct gp_stratum {
    int size;
    uint64_t total_ns, launches;
    struct gp_sums {
        uint64_t count;
        double weight, metrics[GP_METRIC_COUNT];
    } inside, edges; /* samples wholly inside a launch, and those that hold a part of one */
    double squares, warps, active;
};
void gp_samples_launch(struct gp_kernel_row *row, uint64_t duration);
void gp_samples_add(struct gp_pass *pass, const struct gp_sample *sample);
void gp_samples_fold(struct gp_kernel_row *row, const struct gp_kernel_row *more);
void gp_samples_conclude(struct gp_kernel_row *row);

/* memory.c */
void gp_memory_allocation(struct gp_pass *pass, const struct gp_allocation *allocation);
void gp_memory_failure(struct gp_pass *pass, const struct gp_launch *launch);
void gp_memory_migration(struct gp_pass *pass, const struct gp_migration *migration);
void gp_memory_reading(struct gp_pass *pass, struct gp_device_state *device,
                       const struct gp_telemetry *reading);
void gp_memory_end_device(struct gp_pass *pass, struct gp_device_state *device);

/* readings.c */
void gp_readings_add(struct gp_pass *pass, const struct gp_telemetry *reading);

#endif
