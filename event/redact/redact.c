#include "event/redact/redact.h"

#include "event/mailbox.h"
#include "event/redact/secrets.h"
#include "event/url.h"

enum {
    MAX_ROUNDS = 6
};

#define RESOURCE_FIELDS \
    (FIELD_BIT(FIELD_RESOURCE) | FIELD_BIT(FIELD_REDIRECT_FROM) | FIELD_BIT(FIELD_RECIPIENT))

struct redactor {
    struct digester *digester;
    struct secrets *secrets;
    bool has_own_patterns;
    GString *text, *scratch;
};

struct redactor *redactor_new(const struct digest_key *key, const char *const *patterns,
                              GError **error)
{
    g_autoptr(Redactor) redactor = g_new0(struct redactor, 1);
    redactor->digester = digester_new(key);
    redactor->has_own_patterns = patterns && patterns[0];
    redactor->text = g_string_new(NULL);
    redactor->scratch = g_string_new(NULL);
    redactor->secrets = secrets_new(redactor->digester, patterns, error);
    return redactor->secrets ? g_steal_pointer(&redactor) : NULL;
}

void redactor_free(struct redactor *redactor)
{
    if (!redactor)
        return;
    g_clear_pointer(&redactor->secrets, secrets_free);
    digester_free(redactor->digester);
    g_string_free(redactor->text, TRUE);
    g_string_free(redactor->scratch, TRUE);
    g_free(redactor);
}

struct digester *redactor_digester(struct redactor *redactor)
{
    return redactor->digester;
}

struct secrets *redactor_secrets(struct redactor *redactor)
{
    return redactor->secrets;
}

static bool may_need_normalising(enum field_id id, text_hints hints)
{
    const text_hints unusual_host = HINT_NON_ASCII | HINT_CAPITAL;
    if (hints & HINT_URL)
        return hints & (unusual_host | HINT_SEPARATOR | HINT_URL_SYNTAX | HINT_PORT |
                        HINT_EMPTY_PORT | HINT_DOT_SEGMENT);
    return (hints & HINT_PORT) && (hints & unusual_host) && (FIELD_BIT(id) & RESOURCE_FIELDS);
}

static bool normalise(struct redactor *redactor, enum field_id id, GString *text)
{
    GString *normal = g_string_truncate(redactor->scratch, 0);
    if (FIELD_BIT(id) & RESOURCE_FIELDS)
        url_append_resource(normal, text->str, text->len);
    else
        url_append_prose(normal, text->str, text->len);
    if (g_string_equal(normal, text))
        return false;
    put_bytes(g_string_truncate(text, 0), normal->str, normal->len);
    return true;
}

/* Normalises and redacts once, and tells whether that changed anything. */
static bool run_round(struct redactor *redactor, enum field_id id, GString *text)
{
    const text_hints hints = prefilter_scan(text->str, text->len);
    bool changed = false;
    if (may_need_normalising(id, hints)) {
        changed = hints_suggest_secret(hints) && secrets_replace_in_hosts(redactor->secrets, text);
        changed |= normalise(redactor, id, text);
    }
    return secrets_replace(redactor->secrets, text) || changed;
}

/* A marker can change how the text around it matches, so rounds run until one changes nothing. That
 * makes redaction idempotent, whatever the operator's patterns. A string that is still changing
 * after MAX_ROUNDS is replaced whole. */
static void redact_until_stable(struct redactor *redactor, enum field_id id, GString *text)
{
    for (int round = 0; round < MAX_ROUNDS; round++)
        if (!run_round(redactor, id, text))
            return;
    GString *marker = g_string_truncate(redactor->scratch, 0);
    digest_append(redactor->digester, marker, MARKER_REDACTED, text->str, text->len);
    g_string_assign(text, marker->str);
}

/* Keeps a prefix that, with the marker after it, another round would leave unchanged. For example,
 * the marker must not look like the value in a query string. */
static void truncate_with_marker(struct redactor *redactor, enum field_id id, GString *text)
{
    g_autoptr(GString) marker = g_string_new(NULL);
    g_autoptr(GString) probe = g_string_new(NULL);
    digest_append(redactor->digester, marker, MARKER_CUT, text->str, text->len);
    size_t kept = TEXT_MAX_BYTES - marker->len;
    for (size_t step = 1; kept > 0; kept -= MIN(step, kept), step *= 2) {
        kept = (size_t)(g_utf8_prev_char(text->str + kept + 1) - text->str);
        put_bytes(g_string_truncate(probe, 0), text->str, kept);
        if (!run_round(redactor, id, g_string_append(probe, marker->str)))
            break;
    }
    g_string_append(g_string_truncate(text, kept), marker->str);
}

/* As g_utf8_make_valid(), whose result would be one more copy of up to 48 MiB. */
static void put_valid_utf8(GString *out, const char *text, size_t size)
{
    const char *const end = text + size;
    for (const char *bad = NULL; !g_utf8_validate_len(text, (size_t)(end - text), &bad);) {
        put_bytes(out, text, (size_t)(bad - text));
        g_string_append(out, "\uFFFD");
        text = bad + 1;
    }
    put_bytes(out, text, (size_t)(end - text));
}

struct value redactor_apply(struct redactor *redactor, enum field_id id, const char *text,
                            size_t size)
{
    const text_hints hints = prefilter_scan(text, size);
    const struct bytes sent = { (const uint8_t *)text, size };
    const bool is_name = FIELD_BIT(id) & RESOURCE_FIELDS;
    const bool is_ambiguous = (is_name && url_has_ambiguous_path(text, size)) ||
                              (id == FIELD_RECIPIENT && recipient_is_ambiguous(sent));
    if (G_LIKELY(!is_ambiguous && size <= TEXT_MAX_BYTES && !redactor->has_own_patterns &&
                 !hints_suggest_secret(hints) && !may_need_normalising(id, hints)))
        return (struct value){ .text = text, .size = size };

    GString *clean = g_string_truncate(redactor->text, 0);
    put_valid_utf8(clean, text, size);
    redact_until_stable(redactor, id, clean);
    /* Decided on the text as it came, since redacting or cutting it can hide the ambiguity. */
    if (is_ambiguous || (is_name && url_has_ambiguous_path(clean->str, clean->len))) {
        url_mark_ambiguous_path(clean,
                                clean->len > TEXT_MAX_BYTES || !bytes_equal(bytes_of(clean), sent));
        redact_until_stable(redactor, id, clean);
    }
    if (clean->len > TEXT_MAX_BYTES)
        truncate_with_marker(redactor, id, clean);
    return (struct value){ .text = clean->str, .size = clean->len };
}

void redactor_hide(struct redactor *redactor, GString *out, struct bytes value)
{
    size_t marker_size = 0;
    marker_find((const char *)value.at, (const char *)value.at + value.size, &marker_size);
    if (marker_size == value.size)
        put_bytes(out, value.at, value.size);
    else
        digest_append(redactor->digester, out, MARKER_REDACTED, value.at, value.size);
}

char *redactor_clean(struct redactor *redactor, enum field_id id, const char *text)
{
    const struct value clean = redactor_apply(redactor, id, text, strlen(text));
    return g_strndup(clean.text, clean.size);
}

bool text_has_marker(const char *text)
{
    size_t size = 0;
    marker_find(text, text + strlen(text), &size);
    return size > 0;
}
