/* A time before and after, and whether it changed by more than noise. */
#ifndef GP_CHANGE_H
#define GP_CHANGE_H

#include "tables/steps.h"

enum { GP_BEFORE, GP_AFTER, GP_SIDES };

/* GP_UNJUDGED: there are too few repeats to tell a change from noise. */
enum gp_judgement { GP_UNJUDGED, GP_NOISE, GP_FASTER, GP_SLOWER };
extern const char *const gp_judgement_names[];

enum { GP_FEWEST_REPEATS = 3 };

struct gp_change {
    double ns[GP_SIDES];
    double share;   /* after over before, less 1 */
    double scatter; /* two standard errors, as a share */
    double margin;  /* the share that noise could explain */
    enum gp_judgement judgement;
    bool by_mean; /* of steps: it is that of their mean without the slowest, and not the median */
};

/* Completes a change whose times are set. It counts once it passes two standard errors and `noise`.
 */
void gp_change_judge(struct gp_change *change, const double errors[GP_SIDES], double noise);

/* By the median. Slow steps that recur do not move it, so it is by the mean where that alone shows
 * a slowdown. One outlier moves neither. */
struct gp_change gp_change_of_steps(const struct gp_steps_row *before,
                                    const struct gp_steps_row *after, double noise);

#endif
