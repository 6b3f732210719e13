#include "cli/gap_report.h"

#include "event/timestamp.h"

#include <inttypes.h>

enum {
    GAPS_SHOWN = 5
};

static const char *const type_names[GAP_TYPE_COUNT] = {
    [GAP_HOLE] = "hole",       [GAP_DECLARED] = "declared", [GAP_REFUSED] = "refused",
    [GAP_SILENCE] = "silence", [GAP_REMOVED] = "removed",
};

static json_t *gap_to_json(const struct gap *gap)
{
    char time[TIMESTAMP_SIZE];
    char until[TIMESTAMP_SIZE];
    const bool is_hole = gap->type == GAP_HOLE;
    return json_pack(
        "{ss ss* ss* ss* ss* ss* ss so* so* so* ss* so* so}", "type", type_names[gap->type],
        "source", gap->source, "tenant", gap->tenant, "component",
        field_choice_name(FIELD_COMPONENT, gap->component), "sender", gap->sender, "time",
        gap->time == INT64_MIN ? NULL : timestamp_format(gap->time, time), "until",
        timestamp_format(gap->until, until), "count", gap->count ? json_integer(gap->count) : NULL,
        "first_seq", is_hole ? json_integer(gap->first_seq) : NULL, "last_seq",
        is_hole ? json_integer(gap->first_seq + gap->count - 1) : NULL, "cause", gap->cause,
        "ongoing", gap->ongoing ? json_true() : NULL, "records",
        gap->index < 0 ? json_array() : json_pack("[I]", (json_int_t)gap->index));
}

json_t *gaps_to_json(const GPtrArray *gaps)
{
    json_t *list = json_array();
    for (guint i = 0; i < gaps->len; i++)
        json_array_append_new(list, gap_to_json(gaps->pdata[i]));
    return list;
}

char *gap_describe(const struct gap *gap)
{
    if (gap->type == GAP_REMOVED)
        return g_strdup_printf(
            "tasks that ran from %s to %s lost records to %s (record %" PRId64 ")",
            format_time(gap->time).text, format_time(gap->until).text, gap->cause, gap->index);
    GString *text = g_string_new(gap->source ? gap->source : "an unknown source");
    if (gap->tenant)
        g_string_append_printf(text, " (tenant %s)", gap->tenant);
    if (gap->sender)
        g_string_append_printf(text, " (sender %s)", gap->sender);
    if (gap->time == INT64_MIN)
        return g_string_free(g_string_append(text, " is expected, but was never heard"), false);

    const struct phrase time = format_time(gap->time);
    const struct phrase until = format_time(gap->until);
    switch (gap->type) {
    case GAP_HOLE:
        g_string_append_printf(text, " is missing seq %" PRId64, gap->first_seq);
        if (gap->count > 1)
            g_string_append_printf(text, " to %" PRId64, gap->first_seq + gap->count - 1);
        g_string_append_printf(text, ", between %s and %s", time.text, until.text);
        break;
    case GAP_DECLARED:
        g_string_append_printf(text, " lost events from %s to %s", time.text, until.text);
        break;
    case GAP_REFUSED:
        g_string_append_printf(text, " had %s refused at %s: %s",
                               format_plural((uint64_t)gap->count, "event").text, time.text,
                               gap->cause ? gap->cause : "no cause is recorded");
        break;
    default:
        g_string_append_printf(text, " was silent from %s to %s", time.text,
                               gap->ongoing ? "now" : until.text);
        break;
    }
    return g_string_free(text, false);
}

static char **first_lines(const GPtrArray *gaps)
{
    char **lines = g_new0(char *, GAPS_SHOWN + 2);
    for (guint i = 0; i < MIN(gaps->len, GAPS_SHOWN); i++)
        lines[i] = gap_describe(gaps->pdata[i]);
    if (gaps->len > GAPS_SHOWN)
        lines[GAPS_SHOWN] = g_strdup_printf("and %s; aalog coverage lists them",
                                            format_plural(gaps->len - GAPS_SHOWN, "more gap").text);
    return lines;
}

void gaps_print(const GPtrArray *gaps)
{
    g_auto(GStrv) lines = first_lines(gaps);
    for (char **line = lines; *line; line++)
        print_line(STYLE_PLAIN, "  %s", *line);
}

void gaps_warn(const GPtrArray *gaps)
{
    g_auto(GStrv) lines = first_lines(gaps);
    for (char **line = lines; *line; line++)
        print_diagnostic("a coverage gap touches this answer: %s", *line);
}
