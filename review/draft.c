#include "review/draft.h"

#include "base/hash_table.h"
#include "event/mailbox.h"
#include "policy/pattern_recipient.h"
#include "review/draft_targets.h"

#define TOO_VARIED "these runs do more than one template can hold; select fewer with filters"

enum {
    ID_MAX_BYTES = 48
};

struct observed {
    uint32_t effects;
    struct draft_targets resources, recipients;
};

struct drafting {
    GHashTable *operations; /* each to its `struct observed` */
    struct draft_basis basis;
    size_t serial;
};

static void observed_free(gpointer data)
{
    struct observed *observed = data;
    draft_targets_clear(&observed->resources);
    draft_targets_clear(&observed->recipients);
    g_free(observed);
}

/* NULL unless a grant that lists it would surely cover the recipient. */
static char *recipient_pattern_for(const char *text)
{
    g_autofree char *pattern = draft_pattern_for(text);
    struct location compiled = location_of(pattern);
    const struct location recipient = location_of(text);
    return pattern && patterns_cover_recipient(&(struct pattern_list){ &compiled, 1, false },
                                               &recipient) == MATCH_YES
               ? g_steal_pointer(&pattern)
               : NULL;
}

/* Mailboxes are listed by their addresses. */
static void add_recipients(struct draft_targets *targets, const char *pattern, size_t serial)
{
    struct bytes list = text_of(pattern);
    if (!text_is_mailbox_list(list)) {
        draft_targets_add(targets, pattern, serial);
        return;
    }
    for (struct mailbox mailbox; mailbox_take(&list, &mailbox);) {
        g_autofree char *address =
            g_strndup((const char *)mailbox.address.at, mailbox.address.size);
        draft_targets_add(targets, address, serial);
    }
}

/* False if no grant can safely name the request. */
static bool observe(struct drafting *drafting, const struct event *event)
{
    const struct request request = request_of(event);
    const char *operation = event_text(event, FIELD_OPERATION);
    if (!operation && request.is_tunnel)
        operation = "CONNECT";
    const char *resource = event_text(event, FIELD_RESOURCE);
    const char *recipient = event_text(event, FIELD_RECIPIENT);
    g_autofree char *resources = resource ? draft_pattern_for(resource) : NULL;
    g_autofree char *recipients = recipient ? recipient_pattern_for(recipient) : NULL;
    if (!operation || strchr(operation, '*') || request.operation.has_marker ||
        (resource && !resources) || (recipient && !recipients))
        return false;
    struct observed *observed = g_hash_table_lookup(drafting->operations, operation);
    if (!observed) {
        observed = g_new0(struct observed, 1);
        g_hash_table_insert(drafting->operations, g_strdup(operation), observed);
    }
    observed->effects |= EFFECT_BIT(request.effect);
    draft_targets_add(&observed->resources, resources, drafting->serial);
    add_recipients(&observed->recipients, recipients, drafting->serial);
    return true;
}

/* A layer that names another operation needs a grant of its own. */
static void observe_action(struct drafting *drafting, const struct action *action)
{
    struct draft_basis *basis = &drafting->basis;
    const struct event *joined = &action->joined;
    basis->actions++;
    basis->first = MIN(basis->first, event_time(joined));
    basis->last = MAX(basis->last, event_time(joined));
    bool is_named = observe(drafting, joined);
    for (size_t i = 0; i < action->event_count; i++) {
        const char *own = event_text(action->events[i], FIELD_OPERATION);
        if (own && g_strcmp0(own, event_text(joined, FIELD_OPERATION)) != 0)
            is_named &= observe(drafting, action->events[i]);
    }
    if (!is_named && basis->left_out++ == 0)
        basis->first_left_out = event_index(joined);
}

static enum visit observe_run(const struct run *run, void *context, GError **error)
{
    struct drafting *drafting = context;
    drafting->serial++;
    drafting->basis.runs += run->id != NULL;
    drafting->basis.successful_runs +=
        run->end && event_number(run->end, FIELD_OUTCOME) == OUTCOME_SUCCESS;
    for (size_t i = 0; i < run->action_count; i++) {
        if (run->actions[i].verdict == VERDICT_ALLOWED)
            observe_action(drafting, &run->actions[i]);
        if (g_hash_table_size(drafting->operations) > TEMPLATE_LIST_MAX) {
            fail(error, ERROR_FAILED, TOO_VARIED);
            return VISIT_FAIL;
        }
    }
    return VISIT_NEXT;
}

/* NULL, for any effect, where one was unknown. */
static json_t *effects_json(uint32_t effects)
{
    if (effects & EFFECT_BIT(0))
        return NULL;
    json_t *list = json_array();
    for (int effect = 1; effect < EFFECT_COUNT; effect++)
        if (effects & EFFECT_BIT(effect))
            json_array_append_new(list, json_string(field_choice_name(FIELD_EFFECT, effect)));
    return list;
}

/* The result belongs to `taken`. */
static const char *new_id(GHashTable *taken, const char *operation)
{
    g_autofree char *stem = g_ascii_strdown(operation, (gssize)strnlen(operation, ID_MAX_BYTES));
    g_strcanon(stem, G_CSET_a_2_z G_CSET_DIGITS, '-');
    char *id = g_strdup(stem);
    for (unsigned number = 2; g_hash_table_contains(taken, id); number++) {
        g_free(id);
        id = g_strdup_printf("%s-%u", stem, number);
    }
    g_hash_table_add(taken, id);
    return id;
}

static json_t *grants_json(GHashTable *observations)
{
    g_autoptr(GPtrArray) operations = string_map_sorted_keys(observations);
    g_autoptr(GHashTable) ids = string_map_new(g_free, NULL);
    json_t *grants = json_array();
    for (guint i = 0; i < operations->len; i++) {
        const char *operation = operations->pdata[i];
        struct observed *observed = g_hash_table_lookup(observations, operation);
        json_array_append_new(
            grants, json_pack("{ss ss so* so* so*}", "id", new_id(ids, operation), "operation",
                              operation, "effects", effects_json(observed->effects), "resources",
                              draft_targets_finish(&observed->resources), "recipients",
                              draft_targets_finish(&observed->recipients)));
    }
    return grants;
}

struct template *draft_template(struct history *history, const struct filter *filter,
                                const char *name, struct draft_basis *basis, GError **error)
{
    g_autoptr(json_t) document = json_pack("{ss si}", "name", name, "version", 1);
    if (!document) {
        fail(error, ERROR_USAGE, "the name is not UTF-8");
        return NULL;
    }
    g_autoptr(GHashTable) operations = string_map_new(g_free, observed_free);
    struct drafting drafting = { operations, .basis = { .first = INT64_MAX, .last = INT64_MIN } };
    if (!history_runs(history, filter, FIELD_BIT(FIELD_RECIPIENT), observe_run, &drafting, error))
        return NULL;
    json_object_set_new(document, "grants", grants_json(operations));
    if (json_dumpb(document, NULL, 0, JSON_INDENT(2) | JSON_ENSURE_ASCII) >= TEMPLATE_MAX_BYTES) {
        fail(error, ERROR_FAILED, TOO_VARIED);
        return NULL;
    }
    *basis = drafting.basis;
    return template_from_json(document, error);
}
