#include "packaging/manual/offer.h"

#include "cli/flags/log_flags.h"
#include "cli/flags/source_flags.h"
#include "collector/sources/source_format.h"
#include "event/field.h"
#include "query/audit/audit.h"

#include <string.h>

static void add_word(GString *words, const char *word)
{
    g_string_append_printf(words, " %s", word);
}

static void add_fields(GString *words, const char *sign)
{
    FOR_EACH_FIELD(id, ALL_FIELDS)
        g_string_append_printf(words, " %s%s", fields[id].name, sign);
}

static void add_field_names(GString *words)
{
    add_fields(words, "");
}

static void add_field_assignments(GString *words)
{
    add_fields(words, "=");
}

static void add_audit_rules(GString *words)
{
    for (size_t i = 0; audit_rules[i]; i++)
        add_word(words, audit_rules[i]->name);
}

static void add_source_formats(GString *words)
{
    for (size_t i = 0; source_formats[i]; i++)
        add_word(words, source_formats[i]->name);
}

/* The first pattern that matches a value's name decides. */
static const struct value_name {
    const char *pattern;
    enum offer_kind kind;
    void (*add_words)(GString *words);
} namings[] = {
    { "*FILE*", OFFER_FILE, NULL },
    { "DIR", OFFER_FOLDER, NULL },
    { "BACKUP", OFFER_FOLDER, NULL },
    { "-- *", OFFER_PROGRAM, NULL },
    { "VARIABLE", OFFER_VARIABLE, NULL },
    { "RULE", OFFER_WORD, add_audit_rules },
    { "FIELD,...", OFFER_WORD_LIST, add_field_names },
    { "FIELD=*", OFFER_PREFIX, add_field_assignments },
};

/* Capitals stand for something, and small letters for themselves: "[event|template]". */
static void add_literal_choices(GString *words, const char *name)
{
    g_auto(GStrv) parts = g_strsplit_set(name, "[|] ", -1);
    for (char **part = parts; *part; part++) {
        if (g_ascii_islower(**part))
            add_word(words, *part);
    }
}

static struct offer offer_for_name(const char *name)
{
    struct offer offer = { .words = g_string_new(NULL) };
    for (size_t i = 0; i < G_N_ELEMENTS(namings); i++) {
        if (!g_pattern_match_simple(namings[i].pattern, name))
            continue;
        offer.kind = namings[i].kind;
        if (namings[i].add_words)
            namings[i].add_words(offer.words);
        return offer;
    }
    add_literal_choices(offer.words, name);
    offer.kind = offer.words->len > 0 ? OFFER_WORD : OFFER_NOTHING;
    return offer;
}

static bool takes_list(const struct command *command, const struct flag *list)
{
    for (size_t i = 0; i < FLAG_LISTS_MAX; i++) {
        if (command->flags[i] == list)
            return true;
    }
    return false;
}

/* A flag that is named after an enum field takes its values, and a filter the log's own as well. */
static void add_field_choices(GString *words, const struct command *command, const char *name)
{
    enum field_id id = FIELD_TIME;
    if (!field_find(name, strlen(name), &id))
        return;
    for (int choice = 1; field_choice_name(id, choice); choice++) {
        if (takes_list(command, filter_flags) || field_choice_is_for_producers(id, choice))
            add_word(words, field_choice_name(id, choice));
    }
}

struct offer offer_for_flag(const struct command *command, const struct flag *flag)
{
    struct offer offer = offer_for_name(flag->value);
    if (offer.kind != OFFER_NOTHING)
        return offer;
    if (g_str_equal(flag->name, "format") && takes_list(command, source_flags))
        add_source_formats(offer.words);
    add_field_choices(offer.words, command, flag->name);
    offer.kind = offer.words->len > 0 ? OFFER_WORD : OFFER_NOTHING;
    return offer;
}

struct offer offer_for_operands(const struct command *command)
{
    return offer_for_name(command->operands ? command->operands : "");
}

void offer_clear(struct offer *offer)
{
    g_string_free(offer->words, TRUE);
}
