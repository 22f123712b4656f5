/* What the outputs of `gpuprobe diff` are given. They render it, and work nothing out. */
#ifndef GP_DIFF_H
#define GP_DIFF_H

#include "output/published.h"
#include "output/report.h"
#include "rules/comparison/gate.h"
#include "rules/comparison/root_cause.h"

struct gp_diff {
    const struct gp_comparison *comparison;
    const struct gp_root_cause *cause;
    const char *names[GP_SIDES]; /* as the user gave them, made inert */
    double limit;                /* of the gate, or NaN */
    struct gp_gate gate;
    struct gp_screen screen;
    size_t top;
};

/* Each writes to the screen. It says why if it returns false. */
bool gp_write_diff_text(const struct gp_diff *diff);
bool gp_write_diff_markdown(const struct gp_diff *diff);
bool gp_write_diff_json(const struct gp_diff *diff);
bool gp_write_diff_html(const struct gp_diff *diff);

/* The tables that the JSON has, for the caller to free. It also has a list of texts. */
gp_table_types gp_diff_types(void);
#define GP_DIFF_CAVEATS "caveats"

#endif
