/* Cuts the time of a block into pieces, by the loops that its kernels belong to. It sets warm-up
 * and checkpoints apart. */
#ifndef GP_PIECES_H
#define GP_PIECES_H

#include "prescan/loops/loop.h"

/* Iterations of one loop in a row, or what lies between such. It ends where the next one begins. */
struct gp_piece {
    struct gp_phase_span span; /* its phase is not known yet */
    enum { GP_OF_ITS_LOOP, GP_WARMS_UP, GP_SAVES } role;
    const struct gp_loop *loop; /* or NULL */
    struct gp_contents contents;
};

struct gp_pieces {
    struct gp_process *process; /* which gets the steps' times */
    struct gp_catalog *catalog;
    GP_LIST(struct gp_piece) list;
    bool has_beginning; /* the first kernels are the program's first */
    bool may_warm_up;   /* they may be, for all that is known */
    bool model_has_run;
};

/* Adds the kernels before `count`. `loops` are by their numbers, less one. */
void gp_pieces_add(struct gp_pieces *pieces, struct gp_loop *loops, struct gp_slice block,
                   size_t count);

/* Adds what followed the last kernel. */
void gp_pieces_end(struct gp_pieces *pieces, const struct gp_sequenced *after_last);

/* Makes one step of all of a span that has none. */
void gp_pieces_time_whole(struct gp_pieces *pieces, struct gp_phase_span *span);

#endif
