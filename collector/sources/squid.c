/* Squid's access log, in its native format or by a `logformat` line. A column is named by its code,
 * such as `un`, and a request header by the header's name. */
#include "collector/sources/format.h"
#include "collector/sources/line_layout.h"
#include "collector/sources/meaning.h"

#include <time.h>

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
    if (layout->loose == LINE_COLUMNS_MAX && g_strv_contains(login_codes, code))
        layout->loose = layout->count;
    if (is_request_header && argument[0])
        return line_layout_add_column(layout, argument, error);
    g_autofree char *name =
        argument[0] ? g_strdup_printf("%s{%s}", code, argument) : g_strdup(code);
    return line_layout_add_column(layout, g_str_equal(name, "Hs") ? ">Hs" : name, error);
}

static bool has_column(const struct line_layout *layout, const char *name)
{
    return line_layout_find(layout, name) != LINE_COLUMNS_MAX;
}

static bool check_columns(const struct line_layout *layout, GError **error)
{
    if (!has_column(layout, "ts") && !has_column(layout, "tl"))
        return fail(error, ERROR_USAGE, "the logformat needs the time, as %%ts.%%03tu or [%%tl]");
    if (!has_column(layout, "rm") || !(has_column(layout, "ru") || has_column(layout, ">ru")))
        return fail(error, ERROR_USAGE, "the logformat needs the method and URL, as %%rm and %%ru");
    return has_column(layout, "Ss") ||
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
    return has_column(layout, path) ||
           fail(error, ERROR_USAGE,
                "the logformat has no column \"%s\"; name a code such as un, or a request header",
                path);
}

static bool is_squid_word(struct bytes text)
{
    for (size_t i = 0; i < text.size; i++)
        if (!g_ascii_isupper(text.at[i]) && text.at[i] != '_')
            return false;
    return true;
}

/* With a loose column nearly anything splits, so look at what the others hold. */
static bool fits(const struct line *line)
{
    static const char *const numbers[] = { "ts", "tu", "tr", ">Hs", "<st", ">st" };
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        if (!line_value_is_number(line, numbers[i]))
            return false;
    return is_squid_word(line_value(line, "Ss")) && is_squid_word(line_value(line, "Sh")) &&
           !text_find(line_value(line, "<a"), " ");
}

static void set_time(struct reading *reading, const struct line *line)
{
    const struct bytes seconds = line_value(line, "ts");
    const struct bytes local = line_value(line, "tl");
    struct tm parts = { 0 };
    if (seconds.size > 0) {
        reading_set(reading, FIELD_TIME,
                    READING_JOIN(reading, ".", seconds, line_value(line, "tu")));
    } else if (strptime(arena_copy(reading_arena(reading), local.at, local.size),
                        "%d/%b/%Y:%H:%M:%S %z", &parts)) {
        const long offset = parts.tm_gmtoff;
        reading_set_number(reading, FIELD_TIME, timegm(&parts) - offset);
    }
}

static void set_login(struct reading *reading, const struct line *line)
{
    struct bytes login = text_of(NULL);
    for (const char *const *code = login_codes; *code; code++)
        login = text_or(login, line_value(line, *code));
    const char *escaped = arena_copy(reading_arena(reading), login.at, login.size);
    g_autofree char *plain = g_uri_unescape_string(escaped, NULL);
    reading_set(reading, FIELD_CREDENTIAL, plain ? text_of(plain) : login);
}

static void set_result(struct reading *reading, const struct line *line)
{
    const struct bytes result = line_value(line, "Ss");
    /* Under DENIED_REPLY the request reached the server, so a change may have been made. */
    const bool denied = text_find(result, "DENIED") && !text_find(result, "DENIED_REPLY");
    enum outcome outcome = outcome_of_http_status(line_value(line, ">Hs"));
    if (outcome == OUTCOME_UNKNOWN && text_find(result, "TIMEDOUT"))
        outcome = OUTCOME_TIMEOUT;
    reading_set_number(reading, FIELD_DECISION, denied ? DECISION_DENY : DECISION_ALLOW);
    reading_set_number(reading, FIELD_OUTCOME, denied ? OUTCOME_UNKNOWN : outcome);
    reading_set_attr(reading, "result", result);
    reading_set_attr(reading, "status", line_value(line, ">Hs"));
}

static bool is_enforcement(const struct line *line, struct bytes url)
{
    const bool challenge =
        text_is(line_value(line, ">Hs"), "407") && text_find(line_value(line, "Ss"), "DENIED");
    return !challenge && !text_starts(url, "error:");
}

static bool read_line(struct reading *reading, struct bytes text, GError **error)
{
    struct line line;
    if (!line_split(reading_state(reading), text, &line) || !fits(&line))
        return fail(error, ERROR_INPUT,
                    "the line does not fit the Squid format; give a custom one with --logformat");
    const struct bytes url = text_or(line_value(&line, "ru"), line_value(&line, ">ru"));
    if (!is_enforcement(&line, url)) {
        reading_skip(reading);
        return true;
    }
    reading_begin(reading, KIND_ACTION, COMPONENT_NETWORK);
    set_time(reading, &line);
    set_login(reading, &line);
    set_result(reading, &line);
    reading_set(reading, FIELD_OPERATION, line_value(&line, "rm"));
    reading_set_number(reading, FIELD_EFFECT, effect_of_http_method(line_value(&line, "rm")));
    reading_set(reading, FIELD_RESOURCE, url);
    reading_set(reading, FIELD_BYTES_IN, line_value(&line, "<st"));
    reading_set(reading, FIELD_BYTES_OUT, line_value(&line, ">st"));
    /* Through a parent proxy, the address is that proxy's. */
    const struct bytes route = line_value(&line, "Sh");
    if (!text_find(route, "PARENT") && !text_find(route, "SIBLING"))
        reading_set(reading, FIELD_ADDRESS, line_value(&line, "<a"));
    reading_set_attr(reading, "client", line_value(&line, ">a"));
    reading_set_attr(reading, "duration_ms", line_value(&line, "tr"));
    reading_emit(reading, line_value, &line);
    return true;
}

static bool recognises(struct bytes sample)
{
    return sample_matches(sample, "^[0-9]{9,10}\\.[0-9]{3} +-?[0-9]+ \\S+ [A-Z_]+/[0-9]{3} ");
}

SOURCE_FORMAT(squid) = {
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
