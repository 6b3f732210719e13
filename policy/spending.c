#include "policy/spending.h"

#include "base/hash_table.h"
#include "policy/budget/grant_choice.h"
#include "policy/budget/request_history.h"

struct spending {
    GHashTable *totals;   /* struct amounts, by the grant's id */
    GHashTable *requests; /* struct request_history, by `request` */
    bool is_exhausted;
    bool is_merged; /* the totals hold actions that `requests` lacks */
    bool is_trial;  /* all its events are of one call */
};

bool template_has_budgets(const struct template *template)
{
    for (size_t i = 0; template && i < template->grant_count; i++)
        if (grant_has_budget(&template->grants[i]))
            return true;
    return false;
}

bool registry_has_budgets(const struct registry *registry)
{
    g_autoptr(GPtrArray) names = registry_names(registry);
    for (guint i = 0; i < names->len; i++) {
        const GPtrArray *versions = registry_versions(registry, names->pdata[i], NULL);
        for (guint j = 0; j < versions->len; j++)
            if (template_has_budgets(versions->pdata[j]))
                return true;
    }
    return false;
}

struct spending *spending_new(void)
{
    struct spending *spending = g_new0(struct spending, 1);
    spending->totals = string_map_new(g_free, g_free);
    spending->requests = string_map_new(g_free, (GDestroyNotify)request_history_free);
    return spending;
}

void spending_free(struct spending *spending)
{
    if (!spending)
        return;
    g_hash_table_unref(spending->totals);
    g_hash_table_unref(spending->requests);
    g_free(spending);
}

void spending_exhaust(struct spending *spending)
{
    spending->is_exhausted = true;
}

struct amounts spending_of(const struct spending *spending, const char *grant)
{
    if (spending && spending->is_exhausted)
        return (struct amounts){ { INTEGER_MAX, INTEGER_MAX, INTEGER_MAX } };
    const struct amounts *total = spending ? g_hash_table_lookup(spending->totals, grant) : NULL;
    return total ? *total : (struct amounts){ 0 };
}

/* Sets `*grant` to the table's own copy of that id. */
static struct amounts *total_of(struct spending *spending, const char **grant)
{
    void *id = NULL;
    void *total = NULL;
    if (!g_hash_table_lookup_extended(spending->totals, *grant, &id, &total)) {
        id = g_strdup(*grant);
        total = g_new0(struct amounts, 1);
        g_hash_table_insert(spending->totals, id, total);
    }
    *grant = id;
    return total;
}

struct spending *spending_new_trial(const struct spending *spending, const char *request)
{
    struct spending *trial = spending_new();
    trial->is_trial = true;
    if (!spending)
        return trial;
    trial->is_exhausted = spending->is_exhausted;
    GHashTableIter totals;
    g_hash_table_iter_init(&totals, spending->totals);
    for (void *id, *total; g_hash_table_iter_next(&totals, &id, &total);)
        g_hash_table_insert(trial->totals, g_strdup(id), g_memdup2(total, sizeof(struct amounts)));
    const struct request_history *known =
        request ? g_hash_table_lookup(spending->requests, request) : NULL;
    if (known)
        g_hash_table_insert(trial->requests, g_strdup(request), request_history_copy(known));
    return trial;
}

/* An event without a `request` is an action of its own, unless its call has yet to be given one. */
static struct request_history *history_of(struct spending *spending, const struct event *action)
{
    const char *request = event_has(action, FIELD_REQUEST) ? event_text(action, FIELD_REQUEST) : "";
    struct request_history *history = g_hash_table_lookup(spending->requests, request);
    if (!history || (!*request && !spending->is_trial)) {
        history = request_history_new();
        g_hash_table_replace(spending->requests, g_strdup(request), history);
    }
    return history;
}

int64_t uses_of(const struct event *action)
{
    const unsigned times = event_times(action);
    return times == TIMES_UNKNOWN ? 1 : times;
}

bool uses_are_unbounded(const struct event *action, const struct grant *grant)
{
    return grant->budget.of[MEASURE_USES] && event_times(action) == TIMES_UNKNOWN;
}

/* An event that has found its action. */
struct report {
    const struct spending *spending;
    const struct event *event;
    const struct request_history *history;
    struct placement place;
};

static bool shares_call(const struct report *report, const char *grant)
{
    return event_component(report->event) == COMPONENT_HARNESS &&
           !event_has(report->event, FIELD_BYTES_OUT) &&
           request_history_call_is_charged(report->history, grant);
}

/* What its action amounts to, once the report is charged to the grant. */
static struct amounts amounts_of(const struct report *report, const char *grant)
{
    const struct event *event = report->event;
    int64_t bytes = event_number(event, FIELD_BYTES_OUT);
    if (grant && event_component(event) == COMPONENT_HARNESS && !shares_call(report, grant))
        bytes = report->history->call_bytes;
    struct amounts amounts = report->place.action->amounts;
    amounts.of[MEASURE_RECORDS] =
        MAX(amounts.of[MEASURE_RECORDS], event_number(event, FIELD_RECORDS));
    amounts.of[MEASURE_BYTES_OUT] = MAX(amounts.of[MEASURE_BYTES_OUT], bytes);
    return amounts;
}

/* A volume that is not known yet needs something to be left when the call begins. */
static struct shortfall find_shortfall(const struct report *report, const struct grant *grant)
{
    const struct known_action *action = report->place.action;
    const bool is_charged = known_action_is_charged(action, grant->id);
    const bool has_begun = is_charged || shares_call(report, grant->id);
    const struct amounts spent = spending_of(report->spending, grant->id);
    const struct amounts amounts = amounts_of(report, grant->id);
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
        if (measure == MEASURE_USES && uses_are_unbounded(report->event, grant))
            return (struct shortfall){ grant, measure, .is_uncounted = true };
        const int64_t limit = grant->budget.of[measure];
        const int64_t left = MAX(0, limit - spent.of[measure]);
        const int64_t needed = amounts.of[measure] - (is_charged ? action->amounts.of[measure] : 0);
        if (limit && (needed > left || (left == 0 && !has_begun)))
            return (struct shortfall){ grant, measure, left, .needed = needed };
    }
    return (struct shortfall){ 0 };
}

static enum cost find_cost(const struct grant *grant, enum approval_need approval G_GNUC_UNUSED,
                           void *context)
{
    const struct report *report = context;
    if (!grant_has_budget(grant))
        return COST_FREE;
    if (find_shortfall(report, grant).grant)
        return COST_TOO_HIGH;
    return known_action_is_charged(report->place.action, grant->id) ? COST_PAID : COST_FITS;
}

static struct charge choose_grant(struct report *report, const struct ceiling *ceiling,
                                  const struct request *request, struct moment moment)
{
    const struct grant *grant =
        moment.kind == MOMENT_NOW ? NULL : grant_named_in(ceiling, report->event, request);
    if (!grant)
        grant = grant_to_charge(ceiling, request, moment, find_cost, report);
    return grant ? (struct charge){ grant, find_shortfall(report, grant) } : (struct charge){ 0 };
}

static void add_to_total(struct amounts *total, struct amounts before, struct amounts after)
{
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++)
        after.of[measure] -= before.of[measure];
    *total = amounts_sum(*total, after);
}

/* Whether an earlier reporter of the action charged the same grant. */
static bool repeats_charge(const struct known_action *action, size_t reporter)
{
    for (size_t i = 0; i < reporter; i++)
        if (g_strcmp0(action->reporters[i].charged, action->reporters[reporter].charged) == 0)
            return true;
    return false;
}

/* `grant` is NULL if the report spends no further budget. */
static void spend(struct spending *spending, const struct report *report, const char *grant)
{
    struct known_action *action = report->place.action;
    const struct amounts amounts = amounts_of(report, grant);
    for (size_t i = 0; i < action->reporter_count; i++)
        if (action->reporters[i].charged && !repeats_charge(action, i))
            add_to_total(total_of(spending, &action->reporters[i].charged), action->amounts,
                         amounts);
    action->amounts = amounts;
    if (!grant)
        return;
    struct amounts *total = total_of(spending, &grant);
    if (!known_action_is_charged(action, grant))
        *total = amounts_sum(*total, amounts);
    report->place.reporter->charged = grant;
}

struct charge spending_charge(struct spending *spending, const struct ceiling *ceiling,
                              const struct event *action, const struct request *request,
                              struct moment moment)
{
    struct request_history *history = history_of(spending, action);
    const bool is_proposed = moment.kind == MOMENT_NOW;
    struct report report = { spending, action, history,
                             request_history_add(history, action, is_proposed) };
    if (report.place.action->is_denied)
        return (struct charge){ 0 };
    int64_t *uses = &report.place.action->amounts.of[MEASURE_USES];
    if (*uses == 0 && (!report.place.is_result || !spending->is_merged))
        *uses = uses_of(action);
    struct reporter *reporter = report.place.reporter;
    const bool chooses = !reporter->has_grant || is_proposed || event_has(action, FIELD_RULE);
    const struct charge charge =
        chooses ? choose_grant(&report, ceiling, request, moment) : (struct charge){ 0 };
    reporter->has_grant |= charge.grant != NULL;
    spend(spending, &report,
          charge.grant && grant_has_budget(charge.grant) ? charge.grant->id : NULL);
    return charge;
}

/* It needs no history, which a remote harness may lack. */
static struct charge charge_addition(struct spending *spending, const struct ceiling *ceiling,
                                     const struct event *event)
{
    const char *id = event_attr(event, CHARGED_TO_ATTR);
    const struct grant *grant = id ? template_grant(ceiling->template, id) : NULL;
    gint64 added = 0;
    if (!grant || !grant_has_budget(grant) ||
        !g_ascii_string_to_signed(event_attr(event, ADDED_BYTES_ATTR), 10, 1, INTEGER_MAX, &added,
                                  NULL))
        return (struct charge){ 0 };
    struct charge charge = { .grant = grant };
    const int64_t limit = grant->budget.of[MEASURE_BYTES_OUT];
    const int64_t left = MAX(0, limit - spending_of(spending, id).of[MEASURE_BYTES_OUT]);
    if (limit && added > left)
        charge.shortfall = (struct shortfall){ grant, MEASURE_BYTES_OUT, left, .needed = added };
    struct amounts *total = total_of(spending, &id);
    *total = amounts_sum(*total, (struct amounts){ { [MEASURE_BYTES_OUT] = added } });
    return charge;
}

static struct charge charge_recorded(struct spending *spending, const struct ceiling *ceiling,
                                     const struct event *event)
{
    if (!event_is_reported(event, KIND_ACTION) || event_is_imported(event) ||
        !template_has_budgets(ceiling->template))
        return (struct charge){ 0 };
    if (event_component(event) == COMPONENT_HARNESS && event_attr(event, ADDED_BYTES_ATTR))
        return charge_addition(spending, ceiling, event);
    const struct request request = request_of(event, ceiling->folders);
    return spending_charge(spending, ceiling, event, &request, moment_of_event(event, 0));
}

void spending_add(struct spending *spending, const struct ceiling *ceiling,
                  const struct event *action)
{
    charge_recorded(spending, ceiling, action);
}

bool spending_has_room(const struct spending *spending, const struct ceiling *ceiling,
                       const struct event *const *events, size_t count)
{
    const char *request = NULL;
    for (size_t i = 0; !request && i < count; i++)
        request =
            event_kind(events[i]) == KIND_ACTION ? event_text(events[i], FIELD_REQUEST) : NULL;
    g_autoptr(Spending) trial = spending_new_trial(spending, request);
    for (size_t i = 0; i < count; i++)
        if (charge_recorded(trial, ceiling, events[i]).shortfall.grant &&
            !event_has(events[i], FIELD_OUTCOME) && !event_attr(events[i], WOULD_DENY_ATTR))
            return false;
    return true;
}

/*     {"exhausted": false, "grants": {"invite": [USES, RECORDS, BYTES_OUT]}} */
json_t *spending_to_json(const struct spending *spending)
{
    json_t *grants = json_object();
    g_autoptr(GPtrArray) ids = string_map_sorted_keys(spending->totals);
    for (guint i = 0; i < ids->len; i++) {
        const struct amounts *total = g_hash_table_lookup(spending->totals, ids->pdata[i]);
        json_t *amounts = json_array();
        for (enum measure measure = 0; measure < MEASURE_COUNT; measure++)
            json_array_append_new(amounts, json_integer(total->of[measure]));
        json_object_set_new(grants, ids->pdata[i], amounts);
    }
    return json_pack("{sb so}", "exhausted", spending->is_exhausted, "grants", grants);
}

static bool are_amounts(const json_t *amounts)
{
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
        const json_t *amount = json_array_get(amounts, measure);
        if (!json_is_integer(amount) || json_integer_value(amount) < 0 ||
            json_integer_value(amount) > INTEGER_MAX)
            return false;
    }
    return true;
}

bool spending_merge(struct spending *spending, const json_t *other, GError **error)
{
    json_t *grants = json_object_get(other, "grants");
    const json_t *exhausted = json_object_get(other, "exhausted");
    if (!json_is_object(grants) || !json_is_boolean(exhausted))
        return fail(error, ERROR_INPUT, "what a task has spent needs \"grants\" and \"exhausted\"");
    const char *id = NULL;
    json_t *amounts = NULL;
    json_object_foreach(grants, id, amounts)
        if (!are_amounts(amounts))
            return fail(error, ERROR_INPUT, "what a task has spent of a grant is not three counts");
    json_object_foreach(grants, id, amounts) {
        const char *grant = id;
        struct amounts *total = total_of(spending, &grant);
        for (enum measure measure = 0; measure < MEASURE_COUNT; measure++)
            total->of[measure] =
                MAX(total->of[measure], json_integer_value(json_array_get(amounts, measure)));
    }
    spending->is_exhausted |= json_is_true(exhausted);
    spending->is_merged = true;
    return true;
}
