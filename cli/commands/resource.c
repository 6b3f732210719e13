#include "cli/log_flags.h"
#include "query/attribution/claimed.h"
#include "query/coverage/answer_gaps.h"
#include "query/investigate/similar.h"
#include "report/describe.h"
#include "report/failure_words.h"
#include "report/gap_report.h"
#include "report/json_values.h"
#include "report/similar_report.h"
#include "report/text_table.h"

enum {
    GROUPS_SHOWN = 20
};

#define COUNT_HEADINGS                                                                         \
    ">READS", ">CHANGES", ">OTHER", ">DENIED", ">UNDECIDED", ">RECORDS", ">SENT", ">RECEIVED", \
        "FIRST", "LAST"

struct answer {
    const char *pattern;
    const struct resource_access *accesses;
    const struct leak *leak; /* NULL without --then */
    const GPtrArray *gaps;
    char *const *similar;
};

static json_t *count_to_json(json_t *object, const struct access_count *count)
{
    if (access_count_total(count) > 0) {
        json_object_set_new(object, "first", time_to_json(count->first));
        json_object_set_new(object, "last", time_to_json(count->last));
    }
    return access_count_to_json(object, count);
}

static json_t *groups_to_json(const struct access_groups *all)
{
    json_t *rows = json_array();
    for (guint i = 0; i < all->groups->len; i++) {
        const struct access_group *group = all->groups->pdata[i];
        json_array_append_new(
            rows, count_to_json(fields_to_json(group->shared, ALL_FIELDS), &group->count));
    }
    return rows;
}

static void print_as_json(const struct answer *answer)
{
    const struct resource_access *accesses = answer->accesses;
    g_autoptr(json_t) result = json_pack(
        "{ss sI sI so so s{sI sI} so so}", "pattern", answer->pattern, "tasks",
        (json_int_t)accesses->tasks, "unattributed", (json_int_t)accesses->total.unattributed,
        "who", groups_to_json(&accesses->accessors), "resources",
        groups_to_json(&accesses->resources), "left_out", "who",
        (json_int_t)accesses->accessors.left_out, "resources",
        (json_int_t)accesses->resources.left_out, "gaps", gaps_to_json(answer->gaps), "similar",
        strings_to_json(answer->similar));
    json_object_set_new(result, "spans_without_tool",
                        json_integer((json_int_t)accesses->spans_without_tool));
    if (answer->leak)
        json_object_set_new(result, "then",
                            json_pack("{sI sI}", "tasks", (json_int_t)leak_task_count(answer->leak),
                                      "unfollowed", (json_int_t)leak_taskless_reads(answer->leak)));
    print_json(count_to_json(result, &accesses->total));
}

static struct phrase volume_cell(const struct access_count *count, enum field_id id, int64_t sum)
{
    if (!(count->measured & FIELD_BIT(id)))
        return (struct phrase){ "" };
    return id == FIELD_RECORDS ? format_count((uint64_t)sum) : format_bytes((uint64_t)sum);
}

/* The columns that the groups do not share are empty, so the table leaves them out. */
static void print_groups(const struct access_groups *all)
{
    g_autoptr(TextTable) table = TEXT_TABLE("RESOURCE", "TENANT", "PRINCIPAL", "ACTOR", "COMPONENT",
                                            "OPERATION", COUNT_HEADINGS);
    uint64_t unshown = all->left_out;
    for (guint i = 0; i < all->groups->len; i++) {
        const struct access_group *group = all->groups->pdata[i];
        const struct event *shared = group->shared;
        const struct access_count *count = &group->count;
        if (i >= GROUPS_SHOWN) {
            unshown += access_count_total(count);
            continue;
        }
        const enum style style = count->denied > 0 ? STYLE_DENIED : STYLE_PLAIN;
        g_autofree char *principal =
            describe_principal(event_text(shared, FIELD_PRINCIPAL), principal_is_claimed(shared));
        TEXT_TABLE_ADD(
            table, count->changes > 0 ? STYLE_CHANGE : style, event_text(shared, FIELD_RESOURCE),
            event_text(shared, FIELD_TENANT), principal, event_text(shared, FIELD_ACTOR),
            event_choice(shared, FIELD_COMPONENT), event_text(shared, FIELD_OPERATION),
            with_failures(format_count_if_any(count->reads), count->failed_reads).text,
            with_failures(format_count_if_any(count->changes), count->failed_changes).text,
            with_failures(format_count_if_any(count->other), count->failed_other).text,
            format_count_if_any(count->denied).text, format_count_if_any(count->undecided).text,
            volume_cell(count, FIELD_RECORDS, count->records).text,
            volume_cell(count, FIELD_BYTES_OUT, count->bytes_out).text,
            volume_cell(count, FIELD_BYTES_IN, count->bytes_in).text,
            format_time(count->first).text, format_time(count->last).text);
    }
    if (text_table_rows(table) > 0)
        print_line(STYLE_PLAIN, "%s", "");
    text_table_print(table);
    if (unshown > 0)
        print_line(STYLE_QUIET, "and %s in other rows: add filters, or see --json",
                   format_plural(unshown, "action").text);
}

static void print_summary(const struct answer *answer)
{
    const struct resource_access *accesses = answer->accesses;
    const struct access_count *total = &accesses->total;
    print_line(STYLE_HEADING, "%s: %s, %s, %s, %s other, %s denied%s%s%s", answer->pattern,
               format_plural(accesses->tasks, "task").text,
               with_failures(format_plural(total->reads, "read"), total->failed_reads).text,
               with_failures(format_plural(total->changes, "change"), total->failed_changes).text,
               with_failures(format_count(total->other), total->failed_other).text,
               format_count(total->denied).text, total->undecided ? ", " : "",
               format_count_if_any(total->undecided).text, total->undecided ? " undecided" : "");
    print_groups(&accesses->accessors);
    print_groups(&accesses->resources);
}

static void print_caveat(uint64_t count, const char *noun, const char *rest)
{
    if (count > 0)
        print_line(STYLE_PLAIN, "  %s %s", format_plural(count, noun).text, rest);
}

static void print_caveats(const struct answer *answer)
{
    const struct access_count *total = &answer->accesses->total;
    const uint64_t unfollowed = answer->leak ? leak_taskless_reads(answer->leak) : 0;
    if (!total->unmeasured && !total->undecided && !total->unattributed && !total->claimed &&
        !unfollowed && !answer->accesses->spans_without_tool && !answer->gaps->len)
        return;
    print_section("What the log cannot say");
    print_caveat(total->unmeasured, "allowed action", "reported no volume");
    print_caveat(total->undecided, "action", "had neither a decision nor an outcome");
    print_caveat(total->unattributed, "action", "had no principal");
    print_caveat(total->claimed, "action", CLAIMED_CAVEAT);
    print_caveat(unfollowed, "read", "had no task, and cannot be followed");
    print_caveat(answer->accesses->spans_without_tool, "request",
                 "had no tool's span above, and so did not count; see query --kind span.request");
    gaps_print(answer->gaps);
}

static enum visit print_sequel(const struct exposure *exposure, const struct action *action,
                               enum channel channel, void *context G_GNUC_UNUSED)
{
    static const char *const verdicts[] = {
        [VERDICT_UNDECIDED] = "undecided",
        [VERDICT_ALLOWED] = "allowed",
        [VERDICT_DENIED] = "denied",
    };
    const field_set shown = SETTLED_FIELDS | FIELD_BIT(FIELD_INDEX) | FIELD_BIT(FIELD_TIME) |
                            FIELD_BIT(FIELD_COMPONENT);
    g_autoptr(json_t) row = fields_to_json(&action->joined, shown);
    json_object_update_new(
        row, json_pack("{ss ss s{ss sI so}}", "verdict", verdicts[action->verdict], "channel",
                       channel_name(channel), "after", "task", exposure->reader, "index",
                       (json_int_t)exposure->index, "time", time_to_json(exposure->time)));
    print_json(row);
    return output_failed() ? VISIT_STOP : VISIT_NEXT;
}

static enum visit add_sequel(const struct exposure *exposure, const struct action *action,
                             enum channel channel, void *table)
{
    if (text_table_rows(table) == PAGE_ROWS)
        text_table_print(table);
    const struct event *joined = &action->joined;
    g_auto(Description) words = describe_record(joined);
    const bool inherited = !g_str_equal(exposure->reader, exposure->task);
    g_autofree char *principal =
        describe_principal(event_text(joined, FIELD_PRINCIPAL), principal_is_claimed(joined));
    TEXT_TABLE_ADD(table, words.style, format_time(event_time(joined)).text, exposure->task,
                   inherited ? exposure->reader : NULL, principal, channel_name(channel),
                   event_text(joined, FIELD_OPERATION), words.result, words.detail);
    return output_failed() ? VISIT_STOP : VISIT_NEXT;
}

static bool print_sequels(struct leak *leak, struct history *history, GError **error)
{
    print_line(STYLE_PLAIN, "%s", "");
    print_line(STYLE_HEADING, "Afterwards, in %s that may hold the data",
               format_plural(leak_task_count(leak), "task").text);
    g_autoptr(TextTable) table = TEXT_TABLE("TIME", "TASK", "READ BY", "PRINCIPAL", "CHANNEL",
                                            "OPERATION", "RESULT", "DETAIL");
    if (!leak_follow(leak, history, add_sequel, table, error))
        return false;
    if (text_table_rows(table) == 0)
        print_line(STYLE_PLAIN, "  no change and no sending is recorded");
    text_table_print(table);
    return true;
}

static bool report(const struct args *args, struct log_reader *reader,
                   const struct resource_access *accesses, struct leak *leak, GError **error)
{
    if (access_count_total(&accesses->total) == 0)
        log_reader_report_nothing(reader, args, "no actions on this resource");
    /* A leak is followed past the period, and so are the gaps that may hide it. */
    if (leak)
        filter_set_period(reader->filter,
                          (struct period){ filter_period(reader->filter).since, INT64_MAX });
    g_auto(AnswerGaps) gaps = { 0 };
    if (!answer_gaps_load(&gaps, reader, args, reader->filter, FIELD_BIT(FIELD_TENANT), error))
        return false;
    answer_gaps_add(&gaps, &accesses->truncations);
    g_autofree char *pattern =
        redactor_clean(reader->redactor, FIELD_RESOURCE, args_operands(args)[0]);
    g_auto(GStrv) similar = similar_find(reader->source, FIELD_RESOURCE, pattern, error);
    if (!similar)
        return false;
    const struct answer answer = { pattern, accesses, leak, gaps.list, similar };
    if (args_has(args, "json")) {
        print_as_json(&answer);
        return !leak || leak_follow(leak, reader->history, print_sequel, NULL, error);
    }
    print_summary(&answer);
    if (leak && leak_task_count(leak) > 0 && !print_sequels(leak, reader->history, error))
        return false;
    similar_print(similar, pattern);
    print_caveats(&answer);
    return true;
}

static enum status run_resource(const struct args *args, GError **error)
{
    const char *typed = args_operands(args)[0];
    if (typed[0] == '\0') {
        fail(error, ERROR_USAGE, "the pattern is empty");
        return failure();
    }
    g_auto(LogReader) reader = { 0 };
    g_auto(ResourceAccess) accesses = { 0 };
    g_autoptr(Filter) what = filter_new();
    g_autoptr(Leak) leak = args_has(args, "then") ? leak_new() : NULL;
    if (!log_reader_open(&reader, args, error) ||
        !filter_add(what, reader.redactor, "resource", typed, error) ||
        !resource_access_compute(&accesses, reader.history, what, reader.filter, leak, error) ||
        (leak && !leak_spread(leak, reader.history, error)) ||
        (leak && !leak_find_truncations(leak, reader.history, &accesses.truncations, error)) ||
        !report(args, &reader, &accesses, leak, error))
        return failure();
    return STATUS_OK;
}

static const struct flag resource_flags[] = {
    { "then", NULL, "Follow a leak: what the tasks that read it wrote and sent afterwards", false },
    { 0 },
};

const struct command resource_command = {
    .name = "resource",
    .group = GROUP_INVESTIGATE,
    .summary = "Show who touched a resource, how, and for whom",
    .operands = "PATTERN",
    .min_operands = 1,
    .max_operands = 1,
    .examples = "aalog resource 'postgres://ledger/*' --since 7d\n"
                "aalog resource file:///srv/payroll.csv --then\n",
    .details = "Counts actions, not events. With --then, the filters choose the reads, and all\n"
               "that follows them is shown, in child tasks too.\n",
    .flags = { resource_flags, filter_flags, cluster_flags, expectation_flags, json_flags },
    .run = run_resource,
};
