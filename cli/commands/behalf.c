#include "query/behalf.h"
#include "cli/describe.h"
#include "cli/gap_report.h"
#include "cli/reading.h"
#include "cli/table.h"

static const char *effect_name(enum effect effect)
{
    return effect == EFFECT_UNKNOWN ? "unknown" : field_choice_name(FIELD_EFFECT, effect);
}

static json_t *effects_to_json(const struct usage usages[EFFECT_COUNT])
{
    json_t *effects = json_object();
    for (enum effect effect = EFFECT_UNKNOWN; effect < EFFECT_COUNT; effect++) {
        const struct usage *usage = &usages[effect];
        if (usage->actions > 0)
            json_object_set_new(effects, effect_name(effect),
                                json_pack("{sI sI sI sI}", "actions", (json_int_t)usage->actions,
                                          "records", (json_int_t)usage->records, "bytes_out",
                                          (json_int_t)usage->bytes_out, "bytes_in",
                                          (json_int_t)usage->bytes_in));
    }
    return effects;
}

static json_t *components_to_json(const struct behalf *report)
{
    json_t *components = json_object();
    for (enum component component = COMPONENT_BROKER; component < COMPONENT_COUNT; component++) {
        g_autoptr(json_t) effects = effects_to_json(report->by_component[component]);
        const json_int_t denied = (json_int_t)report->denied_by_component[component];
        if (denied > 0 || json_object_size(effects) > 0)
            json_object_set_new(components, field_choice_name(FIELD_COMPONENT, component),
                                json_pack("{sI sO}", "denied", denied, "effects", effects));
    }
    return components;
}

static void print_as_json(const char *principal, const struct behalf *report, const GPtrArray *gaps)
{
    g_autoptr(json_t) result = json_pack(
        "{ss sI sI so sI sI so sI so}", "principal", principal, "tasks", (json_int_t)report->tasks,
        "denied", (json_int_t)report->denied, "effects", effects_to_json(report->effects),
        "unmeasured", (json_int_t)report->unmeasured, "unattributed",
        (json_int_t)report->unattributed, "gaps", gaps_to_json(gaps), "undecided",
        (json_int_t)report->undecided, "components", components_to_json(report));
    print_json(result);
}

enum family {
    FAMILY_READS,
    FAMILY_CHANGES,
    FAMILY_OTHERS,
    FAMILY_COUNT,
};

static const char *const family_names[FAMILY_COUNT] = { "Reads", "Changes", "Other" };

static enum family family_of(enum effect effect)
{
    if (effect == EFFECT_READ)
        return FAMILY_READS;
    return effect_is_change(effect) ? FAMILY_CHANGES : FAMILY_OTHERS;
}

static struct phrase format_volume(const struct usage *usage, enum field_id id, int64_t sum)
{
    if (!(usage->measured & FIELD_BIT(id)))
        return (struct phrase){ "" };
    return id == FIELD_RECORDS ? format_count((uint64_t)sum) : format_bytes((uint64_t)sum);
}

static void add_family(struct table *table, const struct behalf *report, enum family family)
{
    const char *label = family_names[family];
    for (enum effect effect = EFFECT_UNKNOWN; effect < EFFECT_COUNT; effect++) {
        for (enum component component = COMPONENT_BROKER; component < COMPONENT_COUNT;
             component++) {
            const struct usage *usage = &report->by_component[component][effect];
            if (family_of(effect) != family || usage->actions == 0)
                continue;
            TABLE_ADD(table, family == FAMILY_CHANGES ? STYLE_CHANGE : STYLE_PLAIN, label,
                      effect_name(effect), field_choice_name(FIELD_COMPONENT, component),
                      format_count((uint64_t)usage->actions).text,
                      format_volume(usage, FIELD_RECORDS, usage->records).text,
                      format_volume(usage, FIELD_BYTES_OUT, usage->bytes_out).text,
                      format_volume(usage, FIELD_BYTES_IN, usage->bytes_in).text);
            label = NULL;
        }
    }
}

static void print_totals(const struct behalf *report)
{
    g_autoptr(Table) table =
        TABLE("", "EFFECT", "COMPONENT", ">ACTIONS", ">RECORDS", ">SENT", ">RECEIVED");
    for (enum family family = FAMILY_READS; family < FAMILY_COUNT; family++)
        add_family(table, report, family);
    const char *label = "DENIED";
    for (enum component component = COMPONENT_BROKER; component < COMPONENT_COUNT; component++)
        if (report->denied_by_component[component] > 0)
            TABLE_ADD(table, STYLE_DENIED, g_steal_pointer(&label), NULL,
                      field_choice_name(FIELD_COMPONENT, component),
                      format_count(report->denied_by_component[component]).text, NULL, NULL, NULL);
    if (table_rows(table) > 0)
        print_line(STYLE_PLAIN, "%s", "");
    table_print(table);
}

static void print_examples(const char *title, const struct examples *examples, uint64_t total)
{
    if (total == 0)
        return;
    print_line(STYLE_PLAIN, "%s", "");
    if (total > examples->count)
        print_line(STYLE_HEADING, "%s: the latest %zu of %s", title, examples->count,
                   format_count(total).text);
    else
        print_line(STYLE_HEADING, "%s", title);
    g_autoptr(Table) table = TABLE("TIME", "TASK", "WHAT", "OPERATION", "RESULT", "DETAIL");
    for (size_t i = 0; i < examples->count; i++) {
        const struct event *joined = examples->items[i].joined;
        g_auto(Description) words = describe_record(joined);
        TABLE_ADD(table, words.style, format_time(event_time(joined)).text,
                  event_text(joined, FIELD_TASK), words.what, event_text(joined, FIELD_OPERATION),
                  words.result, words.detail);
    }
    table_print(table);
}

static void print_caveat(uint64_t count, const char *noun, const char *rest)
{
    if (count > 0)
        print_line(STYLE_PLAIN, "  %s %s", format_plural(count, noun).text, rest);
}

static void print_caveats(const struct behalf *report, const GPtrArray *gaps)
{
    if (!report->unmeasured && !report->undecided && !report->unattributed && !gaps->len)
        return;
    print_line(STYLE_PLAIN, "%s", "");
    print_line(STYLE_HEADING, "What the log cannot say");
    print_caveat(report->unmeasured, "allowed action", "reported no volume");
    print_caveat(report->undecided, "action", "had neither a decision nor an outcome");
    print_caveat(report->unattributed, "action", "in the period had no principal");
    gaps_print(gaps);
}

/* Whether there was anything to report of the principal. */
static bool print_for_people(const char *principal, const struct behalf *report,
                             const GPtrArray *gaps)
{
    uint64_t allowed[FAMILY_COUNT] = { 0 };
    uint64_t actions = report->denied + report->undecided;
    for (enum effect effect = EFFECT_UNKNOWN; effect < EFFECT_COUNT; effect++) {
        allowed[family_of(effect)] += (uint64_t)report->effects[effect].actions;
        actions += (uint64_t)report->effects[effect].actions;
    }
    print_line(STYLE_HEADING, "On behalf of %s: %s, %s, %s, %s denied", principal,
               format_plural(report->tasks, "task").text,
               format_plural(allowed[FAMILY_READS], "read").text,
               format_plural(allowed[FAMILY_CHANGES], "change").text,
               format_count(report->denied).text);
    print_totals(report);
    print_examples("Changes", &report->changes, allowed[FAMILY_CHANGES]);
    print_examples("Denials", &report->denials, report->denied);
    print_caveats(report, gaps);
    return report->tasks > 0 || actions > 0;
}

static enum status run_behalf(const struct args *args, GError **error)
{
    const char *typed = args_operands(args)[0];
    if (typed[0] == '\0') {
        fail(error, ERROR_USAGE, "the principal is empty");
        return failure();
    }
    g_auto(Reading) reading = { 0 };
    g_auto(Behalf) report = { 0 };
    g_autoptr(Filter) whose = filter_new();
    if (!reading_open(&reading, args, error))
        return failure();
    filter_set_aliases(whose, reading.aliases);
    if (!filter_add(whose, reading.redactor, "principal", typed, error) ||
        !behalf_compute(&report, reading.history, whose, reading.filter, error))
        return failure();
    g_autoptr(Gaps) gaps = gaps_load(reading.source, error);
    if (!gaps)
        return failure();
    /* Any source may have lost a part of an action that the filters select. */
    g_autoptr(GPtrArray) touching = gaps_matching(gaps, reading.filter, FIELD_BIT(FIELD_TENANT));
    g_autofree char *clean = redactor_clean(reading.redactor, FIELD_PRINCIPAL, typed);
    const char *principal = aliases_main(reading.aliases, clean);
    if (args_has(args, "json"))
        print_as_json(principal, &report, touching);
    else if (!print_for_people(principal, &report, touching))
        reading_report_nothing(&reading, args, "nothing for this principal");
    return STATUS_OK;
}

COMMAND(behalf) = {
    .name = "behalf",
    .group = GROUP_INVESTIGATE,
    .summary = "Sum up what agents did on someone's behalf",
    .operands = "PRINCIPAL",
    .min_operands = 1,
    .max_operands = 1,
    .examples = "aalog behalf alice@example.com --since 7d\n"
                "aalog behalf alice@example.com --resource 'postgres://ledger/*' --json\n",
    .details = "Counts actions, not events: what several components report of one request is one\n"
               "action. Child tasks are included, and the model's own claims are not.\n",
    .flags = { filter_flags, json_flags },
    .run = run_behalf,
};
