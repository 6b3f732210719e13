/* A whole draft is asked about every action. A change is asked only about the actions that its own
 * grant matches, so a thousand proposals cost little more than one. */
#include "review/simulate/simulate.h"

#include "base/hash_table.h"
#include "review/simulate/simulate_ceiling.h"
#include "review/simulate/simulate_matches.h"
#include "review/simulate/simulate_result.h"

#define WANTED_FIELDS                                                                          \
    (FIELD_BIT(FIELD_TEMPLATE) | FIELD_BIT(FIELD_TEMPLATE_VERSION) | FIELD_BIT(FIELD_GRANTS) | \
     FIELD_BIT(FIELD_RECIPIENT) | FIELD_BIT(FIELD_RATCHET) | FIELD_BIT(FIELD_CLASSIFICATION))

struct candidate_replay {
    struct simulation result;
    const struct template *draft;  /* or NULL, for a change */
    struct template *holder;       /* its one grant is what a change puts in; NULL to revoke */
    struct candidate_replay *next; /* in its list of the stage */
    struct stage *stage;
    uint64_t broken_serial, uncertain_serial; /* of the latest run that was counted */
};

/* The trials that see the same runs. */
struct stage {
    uint64_t runs, successful_runs;
    const struct template *base;
    struct candidate_replay **changes; /* a list for each grant of the base */
    struct candidate_replay *additions, *drafts;
};

struct simulator {
    const struct registry *registry;
    GPtrArray *trials;
    GHashTable *stages; /* by template name */
    struct stage every_run;
    struct match_cache matches;
    struct arena run_memory;
    uint64_t serial;
};

/* One run, on its way through a stage. */
struct replay {
    struct simulator *simulator;
    const struct run *run;
    bool is_successful;
    const struct template *original; /* the version that it had, else the newest; or NULL */
};

/* What a ceiling makes of a request. */
struct ruling {
    enum match match;
    const char *cause;          /* why it is not MATCH_YES */
    const struct grant *best;   /* the first grant that matches so well */
    size_t covering;            /* held grants that surely cover it */
    bool is_free_from_approval; /* one of those asks for no approval */
};

static struct ruling weigh(const struct grant_match *found, const struct ceiling *ceiling,
                           const struct action *action)
{
    struct ruling ruling = { .cause = "not-granted" };
    for (; found->match != MATCH_NO; found++) {
        const struct grant *grant = &ceiling->of->grants[found->grant];
        const enum holding holding = grant_lifetime_at(&ceiling->grants[found->grant], action);
        if (holding != HOLDING_HELD) {
            ruling.cause = holding == HOLDING_RATCHETED ? "ratchet" : "ceiling";
            continue;
        }
        if (found->match > ruling.match) {
            ruling.match = found->match;
            ruling.best = grant;
        }
        ruling.covering += found->match == MATCH_YES;
        ruling.is_free_from_approval |= found->match == MATCH_YES && !grant->approval;
    }
    if (ruling.match == MATCH_UNKNOWN)
        ruling.cause = "unknown";
    return ruling;
}

static struct ruling rule_on(struct simulator *simulator, const struct ceiling *ceiling,
                             const struct action *action, const struct event *request)
{
    const struct request parts = request_of(request);
    return weigh(match_cache_find(&simulator->matches, ceiling->of, request, &parts), ceiling,
                 action);
}

static void note_break(const struct replay *replay, struct candidate_replay *replayed,
                       const struct event *request, const char *cause)
{
    differences_add(&replayed->result.broken, request, cause);
    if (replayed->broken_serial != replay->simulator->serial)
        simulation_add_broken_run(&replayed->result, replay->run->id);
    replayed->broken_serial = replay->simulator->serial;
}

static void note_doubt(const struct replay *replay, struct candidate_replay *replayed)
{
    replayed->result.uncertain_runs += replayed->uncertain_serial != replay->simulator->serial;
    replayed->uncertain_serial = replay->simulator->serial;
}

static bool was_denied_for(const struct action *action, enum reason reason)
{
    return event_number(&action->joined, FIELD_REASON) == reason;
}

static bool template_could_lift(const struct action *action)
{
    return action->verdict == VERDICT_DENIED && !was_denied_for(action, REASON_AUTHORITY) &&
           !was_denied_for(action, REASON_EXPIRED) && !was_denied_for(action, REASON_LIMIT);
}

static bool lets_pass(struct ruling ruling, const struct action *action)
{
    return was_denied_for(action, REASON_APPROVAL) ? ruling.is_free_from_approval
                                                   : ruling.match == MATCH_YES;
}

/* An allowed action asks as a whole, and then as each layer that saw it otherwise. `*position`
 * starts at 0. NULL after the last. */
static const struct event *next_request(const struct action *action, size_t *position)
{
    const size_t layers = action->event_count > 1 ? action->event_count : 0;
    while (*position <= layers) {
        const size_t n = (*position)++;
        if (n == 0)
            return &action->joined;
        if (!requests_are_same(action->events[n - 1], &action->joined))
            return action->events[n - 1];
    }
    return NULL;
}

/* A match that the log cannot settle is a break, unless the run had the very same grant. A layer's
 * own request counts only where the run's version covered it. */
static void try_allowed(const struct replay *replay, struct candidate_replay *replayed,
                        const struct ceiling *draft, const struct ceiling *original,
                        const struct action *action)
{
    const struct event *request = NULL;
    for (size_t position = 0; (request = next_request(action, &position)) != NULL;) {
        const struct ruling now = rule_on(replay->simulator, draft, action, request);
        if (now.match == MATCH_YES)
            continue;
        const struct ruling then = original->of
                                       ? rule_on(replay->simulator, original, action, request)
                                       : (struct ruling){ 0 };
        if (now.best && then.best && grants_are_alike(now.best, then.best)) {
            note_doubt(replay, replayed);
        } else if (request == &action->joined || then.match != MATCH_NO) {
            note_break(replay, replayed, request, now.cause);
            return;
        }
    }
}

static void try_draft(const struct replay *replay, struct candidate_replay *replayed)
{
    struct simulator *simulator = replay->simulator;
    const struct run *run = replay->run;
    const struct ceiling draft =
        ceiling_of(replayed->draft, replay->original, run, &simulator->run_memory);
    struct ceiling original = { 0 };
    if (replay->original)
        original = ceiling_of(replay->original, replay->original, run, &simulator->run_memory);
    for (size_t i = 0; i < run->action_count; i++) {
        const struct action *action = &run->actions[i];
        const struct event *request = &action->joined;
        if (action->verdict == VERDICT_ALLOWED && replay->is_successful)
            try_allowed(replay, replayed, &draft, &original, action);
        /* What the run's own version lets pass was denied by something that no draft changes. */
        if (template_could_lift(action) &&
            lets_pass(rule_on(simulator, &draft, action, request), action) &&
            !(original.of && lets_pass(rule_on(simulator, &original, action, request), action)))
            differences_add(&replayed->result.newly_allowed, request, NULL);
    }
}

static enum match match_of_change(const struct candidate_replay *replayed,
                                  const struct request *request)
{
    return replayed->holder ? grant_covers(replayed->holder->grants, request) : MATCH_NO;
}

/* Tries the changes to each grant that the request cannot do without. */
static void try_losses(const struct replay *replay, const struct stage *stage,
                       const struct ceiling *base, const struct action *action,
                       const struct event *request)
{
    const struct request parts = request_of(request);
    const struct grant_match *found =
        match_cache_find(&replay->simulator->matches, base->of, request, &parts);
    const size_t covering = weigh(found, base, action).covering;
    for (; found->match != MATCH_NO; found++) {
        const size_t others = covering - (found->match == MATCH_YES);
        if (grant_lifetime_at(&base->grants[found->grant], action) != HOLDING_HELD || others > 0)
            continue;
        for (struct candidate_replay *replayed = stage->changes[found->grant]; replayed;
             replayed = replayed->next) {
            const enum match match = match_of_change(replayed, &parts);
            if (match < found->match)
                note_break(replay, replayed, request,
                           match == MATCH_NO ? "not-granted" : "unknown");
            else if (match == MATCH_UNKNOWN)
                note_doubt(replay, replayed);
        }
    }
}

static void try_gains(struct candidate_replay *replayed, const struct grant_lifetime *lifetime,
                      const struct action *action, const struct request *parts)
{
    for (; replayed; replayed = replayed->next)
        if (replayed->holder && grant_lifetime_at(lifetime, action) == HOLDING_HELD &&
            match_of_change(replayed, parts) == MATCH_YES)
            differences_add(&replayed->result.newly_allowed, &action->joined, NULL);
}

static void try_changes(const struct replay *replay, const struct stage *stage)
{
    struct simulator *simulator = replay->simulator;
    const struct run *run = replay->run;
    const struct ceiling base =
        ceiling_of(stage->base, replay->original, run, &simulator->run_memory);
    for (size_t i = 0; i < run->action_count; i++) {
        const struct action *action = &run->actions[i];
        if (action->verdict == VERDICT_ALLOWED && replay->is_successful) {
            const struct event *request = NULL;
            for (size_t position = 0; (request = next_request(action, &position)) != NULL;)
                try_losses(replay, stage, &base, action, request);
        } else if (template_could_lift(action) && !was_denied_for(action, REASON_APPROVAL) &&
                   rule_on(simulator, &base, action, &action->joined).match != MATCH_YES) {
            const struct request parts = request_of(&action->joined);
            try_gains(stage->additions, &base.added, action, &parts);
            for (size_t g = 0; g < stage->base->grant_count; g++)
                try_gains(stage->changes[g], &base.grants[g], action, &parts);
        }
    }
}

static void play(const struct replay *replay, struct stage *stage)
{
    stage->runs++;
    stage->successful_runs += replay->is_successful;
    if (stage->base)
        try_changes(replay, stage);
    for (struct candidate_replay *replayed = stage->drafts; replayed; replayed = replayed->next)
        try_draft(replay, replayed);
}

static const struct template *find_original(const struct registry *registry,
                                            const struct event *dispatch)
{
    const char *name = event_text(dispatch, FIELD_TEMPLATE);
    if (event_has(dispatch, FIELD_TEMPLATE_VERSION))
        return registry_find(registry, name, event_number(dispatch, FIELD_TEMPLATE_VERSION));
    const GPtrArray *versions = registry_versions(registry, name, NULL);
    return versions ? versions->pdata[versions->len - 1] : NULL;
}

static enum visit replay_run(const struct run *run, void *context, GError **error G_GNUC_UNUSED)
{
    struct simulator *simulator = context;
    if (!run->id)
        return VISIT_NEXT;
    simulator->serial++;
    arena_reset(&simulator->run_memory);
    const struct event *dispatch = run_dispatch(run);
    const struct replay replay = {
        .simulator = simulator,
        .run = run,
        .is_successful = run->end && event_number(run->end, FIELD_OUTCOME) == OUTCOME_SUCCESS,
        .original = dispatch ? find_original(simulator->registry, dispatch) : NULL,
    };
    struct stage *stage =
        dispatch ? g_hash_table_lookup(simulator->stages, event_text(dispatch, FIELD_TEMPLATE))
                 : NULL;
    if (stage)
        play(&replay, stage);
    play(&replay, &simulator->every_run);
    return VISIT_NEXT;
}

bool simulator_run(struct simulator *simulator, struct history *history,
                   const struct filter *filter, GError **error)
{
    g_autoptr(Filter) named = filter_new();
    g_autoptr(GPtrArray) names = string_map_sorted_keys(simulator->stages);
    for (guint i = 0; !simulator->every_run.drafts && i < names->len; i++)
        filter_add_exact(named, FIELD_TEMPLATE, names->pdata[i]);
    if (simulator->trials->len > 0 &&
        !history_runs_aside(history, filter ? filter : named, WANTED_FIELDS, replay_run, simulator,
                            error))
        return false;
    for (guint i = 0; i < simulator->trials->len; i++) {
        struct candidate_replay *replayed = simulator->trials->pdata[i];
        replayed->result.runs = replayed->stage->runs;
        replayed->result.successful_runs = replayed->stage->successful_runs;
    }
    return true;
}

static struct stage *stage_named(struct simulator *simulator, const char *name)
{
    struct stage *stage = g_hash_table_lookup(simulator->stages, name);
    if (!stage) {
        stage = g_new0(struct stage, 1);
        g_hash_table_insert(simulator->stages, (char *)name, stage);
    }
    return stage;
}

static const struct simulation *enlist(struct simulator *simulator, struct candidate_replay **list,
                                       struct candidate_replay replayed)
{
    replayed.next = *list;
    *list = g_memdup2(&replayed, sizeof replayed);
    g_ptr_array_add(simulator->trials, *list);
    return &(*list)->result;
}

const struct simulation *simulator_add_change(struct simulator *simulator,
                                              const struct template *base, const char *id,
                                              const json_t *grant, GError **error)
{
    struct template *holder = NULL;
    if (grant) {
        g_autoptr(json_t) document = json_pack("{ss si s[o]}", "name", base->name, "version", 1,
                                               "grants", json_deep_copy(grant));
        holder = template_from_json(document, error);
        if (!holder)
            return NULL;
    }
    struct stage *stage = stage_named(simulator, base->name);
    if (!stage->base) {
        stage->base = base;
        stage->changes = g_new0(struct candidate_replay *, base->grant_count + 1);
    }
    g_assert(stage->base == base);
    const struct grant *changed = template_grant(base, id);
    return enlist(simulator, changed ? &stage->changes[changed - base->grants] : &stage->additions,
                  (struct candidate_replay){ .holder = holder, .stage = stage });
}

const struct simulation *simulator_add_draft(struct simulator *simulator,
                                             const struct template *draft, bool on_every_run)
{
    struct stage *stage =
        on_every_run ? &simulator->every_run : stage_named(simulator, draft->name);
    return enlist(simulator, &stage->drafts,
                  (struct candidate_replay){ .draft = draft, .stage = stage });
}

static void candidate_replay_free(gpointer data)
{
    struct candidate_replay *replayed = data;
    simulation_clear(&replayed->result);
    template_free(replayed->holder);
    g_free(replayed);
}

static void stage_free(gpointer data)
{
    struct stage *stage = data;
    g_free(stage->changes);
    g_free(stage);
}

struct simulator *simulator_new(const struct registry *registry)
{
    struct simulator *simulator = g_new0(struct simulator, 1);
    simulator->registry = registry;
    simulator->trials = g_ptr_array_new_with_free_func(candidate_replay_free);
    simulator->stages = string_map_new(NULL, stage_free);
    return simulator;
}

void simulator_free(struct simulator *simulator)
{
    if (!simulator)
        return;
    g_ptr_array_unref(simulator->trials);
    g_hash_table_unref(simulator->stages);
    match_cache_clear(&simulator->matches);
    arena_clear(&simulator->run_memory);
    g_free(simulator);
}
