/* The squid format: Squid's access log, in its native format or by a `logformat` line. A column is
 * named by its code, such as `un`, and a request header by the header's name. */
#include "collector/sources/prefix.h"
#include "collector/sources/proxies/access_log.h"
#include "collector/sources/source_format.h"
#include "collector/sources/trace_context.h"
#include "enforce/squid/squid_protocol.h"
#include "event/timestamp.h"

#define NATIVE_FORMAT "%ts.%03tu %6tr %>a %Ss/%03>Hs %<st %rm %ru %[un %Sh/%<a %mt"

/* % [encoding] [-] [width[.precision]] [{argument}] [namespace::] code [{argument}] */
#define CODE_PATTERN                                                                         \
    "%[\"\\['#/"                                                                             \
    "]?-?[0-9]*(?:\\.[0-9]+)?(?:\\{([^}]*)})?(?:[a-z]+::)?([<>]?[A-Za-z_]+(?:[<>][a-z_]+)?)" \
    "(?:\\{([^}]*)})?"

static const char *const login_codes[] = { "un", "ul", "ue", NULL };

static bool add_code(struct line_layout *layout, const GMatchInfo *match, GError **error)
{
    g_autofree char *leading = g_match_info_fetch(match, 1);
    g_autofree char *code = g_match_info_fetch(match, 2);
    g_autofree char *trailing = g_match_info_fetch(match, 3);
    const char *argument = leading[0] || !trailing ? leading : trailing;
    const bool is_request_header = g_str_equal(code, ">h") || g_str_equal(code, ">ha");
    /* A login may hold a raw space. */
    if (layout->free_text_column == LINE_COLUMNS_MAX && g_strv_contains(login_codes, code))
        layout->free_text_column = layout->count;
    if (is_request_header && argument[0])
        return line_layout_add_column(layout, argument, error);
    if (g_str_equal(code, "tS")) /* names ignore case */
        return line_layout_add_column(layout, "start", error);
    g_autofree char *name =
        argument[0] ? g_strdup_printf("%s{%s}", code, argument) : g_strdup(code);
    return line_layout_add_column(layout, g_str_equal(name, "Hs") ? ">Hs" : name, error);
}

static bool check_columns(const struct line_layout *layout, GError **error)
{
    if (!line_layout_has(layout, "ts") && !line_layout_has(layout, "start") &&
        !line_layout_has(layout, "tl"))
        return fail(error, ERROR_USAGE, "the logformat needs the time, as %%ts.%%03tu or [%%tl]");
    if (!line_layout_has(layout, "rm") ||
        !(line_layout_has(layout, "ru") || line_layout_has(layout, ">ru")))
        return fail(error, ERROR_USAGE, "the logformat needs the method and URL, as %%rm and %%ru");
    return line_layout_has(layout, "Ss") ||
           fail(error, ERROR_USAGE,
                "the logformat needs %%Ss, which tells a denial from a failure");
}

/* The whole line of squid.conf will do. */
static const char *skip_directive(const char *text)
{
    text += strspn(text, " \t");
    for (int words = g_str_has_prefix(text, "logformat ") ? 2 : 0; words > 0; words--) {
        text += strcspn(text, " \t");
        text += strspn(text, " \t");
    }
    return text;
}

static void *open_layout(const char *logformat, GError **error)
{
    g_autoptr(GRegex) code = g_regex_new(CODE_PATTERN, G_REGEX_ANCHORED | G_REGEX_RAW, 0, NULL);
    g_autoptr(LineLayout) layout = line_layout_new();
    g_autofree char *format = g_strchomp(g_strdup(logformat ? logformat : NATIVE_FORMAT));
    layout->escapes_quotes = true;
    for (const char *at = skip_directive(format); *at;) {
        g_autoptr(GMatchInfo) match = NULL;
        int end = 0;
        if (g_regex_match(code, at, 0, &match) && g_match_info_fetch_pos(match, 0, NULL, &end)) {
            if (!add_code(layout, match, error))
                return NULL;
            at += end;
        } else {
            line_layout_add_char(layout, *at);
            at += g_str_has_prefix(at, "%%") ? 2 : 1;
        }
    }
    return check_columns(layout, error) ? g_steal_pointer(&layout) : NULL;
}

static void close_layout(void *layout)
{
    line_layout_free(layout);
}

static bool check_path(const void *layout, const char *path, GError **error)
{
    return line_layout_has(layout, path) ||
           fail(error, ERROR_USAGE,
                "the logformat has no column \"%s\"; name a code such as un, or a request header",
                path);
}

static bool is_squid_word(struct bytes text)
{
    return text_has_only(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_");
}

/* Columns in quotes or brackets may follow the content type, as log_mime_hdrs adds them. */
static bool fits_content_type(struct bytes text)
{
    static struct prefix type = { "\\S*+(?: \"(?:[^\"\\\\]++|\\\\.)*+\"| \\[[^]]*+])++\\z", NULL };
    return !text_find(text, " ") || prefix_skip(&type, &text);
}

/* Spaces alone, as in a user agent, do not make a line. */
static bool holds_second_line(const struct line *line)
{
    const struct bytes free_text = line->values[line->free_text_column];
    return (text_find(free_text, "TCP_") || text_find(free_text, "NONE")) &&
           line_holds_another(line);
}

/* A login may hold a space, but not a line's worth of columns. */
static bool fits_login(const struct line *line)
{
    return line->free_text_column != line->layout->free_text_column || !holds_second_line(line);
}

/* With a free-text column nearly anything splits, so look at what the others hold. */
static bool fits(const struct line *line)
{
    static const char *const numbers[] = { "ts", "tu", "tr", ">Hs", "<st", ">st" };
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        if (!line_value_is_number(line, numbers[i]))
            return false;
    return is_squid_word(line_value(line, "Ss")) && is_squid_word(line_value(line, "Sh")) &&
           !text_find(line_value(line, "<a"), " ") && fits_content_type(line_value(line, "mt")) &&
           fits_login(line);
}

/* In %<a:%<p, an IPv6 address has no brackets, so the port follows the last colon. */
static void restore_address(struct line *line, const char *address_code, const char *port_code)
{
    const size_t column = line_layout_find(line->layout, address_code);
    if (column + 1 != line_layout_find(line->layout, port_code) || column + 1 == LINE_COLUMNS_MAX ||
        !g_str_equal(line->layout->before[column + 1]->str, ":"))
        return;
    struct bytes *address = &line->values[column];
    line->values[column + 1] = text_after_last(line->values[column + 1], ":");
    address->size = (size_t)(line->values[column + 1].at - address->at) - 1;
}

/* From the left first, so that a header at the end cannot pass for the columns before it. */
static bool split(const struct line_layout *layout, struct bytes text, struct line *line)
{
    if (!(line_split_from_left(layout, text, line) && fits(line)) &&
        !(line_split(layout, text, line) && fits(line)))
        return false;
    restore_address(line, "<a", "<p");
    restore_address(line, ">a", ">p");
    return true;
}

static void set_time(struct emitter *emitter, const struct line *line)
{
    const struct bytes seconds = line_value(line, "ts");
    int64_t local = 0;
    char text[TIMESTAMP_SIZE];
    if (seconds.size > 0)
        emitter_set(emitter, FIELD_TIME,
                    EMITTER_JOIN(emitter, ".", seconds, line_value(line, "tu")));
    else if (common_log_time(line_value(line, "tl"), &local))
        emitter_set(emitter, FIELD_TIME, text_of(timestamp_format(local, text)));
    else
        emitter_set(emitter, FIELD_TIME, line_value(line, "start"));
}

static void set_login(struct emitter *emitter, const struct line *line)
{
    struct bytes login = text_of(NULL);
    for (const char *const *code = login_codes; *code; code++)
        login = text_or(login, line_value(line, *code));
    const char *escaped = arena_copy(emitter_arena(emitter), login.at, login.size);
    g_autofree char *plain = g_uri_unescape_string(escaped, NULL);
    emitter_set(emitter, FIELD_CREDENTIAL, plain ? text_of(plain) : login);
}

/* Whether the answer is Squid's own: it came from neither a server nor the cache. */
static bool is_answered_locally(const struct line *line)
{
    const struct bytes result = line_value(line, "Ss");
    if (!line_layout_has(line->layout, "Sh"))
        return text_find(result, "NONE") || text_find(result, "REDIRECT");
    return text_is_one_of(line_value(line, "Sh"), "HIER_NONE NONE") && !text_find(result, "HIT") &&
           !text_find(result, "DENIED_REPLY");
}

static enum decision decision_of(const struct line *line)
{
    const struct bytes result = line_value(line, "Ss");
    const struct bytes status = line_value(line, ">Hs");
    /* Under DENIED_REPLY the request reached the server, so a change may have been made. */
    if ((text_find(result, "DENIED") && !text_find(result, "DENIED_REPLY")) ||
        text_is(line_value(line, "bump_mode"), "terminate"))
        return DECISION_DENY;
    /* Squid's own 5xx says that it tried the server. */
    if (!is_answered_locally(line) || text_starts(status, "5"))
        return DECISION_ALLOW;
    return text_is(status, "403") ? DECISION_DENY : DECISION_UNKNOWN;
}

static void set_result(struct emitter *emitter, const struct line *line)
{
    const struct bytes result = line_value(line, "Ss");
    const enum decision decision = decision_of(line);
    enum outcome outcome = outcome_of_http_status(line_value(line, ">Hs"));
    if (outcome == OUTCOME_UNKNOWN && text_find(result, "TIMEDOUT"))
        outcome = OUTCOME_TIMEOUT;
    emitter_set_number(emitter, FIELD_DECISION, decision);
    if (decision == DECISION_ALLOW)
        emitter_set_number(emitter, FIELD_OUTCOME, outcome);
    emitter_set_attr(emitter, "result", result);
    emitter_set_attr(emitter, "status", line_value(line, ">Hs"));
}

/* What `aalog squid-helper` left in %ea. The request joins this event to the engine's decision, and
 * the ratchet version shows that a long request was allowed before a later transition. */
static void set_engine_answer(struct emitter *emitter, const struct line *line)
{
    g_autoptr(GHashTable) note = squid_note_parse(line_value(line, "ea"));
    if (!note)
        return;
    emitter_set(emitter, FIELD_REQUEST, text_of(g_hash_table_lookup(note, "request")));
    emitter_set(emitter, FIELD_RATCHET, text_of(g_hash_table_lookup(note, "ratchet")));
    /* A later line of squid.conf may deny what the engine allowed. */
    const char *reason = g_hash_table_lookup(note, "reason");
    if ((reason != NULL) != (decision_of(line) == DECISION_DENY))
        return;
    emitter_set(emitter, FIELD_REASON, text_of(reason));
    emitter_set(emitter, FIELD_RULE, text_of(g_hash_table_lookup(note, "rule")));
}

static bool is_enforcement(const struct line *line, struct bytes url)
{
    const struct bytes status = line_value(line, ">Hs");
    const bool challenge = text_is(status, "407") && text_find(line_value(line, "Ss"), "DENIED");
    /* A spliced connection gets a second line, for its tunnel. */
    const bool before_splice = text_is(line_value(line, "bump_mode"), "splice") &&
                               is_answered_locally(line) && decision_of(line) == DECISION_UNKNOWN;
    return !challenge && !before_splice && !text_starts(url, "error:");
}

static void emit_request(struct emitter *emitter, const struct line *line, struct bytes url)
{
    emitter_begin(emitter, KIND_ACTION, COMPONENT_NETWORK);
    set_time(emitter, line);
    set_login(emitter, line);
    set_result(emitter, line);
    set_engine_answer(emitter, line);
    emitter_set_method(emitter, line_value(line, "rm"));
    emitter_set(emitter, FIELD_RESOURCE, url);
    /* A request that is later approved must not take the size of Squid's error page as its own. */
    if (decision_of(line) != DECISION_DENY ||
        !text_starts(line_value(line, "ea"), SQUID_NOTE_PREFIX))
        emitter_set(emitter, FIELD_BYTES_IN, line_value(line, "<st"));
    emitter_set(emitter, FIELD_BYTES_OUT, line_value(line, ">st"));
    /* Through a parent proxy, the address is that proxy's. */
    const struct bytes route = line_value(line, "Sh");
    if (!text_find(route, "PARENT") && !text_find(route, "SIBLING"))
        emitter_set(emitter, FIELD_ADDRESS, line_value(line, "<a"));
    emitter_set_trace(emitter,
                      (struct trace_context){ .traceparent = line_value(line, "traceparent") });
    emitter_set_attr(emitter, "client", line_value(line, ">a"));
    emitter_set_attr(emitter, "duration_ms", line_value(line, "tr"));
    emitter_emit(emitter, line_value, line);
}

/* cache.log, which a container's output mixes in. */
static bool is_proxy_message(struct bytes text)
{
    static struct prefix message = { "\\d{4}/\\d\\d/\\d\\d [\\d:.]{8,12}(?: \\w+)?\\|", NULL };
    return prefix_skip(&message, &text);
}

static bool read_line(struct emitter *emitter, struct bytes text, GError **error)
{
    struct line line;
    if (!split(emitter_state(emitter), text, &line)) {
        if (!is_proxy_message(text))
            return fail(
                error, ERROR_INPUT,
                "the line does not fit the Squid format; give a custom one with --logformat");
        emitter_skip(emitter);
        return true;
    }
    const struct bytes url = text_or(line_value(&line, "ru"), line_value(&line, ">ru"));
    if (is_enforcement(&line, url))
        emit_request(emitter, &line, url);
    else
        emitter_skip(emitter);
    if (holds_second_line(&line))
        emitter_refuse(emitter, LINES_JOINED);
    return true;
}

static bool recognises(struct bytes sample)
{
    return sample_matches(sample, "^[0-9]{9,10}\\.[0-9]{3} +-?[0-9]+ \\S+ [A-Z_]+/[0-9]{3} ");
}

const struct source_format squid_format = {
    .name = "squid",
    .summary = "Squid's access log, native or by --logformat",
    .framing = FRAMING_LINES,
    .takes_logformat = true,
    .recognises = recognises,
    .read = read_line,
    .open = open_layout,
    .close = close_layout,
    .check_path = check_path,
};
