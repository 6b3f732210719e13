#include "review/draft.h"

#include "base/hash_table.h"
#include "policy/template_edit.h"
#include "review/usage/suspects.h"

#define TOO_VARIED "these runs do more than one template can hold; select fewer with filters"

enum {
    ID_MAX_BYTES = 48
};

struct drafting {
    struct template_draft *draft;
    const struct suspects *suspects;
    struct operation_uses *uses;
    uint64_t suspect_successes;
    struct run_set with_left_out; /* the runs with an action that the draft cannot grant */
};

/* False if no grant can safely name the request. */
static bool observe(struct operation_uses *uses, const struct event *event, uint32_t run)
{
    const char *operation = operation_of(event);
    return operation && operation_use_add(operation_uses_find(uses, operation), event,
                                          (struct target_use){ .run = run });
}

/* A layer that names another operation needs a grant of its own. */
static void observe_action(struct drafting *drafting, const struct action *action, uint32_t run)
{
    struct template_draft *draft = drafting->draft;
    const struct event *joined = &action->joined;
    draft->actions++;
    draft->first = MIN(draft->first, event_time(joined));
    draft->last = MAX(draft->last, event_time(joined));
    bool is_named = observe(drafting->uses, joined, run);
    for (size_t i = 0; i < action->event_count; i++) {
        const char *own = event_text(action->events[i], FIELD_OPERATION);
        if (own && g_strcmp0(own, event_text(joined, FIELD_OPERATION)) != 0)
            is_named &= observe(drafting->uses, action->events[i], run);
    }
    if (is_named)
        return;
    run_set_add(&drafting->with_left_out, run);
    if (draft->left_out++ == 0)
        draft->first_left_out = event_index(joined);
}

static enum visit observe_run(const struct run *run, void *context, GError **error)
{
    struct drafting *drafting = context;
    const struct run_row row = run_row_without_template(run);
    if (suspects_has(drafting->suspects, run)) {
        json_array_append_new(drafting->draft->suspect_runs,
                              suspects_describe(drafting->suspects, run));
        drafting->suspect_successes += row.is_success;
        return VISIT_NEXT;
    }
    const uint32_t position = run->id ? run_table_add(&drafting->uses->runs, row) : NO_RUN;
    drafting->draft->runs += run->id != NULL;
    drafting->draft->successful_runs += run_ending(run) == ENDING_SUCCESS;
    for (size_t i = 0; i < run->action_count; i++) {
        if (run->actions[i].verdict == VERDICT_ALLOWED)
            observe_action(drafting, &run->actions[i], position);
        if (g_hash_table_size(drafting->uses->by_operation) > TEMPLATE_LIST_MAX) {
            fail(error, ERROR_FAILED, TOO_VARIED);
            return VISIT_FAIL;
        }
    }
    return VISIT_NEXT;
}

/* The result belongs to `taken`. */
static const char *new_id(GHashTable *taken, const char *operation)
{
    g_autofree char *stem = g_ascii_strdown(operation, (gssize)strnlen(operation, ID_MAX_BYTES));
    g_strcanon(stem, G_CSET_a_2_z G_CSET_DIGITS, '-');
    char *id = g_strdup(stem);
    for (unsigned number = 2; g_hash_table_contains(taken, id); number++) {
        g_free(id);
        id = g_strdup_printf("%s-%u", stem, number);
    }
    g_hash_table_add(taken, id);
    return id;
}

/* What each list may break by itself. */
struct list_budgets {
    double reads, changes;
};

/* One attempt at the grants. */
struct attempt {
    const struct run_table *runs;
    struct list_budgets budgets;
    GPtrArray *lists; /* struct targets, which the needs borrow from */
    GArray *needs;
    json_t *dated; /* as in struct template_draft */
    GArray *dated_runs;
};

static void free_targets(gpointer targets)
{
    targets_clear(targets);
    g_free(targets);
}

static void note_date(struct attempt *attempt, const struct target *target)
{
    g_autofree char *undated = target_for_any_date(target, attempt->runs);
    if (!undated)
        return;
    json_object_set_new(attempt->dated, target->pattern, json_string(undated));
    run_set_list(&target->runs, attempt->dated_runs);
}

static void add_list(struct attempt *attempt, json_t *grant, const struct operation_use *use,
                     enum side side)
{
    const bool only_reads = side == SIDE_RESOURCE && use->effect_bits == EFFECT_BIT(EFFECT_READ);
    const uint32_t since = run_table_ranks(attempt->runs, &use->runs).first;
    struct targets *targets = g_new(struct targets, 1);
    *targets = targets_generalise(
        &use->targets[side], attempt->runs,
        (struct generalisation){
            since, only_reads ? attempt->budgets.reads : attempt->budgets.changes, only_reads });
    g_ptr_array_add(attempt->lists, targets);
    g_autoptr(GPtrArray) sorted = targets_sorted(targets);
    if (sorted->len == 0)
        return;
    json_t *patterns = json_array();
    for (guint i = 0; i < sorted->len; i++) {
        const struct target *target = sorted->pdata[i];
        json_array_append_new(patterns, json_string(target->pattern));
        if (side == SIDE_RESOURCE)
            note_date(attempt, target);
    }
    json_object_set_new(grant, side_key(side), patterns);
    targets_list_needs(targets, since, attempt->needs);
    needs_add(attempt->needs, &use->lacking[side], since);
}

static json_t *grant_json(struct attempt *attempt, const char *id, const char *operation,
                          const struct operation_use *use)
{
    json_t *grant = json_pack("{ss ss}", "id", id, "operation", operation);
    if (use->effect_bits & EFFECT_BIT(EFFECT_UNKNOWN)) {
        needs_add(attempt->needs, &use->runs, 0);
    } else {
        json_object_set_new(grant, "effects", effects_json(use->effect_bits));
        for (enum effect effect = 0; effect < EFFECT_COUNT; effect++)
            needs_add(attempt->needs, &use->effects[effect], 0);
    }
    for (enum side side = 0; side < SIDE_COUNT; side++)
        add_list(attempt, grant, use, side);
    for (enum side side = 0; side < SIDE_COUNT; side++)
        grant_set_optional(grant, side_key(side),
                           use->is_lacking[side] && json_object_get(grant, side_key(side)));
    return grant;
}

/* Runs like those with a left-out action are sure to break. Those that a dated pattern serves will
 * break one day, so the bound counts them. Returns the share that the grants leave without either.
 */
static double set_forecast(const struct drafting *drafting, const struct attempt *attempt)
{
    const struct trend trend = trend_of(attempt->runs, attempt->needs);
    g_auto(Risk) risk = risk_of(attempt->runs, attempt->needs, trend);
    const double of_grants = risk.share;
    g_autoptr(GArray) left_out = run_set_list(&drafting->with_left_out, run_list_new());
    risk_add_runs(&risk, attempt->runs, left_out);
    const double expected = risk.share;
    risk_add_runs(&risk, attempt->runs, attempt->dated_runs);
    drafting->draft->forecast = forecast_begin(attempt->runs, trend, drafting->suspect_successes);
    forecast_set(&drafting->draft->forecast, expected, risk.share);
    return of_grants;
}

/* Also sets the draft's forecast, and the part of it that wider patterns could lower. */
static json_t *grants_json(const struct drafting *drafting, struct list_budgets budgets,
                           double *list_share)
{
    const struct operation_uses *uses = drafting->uses;
    g_autoptr(GPtrArray) operations = string_map_sorted_keys(uses->by_operation);
    g_autoptr(GHashTable) ids = string_map_new(g_free, NULL);
    g_autoptr(GPtrArray) lists = g_ptr_array_new_with_free_func(free_targets);
    g_autoptr(GArray) needs = needs_new();
    g_autoptr(GArray) dated_runs = run_list_new();
    json_object_clear(drafting->draft->dated);
    struct attempt attempt = { &uses->runs, budgets, lists, needs, drafting->draft->dated,
                               dated_runs };
    json_t *grants = json_array();
    for (guint i = 0; i < operations->len; i++) {
        const char *operation = operations->pdata[i];
        const struct operation_use *use = g_hash_table_lookup(uses->by_operation, operation);
        if (use->effect_bits != 0)
            json_array_append_new(grants,
                                  grant_json(&attempt, new_id(ids, operation), operation, use));
    }
    *list_share = set_forecast(drafting, &attempt);
    return grants;
}

/* While the lists together pass the budget, it generalises all reads, and then all changes. */
static json_t *grants_within(const struct drafting *drafting, double budget)
{
    const struct list_budgets attempts[] = { { budget, budget }, { 0, budget }, { 0, 0 } };
    for (size_t i = 0;; i++) {
        double share = 0;
        json_t *grants = grants_json(drafting, attempts[i], &share);
        if (share <= budget || i + 1 == G_N_ELEMENTS(attempts))
            return grants;
        json_decref(grants);
    }
}

bool template_draft_make(struct template_draft *draft, struct history *history,
                         const struct filter *filter, const char *name, double budget,
                         GError **error)
{
    g_autoptr(json_t) document = json_pack("{ss si}", "name", name, "version", 1);
    if (!document)
        return fail(error, ERROR_USAGE, "the name is not UTF-8");
    *draft = (struct template_draft){
        .suspect_runs = json_array(), .dated = json_object(), .first = INT64_MAX, .last = INT64_MIN
    };
    g_autoptr(Registry) registry = registry_load(history_source(history), error);
    g_autoptr(FamilyExposure) exposure = registry ? family_exposure_load(history, error) : NULL;
    g_autoptr(Suspects) suspects =
        exposure
            ? suspects_find(history, (struct change_query){ registry, exposure, INT64_MIN, filter },
                            error)
            : NULL;
    g_autoptr(OperationUses) uses = operation_uses_new();
    struct drafting drafting = { draft, suspects, .uses = uses };
    const bool is_read =
        suspects && history_runs(history, filter, CHANGE_FIELDS, observe_run, &drafting, error);
    if (is_read) {
        run_table_finish(&uses->runs);
        json_object_set_new(document, "grants", grants_within(&drafting, budget));
    }
    run_set_clear(&drafting.with_left_out);
    if (!is_read)
        return false;
    if (json_dumpb(document, NULL, 0, JSON_INDENT(2) | JSON_ENSURE_ASCII) >= TEMPLATE_MAX_BYTES)
        return fail(error, ERROR_FAILED, TOO_VARIED);
    draft->template = template_from_json(document, error);
    return draft->template != NULL;
}

void template_draft_clear(struct template_draft *draft)
{
    template_free(draft->template);
    json_decref(draft->suspect_runs);
    json_decref(draft->dated);
}
