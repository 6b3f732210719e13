#include "report/web/behalf_page.h"

#include "event/time_format.h"
#include "report/gap_report.h"
#include "report/investigate/behalf_report.h"
#include "report/similar_report.h"
#include "report/web/html.h"

/* The chart, in its own units: allowed actions stand on the axis; failed ones and the others hang
 * below. */
enum {
    PLOT_LEFT = 60,
    PLOT_WIDTH = 840,
    PLOT_TOP = 12,
    PLOT_HEIGHT = 220,
    BUCKETS_MIN = 12,
    GAPS_LISTED = 100,
};

static const char styles[] =
    "main{max-width:72rem}.scroll{overflow-x:auto}.chart{width:100%;min-width:40rem;display:block}"
    ".chart text{font-size:11px;fill:var(--quiet)}.chart line{stroke:var(--quiet)}"
    ".read{--tone:#4c8edb}.create{--tone:#2fa37c}.update{--tone:#d9b02b}.delete{--tone:#8a4b1f}"
    ".write{--tone:#ee8a2e}.execute{--tone:#9468d6}.connect{--tone:#5cc6d6}"
    ".unknown{--tone:#8b95a5}.undecided{--tone:#c5b3b3}.failed{--tone:#5a4a66}.late{--tone:#a8a23c}"
    ".gap{--tone:#d9489f40}"
    ".key{white-space:nowrap;margin-right:1rem;display:inline-block}.key::before{content:'';"
    "display:inline-block;width:.75em;height:.75em;margin-right:.35em;background:var(--tone)}"
    "table{border-collapse:collapse;width:100%;font-size:.88rem}tr+tr{border-top:1px solid "
    "var(--line)}"
    "th,td{text-align:left;vertical-align:top;padding:.3rem .6rem;unicode-bidi:isolate}"
    "td{min-width:6rem}th{font-size:.72rem;color:var(--quiet);white-space:nowrap}"
    ".number{text-align:right;white-space:nowrap;width:4rem;min-width:0}";

struct plot {
    int64_t since, width, buckets;
    double unit, axis; /* the height of one action; where the axis is */
};

static int plot_x(const struct plot *plot, int64_t time)
{
    const int64_t span = plot->width * plot->buckets;
    const int64_t offset = CLAMP(time, plot->since, plot->since + span) - plot->since;
    return PLOT_LEFT + (int)((double)offset / (double)span * PLOT_WIDTH);
}

static void draw_gaps(GString *page, const struct plot *plot, const GPtrArray *gaps)
{
    int drawn = 0; /* gaps come in order of time, and no column is shaded twice */
    for (guint i = 0; i < gaps->len; i++) {
        const struct gap *gap = gaps->pdata[i];
        if (gap->until < plot->since || gap->time >= plot->since + plot->width * plot->buckets)
            continue;
        const int start = plot_x(plot, gap->time);
        const int left = MAX(start, drawn);
        const int right = MAX(plot_x(plot, gap->until), start + 3);
        if (right <= left)
            continue;
        g_autofree char *words = gap_describe(gap);
        html_add(
            page,
            "<rect class=gap x='%d' y='0' width='%d' height='%d'><title>Gap: %s</title></rect>",
            left, right - left, PLOT_HEIGHT + 2 * PLOT_TOP, words);
        drawn = right;
    }
}

/* A bar that grows from the axis: up for direction -1, down for 1. */
struct stack {
    int64_t time;
    int edge, direction;
};

static void draw_segment(GString *page, const struct plot *plot, struct stack *stack,
                         struct html_segment segment)
{
    if (segment.amount == 0)
        return;
    /* One deletion among a million reads still shows. */
    const int height = MAX((int)((double)segment.amount * plot->unit), 2);
    const int edge = stack->edge + stack->direction * height;
    html_add(
        page,
        "<rect class='%s' x='%d' y='%d' width='%d' height='%d'><title>%s: %s %s</title></rect>",
        segment.tone, plot_x(plot, stack->time) + 1, MIN(edge, stack->edge),
        PLOT_WIDTH / (int)plot->buckets - 2, height, format_time(stack->time).text,
        format_count(segment.amount).text, segment.label);
    stack->edge = edge;
}

static void draw_bucket(GString *page, const struct plot *plot, int64_t time,
                        const struct bucket *bucket)
{
    struct stack up = { time, (int)plot->axis, -1 };
    struct stack down = { time, (int)plot->axis + 1, 1 };
    for (enum effect effect = EFFECT_UNKNOWN; effect < EFFECT_COUNT; effect++)
        draw_segment(page, plot, &up,
                     (struct html_segment){ effect_name(effect), effect_name(effect),
                                            bucket->allowed[effect] });
    draw_segment(page, plot, &down, (struct html_segment){ "failed", "failed", bucket->failed });
    draw_segment(page, plot, &down,
                 (struct html_segment){ "late", "timed out", bucket->timed_out });
    draw_segment(page, plot, &down, (struct html_segment){ "bad", "denied", bucket->denied });
    draw_segment(page, plot, &down,
                 (struct html_segment){ "undecided", "undecided", bucket->undecided });
}

static void draw_label(GString *page, int x, int y, const char *anchor, struct phrase label)
{
    html_add(page, "<text x='%d' y='%d' text-anchor='%s'>%s</text>", x, y, anchor, label.text);
}

static void draw_axes(GString *page, const struct plot *plot, uint64_t above, uint64_t below)
{
    const int axis = (int)plot->axis;
    const int foot = PLOT_HEIGHT + 2 * PLOT_TOP + 14;
    html_add(page, "<line x1='%d' x2='%d' y1='%d' y2='%d'/>", PLOT_LEFT, PLOT_LEFT + PLOT_WIDTH,
             axis, axis);
    if (above > 0)
        draw_label(page, PLOT_LEFT - 8, PLOT_TOP + 8, "end", format_count(above));
    if (below > 0)
        draw_label(page, PLOT_LEFT - 8, PLOT_TOP + PLOT_HEIGHT + 4, "end", format_count(below));
    const int64_t ticks[] = { 0, plot->buckets / 3, plot->buckets * 2 / 3 };
    for (size_t i = 0; i < G_N_ELEMENTS(ticks); i++) {
        const int64_t time = plot->since + ticks[i] * plot->width;
        const int x = plot_x(plot, time);
        html_add(page, "<line x1='%d' x2='%d' y1='%d' y2='%d'/>", x, x, foot - 14, foot);
        draw_label(page, x + 4, foot, "start", format_time(time));
    }
}

static void add_legend(GString *page, const struct behalf_answer *answer)
{
    const struct behalf *report = answer->summary;
    html_add(page, "<p>");
    bool any_failed = false;
    bool any_timed_out = false;
    for (enum effect effect = EFFECT_UNKNOWN; effect < EFFECT_COUNT; effect++) {
        const struct failures failures = report->effects[effect].failures;
        any_failed |= failures.failed > 0;
        any_timed_out |= failures.timed_out > 0;
        if ((uint64_t)report->effects[effect].actions > failures.failed + failures.timed_out)
            html_add(page, "<span class='key %s'>%s</span>", effect_name(effect),
                     effect_name(effect));
    }
    if (any_failed)
        html_add(page, "<span class='key failed'>failed</span>");
    if (any_timed_out)
        html_add(page, "<span class='key late'>timed out</span>");
    if (report->denied > 0)
        html_add(page, "<span class='key bad'>denied</span>");
    if (report->undecided > 0)
        html_add(page, "<span class='key undecided'>undecided</span>");
    if (answer->gaps.list->len > 0)
        html_add(page, "<span class='key gap'>gap in the log</span>");

    static const struct {
        int64_t span;
        const char *noun;
    } units[] = { { G_TIME_SPAN_DAY, "day" },
                  { G_TIME_SPAN_HOUR, "hour" },
                  { G_TIME_SPAN_MINUTE, "minute" },
                  { G_TIME_SPAN_SECOND, "second" } };
    size_t unit = 0;
    while (report->activity.width % units[unit].span != 0)
        unit++;
    html_add(page,
             "</p><small>A bar is %s. Allowed actions are above the line, unless they failed or "
             "timed out.</small>",
             format_plural((uint64_t)(report->activity.width / units[unit].span), units[unit].noun)
                 .text);
}

static void add_chart(GString *page, const struct behalf_answer *answer)
{
    const struct activity *activity = &answer->summary->activity;
    uint64_t above = 0;
    uint64_t below = 0;
    for (int64_t number = activity->first; number <= activity->last; number++) {
        const struct bucket *bucket = activity_bucket(activity, number);
        uint64_t allowed = 0;
        for (enum effect effect = EFFECT_UNKNOWN; effect < EFFECT_COUNT; effect++)
            allowed += bucket->allowed[effect];
        above = MAX(above, allowed);
        below = MAX(below, bucket->failed + bucket->timed_out + bucket->denied + bucket->undecided);
    }
    struct plot plot = { .since = activity->first * activity->width,
                         .width = activity->width,
                         .buckets = MAX(activity->last - activity->first + 1, BUCKETS_MIN),
                         .unit = PLOT_HEIGHT / (double)(above + below) };
    plot.axis = PLOT_TOP + plot.unit * (double)above;
    html_add(page,
             "<h2>Activity</h2><div class='card scroll'><svg class=chart role=img "
             "aria-label='Actions over time, by effect' viewBox='0 0 %d %d'>",
             PLOT_LEFT + PLOT_WIDTH + 4, PLOT_HEIGHT + 2 * PLOT_TOP + 20);
    draw_gaps(page, &plot, answer->gaps.list);
    for (int64_t number = activity->first; number <= activity->last; number++)
        draw_bucket(page, &plot, number * plot.width, activity_bucket(activity, number));
    draw_axes(page, &plot, above, below);
    html_add(page, "</svg>");
    add_legend(page, answer);
    html_add(page, "</div>");
}

static void add_caveats(GString *page, const struct behalf_answer *answer)
{
    g_auto(GStrv) caveats = behalf_caveats(answer);
    const GPtrArray *gaps = answer->gaps.list;
    if (!caveats[0] && gaps->len == 0)
        return;
    html_add(page, "<h2>What the log cannot say</h2><div class=card>");
    for (char **line = caveats; *line; line++)
        html_add(page, "<p>%s</p>", *line);
    g_auto(GStrv) lines = gaps_describe_first(gaps, GAPS_LISTED);
    for (char **line = lines; *line; line++)
        html_add(page, "<p><span class='badge warn'>gap</span> %s</p>", *line);
    html_add(page, "</div>");
}

static void add_similar(GString *page, const struct behalf_answer *answer)
{
    if (!answer->similar[0])
        return;
    html_add(page, "<h2>" SIMILAR_HEADING "</h2><div class=card>");
    for (char *const *name = answer->similar; *name; name++) {
        g_autofree char *words = similar_describe(*name, answer->principal);
        html_add(page, "<p>%s</p>", words);
    }
    html_add(page, "</div>");
}

static void add_provenance(GString *page, const char *provenance)
{
    g_auto(GStrv) lines = g_strsplit(provenance, "\n", 0);
    html_add(page, "<h2>Where this is from</h2><div class=card><p>%s</p>", lines[0]);
    if (lines[1]) {
        html_add(page, "<pre>%s", lines[1]);
        for (char **line = lines + 2; *line; line++)
            html_add(g_string_append_c(page, '\n'), "%s", *line);
        html_add(page, "</pre>");
    }
    html_add(page, "</div>");
}

static void add_behalf_table(GString *page, const struct behalf_table *table)
{
    const struct behalf_table_row *rows = &g_array_index(table->rows, struct behalf_table_row, 0);
    const char *classes[BEHALF_TABLE_COLUMNS] = { 0 }; /* NULL for a column that is empty */
    html_add(page, "<h2>%s</h2><div class='card scroll'><table><tr>",
             table->title ? table->title : "Totals");
    for (size_t i = 0; table->headings[i]; i++) {
        const bool is_number = table->headings[i][0] == '>';
        for (guint row = 0; row < table->rows->len; row++)
            if (rows[row].cells[i])
                classes[i] = is_number ? "number" : "";
        if (classes[i])
            html_add(page, "<th class='%s'>%s", classes[i], table->headings[i] + is_number);
    }
    for (guint row = 0; row < table->rows->len; row++) {
        html_add(page, "<tr>");
        for (size_t i = 0; i < BEHALF_TABLE_COLUMNS; i++)
            if (classes[i])
                html_add(page, "<td class='%s'>%s", classes[i],
                         rows[row].cells[i] ? rows[row].cells[i] : "");
    }
    html_add(page, "</table><small>%s</small></div>", table->note ? table->note : "");
}

GString *behalf_page_new(const struct behalf_answer *answer, const char *provenance)
{
    g_autofree char *title = behalf_title(answer);
    g_autofree char *counts = behalf_counts(answer);
    GString *page = html_begin_styled(title, styles);
    html_add(page, "<h1>%s</h1><p>%s", title, counts);
    if (answer->period.since != INT64_MIN)
        html_add(page, ", since %s", format_time(answer->period.since).text);
    if (answer->period.until != INT64_MAX)
        html_add(page, ", until %s", format_time(answer->period.until).text);
    html_add(page, "</p>");
    if (answer->summary->activity.width > 0)
        add_chart(page, answer);
    add_similar(page, answer);
    add_caveats(page, answer);
    for (size_t number = 0; number < BEHALF_TABLE_COUNT; number++) {
        g_auto(BehalfTable) table = behalf_table(answer, number);
        if (table.rows->len > 0)
            add_behalf_table(page, &table);
    }
    add_provenance(page, provenance);
    return html_end(page);
}
