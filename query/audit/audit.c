#include "query/audit/audit.h"

#include "base/hash_table.h"
#include "base/order.h"
#include "base/suggest.h"
#include "query/audit/restarts.h"
#include "query/registry.h"
#include "query/run_spending.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    FINDINGS_HELD = 100000,
    CITED_MAX = 64,
};

#define FINDING_FIELDS                                                              \
    (FIELD_BIT(FIELD_TASK) | FIELD_BIT(FIELD_TENANT) | FIELD_BIT(FIELD_PRINCIPAL) | \
     FIELD_BIT(FIELD_ACTOR) | FIELD_BIT(FIELD_TEMPLATE) | FIELD_BIT(FIELD_TEMPLATE_VERSION))

/* Why a rule could not judge, and how often. */
struct note {
    uint64_t runs, last_run;
    char *task; /* the least in strcmp order, which does not depend on arrival */
};

struct rule_progress {
    const struct audit_rule *rule;
    bool judged;
    GHashTable *notes; /* by reason */
};

struct audit {
    const struct audit_options *options;
    struct history *history;
    struct registry *registry;
    GHashTable *restarts;
    GArray *rules;                 /* struct rule_progress */
    struct rule_progress *current; /* the rule that is being checked */
    struct task_state task;        /* of the run that is being checked */
    uint64_t runs;
    GArray *findings;
    struct arena finding_memory, scratch;
};

typedef struct audit Audit;

static void audit_clear(struct audit *audit)
{
    task_state_clear(&audit->task);
    registry_free(audit->registry);
    g_clear_pointer(&audit->restarts, g_hash_table_unref);
    g_array_unref(audit->rules);
    g_array_unref(audit->findings);
    arena_clear(&audit->finding_memory);
    arena_clear(&audit->scratch);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Audit, audit_clear)

static int compare_findings(gconstpointer left, gconstpointer right)
{
    const struct audit_finding *a = left;
    const struct audit_finding *b = right;
    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    int order = g_strcmp0(a->task, b->task);
    order = order ? order : strcmp(a->rule->name, b->rule->name);
    return order ? order : strcmp(a->message, b->message);
}

static void report_findings(struct audit *audit)
{
    g_array_sort(audit->findings, compare_findings);
    for (guint i = 0; i < audit->findings->len; i++)
        audit->options->report(&g_array_index(audit->findings, struct audit_finding, i),
                               audit->options->context);
    g_array_set_size(audit->findings, 0);
    arena_reset(&audit->finding_memory);
}

/* The records of a finding, as they are collected. */
struct cited_records {
    const struct event *first;
    uint64_t indexes[CITED_MAX];
    size_t count;
    bool selected;
};

static void cited_records_add(struct cited_records *found, const struct filter *filter,
                              struct citation cited)
{
    for (size_t i = 0; i < cited.count; i++) {
        const struct event *record = cited.records[i];
        if (!record)
            continue;
        const uint64_t index = event_index(record);
        found->first = found->first ? found->first : record;
        found->selected |= filter_matches(filter, record);
        size_t known = 0;
        while (known < found->count && found->indexes[known] != index)
            known++;
        if (known == found->count && known < CITED_MAX)
            found->indexes[found->count++] = index;
    }
}

static void add_finding(const struct audit_context *context, struct cited_records *found,
                        const char *message)
{
    struct audit *audit = context->audit;
    struct arena *memory = &audit->finding_memory;
    audit->current->judged = true;
    if (!found->selected)
        return;
    qsort(found->indexes, found->count, sizeof(uint64_t), compare_uint64);
    const struct audit_finding finding = {
        .rule = context->rule,
        .message = arena_strdup(memory, message),
        .task = arena_strdup(memory, event_text(found->first, FIELD_TASK)),
        .tenant = arena_strdup(memory, event_text(found->first, FIELD_TENANT)),
        .principal = arena_strdup(memory, event_text(found->first, FIELD_PRINCIPAL)),
        .actor = arena_strdup(memory, event_text(found->first, FIELD_ACTOR)),
        .time = event_time(found->first),
        .records = memcpy(arena_new(memory, uint64_t, found->count), found->indexes,
                          found->count * sizeof(uint64_t)),
        .record_count = found->count,
    };
    g_array_append_val(audit->findings, finding);
    if (audit->findings->len == FINDINGS_HELD)
        report_findings(audit);
}

void audit_find(const struct audit_context *context, struct citation cited, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    struct cited_records found = { 0 };
    cited_records_add(&found, context->audit->options->filter, cited);
    add_finding(context, &found, message);
}

void audit_find_action(const struct audit_context *context, const struct action *action,
                       struct citation cited, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    const struct filter *filter = context->audit->options->filter;
    struct cited_records found = { .first = &action->joined };
    cited_records_add(&found, filter, cited);
    cited_records_add(&found, filter, (struct citation){ action->events, action->event_count });
    add_finding(context, &found, message);
}

void audit_judged(const struct audit_context *context)
{
    context->audit->current->judged = true;
}

void audit_not_checked(const struct audit_context *context, const char *why)
{
    struct audit *audit = context->audit;
    struct note *note = g_hash_table_lookup(audit->current->notes, why);
    if (!note)
        g_hash_table_insert(audit->current->notes, (gpointer)why, note = g_new0(struct note, 1));
    note->runs += !context->run || note->last_run != audit->runs;
    note->last_run = audit->runs;
    const char *task = context->run ? context->run->id : NULL;
    if (task && (!note->task || strcmp(task, note->task) < 0)) {
        g_free(note->task);
        note->task = g_strdup(task);
    }
}

static void report_note(const struct audit *audit, const struct audit_rule *rule, const char *why,
                        const struct note *note)
{
    g_autofree char *message =
        note->runs > 1 ? g_strdup_printf("not checked %" PRIu64 " times: %s", note->runs, why)
                       : g_strconcat("not checked: ", why, NULL);
    const struct audit_finding finding = {
        .rule = rule, .message = message, .task = note->task, .occasions = note->runs
    };
    audit->options->report(&finding, audit->options->context);
}

static void report_notes(const struct audit *audit, const struct rule_progress *progress)
{
    g_autoptr(GPtrArray) reasons = string_map_sorted_keys(progress->notes);
    for (guint i = 0; i < reasons->len; i++)
        report_note(audit, progress->rule, reasons->pdata[i],
                    g_hash_table_lookup(progress->notes, reasons->pdata[i]));
    if (!progress->judged && reasons->len == 0)
        report_note(audit, progress->rule, "no events that this rule judges", &(struct note){ 0 });
}

static struct audit_context start_rule(struct audit *audit, guint rule)
{
    audit->current = &g_array_index(audit->rules, struct rule_progress, rule);
    arena_reset(&audit->scratch);
    return (struct audit_context){
        .history = audit->history,
        .registry = audit->registry,
        .skew = audit->options->skew,
        .wanted = FINDING_FIELDS | filter_fields(audit->options->filter),
        .arena = &audit->scratch,
        .audit = audit,
        .rule = audit->current->rule,
    };
}

static enum visit check_run(const struct run *run, void *data, GError **error G_GNUC_UNUSED)
{
    struct audit *audit = data;
    restarts_drop_seq(audit->restarts, run);
    task_state_fold(&audit->task, run->records, run->record_count, audit->registry);
    audit->runs++;
    for (guint i = 0; i < audit->rules->len; i++) {
        struct audit_context context = start_rule(audit, i);
        context.run = run;
        context.task = &audit->task;
        if (!context.rule->check)
            continue;
        context.rule->check(&context);
        if (run->left_out > 0)
            audit_not_checked(&context, "a trace is too large to be read whole");
    }
    return VISIT_NEXT;
}

static void free_note(gpointer note)
{
    g_free(((struct note *)note)->task);
    g_free(note);
}

static void progress_clear(gpointer progress)
{
    g_hash_table_unref(((struct rule_progress *)progress)->notes);
}

static bool check_name(const char *name, GError **error)
{
    struct suggestion suggestion = { .typed = name };
    for (size_t i = 0; audit_rules[i]; i++) {
        const struct audit_rule *rule = audit_rules[i];
        if (g_str_equal(rule->name, name))
            return true;
        suggestion_offer(&suggestion, rule->name);
    }
    g_autofree char *hint = suggestion_phrase(&suggestion);
    return fail(error, ERROR_USAGE, "unknown rule \"%s\"%s", name,
                *hint ? hint : "; aalog audit --list shows them");
}

static bool choose_rules(struct audit *audit, field_set *wanted, GError **error)
{
    const char *const *names = audit->options->rules;
    for (const char *const *name = names; *name; name++)
        if (!check_name(*name, error))
            return false;
    for (size_t i = 0; audit_rules[i]; i++) {
        const struct audit_rule *rule = audit_rules[i];
        if (names[0] && !g_strv_contains(names, rule->name))
            continue;
        const struct rule_progress progress = { .rule = rule,
                                                .notes = string_map_new(NULL, free_note) };
        g_array_append_val(audit->rules, progress);
        *wanted |= rule->fields;
    }
    return true;
}

bool audit_run(struct history *history, const struct audit_options *options, GError **error)
{
    g_auto(Audit) audit = {
        .options = options,
        .history = history,
        .rules = g_array_new(false, false, sizeof(struct rule_progress)),
        .findings = g_array_new(false, false, sizeof(struct audit_finding)),
    };
    g_array_set_clear_func(audit.rules, progress_clear);
    field_set wanted = TASK_STATE_FIELDS;
    wanted |= FINDING_FIELDS;
    if (!choose_rules(&audit, &wanted, error))
        return false;
    audit.registry = registry_load(history_source(history), error);
    audit.restarts = audit.registry ? restarts_load(history_source(history), error) : NULL;
    if (!audit.restarts)
        return false;
    wanted &= ~task_fields_unneeded(audit.registry);
    /* An approval covers one use, so only then must repeats be told from resent events. */
    if (registry_has_approvals(audit.registry))
        wanted |= COMPARED_FIELDS;
    if (registry_has_budgets(audit.registry))
        wanted |= RUN_SPENDING_FIELDS;
    if (!history_runs_threaded(history, options->filter, wanted, check_run, &audit, error))
        return false;
    for (guint i = 0; i < audit.rules->len; i++) {
        const struct audit_context context = start_rule(&audit, i);
        if (context.rule->check_all && !context.rule->check_all(&context, error))
            return false;
    }
    report_findings(&audit);
    for (guint i = 0; i < audit.rules->len; i++)
        report_notes(&audit, &g_array_index(audit.rules, struct rule_progress, i));
    return true;
}
