#include "collector/sources/proxies/access_log.h"

#include <time.h>

struct bytes log_entry_get(const struct log_entry *entry, const char *name)
{
    if (entry->line)
        return line_value(entry->line, name);
    const struct bytes value =
        node_text(node_member(entry->json, name), emitter_arena(entry->emitter));
    return text_is(value, "-") ? text_of(NULL) : value;
}

bool log_entry_has(const struct log_entry *entry, const char *name)
{
    return entry->line ? line_layout_has(entry->line->layout, name)
                       : node_member(entry->json, name).json.size > 0;
}

void log_entry_emit(const struct log_entry *entry)
{
    if (entry->line)
        emitter_emit(entry->emitter, line_value, entry->line);
    else
        emitter_emit_json(entry->emitter, entry->json);
}

struct bytes http_url(struct emitter *emitter, struct bytes scheme, struct bytes host,
                      struct bytes path)
{
    return EMITTER_JOIN(emitter, "", text_or(scheme, text_of("http")), text_of("://"), host,
                        text_starts(path, "/") ? path : text_of(NULL));
}

struct endpoint endpoint_of(struct bytes text)
{
    text = text_after_last(text, "/");
    const bool bracketed = text_skip(&text, "[");
    const struct bytes host = text_take_until(&text, bracketed ? "]" : ":");
    text_skip(&text, ":");
    return (struct endpoint){ host, text };
}

void emitter_set_address(struct emitter *emitter, struct bytes endpoint)
{
    const struct bytes host = endpoint_of(endpoint).host;
    if (g_hostname_is_ip_address(arena_copy(emitter_arena(emitter), host.at, host.size)))
        emitter_set(emitter, FIELD_ADDRESS, host);
}

void emitter_set_method(struct emitter *emitter, struct bytes method)
{
    emitter_set(emitter, FIELD_OPERATION, method);
    emitter_set_number(emitter, FIELD_EFFECT, effect_of_http_method(method));
}

bool emitter_set_local_denial(struct emitter *emitter, struct bytes status)
{
    if (!text_is_one_of(status, "401 403 429"))
        return false;
    emitter_set_number(emitter, FIELD_DECISION, DECISION_DENY);
    if (text_is(status, "429"))
        emitter_set_number(emitter, FIELD_REASON, REASON_LIMIT);
    return true;
}

bool common_log_time(struct bytes text, int64_t *time)
{
    g_autofree char *string = text.size > 0 ? g_strndup((const char *)text.at, text.size) : NULL;
    struct tm parts = { 0 };
    if (!string || !strptime(string, "%d/%b/%Y:%H:%M:%S %z", &parts))
        return false;
    const long offset = parts.tm_gmtoff;
    *time = (timegm(&parts) - offset) * G_USEC_PER_SEC;
    return true;
}

bool is_program_message(struct node record)
{
    g_auto(Arena) arena = { 0 };
    const struct bytes text = text_or(node_text(node_member(record, "msg"), &arena),
                                      node_text(node_member(record, "message"), &arena));
    return text_is_one_of(node_text(node_member(record, "level"), &arena),
                          "trace debug info warn warning error critical fatal panic") &&
           node_exists(node_member(record, "time")) &&
           (text.size > 0 || node_exists(node_member(record, "error")));
}
