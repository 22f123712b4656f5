/* What the rules conclude: the verdict, and what is worth acting on. */
#ifndef GP_TABLES_FINDINGS_H
#define GP_TABLES_FINDINGS_H

#include "tables/incidents.h"
#include "tables/step_changes.h"
#include "tables/steps.h"
#include "tables/trust.h"

enum gp_class {
    GP_CLASS_UNKNOWN,
    GP_CLASS_OVERHEAD,
    GP_CLASS_HOST,
    GP_CLASS_TRANSFER,
    GP_CLASS_COMMUNICATION,
    GP_CLASS_COMPUTE,
    GP_CLASS_BANDWIDTH,
    GP_CLASS_CAPACITY,
    GP_CLASS_LATENCY
};

static const char *const gp_class_names[] = {"unknown",          "overhead",        "host",
                                             "transfer",         "communication",   "compute",
                                             "memory-bandwidth", "memory-capacity", "latency"};

/* clang-format off */
#define GP_VERDICT_ROW(C, V, I)                                                                \
    C(ENUM(gp_class), class)                                                                   \
    C(ENUM(gp_basis), basis)                                                                   \
    C(BUILT_TEXT, summary)                                                                     \
    C(ENUM(gp_incident_kind), failure) /* a hang or a fault, which leaves the class unknown */ \
    C(LINK(gp_steady_row), steady, GP_FLAT_ONLY)                                               \
    C(LINK(gp_steps_row), steps, GP_FLAT_ONLY)                                                 \
    C(LINK(gp_trust_row), trust, GP_FLAT_ONLY)                                                 \
    I(const char *, without_findings) /* why there are none, to follow a colon */
GP_ROW(gp_verdict_row, GP_VERDICT_ROW)
GP_TABLE(gp_verdict_row, "verdict", .single = true, .flat_layout =
    "class,basis,summary,steady_ns=steady_span_ns,busy=steady_busy,step_ns=steps_mean_ns,"
    "clean_end=trust_clean_end,dropped=trust_dropped,failure")

#define GP_FINDING(C, V, I)                                                                    \
    C(TEXT, id)                                                                                \
    C(TEXT, title)                                                                             \
    C(COUNT, gain_ns, GP_IF(has_gain)) /* the most that a fix can take off the steady state */ \
    C(REAL, gain_share, GP_IF(has_gain))                                                       \
    C(ENUM(gp_basis), basis)                                                                   \
    C(TEXT, subject) /* the kernel that it is about */                                         \
    C(BUILT_TEXT, evidence)                                                                    \
    C(BUILT_TEXT, advice)                                                                      \
    C(TEXT, next) /* what would bound the job after the fix */                                 \
    C(STACK, site)                                                                             \
    C(OBJECT(gp_example), example, GP_IF(example.process))                                     \
    C(TEXT, phase)                                                                             \
    C(REAL, phase_gain_share, GP_IF(has_gain))                                                 \
    C(COUNT, predicted_gain_ns, GP_IF(has_gain)) /* in the untraced run; at most `gain_ns` */  \
    C(COUNT, predicted_gain_low_ns, GP_IF(has_gain))                                           \
    C(COUNT, predicted_gain_high_ns, GP_IF(has_gain))                                          \
    C(REAL, predicted_gain_share, GP_IF(has_gain)) /* of the untraced time */                  \
    C(REAL, predicted_gain_low_share, GP_IF(has_gain))                                         \
    C(REAL, predicted_gain_high_share, GP_IF(has_gain))                                        \
    C(ROUNDED, predicted_step_ns) /* of its phase, if the fix was simulated */                 \
    C(TEXT, gain_note) /* the predicted gain in words, with what it is a share of */           \
    C(ROUNDED, smaller_fix_step_ns) /* after the lesser change that its advice ends with */    \
    I(gp_step_changes, smaller_fix)                                                            \
    I(double, untraced_step_ns)   /* of its phase, before the fix */                           \
    I(double, untraced_share)     /* of its phase's traced time */                             \
    I(double[GP_OUTLOOKS], excess_ns) /* what its changes take off a step past its bound */    \
    I(const struct gp_steps_row *, steps) /* of that phase */                                  \
    I(uint64_t, python) /* the stack with most of its cost, if that goes on into a library */  \
    I(enum gp_part, part) /* of the time, that its gain comes out of first */                  \
    I(gp_step_changes, changes) /* that its fix makes; see gp_rule_expect() */                 \
    I(bool, has_gain) /* a failure, or the threat of one, has none */
GP_ROW(gp_finding, GP_FINDING)
GP_TABLE(gp_finding, "findings", .flat_layout = "id,title,gain_ns,basis,subject,site,evidence,advice,phase,"
    "predicted_gain_ns")
/* clang-format on */

/* The one word that heads a report. */
static inline const char *gp_verdict_word(const struct gp_verdict_row *verdict)
{
    return verdict->failure ? gp_incident_kind_names[verdict->failure]
                            : gp_class_names[verdict->class];
}

#endif
