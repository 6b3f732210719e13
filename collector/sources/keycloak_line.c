#include "collector/sources/keycloak_line.h"

#include "base/json/json_writer.h"
#include "base/text.h"
#include "collector/sources/pairs.h"
#include "collector/sources/prefix.h"

#include <stdlib.h>

#define COLOUR "(?:\\e\\[[\\d;]*+m)*+"
#define LEVEL "(?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR|SEVERE|FATAL)"

/* A layout may shorten all but the last part: org.key.events, o.k.events. */
static bool is_event_logger(struct bytes name)
{
    static struct prefix logger = { "o(?:rg?)?\\.k[a-z]*+\\.events\\z", NULL };
    return prefix_skip(&logger, &name);
}

/* The event's own keys come first in a line, so a later one of the same name goes into
 * "details". */
static void put_pairs(GString *event, struct bytes pairs)
{
    const char *own[] = {
        "type", "realmId", "realmName", "clientId", "userId", "sessionId", "ipAddress", "error",
    };
    g_autoptr(GString) details = g_string_new("{");
    g_autoptr(GString) value = g_string_new(NULL);
    while (pairs.size > 0) {
        const struct bytes name = pair_take(&pairs, ", ", value);
        GString *out = details;
        for (size_t i = 0; i < G_N_ELEMENTS(own); i++) {
            if (own[i] && text_is(name, own[i])) {
                own[i] = NULL;
                out = event;
            }
        }
        if (!text_is(bytes_of(value), "null"))
            write_member(out, name, bytes_of(value));
    }
    g_string_append_printf(event, ",\"details\":%s}}", details->str);
}

/* The same logger writes admin events, which start with operationType. */
static enum keycloak_line kind_of(struct bytes logger, struct bytes message)
{
    if (!is_event_logger(logger))
        return text_starts(message, "type=TOKEN_EXCHANGE") ||
                       text_starts(message, "type=\"TOKEN_EXCHANGE")
                   ? KEYCLOAK_EVENT
                   : KEYCLOAK_MESSAGE;
    if (text_starts(message, "type="))
        return KEYCLOAK_EVENT;
    return text_find(message, "TOKEN_EXCHANGE") ? KEYCLOAK_FOREIGN : KEYCLOAK_MESSAGE;
}

/* The default layout has no zone. Its time is taken as local, and the event says so. */
static void put_time(struct emitter *emitter, struct local_clock *clock, struct bytes written,
                     struct bytes zone, GString *event)
{
    char *iso = arena_copy(emitter_arena(emitter), written.at, written.size);
    g_strdelimit(g_strdelimit(iso, ",", '.'), " ", 'T');
    struct local_time local;
    if (zone.size == 0 && local_clock_read(clock, iso, &local)) {
        const int minutes = abs(local.offset) / 60;
        zone = emitter_printf(emitter, "%c%02d:%02d", local.offset < 0 ? '-' : '+', minutes / 60,
                              minutes % 60);
        write_member(event, text_of("assumedZone"), zone);
        write_member(event, text_of("ambiguousTime"), text_of(local.is_ambiguous ? "true" : NULL));
    }
    write_member(event, text_of("time"), EMITTER_JOIN(emitter, "", text_of(iso), zone));
}

/* A coloured line ends by resetting the colour. */
static struct bytes without_colour(struct bytes message)
{
    static struct prefix resets = { COLOUR "\\z", NULL };
    enum {
        RESETS_MAX_BYTES = 32
    };
    for (size_t size = MIN(message.size, RESETS_MAX_BYTES); size > 0; size--) {
        struct bytes end = { message.at + message.size - size, size };
        if (end.at[0] == '\033' && prefix_skip(&resets, &end))
            return (struct bytes){ message.at, message.size - size };
    }
    return message;
}

/* TIME [HOST PROCESS] LEVEL [LOGGER] (THREAD) MESSAGE, with a trace's ids before the logger if
 * tracing is on. The time may lack its date, or be missing where syslog has it. */
enum keycloak_line keycloak_parse_line(struct emitter *emitter, struct local_clock *clock,
                                       struct bytes line, GString *event)
{
    static struct prefix opening = {
        COLOUR "(?:((?:\\d{4}-\\d\\d-\\d\\d[ T])?\\d\\d:\\d\\d:\\d\\d(?:[.,]\\d++)?)"
               " ?(Z|[-+]\\d\\d:?\\d\\d)?" COLOUR " ++(?:\\S++ \\S+\\[\\d++] )?)?" COLOUR LEVEL
               " *+" COLOUR " *+(?:traceId=[^[]*+)?\\[" COLOUR "([^]\\e]++)" COLOUR "] *+"
               "(?:\\((?:[^()]++|\\([^()]*+\\))*+\\) *+)?" COLOUR,
        NULL,
    };
    static struct prefix stack_trace = {
        "\\s++(?:at \\S+\\(|\\.\\.\\. \\d+ more|Suppressed: )|Caused by: |"
        "(?:[a-z]\\w*+\\.)++\\w+(?:Exception|Error)\\b",
        NULL,
    };
    enum {
        TIME,
        ZONE,
        LOGGER,
        COUNT
    };
    struct bytes groups[COUNT];
    if (text_find(line, "\r")) /* two lines that ran together */
        return KEYCLOAK_FOREIGN;
    if (!prefix_take(&opening, &line, groups, COUNT))
        return prefix_skip(&stack_trace, &line) ? KEYCLOAK_MESSAGE : KEYCLOAK_FOREIGN;
    put_u8(event, '{');
    const struct bytes envelope_time = emitter_envelope(emitter)->time;
    if (!text_find(groups[TIME], "-") && envelope_time.size > 0)
        write_member(event, text_of("time"), envelope_time);
    else
        put_time(emitter, clock, groups[TIME], groups[ZONE], event);
    const enum keycloak_line kind = kind_of(groups[LOGGER], line);
    if (kind == KEYCLOAK_EVENT)
        put_pairs(event, without_colour(line));
    return kind;
}

/* Quarkus's own layout, or the Elastic Common Schema. */
enum keycloak_line keycloak_parse_json_line(struct emitter *emitter, struct node line,
                                            GString *event)
{
    const struct bytes logger = text_or(emitter_text(emitter, line, "loggerName"),
                                        emitter_text(emitter, line, "log.logger"));
    const struct bytes message = emitter_text(emitter, line, "message");
    if (logger.size == 0)
        return KEYCLOAK_FOREIGN;
    const enum keycloak_line kind = kind_of(logger, message);
    if (kind != KEYCLOAK_EVENT)
        return kind;
    put_u8(event, '{');
    write_member(event, text_of("time"),
                 text_or(text_or(emitter_text(emitter, line, "timestamp"),
                                 emitter_text(emitter, line, "@timestamp")),
                         emitter_envelope(emitter)->time));
    put_pairs(event, message);
    return kind;
}
