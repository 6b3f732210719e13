#include "policy/approval.h"

#include "base/hash_table.h"

struct answered_request {
    GPtrArray *answers;
    const struct event *spent_by; /* the harness's last allowed action, or NULL */
};

static void answered_request_free(void *data)
{
    struct answered_request *answered = data;
    g_ptr_array_unref(answered->answers);
    g_free(answered);
}

static struct answered_request *find_request(const struct approvals *approvals, const char *request)
{
    return request && approvals->by_request ? g_hash_table_lookup(approvals->by_request, request)
                                            : NULL;
}

void approvals_add_answer(struct approvals *approvals, const struct event *answer)
{
    const char *request = event_text(answer, FIELD_REQUEST);
    if (!request)
        return;
    if (!approvals->by_request)
        approvals->by_request = string_map_new(NULL, answered_request_free);
    struct answered_request *answered = find_request(approvals, request);
    if (!answered) {
        answered = g_new0(struct answered_request, 1);
        answered->answers = g_ptr_array_new();
        g_hash_table_insert(approvals->by_request, (void *)request, answered);
    }
    g_ptr_array_add(answered->answers, (void *)answer);
}

void approvals_note_action(struct approvals *approvals, const struct event *action)
{
    struct answered_request *answered = find_request(approvals, event_text(action, FIELD_REQUEST));
    if (answered && event_component(action) == COMPONENT_HARNESS &&
        event_number(action, FIELD_DECISION) == DECISION_ALLOW)
        answered->spent_by = action;
}

static void sort_answers(void *request G_GNUC_UNUSED, void *answered, void *context G_GNUC_UNUSED)
{
    g_ptr_array_sort(((struct answered_request *)answered)->answers, record_pointers_by_time);
}

void approvals_sort(struct approvals *approvals)
{
    if (approvals->by_request)
        g_hash_table_foreach(approvals->by_request, sort_answers, NULL);
}

void approvals_clear(struct approvals *approvals)
{
    g_clear_pointer(&approvals->by_request, g_hash_table_unref);
}

const GPtrArray *approvals_of(const struct approvals *approvals, const char *request)
{
    const struct answered_request *answered = find_request(approvals, request);
    return answered ? answered->answers : NULL;
}

static enum order order_to_moment(const struct event *answer, struct moment moment)
{
    return moment.kind == MOMENT_NOW ? ORDER_BEFORE : order_of(answer, moment.event, moment.skew);
}

static const struct event *last_refusal(const GPtrArray *answers, struct moment allowed)
{
    for (guint i = answers->len; i-- > 0;)
        if (event_is_denied(answers->pdata[i]) &&
            order_to_moment(answers->pdata[i], allowed) == ORDER_BEFORE)
            return answers->pdata[i];
    return NULL;
}

/* Where their order is in doubt, a call that has yet to run is denied, and one that ran is not
 * blamed. */
static bool is_withdrawn(const struct event *approval, const struct event *refusal,
                         struct moment allowed)
{
    if (!refusal)
        return false;
    const enum order order = order_of(approval, refusal, allowed.skew);
    return allowed.kind == MOMENT_NOW ? order != ORDER_AFTER : order == ORDER_BEFORE;
}

static int64_t expiry_of(const struct event *approval)
{
    return event_has(approval, FIELD_EXPIRES) ? event_number(approval, FIELD_EXPIRES) : INT64_MAX;
}

static bool has_expired(const struct event *approval, struct moment allowed)
{
    const bool has_other_clock =
        allowed.event && !events_agree(approval, allowed.event, FIELD_BIT(FIELD_SOURCE));
    return allowed.time - (has_other_clock ? allowed.skew : 0) > expiry_of(approval);
}

static enum approval_fit fit_of(const struct event *approval, const struct approval_use *use,
                                const struct event *refusal, bool is_spent)
{
    if (event_number(approval, FIELD_DECISION) != DECISION_ALLOW ||
        is_withdrawn(approval, refusal, use->allowed))
        return FIT_REFUSED;
    if (order_to_moment(approval, use->reported) == ORDER_AFTER)
        return FIT_LATE;
    if (has_expired(approval, use->allowed))
        return FIT_EXPIRED;
    if (is_spent)
        return FIT_SPENT;
    const char *approved = event_text(approval, FIELD_PARAMS);
    if (!approved)
        return FIT_UNBOUND;
    if (!use->params)
        return FIT_UNCOMPARED;
    return g_str_equal(approved, use->params) ? FIT_EXACT : FIT_DIFFERENT;
}

struct approval_match approval_match(const GPtrArray *answers, const struct approval_use *use)
{
    struct approval_match best = { .refusal =
                                       answers ? last_refusal(answers, use->allowed) : NULL };
    for (guint i = 0; answers && i < answers->len; i++) {
        const struct event *approval = answers->pdata[i];
        const enum approval_fit fit =
            fit_of(approval, use, best.refusal, use->is_spent && use->is_spent[i]);
        if (!best.approval || fit > best.fit ||
            (fit == best.fit && expiry_of(approval) < expiry_of(best.approval)))
            best = (struct approval_match){ fit, approval, i, best.refusal };
    }
    return best;
}

/* A search of every answered request, for one record. */
struct search {
    struct approval_use use;
    const struct event *found;
};

static const char *search_requests(const struct approvals *approvals, GHFunc visit,
                                   struct approval_use use)
{
    struct search search = { .use = use };
    if (approvals->by_request)
        g_hash_table_foreach(approvals->by_request, visit, &search);
    return search.found ? event_text(search.found, FIELD_REQUEST) : NULL;
}

static void find_first_unspent(void *request G_GNUC_UNUSED, void *value, void *context)
{
    const struct answered_request *answered = value;
    struct search *search = context;
    const GPtrArray *answers = answered->answers;
    const struct event *latest = answers->pdata[answers->len - 1];
    const struct event *refusal = last_refusal(answers, search->use.allowed);
    if (fit_of(latest, &search->use, refusal, answered->spent_by != NULL) == FIT_EXACT &&
        (!search->found || event_index(latest) < event_index(search->found)))
        search->found = latest;
}

const char *approvals_find_unspent(const struct approvals *approvals, const char *params,
                                   int64_t now)
{
    const struct approval_use use = { moment_now(now), moment_now(now), params, NULL };
    return search_requests(approvals, find_first_unspent, use);
}

static void find_last_spent(void *request G_GNUC_UNUSED, void *value, void *context)
{
    const struct event *action = ((const struct answered_request *)value)->spent_by;
    struct search *search = context;
    if (action && g_strcmp0(event_text(action, FIELD_PARAMS), search->use.params) == 0 &&
        (!search->found || event_index(action) > event_index(search->found)))
        search->found = action;
}

const char *approvals_find_spent(const struct approvals *approvals, const char *params)
{
    return search_requests(approvals, find_last_spent, (struct approval_use){ .params = params });
}

enum decision approvals_latest(const struct approvals *approvals, const char *request)
{
    const GPtrArray *answers = approvals_of(approvals, request);
    return answers ? (enum decision)event_number(answers->pdata[answers->len - 1], FIELD_DECISION)
                   : DECISION_UNKNOWN;
}
