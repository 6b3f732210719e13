#include "collector/ship/shipper_gaps.h"

#include "base/json/json.h"
#include "event/timestamp.h"

enum {
    NAMED_GAPS_MAX = 256 /* names come from the input, so limit how many are kept */
};

/* A string that is not known is "". */
struct loss {
    const char *source, *tenant, *component, *cause;
    int64_t time, until;
    int64_t count; /* 0 if it is not known */
};

void gaps_prepare(struct state_db *state)
{
    state_run(state,
              "CREATE TABLE IF NOT EXISTS gaps (source, tenant, component, cause, time, until,"
              " count, PRIMARY KEY (source, tenant, component, cause))",
              "");
}

static void add(struct state_db *state, struct loss loss)
{
    if (!loss.cause)
        return;
    if (state_run(state, "SELECT count(*) >= ? AND NOT max(source = ? AND tenant = ?) FROM gaps",
                  "itt", (int64_t)NAMED_GAPS_MAX, loss.source, loss.tenant))
        loss.source = loss.tenant = "";
    state_run(state,
              "INSERT INTO gaps VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET"
              " time = min(time, excluded.time), until = max(until, excluded.until),"
              " count = count + excluded.count",
              "ttttiii", loss.source, loss.tenant, loss.component, loss.cause, loss.time,
              loss.until, loss.count);
}

static const char *string_member(const json_t *event, const char *key)
{
    const char *text = json_text_at(event, key);
    return text ? text : "";
}

static int64_t time_member(const json_t *event, const char *key, int64_t otherwise)
{
    const char *text = string_member(event, key);
    int64_t time = 0;
    return timestamp_parse(text, strlen(text), &time, NULL) ? time : otherwise;
}

/* If the lost event is itself a gap, the events that it counted are what is lost. */
static struct loss loss_of(const json_t *event, const char *cause)
{
    const bool is_gap = strcmp(string_member(event, "kind"), "gap") == 0;
    const int64_t time = time_member(event, "time", g_get_real_time());
    const int64_t records = json_integer_value(json_object_get(event, "records"));
    return (struct loss){
        .source = string_member(event, "source"),
        .tenant = string_member(event, "tenant"),
        .component = string_member(event, "component"),
        .cause = cause,
        .time = time,
        .until = is_gap ? time_member(event, "until", time) : time,
        .count = is_gap ? CLAMP(records, 1, INT32_MAX) : 1,
    };
}

static bool same_origin(const struct loss *left, const struct loss *right)
{
    return strcmp(left->source, right->source) == 0 && strcmp(left->tenant, right->tenant) == 0 &&
           strcmp(left->component, right->component) == 0;
}

void gaps_add_lines(struct state_db *state, struct bytes lines, const char *cause)
{
    struct loss run = { 0 };
    g_autoptr(json_t) first = NULL; /* owns the strings that `run` borrows */
    for (struct cursor in = cursor_over(lines); in.left > 0;) {
        const uint8_t *end = memchr(in.at, '\n', in.left);
        const struct bytes line = cursor_bytes(&in, end ? (size_t)(end - in.at) + 1 : in.left);
        g_autoptr(json_t) event = json_loadb((const char *)line.at, line.size, 0, NULL);
        const struct loss loss = loss_of(event, cause);
        if (run.count > 0 && same_origin(&run, &loss)) {
            run.time = MIN(run.time, loss.time);
            run.until = MAX(run.until, loss.until);
            run.count += loss.count;
        } else {
            add(state, run);
            run = loss;
            json_decref(first);
            first = g_steal_pointer(&event);
        }
    }
    add(state, run);
}

void gaps_add_refusal(struct state_db *state, const struct event *reject, enum component likely)
{
    /* A log.reject's source defaults to the component of the refused input, and then to "log". */
    const char *source = event_text(reject, FIELD_SOURCE);
    const uint8_t named = field_choice_find(FIELD_COMPONENT, source, strlen(source));
    const bool usable = named != COMPONENT_UNKNOWN && named != COMPONENT_LOG;
    const bool is_loss = event_has(reject, FIELD_UNTIL); /* a follower's, see follow.h */
    add(state, (struct loss){
                   .source = named == COMPONENT_UNKNOWN ? source : "",
                   .tenant = "",
                   .component = field_choice_name(FIELD_COMPONENT, usable ? named : likely),
                   .cause = is_loss ? event_attr(reject, "cause") : "the shipper refused the input",
                   .time = event_time(reject),
                   .until = event_number(reject, is_loss ? FIELD_UNTIL : FIELD_TIME),
                   .count = event_number(reject, FIELD_RECORDS),
               });
}

static void append_gap(GString *lines, Rows *row)
{
    g_autofree char *id = g_uuid_string_random();
    char time[TIMESTAMP_SIZE];
    char until[TIMESTAMP_SIZE];
    g_autoptr(json_t) gap = json_pack(
        "{ss ss ss ss ss s{ss} ss ss sI}", "kind", "gap", "id", id, "source", rows_text(row, 0),
        "tenant", rows_text(row, 1), "component", rows_text(row, 2), "attrs", "cause",
        rows_text(row, 3), "time", timestamp_format(sqlite3_column_int64(row, 4), time), "until",
        timestamp_format(sqlite3_column_int64(row, 5), until), "records",
        (json_int_t)sqlite3_column_int64(row, 6));
    if (sqlite3_column_int64(row, 6) == 0)
        json_object_del(gap, "records");
    g_autofree char *text = json_dumps(gap, JSON_COMPACT);
    if (text)
        g_string_append_printf(lines, "%s\n", text);
}

void gaps_take(struct state_db *state, GString *lines)
{
    g_autoptr(Rows) rows = state_query(
        state, "DELETE FROM gaps RETURNING source, tenant, component, cause, time, until, count",
        "");
    while (state_next(state, rows))
        append_gap(lines, rows);
}

bool gaps_are_waiting(struct state_db *state)
{
    return state_run(state, "SELECT EXISTS (SELECT * FROM gaps)", "") != 0;
}
