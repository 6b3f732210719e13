#include "retention/held_names.h"

#include "base/hash_table.h"
#include "base/name_set.h"
#include "event/spelling.h"
#include "query/investigate/whole_name.h"
#include "retention/holds.h"

/* Everyone who is held in one period. */
struct held_group {
    struct period period;
    struct subject *subject;
};

struct held_names {
    struct redactor *redactor;
    const struct aliases *aliases;
    GArray *groups;
};

struct recovery {
    struct digester *digester;
    GHashTable *unknown; /* from a digest to a GPtrArray of the subjects that its name belongs to */
    struct name_set *tried;
    GString *folded, *unescaped;
    bool within_texts;
};

static struct subject *subject_for(struct held_names *held, struct period period)
{
    for (guint i = 0; i < held->groups->len; i++) {
        const struct held_group *group = &g_array_index(held->groups, struct held_group, i);
        if (group->period.since == period.since && group->period.until == period.until)
            return group->subject;
    }
    const struct held_group group = { period, subject_new(held->redactor, held->aliases) };
    g_array_append_val(held->groups, group);
    return group.subject;
}

static void add_digests(GHashTable *unknown, const json_t *digests, struct subject *subject)
{
    for (size_t i = 0; json_is_string(json_array_get(digests, i)); i++) {
        const char *digest = json_string_value(json_array_get(digests, i));
        /* The digest of a name is also that of a payload that is the name. */
        subject_add_digest(subject, digest);
        if (!unknown)
            continue;
        if (!g_hash_table_contains(unknown, digest))
            g_hash_table_insert(unknown, (void *)digest, g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(unknown, digest), subject);
    }
}

static void add_hold(struct held_names *held, const struct hold *hold, GHashTable *unknown)
{
    const json_t *principal = json_object_get(hold->document, "principal");
    if (!principal)
        return;
    struct subject *subject = subject_for(held, hold->period);
    add_digests(unknown, principal, subject);
    add_digests(unknown, json_object_get(hold->document, "words"), subject);
    add_digests(NULL, json_object_get(hold->document, "markers"), subject);
}

static void try_name(const char *name, void *context)
{
    const struct recovery *recovery = context;
    g_autofree char *digest = hold_digest(recovery->digester, name);
    const GPtrArray *subjects = g_hash_table_lookup(recovery->unknown, digest);
    for (guint i = 0; subjects && i < subjects->len; i++)
        subject_add(subjects->pdata[i], name);
    g_hash_table_remove(recovery->unknown, digest);
}

static void try_spelling(struct recovery *recovery, const char *text)
{
    if (recovery->within_texts)
        names_visit(text, try_name, recovery);
    else
        try_name(text, recovery);
}

static void try_spellings(struct recovery *recovery, const char *text)
{
    try_spelling(recovery, text);
    const char *folded = spelling_fold(text, recovery->folded);
    if (folded != text)
        try_spelling(recovery, folded);
}

static enum visit try_record(struct event *record, void *context, GError **error G_GNUC_UNUSED)
{
    struct recovery *recovery = context;
    FOR_EACH_FIELD(id, kind_is_log(event_kind(record)) ? 0 : record->present) {
        if (field_is_number(id))
            continue;
        FOR_EACH_ITEM(item, record, id) {
            if (!name_set_add(recovery->tried, item, recovery->within_texts ? "" : NULL))
                continue;
            try_spellings(recovery, item);
            const char *unescaped = name_unescape(item, recovery->unescaped);
            if (unescaped)
                try_spellings(recovery, unescaped);
            if (name_unescape_fully(item, recovery->unescaped))
                try_spellings(recovery, recovery->unescaped->str);
        }
    }
    return g_hash_table_size(recovery->unknown) > 0 ? VISIT_NEXT : VISIT_STOP;
}

/* As stored, since a hold may have the digest of a spelling that attribution would fold. */
static bool try_log(struct recovery *recovery, struct record_source *source, field_set searched,
                    GError **error)
{
    g_auto(Selection) selection;
    selection_init(&selection);
    selection.fields = searched | FIELD_BIT(FIELD_KIND);
    return g_hash_table_size(recovery->unknown) == 0 ||
           source->scan(source, &selection, try_record, recovery, error);
}

static void try_list(struct recovery *recovery, const GPtrArray *names)
{
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *name = g_utf8_make_valid(names->pdata[i], -1);
        try_spellings(recovery, name);
    }
}

static bool recover_names(struct recovery *recovery, struct record_source *source,
                          const struct subject *typed, GError **error)
{
    g_autoptr(GPtrArray) listed = aliases_as_written(source->aliases);
    try_list(recovery, listed);
    if (typed)
        try_list(recovery, subject_names(typed));
    if (!try_log(recovery, source, FIELD_BIT(FIELD_PRINCIPAL), error))
        return false;
    recovery->within_texts = true;
    return try_log(recovery, source, SUBJECT_FIELDS, error);
}

static void group_clear(void *group)
{
    subject_free(((struct held_group *)group)->subject);
}

struct held_names *held_names_load(struct record_source *source, const struct digest_key *key,
                                   const GArray *holds, const struct subject *typed, GError **error)
{
    struct redactor *redactor = redactor_new(key, NULL, error);
    if (!redactor)
        return NULL;
    struct held_names *held = g_new(struct held_names, 1);
    *held = (struct held_names){ redactor, source->aliases,
                                 g_array_new(false, false, sizeof(struct held_group)) };
    g_array_set_clear_func(held->groups, group_clear);

    g_autoptr(GHashTable) unknown = string_map_new(NULL, (GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < holds->len; i++)
        add_hold(held, &g_array_index(holds, struct hold, i), unknown);
    g_autoptr(NameSet) tried = name_set_new();
    g_autoptr(GString) folded = g_string_new(NULL);
    g_autoptr(GString) unescaped = g_string_new(NULL);
    struct recovery recovery = {
        redactor_digester(redactor), unknown, tried, folded, unescaped, false
    };
    if (held_names_any(held) && !recover_names(&recovery, source, typed, error))
        g_clear_pointer(&held, held_names_free);
    return held;
}

void held_names_free(struct held_names *held)
{
    if (!held)
        return;
    g_array_unref(held->groups);
    redactor_free(held->redactor);
    g_free(held);
}

bool held_names_any(const struct held_names *held)
{
    return held->groups->len > 0;
}

enum mention held_names_find(const struct held_names *held, const struct event *record)
{
    enum mention mention = MENTION_NONE;
    for (guint i = 0; i < held->groups->len && mention != MENTION_WHOLE; i++) {
        const struct held_group *group = &g_array_index(held->groups, struct held_group, i);
        if (!period_has(group->period, event_time(record)))
            continue;
        const enum mention here = subject_find(group->subject, record);
        mention = MAX(mention, here);
    }
    return mention;
}

static json_t *keys_to_json(GHashTable *set)
{
    g_autoptr(GPtrArray) keys = string_map_sorted_keys(set);
    json_t *list = json_array();
    for (guint i = 0; i < keys->len; i++)
        json_array_append_new(list, json_string(keys->pdata[i]));
    return list;
}

void held_names_describe(json_t *document, const struct subject *subject, struct digester *digester)
{
    g_autoptr(GHashTable) words = string_map_new(g_free, NULL);
    g_autoptr(GString) folded = g_string_new(NULL);
    const GPtrArray *names = subject_names(subject);
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *name = g_utf8_make_valid(names->pdata[i], -1);
        g_autofree char *leading = name_leading_words(spelling_fold(name, folded));
        if (leading)
            g_hash_table_add(words, hold_digest(digester, leading));
    }
    g_autoptr(GHashTable) markers = string_map_new(NULL, NULL);
    for (guint i = 0; i < subject_digests(subject)->len; i++)
        g_hash_table_add(markers, subject_digests(subject)->pdata[i]);
    json_object_set_new(document, "words", keys_to_json(words));
    json_object_set_new(document, "markers", keys_to_json(markers));
}
