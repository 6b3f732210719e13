#include "report/gap_report.h"

#include "event/time_format.h"
#include "event/timestamp.h"

#include <inttypes.h>

enum {
    GAPS_SHOWN = 5
};

static const char *const type_names[GAP_TYPE_COUNT] = {
    [GAP_SEQ] = "hole",        [GAP_DECLARED] = "declared",   [GAP_REFUSED] = "refused",
    [GAP_SILENCE] = "silence", [GAP_REMOVED] = "removed",     [GAP_PRUNED] = "pruned",
    [GAP_SAMPLED] = "sampled", [GAP_TRUNCATED] = "truncated",
};

static json_t *gap_to_json(const struct gap *gap)
{
    char time[TIMESTAMP_SIZE];
    char until[TIMESTAMP_SIZE];
    const bool is_seq_gap = gap->type == GAP_SEQ && gap->count > 0;
    return json_pack(
        "{ss ss* ss* ss* ss* ss* ss so* so* so* ss* ss* so* ss* so* so* so}", "type",
        type_names[gap->type], "source", gap->source, "tenant", gap->tenant, "component",
        field_choice_name(FIELD_COMPONENT, gap->component), "sender", gap->sender, "time",
        gap->time == INT64_MIN ? NULL : timestamp_format(gap->time, time), "until",
        timestamp_format(gap->until, until), "count", gap->count ? json_integer(gap->count) : NULL,
        "first_seq", is_seq_gap ? json_integer(gap->first_seq) : NULL, "last_seq",
        is_seq_gap ? json_integer(gap->first_seq + gap->count - 1) : NULL, "counter",
        is_seq_gap ? gap->counter : NULL, "cause", gap->cause, "ongoing",
        gap->ongoing ? json_true() : NULL, "task", gap->task, "share",
        gap->type == GAP_SAMPLED ? json_real(gap->share) : NULL, "silences",
        gap->type == GAP_SILENCE && gap->merged > 1 ? json_integer((json_int_t)gap->merged) : NULL,
        "records", gap->index < 0 ? json_array() : json_pack("[I]", (json_int_t)gap->index));
}

json_t *gaps_to_json(const GPtrArray *gaps)
{
    json_t *list = json_array();
    for (guint i = 0; i < gaps->len; i++)
        json_array_append_new(list, gap_to_json(gaps->pdata[i]));
    return list;
}

static char *describe_pruned(const struct gap *gap)
{
    const struct phrase records = gap->count > 0 ? format_plural((uint64_t)gap->count, "record")
                                                 : (struct phrase){ "records" };
    GString *text = g_string_new(records.text);
    if (gap->time != INT64_MIN)
        g_string_append_printf(text, " from %s to", format_time(gap->time).text);
    g_string_append_printf(text, "%s %s %s pruned", gap->time == INT64_MIN ? " up to" : "",
                           format_time(gap->until).text, gap->count == 1 ? "was" : "were");
    if (gap->index >= 0)
        g_string_append_printf(text, " (record %" PRId64 ")", gap->index);
    return g_string_free(text, false);
}

static char *describe_truncated(const struct gap *gap)
{
    if (!gap->cause)
        return g_strdup_printf("traces were cut short %s more, from %s to %s",
                               format_plural(gap->merged, "time").text, format_time(gap->time).text,
                               format_time(gap->until).text);
    g_autofree char *trace =
        gap->task ? g_strconcat("a trace of the task ", gap->task, NULL) : g_strdup("a trace");
    if (gap->count == 0)
        return g_strdup_printf("%s has a cycle of parent spans, which cut its attribution short",
                               trace);
    return g_strdup_printf("%s is too large: the answer leaves out %s", trace,
                           format_plural((uint64_t)gap->count, "record").text);
}

static char *describe_removed(const struct gap *gap)
{
    GString *text = g_string_new(NULL);
    g_string_printf(text, "tasks that ran from %s to %s lost records to %s",
                    format_time(gap->time).text, format_time(gap->until).text, gap->cause);
    if (gap->index >= 0)
        g_string_append_printf(text, " (record %" PRId64 ")", gap->index);
    return g_string_free(text, false);
}

static void append_refusal(GString *text, const struct gap *gap)
{
    g_string_append_printf(text, " had %s refused %s %s",
                           format_plural((uint64_t)gap->count, "event").text,
                           gap->until > gap->time ? "from" : "at", format_time(gap->time).text);
    if (gap->until > gap->time)
        g_string_append_printf(text, " to %s", format_time(gap->until).text);
    g_string_append_printf(text, ": %s", gap->cause ? gap->cause : "no cause is recorded");
}

static void append_missing_numbers(GString *text, const struct gap *gap)
{
    g_string_append_printf(text, " is missing seq %" PRId64, gap->first_seq);
    if (gap->count > 1)
        g_string_append_printf(text, " to %" PRId64, gap->first_seq + gap->count - 1);
    if (gap->counter)
        g_string_append_printf(text, " of the counter %s", gap->counter);
}

char *gap_describe(const struct gap *gap)
{
    if (gap->type == GAP_PRUNED)
        return describe_pruned(gap);
    if (gap->type == GAP_TRUNCATED)
        return describe_truncated(gap);
    if (gap->type == GAP_REMOVED)
        return describe_removed(gap);
    const char *unnamed = gap->type == GAP_SILENCE ? "a source" : "an unknown source";
    GString *text = g_string_new(gap->source ? gap->source : unnamed);
    if (gap->tenant)
        g_string_append_printf(text, " (tenant %s)", gap->tenant);
    if (gap->sender)
        g_string_append_printf(text, " (sender %s)", gap->sender);
    if (gap->time == INT64_MIN) {
        g_string_append_printf(text, " is expected, but was %s%s",
                               gap->ongoing ? "never heard" : "first heard at ",
                               gap->ongoing ? "" : format_time(gap->until).text);
        return g_string_free(text, false);
    }

    const struct phrase time = format_time(gap->time);
    const struct phrase until = format_time(gap->until);
    const bool is_hidden = gap->count == 0 && (gap->type == GAP_SEQ || gap->type == GAP_REFUSED);
    switch (is_hidden ? GAP_DECLARED : gap->type) {
    case GAP_SEQ:
        append_missing_numbers(text, gap);
        g_string_append_printf(text, ", between %s and %s", time.text, until.text);
        break;
    case GAP_DECLARED:
        g_string_append_printf(text, " lost events from %s to %s", time.text, until.text);
        if (gap->cause)
            g_string_append_printf(text, ": %s", gap->cause);
        break;
    case GAP_REFUSED:
        append_refusal(text, gap);
        break;
    case GAP_SAMPLED:
        g_string_append_printf(
            text, " was sampled from %s to %s, and kept as few as %.3g%% of its traces", time.text,
            until.text, 100 * gap->share);
        break;
    default:
        g_string_append(text, " was silent");
        if (gap->merged > 1)
            g_string_append_printf(text, " %s", format_plural(gap->merged, "time").text);
        g_string_append_printf(text, " from %s to %s", time.text,
                               gap->ongoing ? "now" : until.text);
        break;
    }
    return g_string_free(text, false);
}

/* A log may have any number of seq gaps or refusals, which must not crowd out the other types. */
static int by_rarity(const void *left, const void *right)
{
    const struct gap *a = *(const struct gap *const *)left;
    const struct gap *b = *(const struct gap *const *)right;
    static const int ranks[GAP_TYPE_COUNT] = {
        [GAP_PRUNED] = -4, [GAP_SILENCE] = -3, [GAP_SAMPLED] = -2, [GAP_TRUNCATED] = -1
    };
    return ranks[a->type] != ranks[b->type] ? ranks[a->type] - ranks[b->type] : gap_compare(a, b);
}

char **gaps_describe_first(const GPtrArray *gaps, guint limit)
{
    g_autoptr(GPtrArray) sorted = g_ptr_array_copy((GPtrArray *)gaps, NULL, NULL);
    g_ptr_array_sort(sorted, by_rarity);
    char **lines = g_new0(char *, limit + 2);
    for (guint i = 0; i < MIN(gaps->len, limit); i++)
        lines[i] = gap_describe(sorted->pdata[i]);
    if (gaps->len > limit)
        lines[limit] = g_strdup_printf("and %s; aalog coverage lists them",
                                       format_plural(gaps->len - limit, "more gap").text);
    return lines;
}

void gaps_print(struct output *out, const GPtrArray *gaps)
{
    g_auto(GStrv) lines = gaps_describe_first(gaps, GAPS_SHOWN);
    for (char **line = lines; *line; line++)
        print_line(out, STYLE_PLAIN, "  %s", *line);
}

void gaps_warn(struct output *out, const GPtrArray *gaps)
{
    g_auto(GStrv) lines = gaps_describe_first(gaps, GAPS_SHOWN);
    for (char **line = lines; *line; line++)
        print_diagnostic(out, "a coverage gap touches this answer: %s", *line);
}

void gaps_warn_of_new(struct output *out, const GPtrArray *gaps, GHashTable *warned)
{
    g_autoptr(GPtrArray) fresh = g_ptr_array_new();
    g_autoptr(GPtrArray) keys = g_ptr_array_new();
    for (guint i = 0; i < gaps->len; i++) {
        /* A gap whose end moves on, as a silence's does, is still the same gap. */
        const struct gap *gap = gaps->pdata[i];
        char *key = g_strdup_printf("%d %" G_GINT64_FORMAT " %s %s", (int)gap->type, gap->time,
                                    gap->source ? gap->source : "", gap->tenant ? gap->tenant : "");
        if (!g_hash_table_contains(warned, key))
            g_ptr_array_add(fresh, gaps->pdata[i]);
        g_ptr_array_add(keys, key);
    }
    for (guint i = 0; i < keys->len; i++)
        g_hash_table_add(warned, keys->pdata[i]);
    gaps_warn(out, fresh);
}
