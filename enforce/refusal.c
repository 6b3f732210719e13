#include "enforce/refusal.h"

#include "event/shell/shell_line.h"

#include <inttypes.h>

enum {
    QUOTED_MAX_CHARACTERS = 300
};

/* The agent wrote the text, and a client shows it to a person. */
static void put_text(GString *out, const char *text)
{
    for (size_t count = 0; *text; text = g_utf8_next_char(text), count++) {
        const gunichar character = g_utf8_get_char(text);
        if (count == QUOTED_MAX_CHARACTERS) {
            g_string_append(out, "...");
            return;
        }
        if (g_unichar_isprint(character) && (character == ' ' || !g_unichar_isspace(character)))
            g_string_append_unichar(out, character);
        else
            g_string_append_printf(out, "\\u%04" PRIX32, character);
    }
}

static void put_between(GString *out, const char *before, const char *text, const char *after)
{
    if (!text)
        return;
    put_text(g_string_append(out, before), text);
    g_string_append(out, after);
}

static const char *unreadable_clause(const struct event *action)
{
    const char *name = event_attr(action, UNREADABLE_ATTR);
    for (enum shell_fault fault = SHELL_SYNTAX; name && fault <= SHELL_TOO_LARGE; fault++)
        if (g_str_equal(name, shell_fault_name(fault)))
            return shell_fault_clause(fault);
    return name;
}

static void put_program(GString *out, const struct event *action)
{
    const char *resource = event_text(action, FIELD_RESOURCE);
    const char *command = event_text(action, FIELD_COMMAND);
    if (resource && g_str_has_prefix(resource, "file:"))
        put_between(out, "running ", resource, "");
    else
        put_between(out, "running `", command ? command : resource, "`");
}

static void put_use(GString *out, const struct event *action)
{
    static const char *const verbs[EFFECT_COUNT] = {
        [EFFECT_UNKNOWN] = "using ",   [EFFECT_READ] = "reading ",
        [EFFECT_CREATE] = "creating ", [EFFECT_UPDATE] = "changing ",
        [EFFECT_DELETE] = "deleting ", [EFFECT_WRITE] = "writing to ",
        [EFFECT_EXECUTE] = "running ", [EFFECT_CONNECT] = "connecting to ",
    };
    const char *command = event_text(action, FIELD_COMMAND);
    if (event_has(action, FIELD_RESOURCE)) {
        put_between(out, verbs[event_number(action, FIELD_EFFECT)],
                    event_text(action, FIELD_RESOURCE), " ");
        put_between(out, "with `", command ? command : event_text(action, FIELD_OPERATION), "`");
    } else {
        put_between(out, "the tool `", event_text(action, FIELD_OPERATION), "`");
    }
    put_between(out, " for ", event_text(action, FIELD_RECIPIENT), "");
}

static void put_request(GString *out, const struct event *action, const struct template *template)
{
    const enum shell_part part = shell_part_of(action);
    if (part == PART_UNREADABLE) {
        g_string_append(out, "a command that aalog cannot read in full");
        put_between(out, " (", unreadable_clause(action), ")");
    } else if (part == PART_PROGRAM) {
        put_program(out, action);
        if (template && template->confines_shell && event_has_unknown_targets(action))
            g_string_append(out, " where aalog cannot tell what it touches");
    } else {
        put_use(out, action);
    }
}

static void put_template(GString *out, const struct template *template)
{
    if (!template) {
        g_string_append(out, "the task's template");
        return;
    }
    put_between(out, template->is_baseline ? "the baseline \"" : "the template \"", template->name,
                "\"");
    g_string_append_printf(out, " (version %" PRId64 ")", template->version);
}

static void put_sentence(GString *out, const char *text)
{
    put_between(out, " ", text, text && strchr(".!?", text[strlen(text) - 1]) ? "" : ".");
}

static void put_owner(GString *out, const struct template *template)
{
    if (template && template->owner)
        put_between(out, " To have that changed, ask ", template->owner, ".");
    else if (template)
        g_string_append(out, " To have that changed, ask whoever registered it.");
}

static bool lacks_project(const struct ceiling *ceiling)
{
    if (!ceiling->template ||
        (ceiling->folders && ceiling->folders->of[VARIABLE_PROJECT].path.text))
        return false;
    for (size_t g = 0; g < ceiling->count; g++) {
        const struct pattern_list *list = &ceiling->template->grants[g].resources;
        for (size_t i = 0; i < list->count; i++)
            if (list->patterns[i].variable == VARIABLE_PROJECT)
                return true;
    }
    return false;
}

static void put_hints(GString *out, const struct judged_call *judged)
{
    const struct call_target *culprit = judged->decision.culprit;
    if (culprit->has_doubtful_arguments && event_has_unknown_targets(culprit->action))
        g_string_append(out, " An argument looks like a place that the task may not touch.");
    const char *resource = event_text(culprit->action, FIELD_RESOURCE);
    if (g_array_index(judged->call->targets, struct target, culprit - judged->targets)
            .needs_failed_cd)
        g_string_append(out, " The line goes there if a `cd` fails; write `cd DIR && ...`.");
    if (!culprit->decision.denial && resource && g_str_has_prefix(resource, "file:") &&
        lacks_project(&judged->gate->task.state.ceiling))
        g_string_append(out, " This task has no ${project}: start the agent in a project's folder, "
                             "below the home folder or beside it.");
}

static bool is_glob(const struct event *action)
{
    const char *resource = event_text(action, FIELD_RESOURCE);
    return shell_part_of(action) == PART_TARGET && resource && strchr(resource, '*');
}

static void put_denial_by_entry(GString *out, const struct judged_call *judged)
{
    const struct call_target *target = judged->decision.culprit;
    const struct policy_decision *decision = &target->decision;
    put_between(out, "the rule \"", decision->denial->id, "\" of ");
    put_template(out, decision->denied_in);
    put_request(g_string_append(out, " forbids "), target->action, NULL);
    const bool is_doubt = decision->denied == MATCH_UNKNOWN || is_glob(target->action);
    g_string_append(out, is_doubt && decision->denial->resources.count > 0
                             ? ", which could be a place that it names."
                             : ".");
    put_sentence(out, decision->denial->why);
    put_hints(out, judged);
    put_owner(out, decision->denied_in);
}

static void put_missing_grant(GString *out, const struct judged_call *judged)
{
    const struct template *template = judged->gate->task.state.ceiling.template;
    const struct call_decision *decision = &judged->decision;
    if (decision->is_unresolved)
        g_string_append(out,
                        "it is unclear what the call names; give at most 1,024 absolute paths, "
                        "plain URLs or single addresses. So ");
    put_template(out, template);
    g_string_append(out,
                    decision->denial == REASON_RATCHET ? " no longer grants " : " does not grant ");
    put_request(out, decision->culprit->action, template);
    if (decision->denial == REASON_RATCHET)
        g_string_append(out, decision->culprit->decision.transition == judged->events[0]
                                 ? ": this line reads protected data, and so loses that permission"
                                 : ": the task lost this permission when it read protected data");
    put_u8(out, '.');
    put_hints(out, judged);
    put_owner(out, template);
}

static void put_approval(GString *out, const struct judged_call *judged, const char *whose)
{
    const struct call_target *target = judged->decision.culprit;
    const struct template *template = judged->gate->task.state.ceiling.template;
    put_between(out, "the rule \"", target->decision.grant->id, "\" of ");
    put_template(out, template);
    put_request(g_string_append(out, " allows "), target->action, template);
    g_string_append_printf(out, " only with %s approval.", whose);
    put_hints(out, judged);
}

static void put_missing_approval(GString *out, const struct judged_call *judged,
                                 const char *request)
{
    const bool is_users = policy_user_may_approve(&judged->decision.culprit->decision);
    put_approval(out, judged, is_users ? "its user's" : "a person's");
    if (is_users)
        g_string_append(out,
                        " This client cannot ask for that, so the user should do it themselves.");
    put_owner(out, judged->gate->task.state.ceiling.template);
    if (request)
        g_string_append_printf(out,
                               " Once an approver has run `aalog allow` on this request, exactly "
                               "this call can be repeated. "
                               "Request %s, params %s.",
                               request, judged->placed_params);
}

static void put_shortfall(GString *out, const struct judged_call *judged)
{
    const struct shortfall *shortfall = &judged->decision.shortfall;
    const struct template *template = judged->gate->task.state.ceiling.template;
    put_between(out, "the rule \"", shortfall->grant->id, "\" of ");
    put_template(out, template);
    put_request(g_string_append(out, " allows "), judged->decision.culprit->action, NULL);
    g_string_append_printf(out,
                           " only within its %s of %" PRId64 ". This task has %" PRId64 " left",
                           measure_key(shortfall->measure),
                           shortfall->grant->budget.of[shortfall->measure], shortfall->left);
    if (shortfall->is_uncounted)
        g_string_append(out, ", and this line repeats it, as a loop or xargs does, so its uses "
                             "cannot be counted. Write out each use");
    else if (shortfall->left > 0)
        g_string_append_printf(out, ", and the call needs %" PRId64, shortfall->needed);
    put_u8(out, '.');
    put_owner(out, template);
}

char *refusal_text(const struct judged_call *judged, const char *request)
{
    const struct call_decision *decision = &judged->decision;
    GString *out = g_string_new(NULL);
    g_string_printf(out,
                    "Denied by aalog (%s): ", field_choice_name(FIELD_REASON, decision->denial));
    if (judged->obstacle)
        put_between(out, "", judged->obstacle, ".");
    else if (end_stopped_by(judged->gate->task.state.end))
        g_string_append(out, "a person has stopped the task for good.");
    else if (decision->denial == REASON_APPROVAL &&
             approvals_refuse(&judged->gate->task.state.approvals, judged->placed_params))
        g_string_append(out, "a person has refused this call. Do not try it again.");
    else if (decision->denial == REASON_EXPIRED)
        g_string_append(out, "the task has ended or run out of time.");
    else if (!decision->culprit)
        g_string_append(out, "the task was started with no template to enforce.");
    else if (decision->culprit->decision.denial)
        put_denial_by_entry(out, judged);
    else if (decision->denial == REASON_LIMIT)
        put_shortfall(out, judged);
    else if (decision->denial == REASON_APPROVAL)
        put_missing_approval(out, judged, request);
    else
        put_missing_grant(out, judged);
    return g_string_free(out, false);
}

char *question_text(const struct judged_call *judged)
{
    GString *out = g_string_new("aalog asks: ");
    put_approval(out, judged, "your");
    /* One answer confirms them all. */
    for (guint i = 0, shown = 0; i < judged->count; i++) {
        const struct call_target *target = &judged->targets[i];
        if (target == judged->decision.culprit ||
            policy_needs_approval(&target->decision) == MATCH_NO)
            continue;
        if (shown++ == 3)
            return g_string_free(g_string_append(out, " And more."), false);
        put_request(g_string_append(out, " Also "), target->action, NULL);
        put_u8(out, '.');
    }
    return g_string_free(out, false);
}
