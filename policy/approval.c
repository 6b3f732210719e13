#include "policy/approval.h"

#include "base/hash_table.h"

/* The components that decide before a call runs. Each may use an approval once. */
enum spender {
    SPENDER_HARNESS,
    SPENDER_ENGINE,
    SPENDER_COUNT,
};

struct answered_request {
    GPtrArray *answers;
    int64_t last_answered; /* the latest time among them */
    struct request_uses {
        GPtrArray *unspent; /* of the answers */
        const struct event *last;
    } uses[SPENDER_COUNT];
};

/* The answers that name one `params`. */
struct answered_params {
    const struct event *last;
    GHashTable *requests; /* a set of struct answered_request */
};

/* SPENDER_COUNT for any other component. */
static enum spender spender_of(enum component component)
{
    if (component == COMPONENT_HARNESS)
        return SPENDER_HARNESS;
    return component == COMPONENT_ENGINE ? SPENDER_ENGINE : SPENDER_COUNT;
}

static void answered_request_free(void *data)
{
    struct answered_request *answered = data;
    g_ptr_array_unref(answered->answers);
    for (enum spender spender = 0; spender < SPENDER_COUNT; spender++)
        g_ptr_array_unref(answered->uses[spender].unspent);
    g_free(answered);
}

static void answered_params_free(void *data)
{
    g_hash_table_unref(((struct answered_params *)data)->requests);
    g_free(data);
}

static void *find_by_params(GHashTable *table, const char *params)
{
    return table && params ? g_hash_table_lookup(table, params) : NULL;
}

static void index_by_params(struct approvals *approvals, const struct event *answer,
                            struct answered_request *request)
{
    const char *params = event_text(answer, FIELD_PARAMS);
    struct answered_params *answered = find_by_params(approvals->by_params, params);
    if (!answered) {
        answered = g_new(struct answered_params, 1);
        answered->requests = g_hash_table_new(NULL, NULL);
        g_hash_table_insert(approvals->by_params, (void *)params, answered);
    }
    answered->last = answer;
    g_hash_table_add(answered->requests, request);
}

static struct answered_request *find_request(const struct approvals *approvals, const char *request)
{
    return request && approvals->by_request ? g_hash_table_lookup(approvals->by_request, request)
                                            : NULL;
}

static struct answered_request *add_request(struct approvals *approvals, const char *request)
{
    if (!approvals->by_request) {
        approvals->by_request = string_map_new(NULL, answered_request_free);
        approvals->by_params = string_map_new(NULL, answered_params_free);
        approvals->last_uses = string_map_new(g_free, NULL);
    }
    struct answered_request *answered = g_new0(struct answered_request, 1);
    answered->answers = g_ptr_array_new();
    for (enum spender spender = 0; spender < SPENDER_COUNT; spender++)
        answered->uses[spender].unspent = g_ptr_array_new();
    g_hash_table_insert(approvals->by_request, (void *)request, answered);
    return answered;
}

bool answer_concerns(const struct event *answer, const char *params)
{
    return !params || !event_attr(answer, ANSWERS_ATTR) ||
           g_strcmp0(event_text(answer, FIELD_PARAMS), params) == 0;
}

/* An answer that arrives after a use may be the same one again, or one that was slow to arrive. */
static bool is_new_since(const struct answered_request *answered, const struct event *answer,
                         const struct event *use)
{
    return !use || event_attr(answer, ANSWERS_ATTR) ||
           event_time(answer) > MAX(event_time(use), answered->last_answered);
}

void approvals_add_answer(struct approvals *approvals, const struct event *answer)
{
    const char *request = event_text(answer, FIELD_REQUEST);
    if (!request)
        return;
    struct answered_request *answered = find_request(approvals, request);
    if (!answered)
        answered = add_request(approvals, request);
    g_ptr_array_add(answered->answers, (void *)answer);
    for (enum spender spender = 0; spender < SPENDER_COUNT; spender++)
        if (is_new_since(answered, answer, answered->uses[spender].last))
            g_ptr_array_add(answered->uses[spender].unspent, (void *)answer);
    answered->last_answered = MAX(answered->last_answered, event_time(answer));
    if (event_has(answer, FIELD_PARAMS))
        index_by_params(approvals, answer, answered);
}

bool approvals_depend_on(const struct approvals *approvals, const struct event *action)
{
    return spender_of(event_component(action)) != SPENDER_COUNT &&
           event_number(action, FIELD_DECISION) == DECISION_ALLOW &&
           find_request(approvals, event_text(action, FIELD_REQUEST));
}

void approvals_note_action(struct approvals *approvals, const struct event *action)
{
    if (!approvals_depend_on(approvals, action))
        return;
    const char *params = event_text(action, FIELD_PARAMS);
    const enum spender spender = spender_of(event_component(action));
    struct request_uses *uses =
        &find_request(approvals, event_text(action, FIELD_REQUEST))->uses[spender];
    uses->last = action;
    for (guint i = uses->unspent->len; i-- > 0;)
        if (answer_concerns(uses->unspent->pdata[i], params))
            g_ptr_array_remove_index_fast(uses->unspent, i);
    if (params && spender == SPENDER_HARNESS)
        g_hash_table_insert(approvals->last_uses,
                            g_strndup(params, strcspn(params, PARAMS_PLACES_MARK)), (void *)action);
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
    g_clear_pointer(&approvals->by_params, g_hash_table_unref);
    g_clear_pointer(&approvals->last_uses, g_hash_table_unref);
}

const GPtrArray *approvals_of(const struct approvals *approvals, const char *request)
{
    const struct answered_request *answered = find_request(approvals, request);
    return answered ? answered->answers : NULL;
}

/* How far the component's clock is ahead of the one that dated the answer. */
static int64_t clock_offset(const struct event *answer, enum component component)
{
    const char *text = event_attr(answer, HARNESS_CLOCK_ATTR);
    const int64_t limit = INT64_C(1) << 40;
    gint64 seconds = 0;
    if (text && component == COMPONENT_HARNESS)
        g_ascii_string_to_signed(text, 10, -limit, limit, &seconds, NULL);
    return seconds * G_TIME_SPAN_SECOND;
}

/* The harness's clock may have been set right since the answer, so both readings must agree. */
static enum order order_to_moment(const struct event *answer, struct moment moment)
{
    if (moment.kind == MOMENT_NOW)
        return ORDER_BEFORE;
    const enum order order = order_of(answer, moment.event, moment.skew);
    const int64_t offset = clock_offset(answer, event_component(moment.event));
    if (offset == 0)
        return order;
    return order == order_to_time(answer, moment.time - offset, moment.event, moment.skew)
               ? order
               : ORDER_UNSURE;
}

static const struct event *last_refusal(const GPtrArray *answers, const struct approval_use *use)
{
    for (guint i = answers->len; i-- > 0;)
        if (event_is_denied(answers->pdata[i]) && answer_concerns(answers->pdata[i], use->params) &&
            order_to_moment(answers->pdata[i], use->allowed) == ORDER_BEFORE)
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

static bool has_expired(const struct event *approval, const struct approval_use *use)
{
    const struct moment allowed = use->allowed;
    const int64_t time = allowed.time - clock_offset(approval, use->component);
    const bool has_other_clock = allowed.event && !events_share_clock(approval, allowed.event);
    return time - (has_other_clock ? allowed.skew : 0) > expiry_of(approval);
}

static enum approval_fit fit_of(const struct event *approval, const struct approval_use *use,
                                const struct event *refusal, bool is_spent)
{
    if (event_number(approval, FIELD_DECISION) != DECISION_ALLOW ||
        is_withdrawn(approval, refusal, use->allowed))
        return FIT_REFUSED;
    if (order_to_moment(approval, use->reported) == ORDER_AFTER)
        return FIT_LATE;
    if (has_expired(approval, use))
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
    struct approval_match best = { .refusal = answers ? last_refusal(answers, use) : NULL };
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

static const struct event *find_usable(const struct answered_request *answered,
                                       const struct approval_use *use)
{
    GPtrArray *unspent = answered->uses[spender_of(use->component)].unspent;
    const GPtrArray *answers = answered->answers;
    for (guint i = answers->len; unspent->len > 0 && i-- > 0;) {
        const struct event *latest = answers->pdata[i];
        if (!answer_concerns(latest, use->params))
            continue;
        const bool is_spent = !g_ptr_array_find(unspent, latest, NULL);
        return fit_of(latest, use, last_refusal(answers, use), is_spent) == FIT_EXACT ? latest
                                                                                      : NULL;
    }
    return NULL;
}

GPtrArray *approvals_usable(const struct approvals *approvals, enum component component,
                            const char *params, int64_t now)
{
    GPtrArray *usable = g_ptr_array_new();
    const struct answered_params *named = find_by_params(approvals->by_params, params);
    if (!named || spender_of(component) == SPENDER_COUNT)
        return usable;
    const struct approval_use use = {
        .allowed = moment_now(now),
        .reported = moment_now(now),
        .component = component,
        .params = params,
    };
    GHashTableIter requests;
    g_hash_table_iter_init(&requests, named->requests);
    for (void *answered = NULL; g_hash_table_iter_next(&requests, &answered, NULL);) {
        const struct event *approval = find_usable(answered, &use);
        if (approval)
            g_ptr_array_add(usable, (void *)approval);
    }
    g_ptr_array_sort(usable, record_pointers_by_index);
    return usable;
}

const char *approvals_find_unspent(const struct approvals *approvals, enum component component,
                                   const char *params, int64_t now)
{
    g_autoptr(GPtrArray) usable = approvals_usable(approvals, component, params, now);
    return usable->len > 0 ? event_text(usable->pdata[0], FIELD_REQUEST) : NULL;
}

const struct event *approvals_find_spent(const struct approvals *approvals, const char *params)
{
    return find_by_params(approvals->last_uses, params);
}

const struct event *approvals_last_answer(const struct approvals *approvals, const char *params)
{
    const struct answered_params *named = find_by_params(approvals->by_params, params);
    return named ? named->last : NULL;
}

bool approvals_refuse(const struct approvals *approvals, const char *params)
{
    const struct event *answer = approvals_last_answer(approvals, params);
    return answer && event_is_denied(answer);
}

enum decision approvals_latest(const struct approvals *approvals, const char *request)
{
    const GPtrArray *answers = approvals_of(approvals, request);
    return answers ? (enum decision)event_number(answers->pdata[answers->len - 1], FIELD_DECISION)
                   : DECISION_UNKNOWN;
}
