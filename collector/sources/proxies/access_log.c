#include "collector/sources/proxies/access_log.h"

#include <time.h>

struct bytes log_entry_get(const struct log_entry *entry, const char *name)
{
    if (entry->line)
        return line_value(entry->line, name);
    const struct bytes value =
        node_text(node_member(entry->json, name), reading_arena(entry->reading));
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
        reading_emit(entry->reading, line_value, entry->line);
    else
        reading_emit_json(entry->reading, entry->json);
}

struct bytes http_url(struct reading *reading, struct bytes scheme, struct bytes host,
                      struct bytes path)
{
    return READING_JOIN(reading, "", text_or(scheme, text_of("http")), text_of("://"), host,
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

void reading_set_address(struct reading *reading, struct bytes endpoint)
{
    const struct bytes host = endpoint_of(endpoint).host;
    if (g_hostname_is_ip_address(arena_copy(reading_arena(reading), host.at, host.size)))
        reading_set(reading, FIELD_ADDRESS, host);
}

void reading_set_method(struct reading *reading, struct bytes method)
{
    reading_set(reading, FIELD_OPERATION, method);
    reading_set_number(reading, FIELD_EFFECT, effect_of_http_method(method));
}

bool reading_set_local_denial(struct reading *reading, struct bytes status)
{
    if (!text_is_one_of(status, "401 403 429"))
        return false;
    reading_set_number(reading, FIELD_DECISION, DECISION_DENY);
    if (text_is(status, "429"))
        reading_set_number(reading, FIELD_REASON, REASON_LIMIT);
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
