#include "collector/sources/proxies/ztunnel.h"

#include "collector/sources/pairs.h"
#include "collector/sources/prefix.h"
#include "collector/sources/proxies/access_log.h"
#include "event/timestamp.h"

static void set_start(struct reading *reading, struct node record)
{
    const struct bytes end = reading_text(reading, record, "time");
    struct bytes duration = reading_text(reading, record, "duration");
    const struct bytes milliseconds = text_take_until(&duration, "ms");
    int64_t time = 0;
    int64_t taken = 0;
    char start[TIMESTAMP_SIZE];
    reading_set(reading, FIELD_TIME, end);
    if (!text_to_number(milliseconds, &taken) ||
        !timestamp_parse((const char *)end.at, end.size, &time, NULL) ||
        taken >= time / G_TIME_SPAN_MILLISECOND)
        return;
    reading_set(reading, FIELD_TIME,
                text_of(timestamp_format(time - taken * G_TIME_SPAN_MILLISECOND, start)));
    reading_set_attr(reading, "duration_ms", milliseconds);
}

/* The sending side learns of the other side's refusal as a 401. */
static void set_result(struct reading *reading, struct bytes error, bool opened)
{
    if (text_find(error, "policy rejection") || text_find(error, "401 Unauthorized")) {
        reading_set_number(reading, FIELD_DECISION, DECISION_DENY);
    } else if (error.size > 0) {
        reading_set_number(reading, FIELD_OUTCOME, opened ? OUTCOME_FAILURE : OUTCOME_UNKNOWN);
    } else {
        reading_set_number(reading, FIELD_DECISION, DECISION_ALLOW);
        reading_set_number(reading, FIELD_OUTCOME, OUTCOME_SUCCESS);
    }
}

bool ztunnel_read_json(struct reading *reading, struct node record)
{
    const struct node message = node_member(record, "message");
    const bool opened = node_is(message, "connection complete");
    if (!node_is(node_member(record, "scope"), "access") ||
        !(opened || node_is(message, "connection failed")))
        return false;
    const struct bytes target = text_or(reading_text(reading, record, "dst.hbone_addr"),
                                        reading_text(reading, record, "dst.addr"));
    const struct bytes service = reading_text(reading, record, "dst.service");
    /* Bytes are counted from the side of the workload that this ztunnel stands for. */
    const bool inbound = node_is(node_member(record, "direction"), "inbound");
    reading_begin(reading, KIND_ACTION, COMPONENT_NETWORK);
    set_start(reading, record);
    reading_set_method(reading, text_of("CONNECT"));
    reading_set(reading, FIELD_RESOURCE,
                service.size > 0 ? READING_JOIN(reading, ":", service, endpoint_of(target).port)
                                 : target);
    reading_set_address(reading, target);
    reading_set_node(reading, inbound ? FIELD_BYTES_IN : FIELD_BYTES_OUT,
                     node_member(record, "bytes_sent"));
    reading_set_node(reading, inbound ? FIELD_BYTES_OUT : FIELD_BYTES_IN,
                     node_member(record, "bytes_recv"));
    reading_set_attr(reading, "client", reading_text(reading, record, "src.addr"));
    set_result(reading, reading_text(reading, record, "error"), opened);
    reading_emit_json(reading, record);
    return true;
}

/* The line is turned into the JSON form, so that one mapping fits both. */
bool ztunnel_read_line(struct reading *reading, struct bytes line)
{
    static struct prefix opening = { "(\\S+Z)\\s+[a-z]+\\s+(access)\\s+(connection [a-z]+)\\s+",
                                     NULL };
    static const char *const names[] = { "time", "scope", "message" };
    struct bytes values[G_N_ELEMENTS(names)];
    if (!prefix_take(&opening, &line, values, G_N_ELEMENTS(names)))
        return false;
    g_autoptr(GString) record = g_string_new("{");
    g_autoptr(GString) value = g_string_new(NULL);
    while (line.size > 0) {
        const struct bytes name = pair_take(&line, " ", value);
        object_put_member(record, name, bytes_of(value));
    }
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        object_put_member(record, text_of(names[i]), values[i]);
    put_u8(record, '}');
    return ztunnel_read_json(reading, (struct node){ bytes_of(record) });
}
