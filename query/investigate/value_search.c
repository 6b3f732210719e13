#include "query/investigate/value_search.h"

#include "base/json/json.h"

static void trace_clear(void *trace)
{
    g_free(((struct trace_text *)trace)->text);
}

static void add(struct traces *traces, const char *as, const char *reading, const char *text)
{
    for (guint i = 0; i < traces->digests->len; i++)
        if (g_str_equal(g_array_index(traces->digests, struct trace_text, i).text, text))
            return;
    const struct trace_text trace = { as, reading, g_strdup(text) };
    g_array_append_val(traces->digests, trace);
}

static void add_digest(struct traces *traces, struct redactor *redactor, enum digest_form form,
                       const char *reading, struct bytes value)
{
    g_autoptr(GString) digest = g_string_new(NULL);
    digest_append(redactor_digester(redactor), digest, form, value.at, value.size);
    add(traces, form == DIGEST_FULL ? "payload" : "secret", reading, digest->str);
}

/* A payload is digested as it stood in the event's JSON, quotes and escapes included. */
static void add_json_string(struct traces *traces, struct redactor *redactor, struct bytes value)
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
        add_digest(traces, redactor, DIGEST_FULL,
                   i == 0 ? "as a JSON string" : "as a JSON string in ASCII",
                   (struct bytes){ (const uint8_t *)json, strlen(json) });
    }
}

/* The markers that redaction leaves when the value is sent as a text, as of "Bearer SECRET". */
static void add_markers(struct traces *traces, struct redactor *redactor, struct bytes value)
{
    const struct value clean =
        redactor_apply(redactor, FIELD_OPERATION, (const char *)value.at, value.size);
    const char *end = clean.text + clean.size;
    size_t size = 0;
    for (const char *at = clean.text; (at = marker_find(at, end, &size)) != end; at += size) {
        g_autofree char *marker = g_strndup(at, size);
        const bool is_cut = g_str_has_prefix(marker, "[cut:");
        add(traces, is_cut ? "cut" : "secret", is_cut ? "as a long text" : TRACE_OF_PART, marker);
    }
}

/* Without what an editor or `echo` adds: a BOM, and white space at either end. */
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

static void add_reading(struct traces *traces, struct redactor *redactor, const char *reading,
                        struct bytes value)
{
    add_digest(traces, redactor, MARKER_REDACTED, reading, value);
    add_markers(traces, redactor, value);
    add_digest(traces, redactor, DIGEST_FULL, reading, value);
    add_json_string(traces, redactor, value);
}

struct traces *traces_new(struct redactor *redactor, struct bytes value)
{
    struct traces *traces = g_new0(struct traces, 1);
    traces->digests = g_array_new(false, false, sizeof(struct trace_text));
    g_array_set_clear_func(traces->digests, trace_clear);
    const struct bytes core = trimmed(value);
    if (core.size > 0)
        add_reading(traces, redactor, "the value", core);
    if (core.size < value.size)
        add_reading(traces, redactor, "with its white space", value);
    if (core.size > 0 && core.size <= TEXT_MAX_BYTES && !memchr(core.at, 0, core.size))
        traces->clear = g_strndup((const char *)core.at, core.size);
    return traces;
}

void traces_free(struct traces *traces)
{
    if (!traces)
        return;
    g_array_unref(traces->digests);
    g_free(traces->clear);
    g_free(traces);
}

static bool holds(struct value value, const char *text)
{
    return value.size > 0 && memmem(value.text, value.size, text, strlen(text)) != NULL;
}

const char *traces_find(const struct traces *traces, const struct event *record, enum field_id id)
{
    if (!event_has(record, id) || field_is_number(id))
        return NULL;
    const struct value value = record->values[id];
    if (traces->clear && holds(value, traces->clear))
        return "clear";
    for (guint i = 0; i < traces->digests->len; i++) {
        const struct trace_text *trace = &g_array_index(traces->digests, struct trace_text, i);
        if (holds(value, trace->text))
            return trace->as;
    }
    return NULL;
}
