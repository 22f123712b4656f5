/* An analyzer turns resolved events into tables. It is one file with private state, and one line in
 * list.c. It calls no other analyzer: figures that need two of them are joined in analysis/.
 *
 * Each process gets a state of its own, perhaps on another thread than its neighbours'. Those are
 * merged, in the order of the processes, into a state that is given no events and is then finished.
 */
#ifndef GP_ANALYZER_H
#define GP_ANALYZER_H

#include "base/containers/indexed.h"
#include "tables/types/terms.h"

struct gp_analyzer {
    uint64_t events; /* the kinds that it takes, a GP_ON() each */

    /* It has a state for each phase. An event then comes once for each stretch that it touches, and
     * the analyzer takes the part of it that lies there. Otherwise an event comes once. */
    bool by_phase;

    void *(*create)(const struct gp_job *job);
    void (*event)(void *state, const struct gp_event *event, const struct gp_stretch *stretch);

    /* May take whatever it likes from `part`, which is then destroyed. */
    void (*merge)(void *state, void *part);

    /* Adds its tables. Their rows last until the state is destroyed. */
    void (*finish)(void *state, gp_result_tables *tables);
    void (*destroy)(void *state);
};

#endif
