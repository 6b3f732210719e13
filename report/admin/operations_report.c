#include "report/admin/operations_report.h"

#include "event/time_format.h"
#include "event/timestamp.h"

/* Empty if the key is missing. */
static struct phrase time_at(const json_t *object, const char *key)
{
    const char *text = json_text_at(object, key);
    int64_t time = 0;
    return text && timestamp_parse(text, strlen(text), &time, NULL) ? format_time(time)
                                                                    : (struct phrase){ "" };
}

/* Empty if the key is missing. */
static struct phrase duration_at(const json_t *policy, const char *key)
{
    const json_int_t seconds = json_integer_value(json_object_get(policy, key));
    return seconds > 0 ? format_seconds(seconds) : (struct phrase){ "" };
}

static void print_trouble(struct output *out, const char *label, const json_t *duty)
{
    const bool is_failing = g_strcmp0(json_text_at(duty, "state"), "failing") == 0;
    const char *why = json_text_at(duty, "why");
    const struct phrase since = time_at(duty, "since");
    if (why)
        print_line(out, is_failing ? STYLE_DENIED : STYLE_CHANGE, "%-12s%s%s%s: %s", label,
                   is_failing ? "failing" : "held back", *since.text ? " since " : "", since.text,
                   why);
}

static void print_duty(struct output *out, const json_t *duty)
{
    const struct phrase last = time_at(duty, "last_success");
    if (*last.text)
        print_line(out, STYLE_PLAIN, "            last done at %s", last.text);
    print_trouble(out, "", duty);
}

static void print_policy(struct output *out, const json_t *policy, const json_t *serve)
{
    const char *fault = json_text_at(policy, "error");
    const struct phrase keep = duration_at(policy, "keep_seconds");
    const struct phrase minimum = duration_at(policy, "minimum_seconds");
    const struct phrase every = duration_at(policy, "publish_seconds");
    if (json_text_at(policy, "config"))
        print_line(out, STYLE_PLAIN, "Config      %s", json_text_at(policy, "config"));
    if (json_object_get(policy, "needs_reload"))
        print_line(out, STYLE_CHANGE, "            its policy has changed since serve loaded it");
    if (fault)
        print_line(out, STYLE_DENIED, "Policy      %s", fault);
    print_line(out, STYLE_PLAIN, "Retention   keep %s; minimum %s",
               *keep.text ? keep.text
               : fault    ? "unknown"
                          : "for ever",
               *minimum.text ? minimum.text
               : fault       ? "unknown"
                             : "none");
    print_duty(out, json_object_get(serve, "retention"));
    print_line(out, STYLE_PLAIN, "Publishing  %s%s",
               *every.text ? "a checkpoint every "
               : fault     ? "unknown"
                           : "off",
               every.text);
    print_duty(out, json_object_get(serve, "publishing"));
}

static void print_serve(struct output *out, const json_t *serve, const json_t *policy)
{
    const bool has_work =
        json_object_get(policy, "keep_seconds") || json_object_get(policy, "publish_seconds");
    if (json_text_at(serve, "error"))
        print_line(out, STYLE_DENIED, "Serve       unknown: %s", json_text_at(serve, "error"));
    else if (json_is_true(json_object_get(serve, "running")))
        print_line(out, STYLE_PLAIN, "Serve       running");
    else if (has_work)
        print_line(out, STYLE_CHANGE, "Serve       not running, so nothing is pruned or published");
    else if (json_object_get(serve, "running"))
        print_line(out, STYLE_PLAIN, "Serve       not running");
}

static void print_unrecorded(struct output *out, const json_t *operations)
{
    const json_t *list = json_object_get(operations, "unrecorded");
    for (size_t i = 0; i < json_array_size(list); i++)
        print_line(out, STYLE_CHANGE, "Unrecorded  %s, until serve or the next ingest records it",
                   json_string_value(json_array_get(list, i)));
    if (!list)
        print_line(out, STYLE_DENIED, "Unrecorded  unknown: %s",
                   json_text_at(operations, "unrecorded_error"));
}

void operations_print(struct output *out, const json_t *operations)
{
    const json_t *policy = json_object_get(operations, "policy");
    const json_t *serve = json_object_get(operations, "serve");
    print_trouble(out, "Forwarding", json_object_get(serve, "sinks"));
    print_policy(out, policy, serve);
    print_serve(out, serve, policy);
    print_trouble(out, "Recording", json_object_get(serve, "recording"));
    print_unrecorded(out, operations);
}
