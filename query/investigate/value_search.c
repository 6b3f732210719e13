#include "query/investigate/value_search.h"

#include "base/json/json.h"
#include "event/redact/unescape.h"

enum {
    SECRET_MAX_BYTES = 64 << 10 /* a larger value is a payload */
};

static void value_digest_clear(void *digest)
{
    g_free(((struct value_digest *)digest)->text);
}

static void add(struct value_search *search, const char *as, const char *taken_as, const char *text)
{
    for (guint i = 0; i < search->digests->len; i++)
        if (g_str_equal(g_array_index(search->digests, struct value_digest, i).text, text))
            return;
    const struct value_digest digest = { as, taken_as, g_strdup(text) };
    g_array_append_val(search->digests, digest);
}

static void add_digest(struct value_search *search, struct redactor *redactor,
                       enum digest_form form, const char *taken_as, struct bytes value)
{
    g_autoptr(GString) digest = g_string_new(NULL);
    digest_append(redactor_digester(redactor), digest, form, value.at, value.size);
    add(search, form == DIGEST_FULL ? "payload" : "secret", taken_as, digest->str);
}

/* A payload is digested as it stood in the event's JSON, quotes and escapes included. */
static void add_json_string(struct value_search *search, struct redactor *redactor,
                            struct bytes value)
{
    static const size_t spellings[] = { JSON_ENCODE_ANY, JSON_ENCODE_ANY | JSON_ENSURE_ASCII };
    g_autoptr(json_t) string = json_stringn((const char *)value.at, value.size);
    for (size_t i = 0; string && i < G_N_ELEMENTS(spellings); i++) {
        g_autofree char *json = json_dumps(string, spellings[i]);
        if (!json)
            continue;
        /* jansson writes \u00E9 where most encoders write \u00e9. */
        for (char *at = json; (at = strchr(at, '\\')) != NULL; at += 2)
            for (size_t digit = 2; at[1] == 'u' && digit < 6; digit++)
                at[digit] = g_ascii_tolower(at[digit]);
        add_digest(search, redactor, DIGEST_FULL,
                   i == 0 ? "as a JSON string" : "as a JSON string in ASCII",
                   (struct bytes){ (const uint8_t *)json, strlen(json) });
    }
}

/* The markers that redaction leaves when the value is sent as a string, as of "Bearer SECRET". */
static void add_markers(struct value_search *search, struct redactor *redactor, struct bytes value)
{
    const struct value clean =
        redactor_apply(redactor, FIELD_OPERATION, (const char *)value.at, value.size);
    const char *end = clean.text + clean.size;
    size_t size = 0;
    for (const char *at = clean.text; (at = marker_find(at, end, &size)) != end; at += size) {
        g_autofree char *marker = g_strndup(at, size);
        const bool is_cut = g_str_has_prefix(marker, "[cut:");
        add(search, is_cut ? "cut" : "secret", is_cut ? "as a long text" : DIGEST_OF_PART, marker);
    }
}

/* Strips what an editor or `echo` adds: a BOM, and white space at either end. */
static struct bytes trimmed(struct bytes value)
{
    static const char bom[] = "\ufeff";
    if (value.size >= strlen(bom) && memcmp(value.at, bom, strlen(bom)) == 0)
        value = (struct bytes){ value.at + strlen(bom), value.size - strlen(bom) };
    while (value.size > 0 && g_ascii_isspace(value.at[0]))
        value = (struct bytes){ value.at + 1, value.size - 1 };
    while (value.size > 0 && g_ascii_isspace(value.at[value.size - 1]))
        value.size--;
    return value;
}

/* A marker in a text is that of the secret without its escapes, and one in an attr is that of the
 * whole value, which for a header includes its scheme. */
static void add_other_spellings(struct value_search *search, struct redactor *redactor,
                                struct bytes value)
{
    g_autoptr(GString) text = g_string_new_len((const char *)value.at, (gssize)value.size);
    unescape_fully(text);
    add_digest(search, redactor, MARKER_REDACTED, "without its escapes", bytes_of(text));
    put_bytes(g_string_assign(text, "Bearer "), value.at, value.size);
    add_digest(search, redactor, MARKER_REDACTED, "after \"Bearer\"", bytes_of(text));
}

static void add_form(struct value_search *search, struct redactor *redactor, const char *taken_as,
                     struct bytes value)
{
    add_digest(search, redactor, MARKER_REDACTED, taken_as, value);
    add_markers(search, redactor, value);
    add_digest(search, redactor, DIGEST_FULL, taken_as, value);
    add_json_string(search, redactor, value);
}

struct value_search *value_search_new(struct redactor *redactor, struct bytes value)
{
    struct value_search *search = g_new0(struct value_search, 1);
    search->digests = g_array_new(false, false, sizeof(struct value_digest));
    g_array_set_clear_func(search->digests, value_digest_clear);
    const struct bytes core = trimmed(value);
    if (core.size > 0)
        add_form(search, redactor, "the value", core);
    if (core.size > 0 && core.size <= SECRET_MAX_BYTES)
        add_other_spellings(search, redactor, core);
    if (core.size < value.size)
        add_form(search, redactor, "with its white space", value);
    if (core.size > 0 && core.size <= TEXT_MAX_BYTES && !memchr(core.at, 0, core.size))
        search->clear = g_strndup((const char *)core.at, core.size);
    return search;
}

void value_search_free(struct value_search *search)
{
    if (!search)
        return;
    g_array_unref(search->digests);
    g_free(search->clear);
    g_free(search);
}

static bool holds(struct value value, const char *text)
{
    return value.size > 0 && memmem(value.text, value.size, text, strlen(text)) != NULL;
}

const char *value_search_find(const struct value_search *search, const struct event *record,
                              enum field_id id)
{
    if (!event_has(record, id) || field_is_number(id))
        return NULL;
    const struct value value = record->values[id];
    if (search->clear && holds(value, search->clear))
        return "clear";
    for (guint i = 0; i < search->digests->len; i++) {
        const struct value_digest *digest = &g_array_index(search->digests, struct value_digest, i);
        if (holds(value, digest->text))
            return digest->as;
    }
    return NULL;
}
