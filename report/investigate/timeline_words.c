#include "report/investigate/timeline_words.h"

#include "event/time_format.h"
#include "policy/task_state.h"
#include "query/attribution/claimed.h"
#include "report/caveat_words.h"
#include "report/describe.h"
#include "report/failure_words.h"

#include <inttypes.h>

/* Adds a clause to a list of them, unless there is no text. */
static void say(GString *out, const char *before, const char *text)
{
    if (text && *text)
        g_string_append_printf(out, "%s%s%s", out->len ? ", " : "", before, text);
}

static void say_field(GString *out, const char *before, const struct event *record,
                      enum field_id id)
{
    if (!event_has(record, id))
        return;
    g_autoptr(GString) value = g_string_new(NULL);
    describe_value(value, id, record->values[id]);
    say(out, before, value->str);
}

static void say_request(GString *out, const struct event *record)
{
    static const enum field_id names[] = { FIELD_OPERATION, FIELD_RESOURCE };
    g_autoptr(GString) request = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (event_has(record, names[i]))
            g_string_append_printf(request, "%s%s", request->len ? " " : "",
                                   event_text(record, names[i]));
    say(out, "", request->str);
    say_field(out, "to ", record, FIELD_RECIPIENT);
}

static void say_proposal(GString *out, const struct event *record)
{
    if (event_kind(record) == KIND_APPROVAL)
        say(out, "claimed: ", "an approval");
    else
        say_field(out, "claimed: ", record,
                  event_has(record, FIELD_OUTCOME) ? FIELD_OUTCOME : FIELD_DECISION);
    say_request(out, record);
    if (out->len == 0)
        say(out, "", "this request");
}

/* A denial's volumes are what was asked for, not what moved. */
static void say_volumes(GString *out, const struct event *record)
{
    const bool is_refused = event_refuses(record);
    if (event_has(record, FIELD_RECORDS))
        say(out, is_refused ? "asked for " : "",
            format_plural((uint64_t)event_number(record, FIELD_RECORDS), "record").text);
    if (action_sent_bytes(record))
        say(out, is_refused ? "asked to send " : "sent ",
            format_bytes((uint64_t)event_number(record, FIELD_BYTES_OUT)).text);
}

static void say_decision(GString *out, const struct event *record)
{
    if (event_has(record, FIELD_DECISION))
        say(out, "", event_is_denied(record) ? "DENIED" : "allowed");
    else
        say(out, "", event_attr(record, ASKED_ATTR) ? "left to the user" : "no decision");
    if (event_has(record, FIELD_REASON))
        g_string_append_printf(out, " (%s)", event_choice(record, FIELD_REASON));
    say(out, "", event_attr(record, OFFLINE_ATTR) ? "offline" : NULL);
    say(out, "WOULD DENY: ", event_attr(record, WOULD_DENY_ATTR));
    say_field(out, "rule ", record, FIELD_RULE);
    say_field(out, "scope ", record, FIELD_SCOPE_RESOLVED);
    if (event_refuses(record))
        say_volumes(out, record);
    if (!action_stage_is_in(STAGE_ANSWERED, record))
        say_field(out, "labelled ", record, FIELD_CLASSIFICATION);
}

static void say_approval(GString *out, const struct event *record)
{
    static const char *const decisions[] = {
        [DECISION_UNKNOWN] = "no decision by ",
        [DECISION_ALLOW] = "approved by ",
        [DECISION_DENY] = "REFUSED by ",
    };
    const char *approver = event_text(record, FIELD_APPROVER);
    say(out, decisions[event_number(record, FIELD_DECISION)],
        approver ? approver : "someone unnamed");
    if (approval_is_claimed(record))
        say(out, "", "CLAIMED: it came with a harness's token");
    if (event_has(record, FIELD_EXPIRES))
        say(out, "expires ", format_time(event_number(record, FIELD_EXPIRES)).text);
    if (event_attr(record, WHY_ATTR))
        g_string_append_printf(out, " (why: %s)", event_attr(record, WHY_ATTR));
}

static void say_params(GString *out, const struct event *approval,
                       const struct call_details *call_details)
{
    const char *approved = event_text(approval, FIELD_PARAMS);
    switch (call_details_match_params(call_details, approval)) {
    case MATCH_YES:
        say(out, "", "params match");
        break;
    case MATCH_UNKNOWN:
        say(out, "params not compared: ", approved ? "the request has none" : "it names none");
        break;
    case MATCH_NO:
        say(out, "PARAMS DIFFER: saw ", approved);
        say(out, "request has ",
            g_str_equal(approved, call_details->params) ? call_details->other_params
                                                        : call_details->params);
        break;
    }
}

static void say_answer(GString *out, const struct event *record)
{
    say_field(out, "", record, FIELD_OUTCOME);
    if (!event_refuses(record))
        say_volumes(out, record);
    if (event_has(record, FIELD_BYTES_IN))
        say(out, "got ", format_bytes((uint64_t)event_number(record, FIELD_BYTES_IN)).text);
    say_field(out, "labelled ", record, FIELD_CLASSIFICATION);
    say_field(out, "scope ", record, FIELD_SCOPE_RETURNED);
}

static struct remark remark_on(enum action_stage stage, const struct event *record,
                               const struct call_details *call_details)
{
    struct remark remark = { stage, event_component(record), .is_local = action_is_local(record),
                             .text = g_string_new(NULL) };
    switch (stage) {
    case STAGE_PROPOSED:
        say_proposal(remark.text, record);
        break;
    case STAGE_DECIDED:
        say_decision(remark.text, record);
        remark.alarming = event_is_denied(record);
        break;
    case STAGE_CONFIRMED:
        say_approval(remark.text, record);
        say_params(remark.text, record, call_details);
        remark.alarming = event_is_denied(record) || approval_is_claimed(record) ||
                          call_details_match_params(call_details, record) == MATCH_NO;
        break;
    case STAGE_REACHED:
        say_field(remark.text, "address ", record, FIELD_ADDRESS);
        say_field(remark.text, "redirected from ", record, FIELD_REDIRECT_FROM);
        break;
    default:
        say_answer(remark.text, record);
        break;
    }
    return remark;
}

/* A harness repeats a shell call's decision and outcome on each of its parts. */
static bool repeats_call(const struct step *step, const struct event *record)
{
    return step->call && step->verdict == step->call->verdict &&
           event_is_reported(record, KIND_ACTION) && event_component(record) == COMPONENT_HARNESS;
}

static void add_stage_remarks(struct step_words *words, const struct step *step,
                              enum action_stage stage, const struct call_details *call_details,
                              bool names_rule)
{
    for (const struct part *part = step->parts; part; part = part->next) {
        struct event record;
        part_record(part, &record);
        if (!action_stage_is_in(stage, &record) || repeats_call(step, &record))
            continue;
        if (!names_rule && event_component(&record) == COMPONENT_HARNESS)
            event_unset(&record, FIELD_RULE);
        const struct remark remark = remark_on(stage, &record, call_details);
        if (remark.text->len == 0) {
            g_string_free(remark.text, true);
            continue;
        }
        /* The row has only the time at which the action began. */
        if (stage == STAGE_ANSWERED && event_time(&record) - step->time > 5 * G_TIME_SPAN_SECOND)
            say(remark.text, "at ", format_clock(event_time(&record)).text);
        if (event_is_imported(&record) && !step->task->is_imported)
            say(remark.text, "", "imported");
        words->alarming = words->alarming || remark.alarming;
        words->doubtful = words->doubtful || event_attr(&record, WOULD_DENY_ATTR);
        g_array_append_val(words->remarks, remark);
    }
}

/* No client reports its user's answer, but the call runs only after a yes. */
static void add_users_answer(struct step_words *words, enum verdict verdict)
{
    static const char *const answers[] = {
        [VERDICT_UNDECIDED] = "the user was asked; the call is not known to have run",
        [VERDICT_ALLOWED] = "the user was asked, and the call ran",
        [VERDICT_DENIED] = "the user was asked, and the call was refused",
    };
    const struct remark answer = { STAGE_CONFIRMED, .text = g_string_new(answers[verdict]) };
    g_array_append_val(words->remarks, answer);
}

static void add_wider_scopes(struct step_words *words, const GPtrArray *scopes)
{
    const struct remark wider = { STAGE_ANSWERED, .alarming = true, .text = g_string_new(NULL) };
    for (guint i = 0; i < scopes->len; i++)
        say(wider.text, i ? "" : "WIDER THAN RESOLVED: ", scopes->pdata[i]);
    words->alarming = true;
    g_array_append_val(words->remarks, wider);
}

static void add_remarks(struct step_words *words, const struct step *call,
                        const struct event *joined)
{
    const bool names_rule = call_has_one_rule(call);
    g_auto(CallDetails) call_details = call_details_of(call);
    for (enum action_stage stage = 0; stage < STAGE_COUNT; stage++) {
        for (const struct step *step = call; step; step = step->next_part)
            add_stage_remarks(words, step, stage, &call_details, names_rule);
        if (stage == STAGE_CONFIRMED && event_attr(joined, ASKED_ATTR))
            add_users_answer(words, call->verdict);
    }
    if (call_details.wider->len > 0)
        add_wider_scopes(words, call_details.wider);
}

/* Only where that is not who the task as a whole says. */
static void say_who_asked(GString *out, const struct timeline_task *task,
                          const struct event *record)
{
    const char *actor = event_text(record, FIELD_ACTOR);
    const char *principal = event_text(record, FIELD_PRINCIPAL);
    const bool is_claimed = principal_is_claimed(record);
    g_autofree char *person = describe_principal(principal, is_claimed);
    if (g_strcmp0(actor, task->actor) != 0)
        say(out, "by ", actor);
    if (is_claimed || g_strcmp0(principal, task->principal) != 0)
        say(out, "for ", person);
}

static void describe_shell_call(struct step_words *words, const struct step *call)
{
    call_append_headline(words->headline, call);
    words->lines = call_lines_new(call);
    for (guint i = 0; i < words->lines->len; i++)
        words->doubtful |= g_array_index(words->lines, struct call_line, i).is_doubtful;
}

static void describe_request(struct step_words *words, const struct step *step,
                             const struct event *record, const char *effect)
{
    say_request(words->headline, record);
    if (event_has(record, FIELD_EFFECT)) {
        g_string_prepend(words->headline, words->headline->len ? ": " : "");
        g_string_prepend(words->headline, effect);
    }
    words->doubtful = step->verdict != VERDICT_DENIED && action_is_opaque(record);
    if (words->doubtful)
        say(words->headline, "", "OPAQUE");
}

static void describe_action_step(struct step_words *words, const struct step *step,
                                 const struct event *record, const char *effect)
{
    static const char *const verdicts[] = {
        [VERDICT_UNDECIDED] = "undecided",
        [VERDICT_ALLOWED] = "allowed",
        [VERDICT_DENIED] = "DENIED",
    };
    words->status = verdicts[step->verdict];
    const enum outcome outcome = (enum outcome)event_number(record, FIELD_OUTCOME);
    words->failed = step->verdict == VERDICT_ALLOWED &&
                    (outcome == OUTCOME_FAILURE || outcome == OUTCOME_TIMEOUT);
    if (words->failed)
        words->status = outcome == OUTCOME_FAILURE ? "FAILED" : "TIMED OUT";
    if (step_begins_shell_call(step))
        describe_shell_call(words, step);
    else
        describe_request(words, step, record, effect);
    say_who_asked(words->headline, step->task, record);
    add_remarks(words, step, record);
}

static void describe_record_step(struct step_words *words, const struct step *step,
                                 const struct event *record, const char *detail)
{
    GString *out = words->headline;
    const enum kind kind = event_kind(record);
    words->status = event_choice(record, FIELD_KIND);
    if (event_component(record) == COMPONENT_MODEL) {
        words->status = action_stages[STAGE_PROPOSED].name;
        if (kind == KIND_ACTION || kind == KIND_APPROVAL) {
            say_proposal(out, record);
            say(out, "", "no layer reports it");
        } else {
            say(out, "claimed: ", event_choice(record, FIELD_KIND));
            say(out, "", detail);
        }
    } else if (step->edge != SPAN_NONE) {
        words->status = step->edge == SPAN_START ? "agent start" : "agent end";
        say_field(out, "", record, FIELD_ACTOR);
        if (step->edge == SPAN_START)
            say_field(out, "trace ", record, FIELD_TRACE_ID);
        else
            say_field(out, "", record, FIELD_OUTCOME);
    } else if (kind == KIND_APPROVAL) {
        say_approval(out, record);
        say_field(out, "request ", record, FIELD_REQUEST);
        say(out, "", "no layer reports it");
        words->alarming = event_is_denied(record) || approval_is_claimed(record);
    } else {
        say_field(out, "", record, FIELD_OUTCOME);
        say(out, "", detail);
        if (step->has_expiry)
            say(out, step_is_past_expiry(step) ? "EXPIRED " : "expires ",
                format_time(step->expires).text);
        words->alarming = step_is_past_expiry(step) || kind == KIND_GAP || end_stopped_by(record);
        if (kind == KIND_RATCHET)
            words->style = STYLE_CHANGE;
    }
}

struct step_words step_words(const struct step *step)
{
    struct event record;
    step_record(step, &record);
    g_auto(Description) description = describe_record(&record);
    struct step_words words = {
        .style = description.style,
        .headline = g_string_new(NULL),
        .remarks = g_array_new(FALSE, FALSE, sizeof(struct remark)),
    };
    if (step->is_action)
        describe_action_step(&words, step, &record, description.what);
    else
        describe_record_step(&words, step, &record, description.detail);
    if (words.alarming && !step->is_action)
        words.style = STYLE_DENIED;
    return words;
}

void step_words_clear(struct step_words *words)
{
    for (guint i = 0; i < words->remarks->len; i++)
        g_string_free(g_array_index(words->remarks, struct remark, i).text, true);
    g_array_unref(words->remarks);
    g_clear_pointer(&words->lines, g_array_unref);
    g_string_free(words->headline, true);
}

char *task_result(const struct timeline_task *task)
{
    GString *out = g_string_new(NULL);
    const struct phrase failures = format_failures((struct failures){
        .failed = task->failures.failed, .timed_out = task->failures.timed_out });
    if (!task->has_end)
        say(out, "", "not ended");
    else if (task->stopped_by)
        say(out, "STOPPED by ", task->stopped_by);
    else
        say(out, "", task->outcome ? field_choice_name(FIELD_OUTCOME, task->outcome) : "ended");
    g_string_append_printf(out, ", %s allowed%s%s%s, %s denied", format_count(task->allowed).text,
                           *failures.text ? " (" : "", failures.text, *failures.text ? ")" : "",
                           format_count(task->denied).text);
    if (task->undecided > 0)
        g_string_append_printf(out, ", %s undecided", format_count(task->undecided).text);
    return g_string_free(out, false);
}

char *task_origin(const struct timeline_task *task)
{
    GString *out = g_string_new(NULL);
    g_autofree char *principal = describe_principal(task->principal, task->claimed);
    say(out, "for ", principal ? principal : "an unknown principal");
    say(out, "tenant ", task->tenant);
    say(out, "agent ", task->actor);
    say(out, "template ", task->template);
    if (task->template && task->template_version >= 0)
        g_string_append_printf(out, " v%" PRId64, task->template_version);
    if (!task->has_start)
        say(out, "", "no start is recorded");
    if (task->is_imported)
        say(out, "", "imported");
    return g_string_free(out, false);
}

char **timeline_caveat_lines(const struct timeline *timeline)
{
    const struct caveat_counts counts = timeline_caveats(timeline);
    g_autoptr(GStrvBuilder) lines = g_strv_builder_new();
    caveats_add_opaque(lines, &counts, "");
    caveat_add(lines, counts.uploads, "upload",
               "by the shell may have carried anything that the task had read");
    caveats_add_unsure(lines, &counts);
    return g_strv_builder_end(lines);
}
