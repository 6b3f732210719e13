/* A review: the changes that a template's history supports, and those that it holds back. */
#pragma once

#include "review/decide/proposal_id.h"
#include "review/forecast/forecast.h"
#include "review/narrow/grant_removal.h"
#include "review/usage/usage.h"

enum change_type {
    CHANGE_REVOKE,
    CHANGE_NARROW,
    CHANGE_WIDEN,
    /* These are only ever alternatives. */
    CHANGE_REQUIRE_APPROVAL,
    CHANGE_DROP_APPROVAL,
    CHANGE_RETIRE,
};

/* Why a change is not proposed. For each type of change, the first that applies is given.
 * narrow/revoke.c and then forecast/budget.c decide them for revocations and narrowings. For
 * widenings, the top of widen/widen.c lists each reason and where it is decided. */
enum withholding {
    WITHHELD_REJECTED,                  /* a person rejected the proposal */
    WITHHELD_KEPT,                      /* the grant is marked `keep` */
    WITHHELD_PERIODIC,                  /* observed for less than the grant's period */
    WITHHELD_USED_IN_FAILED_RUNS,       /* used, though in no successful run */
    WITHHELD_COVERAGE_GAP,              /* too few runs, once those with gaps are excluded */
    WITHHELD_RATCHET,                   /* denied by a ratchet, or after one */
    WITHHELD_AUTHORITY,                 /* the principal lacks the authority */
    WITHHELD_OUTSIDE_TASK_DEFINITION,   /* not `eligible`, or would bypass another grant */
    WITHHELD_TOO_FEW_RUNS,              /* too little evidence */
    WITHHELD_TOO_SHORT,                 /* observed for too few days */
    WITHHELD_LIKELY_NEEDED,             /* see narrow/likely_need.h; or a replay broke a run */
    WITHHELD_UNSETTLED,                 /* over the budget, because the work is still changing */
    WITHHELD_OVER_BUDGET,               /* it would take the forecast past --max-break */
    WITHHELD_CONCENTRATED,              /* the denials come from one or two principals */
    WITHHELD_FOLLOWS_UNTRUSTED_CONTENT, /* the denials may come from prompt injection */
    WITHHELD_NOT_CORRELATED,            /* denied runs do not fail significantly more often */
};

struct proposal {
    char key[PROPOSAL_KEY_DIGITS + 1]; /* its id under the default options */
    enum change_type type;
    json_t
        *grant; /* the grant to revoke, to add, or to replace the one with its id; {} to retire */
    const struct grant *eligible; /* the entry that a widening stays inside */
    const struct run_count *evidence;
    json_t *figures;    /* more keys for the evidence, or NULL */
    json_t *facts;      /* more keys for the proposal itself, or NULL */
    char *summary;      /* the evidence in a sentence, for a person */
    bool is_supported;  /* by a decision */
    json_t *simulation; /* NULL until it has been replayed */
    struct grant_removal removals[REMOVALS_MAX];
    size_t removal_count;
};

struct withheld {
    enum change_type type;
    enum withholding reason;
    const struct grant *grant;   /* of a revocation or a narrowing */
    const struct denial *denial; /* of a widening */
    const struct run_count *evidence;
    json_t *figures; /* more keys for the evidence, or NULL */
    char *detail;    /* the reason with its figures, for a person */
};

/* Borrows from the usage. */
struct review {
    const struct usage *usage;
    struct review_options options;
    int64_t now;
    /* No change breaks a larger share of runs: in unsettled work, of those with new needs. */
    double most_broken;
    int64_t last_reviewed;    /* when a person last decided or attested; INT64_MIN if never */
    struct forecast forecast; /* of changing nothing; see review_forecast() */
    GArray *alternatives;     /* struct proposal */
    GArray *proposals;        /* struct proposal */
    GArray *withheld;         /* struct withheld */
    json_t *information;      /* further keys of the JSON result, besides the changes */
    const char *log_folder;   /* for the commands that it offers; NULL if they need no --log */
};

/* A `struct review` of each template, in order. They take earlier decisions into account, which are
 * a GArray of `struct decision_record` for each template's name. */
GPtrArray *reviews_new(const struct usages *usages, GHashTable *decisions, int64_t now);

/* Whether it cannot be applied until the resource's owner consents. */
static inline bool proposal_needs_owner(const struct proposal *proposal)
{
    return proposal->type == CHANGE_WIDEN && !proposal->eligible->supported_by &&
           !proposal->is_supported;
}

static inline const char *proposal_grant_id(const struct proposal *proposal)
{
    return json_text_at(proposal->grant, "id");
}

/* The grant that it changes; NULL for a widening or a retirement. */
const struct grant *proposal_before(const struct review *review, const struct proposal *proposal);

/* The grant as the change leaves it; NULL for a revocation or a retirement. */
static inline json_t *proposal_after(const struct proposal *proposal)
{
    return proposal->type == CHANGE_REVOKE || proposal->type == CHANGE_RETIRE ? NULL
                                                                              : proposal->grant;
}

/* The template's next version with some of the review's proposals and alternatives, as a new
 * reference. It reorders them. None may change a grant that another takes away. */
json_t *review_revise(const struct review *review, GPtrArray *proposals);

/* Turns the proposal at `position` into withheld changes: for a widening, one for each request that
 * it would have granted. */
void review_retract(struct review *review, guint position, enum withholding reason,
                    const char *detail);

/* "aalog WORDS OPERAND FLAGS", with the review's --log, quoted for a shell. The caller frees it. */
char *review_command_line(const struct review *review, const char *words, const char *operand,
                          const char *flags);

/* The command that approves all that is ready in some reviews, or NULL unless that is several
 * proposals. The caller frees it. */
char *reviews_approve_command(const struct review *const *reviews, size_t count);

/* What the proposed template as a whole will break. */
struct forecast review_forecast(const struct review *review);

/* The template's next version, with every proposal applied that needs no owner's consent. NULL if
 * there is no such proposal. */
json_t *review_proposed_template(const struct review *review);

const char *change_type_name(enum change_type type);
const char *withholding_name(enum withholding reason);

/* The review as JSON, as a new reference. */
json_t *review_json(const struct review *review);
