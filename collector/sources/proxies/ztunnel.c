#include "collector/sources/proxies/ztunnel.h"

#include "base/json/json_writer.h"
#include "collector/sources/pairs.h"
#include "collector/sources/prefix.h"
#include "collector/sources/proxies/access_log.h"
#include "event/timestamp.h"

static void set_start(struct emitter *emitter, struct node record)
{
    const struct bytes end = emitter_text(emitter, record, "time");
    struct bytes duration = emitter_text(emitter, record, "duration");
    const struct bytes milliseconds = text_take_until(&duration, "ms");
    int64_t time = 0;
    int64_t taken = 0;
    char start[TIMESTAMP_SIZE];
    emitter_set(emitter, FIELD_TIME, end);
    if (!text_to_number(milliseconds, &taken) ||
        !timestamp_parse((const char *)end.at, end.size, &time, NULL) ||
        taken >= time / G_TIME_SPAN_MILLISECOND)
        return;
    emitter_set(emitter, FIELD_TIME,
                text_of(timestamp_format(time - taken * G_TIME_SPAN_MILLISECOND, start)));
    emitter_set_attr(emitter, "duration_ms", milliseconds);
}

/* The sending side learns of the other side's refusal as a 401. */
static void set_result(struct emitter *emitter, struct bytes error, bool opened)
{
    if (text_find(error, "policy rejection") || text_find(error, "401 Unauthorized")) {
        emitter_set_number(emitter, FIELD_DECISION, DECISION_DENY);
    } else if (error.size > 0) {
        emitter_set_number(emitter, FIELD_OUTCOME, opened ? OUTCOME_FAILURE : OUTCOME_UNKNOWN);
    } else {
        emitter_set_number(emitter, FIELD_DECISION, DECISION_ALLOW);
        emitter_set_number(emitter, FIELD_OUTCOME, OUTCOME_SUCCESS);
    }
}

bool ztunnel_read_json(struct emitter *emitter, struct node record)
{
    const struct node message = node_member(record, "message");
    const bool opened = node_is(message, "connection complete");
    if (!node_is(node_member(record, "scope"), "access") ||
        !(opened || node_is(message, "connection failed")))
        return false;
    const struct bytes target = text_or(emitter_text(emitter, record, "dst.hbone_addr"),
                                        emitter_text(emitter, record, "dst.addr"));
    const struct bytes service = emitter_text(emitter, record, "dst.service");
    /* Bytes are counted from the side of the workload that this ztunnel proxies. */
    const bool inbound = node_is(node_member(record, "direction"), "inbound");
    emitter_begin(emitter, KIND_ACTION, COMPONENT_NETWORK);
    set_start(emitter, record);
    emitter_set_method(emitter, text_of("CONNECT"));
    emitter_set(emitter, FIELD_RESOURCE,
                service.size > 0 ? EMITTER_JOIN(emitter, ":", service, endpoint_of(target).port)
                                 : target);
    emitter_set_address(emitter, target);
    emitter_set_node(emitter, inbound ? FIELD_BYTES_IN : FIELD_BYTES_OUT,
                     node_member(record, "bytes_sent"));
    emitter_set_node(emitter, inbound ? FIELD_BYTES_OUT : FIELD_BYTES_IN,
                     node_member(record, "bytes_recv"));
    emitter_set_attr(emitter, "client", emitter_text(emitter, record, "src.addr"));
    set_result(emitter, emitter_text(emitter, record, "error"), opened);
    emitter_emit_json(emitter, record);
    return true;
}

/* The line is turned into the JSON form, so that one mapping fits both. */
bool ztunnel_read_line(struct emitter *emitter, struct bytes line)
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
        write_member(record, name, bytes_of(value));
    }
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        write_member(record, text_of(names[i]), values[i]);
    put_u8(record, '}');
    return ztunnel_read_json(emitter, (struct node){ bytes_of(record) });
}
