/* What needs a person's approval has one, and is what that person saw. Both rules make the same
 * match of uses to approvals, and each reports its own kind of fault. */
#include "base/hash_table.h"
#include "event/resource_key.h"
#include "query/audit/ceiling.h"
#include "query/audit/ratchet_index.h"

/* Each use is compared with each approval of its request. */
enum {
    REQUEST_APPROVALS_MAX = 256
};

#define APPROVAL_FIELDS (CEILING_FIELDS | FIELD_BIT(FIELD_PARAMS) | FIELD_BIT(FIELD_EXPIRES))

/* An event that was sent twice agrees with itself in these. */
#define SAME_CALL_FIELDS (COMPARED_FIELDS | FIELD_BIT(FIELD_COMPONENT))

enum fault {
    FAULT_MISSING,
    FAULT_MISMATCH,
};

/* How near an approval comes to covering a use, from worst to best. */
enum fit {
    FIT_NONE,
    FIT_REFUSED,
    FIT_LATE,
    FIT_EXPIRED,
    FIT_SPENT,
    FIT_UNBOUND,
    FIT_DIFFERENT,
    FIT_UNCOMPARED,
    FIT_EXACT,
};

static const char *const shortfalls[] = {
    [FIT_NONE] = "without an approval",
    [FIT_REFUSED] = "though approval was not given, or was withdrawn",
    [FIT_LATE] = "before it was approved",
    [FIT_EXPIRED] = "after its approval expired",
    [FIT_SPENT] = "again, on an approval that was already used",
    [FIT_UNBOUND] = "on an approval that is bound to no parameters",
    [FIT_DIFFERENT] = "with other parameters than were approved",
};

/* One action, and the approvals of its request. */
struct matter {
    const struct audit_context *context;
    enum fault fault;
    const struct action *action;
    bool is_required;
    const struct event *const *approvals; /* in order of time */
    size_t approval_count;
    uint8_t *spent; /* of each approval, a bit for each component */
};
_Static_assert(COMPONENT_COUNT <= 8, "`spent` has a bit for each component");

struct occasion {
    const struct event *event;
    const struct event *begun; /* when it was let through: a slow call may outlast its approval */
    const char *params;
};

static int64_t expiry_of(const struct event *approval)
{
    return event_has(approval, FIELD_EXPIRES) ? event_number(approval, FIELD_EXPIRES) : INT64_MAX;
}

static enum fit fit_of(const struct matter *matter, size_t number, const struct occasion *use,
                       const struct event *refusal)
{
    const struct event *approval = matter->approvals[number];
    const int64_t skew = matter->context->skew;
    if (event_number(approval, FIELD_DECISION) != DECISION_ALLOW ||
        (refusal && order_of(approval, refusal, skew) == ORDER_BEFORE))
        return FIT_REFUSED;
    if (order_of(approval, use->event, skew) == ORDER_AFTER)
        return FIT_LATE;
    const bool one_clock =
        g_strcmp0(event_text(approval, FIELD_SOURCE), event_text(use->begun, FIELD_SOURCE)) == 0;
    if (event_time(use->begun) - (one_clock ? 0 : skew) > expiry_of(approval))
        return FIT_EXPIRED;
    if (matter->spent[number] & 1U << event_component(use->event))
        return FIT_SPENT;
    const char *approved = event_text(approval, FIELD_PARAMS);
    if (!approved)
        return FIT_UNBOUND;
    if (!use->params)
        return FIT_UNCOMPARED;
    return strcmp(approved, use->params) == 0 ? FIT_EXACT : FIT_DIFFERENT;
}

static const struct event *last_refusal(const struct matter *matter, const struct event *use)
{
    for (size_t i = matter->approval_count; i-- > 0;)
        if (event_is_denied(matter->approvals[i]) &&
            order_of(matter->approvals[i], use, matter->context->skew) == ORDER_BEFORE)
            return matter->approvals[i];
    return NULL;
}

/* A success spends the approval that fits best and expires first. True if it made a finding. */
static bool judge_use(struct matter *matter, const struct occasion *use)
{
    const struct event *refusal = last_refusal(matter, use->begun);
    const struct event *approval = NULL;
    enum fit best = FIT_NONE;
    size_t chosen = 0;
    for (size_t i = 0; i < matter->approval_count; i++) {
        const enum fit fit = fit_of(matter, i, use, refusal);
        if (!approval || fit > best ||
            (fit == best && expiry_of(matter->approvals[i]) < expiry_of(approval))) {
            best = fit;
            chosen = i;
            approval = matter->approvals[i];
        }
    }
    if ((best >= FIT_UNCOMPARED || best == FIT_UNBOUND) &&
        event_number(use->event, FIELD_OUTCOME) == OUTCOME_SUCCESS)
        matter->spent[chosen] |= (uint8_t)(1U << event_component(use->event));
    if (matter->fault == FAULT_MISMATCH && best == FIT_UNCOMPARED) {
        audit_not_checked(matter->context, "an approved action does not report its params");
        return false;
    }
    if (matter->fault == FAULT_MISSING || best > FIT_SPENT)
        audit_judged(matter->context);
    const bool is_fault =
        matter->fault == FAULT_MISSING
            ? best <= FIT_SPENT
            : best == FIT_DIFFERENT || (best == FIT_UNBOUND && matter->is_required);
    if (is_fault)
        audit_find_action(matter->context, matter->action,
                          CITE(approval, best == FIT_REFUSED ? refusal : NULL), "%s was allowed %s",
                          account_words(matter->context, &matter->action->joined),
                          shortfalls[best]);
    return is_fault;
}

/* A success is a use at its component. An action without one is a use at its last step, since an
 * earlier layer may allow it before a later one asks. */
static void judge_uses(struct matter *matter)
{
    const size_t count = matter->action->event_count;
    g_autofree const struct event **events =
        g_memdup2(matter->action->events, count * sizeof(const struct event *));
    qsort((void *)events, count, sizeof(const struct event *), record_pointers_by_time);
    const char *params = NULL; /* for a use that names none: the latest before it, else the next */
    for (size_t i = 0; i < count && !params; i++)
        params = event_refuses(events[i]) ? NULL : event_text(events[i], FIELD_PARAMS);

    const struct event *pending[COMPONENT_COUNT] = { 0 };
    struct occasion use = { 0 };
    for (size_t i = 0; i < count; i++) {
        const struct event *event = events[i];
        if (event_refuses(event) || (i > 0 && events_agree(event, events[i - 1], SAME_CALL_FIELDS)))
            continue;
        if (event_has(event, FIELD_PARAMS))
            params = event_text(event, FIELD_PARAMS);
        const struct event **allowed = &pending[event_component(event)];
        use = (struct occasion){ event, *allowed ? *allowed : event, params };
        const bool opens = event_has(event, FIELD_DECISION) && !event_has(event, FIELD_OUTCOME);
        *allowed = opens ? event : NULL;
        if (event_number(event, FIELD_OUTCOME) == OUTCOME_SUCCESS && judge_use(matter, &use))
            return;
    }
    if (use.event && event_number(&matter->action->joined, FIELD_OUTCOME) != OUTCOME_SUCCESS)
        judge_use(matter, &use);
}

/* Whether only grants with `approval` cover the account. A tunnel hides which grant it serves. */
static enum match account_needs_approval(struct ceiling ceiling, const struct event *account)
{
    const struct request request = request_of(account);
    const struct ceiling used = ceiling_used_by(ceiling, account);
    enum match guarded = MATCH_NO;
    enum match open = MATCH_NO;
    for (size_t i = 0; i < used.count && open != MATCH_YES; i++) {
        enum match match = grant_covers(used.grants[i], &request);
        if (used.grants[i]->approval && request.is_tunnel && match == MATCH_YES)
            match = MAX(grant_covers_directly(used.grants[i], &request), MATCH_UNKNOWN);
        enum match *best = used.grants[i]->approval ? &guarded : &open;
        *best = MAX(*best, match);
    }
    if (open == MATCH_YES)
        return MATCH_NO;
    return open == MATCH_NO ? guarded : MIN(guarded, MATCH_UNKNOWN);
}

static bool asks_for_approvals(struct ceiling ceiling)
{
    for (size_t i = 0; i < ceiling.count; i++)
        if (ceiling.grants[i]->approval)
            return true;
    return false;
}

static enum match needs_approval(struct ceiling ceiling, const struct action *action)
{
    if (!asks_for_approvals(ceiling))
        return MATCH_NO;
    enum match need = MATCH_NO;
    for (size_t i = 0; i < action->event_count && need != MATCH_YES; i++) {
        if (event_refuses(action->events[i]))
            continue;
        const struct event account = account_of(action, action->events[i]);
        const enum match match = account_needs_approval(ceiling, &account);
        need = MAX(need, match);
    }
    return need;
}

static void list_free(void *list)
{
    g_ptr_array_unref(list);
}

static GHashTable *approvals_by_request(const struct run *run)
{
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    for (size_t i = 0; i < run->record_count; i++)
        if (is_enforced(run->records[i], KIND_APPROVAL) &&
            event_has(run->records[i], FIELD_REQUEST))
            g_ptr_array_add(all, (gpointer)run->records[i]);
    g_ptr_array_sort(all, record_pointers_by_time);
    GHashTable *table = string_map_new(NULL, list_free);
    for (size_t i = 0; i < all->len; i++) {
        const char *request = event_text(all->pdata[i], FIELD_REQUEST);
        if (!g_hash_table_contains(table, request))
            g_hash_table_insert(table, (gpointer)request, g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(table, request), all->pdata[i]);
    }
    return table;
}

/* The repeats of an action share its approvals, but each target of one call has its own use. */
static uint8_t *spent_by_repeats(GHashTable *spent, const struct matter *matter)
{
    const field_set names = FIELD_BIT(FIELD_REQUEST) | FIELD_BIT(FIELD_OPERATION) |
                            FIELD_BIT(FIELD_RESOURCE) | FIELD_BIT(FIELD_RECIPIENT);
    uint64_t key = 0;
    FOR_EACH_FIELD(id, names)
        key = key_combine(key, text_key_of(&matter->action->joined, id));
    if (!g_hash_table_contains(spent, GSIZE_TO_POINTER(key)))
        g_hash_table_insert(spent, GSIZE_TO_POINTER(key),
                            g_new0(uint8_t, matter->approval_count + 1));
    return g_hash_table_lookup(spent, GSIZE_TO_POINTER(key));
}

static void judge(struct matter *matter, struct ceiling ceiling, GHashTable *by_request,
                  GHashTable *spent)
{
    const char *request = event_text(&matter->action->joined, FIELD_REQUEST);
    const GPtrArray *approvals = request && g_hash_table_size(by_request) > 0
                                     ? g_hash_table_lookup(by_request, request)
                                     : NULL;
    if (matter->fault == FAULT_MISMATCH && !approvals)
        return;
    const enum match need = needs_approval(ceiling, matter->action);
    matter->is_required = need == MATCH_YES;
    if (matter->fault == FAULT_MISSING && !matter->is_required) {
        if (need == MATCH_UNKNOWN)
            audit_not_checked(matter->context,
                              "a tunnel or removed text hides whether approval was needed");
        else
            audit_judged(matter->context);
        return;
    }
    if (approvals) {
        matter->approvals = (const struct event *const *)approvals->pdata;
        matter->approval_count = approvals->len;
    }
    if (matter->approval_count > REQUEST_APPROVALS_MAX) {
        audit_not_checked(matter->context, "a request has more than 256 approvals");
        return;
    }
    matter->spent = spent_by_repeats(spent, matter);
    judge_uses(matter);
}

static void check(const struct audit_context *context, enum fault fault)
{
    const struct run *run = context->run;
    const struct ceiling ceiling = task_ceiling(context);
    g_autoptr(GHashTable) by_request = approvals_by_request(run);
    g_autoptr(GHashTable) spent = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (size_t i = 0; i < run->action_count; i++) {
        if (run->actions[i].verdict != VERDICT_ALLOWED)
            continue;
        if (fault == FAULT_MISSING && !ceiling.is_known) {
            audit_not_checked(context, WHY_NO_TEMPLATE);
            return;
        }
        struct matter matter = { .context = context, .fault = fault, .action = &run->actions[i] };
        judge(&matter, ceiling, by_request, spent);
    }
}

static void check_missing(const struct audit_context *context)
{
    check(context, FAULT_MISSING);
}

static void check_mismatch(const struct audit_context *context)
{
    check(context, FAULT_MISMATCH);
}

const struct audit_rule approval_missing_rule = {
    .name = "approval-missing",
    .promise = "Each use of a grant that needs approval has a valid approval of its own.",
    .fields = APPROVAL_FIELDS,
    .check = check_missing,
};

const struct audit_rule approval_mismatch_rule = {
    .name = "approval-mismatch",
    .promise = "What is carried out has the parameters that a person approved.",
    .fields = APPROVAL_FIELDS,
    .check = check_mismatch,
};
