/* Changes that the history suggests but cannot justify by itself. A person may approve them; they
 * are never part of the proposed template, nor of its forecast. */
#include "event/time_format.h"
#include "review/narrow/likely_need.h"
#include "review/review_internal.h"

#define IDLE_TIME (60 * G_TIME_SPAN_DAY)

static json_t *cite(uint64_t record)
{
    return json_pack("{s[I]}", "records", (json_int_t)record);
}

/* A template that never ran is as old as its first version. */
static int64_t quiet_since(const struct usage *usage)
{
    const struct template *first = usage->versions->pdata[0];
    return usage->last_run != INT64_MIN ? usage->last_run : first->registered;
}

bool review_is_dormant(const struct review *review)
{
    return review->usage->newest->grant_count > 0 &&
           quiet_since(review->usage) <= review->now - QUARTER;
}

static void offer_retirement(struct review *review)
{
    const struct usage *usage = review->usage;
    const bool has_run = usage->last_run != INT64_MIN;
    review_offer(review,
                 (struct proposal){
                     .type = CHANGE_RETIRE,
                     .grant = json_object(),
                     .evidence = &usage->runs,
                     .figures = has_run ? cite(usage->last_run_record) : NULL,
                     .facts = json_pack("{so}", "last_run", time_json(usage->last_run)),
                     .summary = g_strdup_printf(
                         "%s %s; its next version would grant nothing",
                         has_run ? "it last ran on" : "it has not run since it was registered on",
                         format_day(quiet_since(usage)).text),
                 });
}

/* The successful runs that did without the grant since its last use. If a wrong clock may have
 * dated that use, they must also have been logged after it. */
static uint64_t runs_since_use(const struct usage *usage, size_t position)
{
    const struct grant_usage *grant = &usage->grants[position];
    struct run_set used = used_scope_runs(&grant->scope);
    const bool is_doubtful =
        used.count > 0 && run_table_at(&usage->table, used.last)->time < usage->table.trusted.since;
    const struct run_evidence evidence = held_grants_evidence_after(
        usage->held, &usage->table, position, grant->last_use, is_doubtful ? used.last : 0);
    run_set_clear(&used);
    return run_count_total(&evidence.clean);
}

static void offer_revocation(struct review *review, size_t position)
{
    const struct grant_usage *usage = &review->usage->grants[position];
    const struct grant *grant = usage->scope.grant;
    if (usage->last_use == INT64_MIN || usage->last_use > review->now - IDLE_TIME || grant->keep ||
        (review->now - usage->last_use) / G_TIME_SPAN_DAY <= grant->period_days)
        return;
    const uint64_t runs = runs_since_use(review->usage, position);
    g_autofree char *need = runs >= review_min_runs(review) ? need_as_guard(review, grant) : NULL;
    if (runs < review_min_runs(review) || need)
        return;
    review_offer(review, (struct proposal){
                             .type = CHANGE_REVOKE,
                             .grant = json_incref(grant->document),
                             .evidence = &usage->held->clean,
                             .figures = cite(usage->last_use_record),
                             .facts = json_pack("{so}", "last_used", time_json(usage->last_use)),
                             .summary = g_strdup_printf(
                                 "it was last used on %s, and %s since then did without it",
                                 format_day(usage->last_use).text,
                                 format_plural(runs, "successful run").text),
                         });
}

static bool is_risky(const struct used_scope *scope)
{
    const uint32_t harmless = EFFECT_BIT(EFFECT_READ) | EFFECT_BIT(EFFECT_CONNECT);
    const uint32_t effects = scope->effects ? scope->effects : scope->grant->effects;
    return scope->lists[SIDE_RECIPIENT].patterns || used_scope_has_change(scope) ||
           (effects != ANY_EFFECT && (effects & ~harmless));
}

/* Where a person sits beside the agent, that is who would confirm. */
static bool has_user(const struct template *template, const struct grant *grant)
{
    for (size_t i = 0; i < template->grant_count; i++)
        if (template->grants[i].approval == APPROVAL_USER)
            return true;
    return grant->command_count > 0;
}

static void offer_approval_change(struct review *review, const struct grant_usage *usage,
                                  const struct run_count *evidence, char *summary)
{
    const struct grant *grant = usage->scope.grant;
    json_t *changed = json_deep_copy(grant->document);
    if (grant->approval)
        json_object_del(changed, "approval");
    else
        json_object_set_new(changed, "approval",
                            has_user(review->usage->newest, grant) ? json_string("user")
                                                                   : json_true());
    review_offer(review, (struct proposal){ .type = grant->approval ? CHANGE_DROP_APPROVAL
                                                                    : CHANGE_REQUIRE_APPROVAL,
                                            .grant = changed,
                                            .evidence = evidence,
                                            .summary = summary });
}

/* It would protect nothing while another grant covers the same requests. */
static void offer_to_require_approval(struct review *review, const struct grant_usage *usage)
{
    const struct run_count *clean = &usage->held->clean;
    const uint64_t uses = run_count_total(&usage->used);
    const uint64_t runs = review->usage->table.rows->len;
    if (usage->scope.grant->keep || !is_risky(&usage->scope) || !is_rare(uses, runs) ||
        run_count_total(clean) < review_min_runs(review) ||
        run_count_days(clean) < review->options.min_days ||
        find_overlap(review, usage->scope.grant))
        return;
    offer_approval_change(
        review, usage, &usage->used,
        g_strdup_printf(
            "it can change or send things, but %s of %s used it; a person could confirm each use",
            uses > 0 ? format_count(uses).text : "none", format_plural(runs, "run").text));
}

/* Its approval is then all that keeps a task within the other's budget. */
static bool overlaps_budget(const struct template *template, const struct grant *grant)
{
    for (const struct grant *other = template->grants;
         other < template->grants + template->grant_count; other++)
        if (other != grant && grant_has_budget(other) &&
            (grants_may_overlap(grant, other) ||
             (grant->resources.count > 0 && grants_may_share_tunnel(grant, other))))
            return true;
    return false;
}

static void offer_to_drop_approval(struct review *review, const struct grant_usage *usage)
{
    const uint64_t approved = run_count_total(&usage->approved);
    if (usage->is_refused || usage->is_used_by_suspect || approved < review_min_runs(review) ||
        approved < run_count_total(&usage->used) ||
        run_count_days(&usage->held->clean) < review->options.min_days ||
        overlaps_budget(review->usage->newest, usage->scope.grant))
        return;
    offer_approval_change(review, usage, &usage->approved,
                          g_strdup_printf("people approved it in each of %s, and never refused",
                                          format_plural(approved, "run").text));
}

void review_alternatives(struct review *review)
{
    if (review_is_dormant(review))
        offer_retirement(review);
    g_autoptr(GHashTable) revoked = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < review->proposals->len; i++) {
        const struct proposal *proposal = &g_array_index(review->proposals, struct proposal, i);
        if (proposal->type == CHANGE_REVOKE)
            g_hash_table_add(revoked, (gpointer)proposal_before(review, proposal));
    }
    for (size_t i = 0; i < review->usage->newest->grant_count; i++) {
        const struct grant_usage *usage = &review->usage->grants[i];
        if (g_hash_table_contains(revoked, usage->scope.grant))
            continue;
        offer_revocation(review, i);
        if (usage->scope.grant->approval)
            offer_to_drop_approval(review, usage);
        else
            offer_to_require_approval(review, usage);
    }
}
