#include "policy/budget/request_history.h"

enum {
    LOOK_BACK = 1024 /* how many recent actions an event is tried against */
};

static guint first_recent(const struct request_history *history)
{
    return history->actions->len - MIN(history->actions->len, LOOK_BACK);
}

static struct known_action *action_at(const struct request_history *history, guint position)
{
    return &g_array_index(history->actions, struct known_action, position);
}

struct request_history *request_history_new(void)
{
    struct request_history *history = g_new0(struct request_history, 1);
    history->actions = g_array_new(false, false, sizeof(struct known_action));
    return history;
}

struct request_history *request_history_copy(const struct request_history *history)
{
    struct request_history *copy = g_memdup2(history, sizeof *history);
    const guint first = first_recent(history);
    copy->actions = g_array_new(false, false, sizeof(struct known_action));
    if (first < history->actions->len)
        g_array_append_vals(copy->actions, action_at(history, first),
                            history->actions->len - first);
    return copy;
}

void request_history_free(struct request_history *history)
{
    g_array_unref(history->actions);
    g_free(history);
}

/* An event on its way to an action. */
struct sighting {
    struct action_names names;
    struct reporter reporter;
    bool shows_use; /* it was allowed, left to a user, or carried out */
};

static struct sighting sighting_of(const struct event *event, bool has_rule, bool is_result)
{
    const bool has_decided = has_rule || event_has(event, FIELD_DECISION);
    return (struct sighting){
        .names = { .operation = text_key_of(event, FIELD_OPERATION),
                   .resource = text_key_of(event, FIELD_RESOURCE),
                   .recipient = text_key_of(event, FIELD_RECIPIENT),
                   .command = text_key_of(event, FIELD_COMMAND),
                   .host = resource_key_of(event).host,
                   .effect = (enum effect)event_number(event, FIELD_EFFECT) },
        .reporter = { .source = text_key_of(event, FIELD_SOURCE),
                      .component = event_component(event),
                      .has_rule = has_rule,
                      .has_decided = has_decided,
                      .has_settled = is_result || event_has(event, FIELD_OUTCOME) },
        .shows_use = has_decided || event_attr(event, ASKED_ATTR) ||
                     event_number(event, FIELD_OUTCOME) == OUTCOME_SUCCESS,
    };
}

static bool differ(uint64_t left, uint64_t right)
{
    return left && right && left != right;
}

static bool are_alike(const struct action_names *left, const struct action_names *right)
{
    return !differ(left->operation, right->operation) && !differ(left->resource, right->resource) &&
           !differ(left->recipient, right->recipient) && !differ(left->command, right->command) &&
           !differ(left->effect, right->effect);
}

/* Whether a later layer reports a change that the earlier one does not. */
static bool adds_change(const struct action_names *earlier, const struct action_names *later)
{
    if (!effect_is_change(later->effect) || !differ(earlier->effect, later->effect))
        return false;
    return differ(earlier->resource, later->resource) || !effect_is_change(earlier->effect) ||
           (earlier->effect != EFFECT_WRITE && later->effect != EFFECT_WRITE);
}

/* Of a shell line's parts, another layer can only have seen the one that names its place. */
static bool is_other_part(const struct action_names *part, const struct action_names *other)
{
    return part->command && other->resource && part->resource != other->resource &&
           (!part->host || part->host != other->host);
}

static bool fits_other_layer(const struct known_action *action, const struct sighting *sighting)
{
    const struct action_names *known = &action->names;
    const struct action_names *seen = &sighting->names;
    const enum component component = sighting->reporter.component;
    const bool is_earlier =
        component == COMPONENT_HARNESS ||
        (component == COMPONENT_ENGINE && action->reporters[0].component != COMPONENT_HARNESS);
    return !differ(known->host, seen->host) && !differ(known->recipient, seen->recipient) &&
           !differ(known->command, seen->command) && !is_other_part(known, seen) &&
           !is_other_part(seen, known) &&
           !(is_earlier ? adds_change(seen, known) : adds_change(known, seen));
}

/* Two decisions that name their grant are two calls, wherever the component made them. */
static struct reporter *find_reporter(struct known_action *action, const struct reporter *wanted)
{
    for (struct reporter *known = action->reporters;
         known < action->reporters + action->reporter_count; known++)
        if (known->component == wanted->component &&
            (known->source == wanted->source || (known->has_rule && wanted->has_rule)))
            return known;
    return NULL;
}

/* How well an event fits an action, from worst to best. */
enum fit {
    FIT_NONE,
    FIT_DENIED,   /* it may tell how a denied request failed */
    FIT_ADDITION, /* it only adds to its source's report, as a late byte count does */
    FIT_LAYER,    /* another source saw the action */
    FIT_RESOURCE, /* and names the same resource */
    FIT_RUNNING,  /* and the action has no outcome yet */
    FIT_OPEN,     /* it goes on with its source's report */
};

static enum fit fit_own_report(const struct known_action *action, const struct reporter *known,
                               const struct sighting *sighting)
{
    const struct reporter *seen = &sighting->reporter;
    const struct action_names *names = &sighting->names;
    const bool is_first = known == action->reporters;
    if (is_first ? !are_alike(&action->names, names) : !fits_other_layer(action, sighting))
        return FIT_NONE;
    if (!known->has_settled)
        return seen->has_settled || !seen->has_decided || !known->has_decided ? FIT_OPEN : FIT_NONE;
    const bool names_less = !names->operation || (!names->resource && action->names.resource);
    return names_less && !seen->has_settled && !seen->has_decided ? FIT_ADDITION : FIT_NONE;
}

static enum fit fit_of(struct known_action *action, const struct sighting *sighting)
{
    if (action->is_denied)
        return !sighting->shows_use && fits_other_layer(action, sighting) ? FIT_DENIED : FIT_NONE;
    const struct reporter *known = find_reporter(action, &sighting->reporter);
    if (known)
        return fit_own_report(action, known, sighting);
    const bool is_same_layer = action->reporters[0].component == sighting->reporter.component;
    if (action->reporter_count == REPORTERS_MAX || !fits_other_layer(action, sighting) ||
        (is_same_layer && !are_alike(&action->names, &sighting->names)))
        return FIT_NONE;
    if (action->names.resource != sighting->names.resource)
        return FIT_LAYER;
    return action->reporters[0].has_settled ? FIT_RESOURCE : FIT_RUNNING;
}

static struct known_action *find_action(const struct request_history *history,
                                        const struct sighting *sighting)
{
    struct known_action *found = NULL;
    enum fit best = FIT_NONE;
    for (guint i = first_recent(history); i < history->actions->len && best != FIT_OPEN; i++) {
        const enum fit fit = fit_of(action_at(history, i), sighting);
        found = fit > best ? action_at(history, i) : found;
        best = MAX(best, fit);
    }
    return found;
}

static void note_call(struct request_history *history, const struct event *event)
{
    if (event_has(event, FIELD_BYTES_OUT) || event_has(event, FIELD_BYTES_IN)) {
        history->call++;
        history->call_bytes = event_number(event, FIELD_BYTES_OUT);
        history->is_result = !event_has(event, FIELD_BYTES_OUT);
    }
}

/* So that a call which named no host admits only one. */
static void complete_place(struct action_names *names, const struct action_names *more)
{
    names->host = names->host ? names->host : more->host;
    names->recipient = names->recipient ? names->recipient : more->recipient;
}

struct placement request_history_add(struct request_history *history, const struct event *event,
                                     bool is_proposed)
{
    const bool has_rule = is_proposed || event_has(event, FIELD_RULE);
    const bool is_harness = event_component(event) == COMPONENT_HARNESS;
    if (is_harness)
        note_call(history, event);
    struct placement place = {
        .is_result =
            is_harness && (event_has(event, FIELD_OUTCOME) || (history->is_result && !has_rule)),
    };
    const struct sighting sighting = sighting_of(event, has_rule, place.is_result);
    place.action = event_refuses(event) ? NULL : find_action(history, &sighting);
    if (!place.action) {
        const struct known_action added = { .names = sighting.names,
                                            .is_denied = event_refuses(event) };
        g_array_append_val(history->actions, added);
        place.action = action_at(history, history->actions->len - 1);
    }
    if (place.action->is_denied)
        return place;
    complete_place(&place.action->names, &sighting.names);
    place.reporter = find_reporter(place.action, &sighting.reporter);
    if (!place.reporter) {
        place.reporter = &place.action->reporters[place.action->reporter_count++];
        *place.reporter = sighting.reporter;
        place.action->call = is_harness ? history->call : place.action->call;
    }
    place.reporter->has_rule |= has_rule;
    place.reporter->has_decided |= sighting.reporter.has_decided;
    place.reporter->has_settled |= sighting.reporter.has_settled;
    return place;
}

bool known_action_is_charged(const struct known_action *action, const char *grant)
{
    for (size_t i = 0; i < action->reporter_count; i++)
        if (g_strcmp0(action->reporters[i].charged, grant) == 0)
            return true;
    return false;
}

static bool was_charged_by_harness(const struct known_action *action, const char *grant)
{
    for (size_t i = 0; i < action->reporter_count; i++)
        if (action->reporters[i].component == COMPONENT_HARNESS &&
            g_strcmp0(action->reporters[i].charged, grant) == 0)
            return true;
    return false;
}

bool request_history_call_is_charged(const struct request_history *history, const char *grant)
{
    for (guint i = history->actions->len; history->call > 0 && i-- > first_recent(history);)
        if (action_at(history, i)->call == history->call &&
            was_charged_by_harness(action_at(history, i), grant))
            return true;
    return false;
}
