#include "event/canonical.h"
#include "event/timestamp.h"
#include "policy/task_state.h"
#include "query/investigate/action_stage.h"
#include "report/caveat_words.h"
#include "report/describe.h"
#include "report/gap_report.h"
#include "report/investigate/timeline_report.h"

static const char *const verdict_names[] = {
    [VERDICT_UNDECIDED] = "undecided",
    [VERDICT_ALLOWED] = "allowed",
    [VERDICT_DENIED] = "denied",
};

static json_t *task_to_json(const struct timeline_task *task)
{
    char started[TIMESTAMP_SIZE];
    char ended[TIMESTAMP_SIZE];
    return json_pack("{ss ss sI ss* ss* ss* ss* ss* so* ss* ss* ss* sI sI sI sI sI so*}", "type",
                     "task", "task", task->id, "depth", (json_int_t)task->depth, "parent_task",
                     task->parent, "tenant", task->tenant, "principal", task->principal, "actor",
                     task->actor, "template", task->template, "template_version",
                     task->template_version < 0 ? NULL : json_integer(task->template_version),
                     "started", task->has_start ? timestamp_format(task->started, started) : NULL,
                     "ended", task->has_end ? timestamp_format(task->ended, ended) : NULL,
                     "outcome", field_choice_name(FIELD_OUTCOME, task->outcome), "allowed",
                     (json_int_t)task->allowed, "denied", (json_int_t)task->denied, "undecided",
                     (json_int_t)task->undecided, "failed", (json_int_t)task->failures.failed,
                     "timed_out", (json_int_t)task->failures.timed_out, "claimed",
                     task->claimed ? json_pack("[s]", "principal") : NULL);
}

static json_t *with_fields(json_t *object, const struct event *record, field_set wanted)
{
    FOR_EACH_FIELD(id, record->present & wanted)
        json_object_set_new(object, fields[id].name, value_to_json(id, record->values[id]));
    return object;
}

static json_t *part_to_json(const struct event *record, enum action_stage stage,
                            const struct call_details *call_details)
{
    static const field_set common =
        FIELD_BIT(FIELD_INDEX) | FIELD_BIT(FIELD_TIME) | FIELD_BIT(FIELD_COMPONENT);
    json_t *part = with_fields(json_object(), record, common | action_stages[stage].fields);
    const enum match match = call_details_match_params(call_details, record);
    if (stage == STAGE_CONFIRMED && match != MATCH_UNKNOWN)
        json_object_set_new(part, "params_match", json_boolean(match == MATCH_YES));
    if (stage == STAGE_CONFIRMED && event_attr(record, WHY_ATTR))
        json_object_set_new(part, WHY_ATTR, json_string(event_attr(record, WHY_ATTR)));
    if (stage == STAGE_DECIDED && event_attr(record, OFFLINE_ATTR))
        json_object_set_new(part, OFFLINE_ATTR, json_true());
    return part;
}

static void add_stages(json_t *line, const struct step *step)
{
    g_auto(CallDetails) call_details = call_details_of(step);
    for (enum action_stage stage = 0; stage < STAGE_COUNT; stage++) {
        json_t *list = json_array();
        for (const struct part *part = step->parts; part; part = part->next) {
            struct event record;
            part_record(part, &record);
            if (action_stage_is_in(stage, &record))
                json_array_append_new(list, part_to_json(&record, stage, &call_details));
        }
        json_object_set_new(line, action_stages[stage].name, list);
    }
    if (call_details.wider->len == 0)
        return;
    json_t *wider = json_array();
    for (guint i = 0; i < call_details.wider->len; i++)
        json_array_append_new(wider, json_string(call_details.wider->pdata[i]));
    json_object_set_new(line, "scope_wider", wider);
}

static json_t *step_to_json(const struct step *step)
{
    struct event record;
    step_record(step, &record);
    json_t *line = json_pack("{ss}", "type", step->is_action ? "action" : "event");
    with_fields(line, &record, ALL_FIELDS);
    if (step->has_expiry) {
        char expires[TIMESTAMP_SIZE];
        json_object_set_new(line, "valid_until",
                            json_string(timestamp_format(step->expires, expires)));
        json_object_set_new(line, "expired", json_boolean(step_is_past_expiry(step)));
    }
    if (!step->is_action)
        return line;
    json_t *components = json_array();
    g_auto(GStrv) names = describe_components(step->components);
    for (char **name = names; *name; name++)
        json_array_append_new(components, json_string(*name));
    json_t *indexes = json_array();
    for (size_t i = 0; i < step->index_count; i++)
        json_array_append_new(indexes, json_integer((json_int_t)step->indexes[i]));
    json_object_set_new(line, "verdict", json_string(verdict_names[step->verdict]));
    if (step->call || step->next_part) {
        const struct step *call = step->call ? step->call : step;
        json_object_set_new(line, "call", json_pack("{sI}", "index", (json_int_t)call->indexes[0]));
    }
    if (action_is_opaque(&record))
        json_object_set_new(line, "opaque", json_true());
    json_object_set_new(line, "components", components);
    json_object_set_new(line, "indexes", indexes);
    add_stages(line, step);
    return line;
}

void timeline_print_json(struct output *out, const struct timeline *timeline, const GPtrArray *gaps)
{
    for (guint i = 0; i < timeline->tasks->len; i++) {
        const struct timeline_task *task = timeline->tasks->pdata[i];
        g_autoptr(json_t) line = caveat_counts_to_json(task_to_json(task), &task->caveats);
        if (task->stopped_by)
            json_object_set_new(line, STOPPED_BY_ATTR, json_string(task->stopped_by));
        if (i == 0)
            json_object_set_new(line, "gaps", gaps_to_json(gaps));
        print_json(out, line);
    }
    for (guint i = 0; i < timeline->steps->len && !output_failed(out); i++) {
        const struct step *step = timeline->steps->pdata[i];
        if (step->edge == SPAN_END)
            continue;
        g_autoptr(json_t) line = step_to_json(step);
        print_json(out, line);
    }
}
