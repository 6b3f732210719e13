/* Time runs down the page. A step is a headline over a cell for each lane, and a rail joins the
 * lanes that took part. */
#include "report/web/timeline_page.h"

#include "event/time_format.h"
#include "policy/task_state.h"
#include "report/gap_report.h"
#include "report/investigate/timeline_words.h"
#include "report/references.h"
#include "report/web/html.h"

enum {
    LANE_PERSON = COMPONENT_COUNT, /* the lanes before it are the components */
    LANE_REMOTE,
    LINKS_SHOWN = 20,
    INDENT_MAX = 8,
};

static const unsigned lane_order[] = {
    COMPONENT_MODEL,   LANE_PERSON,       COMPONENT_BROKER, COMPONENT_ENGINE, COMPONENT_HARNESS,
    COMPONENT_RATCHET, COMPONENT_NETWORK, COMPONENT_LOG,    LANE_REMOTE,
};

static const char styles[] =
    "main{max-width:90rem;min-width:52rem}ul{margin:.3rem 0;padding-left:1.2rem}"
    ".task{white-space:pre-wrap}.card.list{max-height:19rem;overflow:auto}"
    ".lanes{display:grid;grid-auto-flow:column;grid-auto-columns:minmax(0,1fr)}"
    "header.lanes{position:sticky;top:0;z-index:1;background:var(--ink);color:var(--page);"
    "font-weight:600;margin-top:.6rem;border-left:4px solid var(--ink)}header div{padding:.4rem}"
    ".step{background:var(--card);border-bottom:1px solid var(--line);scroll-margin-top:3rem;"
    "border-left:4px solid var(--tone);font-size:13px;content-visibility:auto;"
    "contain-intrinsic-size:auto 5rem}.step:target{outline:2px solid var(--ink);"
    "outline-offset:-2px}.step>p{margin:0;padding:.35rem .4rem}"
    ".step.bad{background:color-mix(in srgb,var(--bad) 9%,var(--card))}"
    ".step.gap{background:repeating-linear-gradient(135deg,var(--card) 0 8px,"
    "color-mix(in srgb,var(--warn) 22%,var(--card)) 8px 16px);font-weight:600}"
    ".step.quiet{color:inherit}time{font-variant-numeric:tabular-nums;color:var(--quiet)}"
    ".step .lanes>div{position:relative;padding:1rem .4rem .4rem;border-left:1px solid var(--line)}"
    ".lanes p{margin:0 0 .2rem}.lanes p.bad{color:var(--bad);font-weight:600}"
    ".rail::before,.stop::after{content:'';position:absolute;background:var(--tone)}"
    ".rail::before{top:6px;left:12px;width:calc(100% + 1px);height:2px}"
    ".stop::after{top:2px;left:7px;width:10px;height:10px;border-radius:50%}"
    ".parts{list-style:none;margin:0;padding:0 .4rem .35rem 1.4rem}"
    ".parts span{display:inline-block;width:4.5rem;color:var(--quiet)}"
    ".parts .warn,.caveat{color:var(--warn);font-weight:600}.card.warn{border-color:var(--warn)}"
    ".child{border:1px solid var(--line);border-radius:4px;padding:0 .3em}"
    "#only:checked~.step:not(.bad,.warn){display:none}";

static const char *lane_name(unsigned lane)
{
    if (lane >= LANE_PERSON)
        return lane == LANE_PERSON ? "person" : "remote side";
    return field_choice_name(FIELD_COMPONENT, lane);
}

static unsigned remark_lane(const struct remark *remark)
{
    if (remark->stage == STAGE_ANSWERED && !remark->is_local)
        return LANE_REMOTE;
    return remark->stage == STAGE_CONFIRMED ? LANE_PERSON : remark->component;
}

/* Bit n for lane n. */
static unsigned step_lanes(const struct step *step, const struct step_words *words)
{
    struct event record;
    step_record(step, &record);
    if (event_is_reported(&record, KIND_APPROVAL) || end_stopped_by(&record))
        return 1U << LANE_PERSON;
    unsigned lanes = step->components;
    for (guint i = 0; i < words->remarks->len; i++)
        lanes |= 1U << remark_lane(&g_array_index(words->remarks, struct remark, i));
    return lanes;
}

static const char *step_tone(const struct step *step, const struct step_words *words)
{
    if (words->alarming)
        return "bad";
    if (words->failed || words->doubtful)
        return "warn";
    if (step->is_action)
        return step->verdict == VERDICT_ALLOWED ? "good" : "quiet";
    return words->style == STYLE_CHANGE ? "warn" : "quiet";
}

static void add_remarks(GString *page, const GArray *remarks, unsigned lane)
{
    for (guint i = 0; i < remarks->len; i++) {
        const struct remark *remark = &g_array_index(remarks, struct remark, i);
        if (remark_lane(remark) != lane)
            continue;
        html_add(page, "<p class='%s'>%s", remark->alarming ? "bad" : "", remark->text->str);
        if (lane == LANE_REMOTE && remark->component)
            html_add(page, " <span class=quiet>(%s)</span>", lane_name(remark->component));
        html_add(page, "</p>");
    }
}

static void add_call_lines(GString *page, const GArray *lines)
{
    html_add(page, "<ul class=parts>");
    for (guint i = 0; i < lines->len; i++) {
        const struct call_line *line = &g_array_index(lines, struct call_line, i);
        html_add(page, "<li><span>%s</span> <code class='%s'>%s</code>", line->effect,
                 line->is_doubtful ? "warn" : "", line->text);
    }
    html_add(page, "</ul>");
}

static void add_step(const struct output *out, GString *page, const struct step *step,
                     unsigned shown_lanes)
{
    g_auto(StepWords) words = step_words(step);
    const size_t index = step->indexes[0];
    html_add(page, "<div class='step %s' id=%s%zu><p><time>%s</time> <span class=badge>%s</span> ",
             step_tone(step, &words), step->edge == SPAN_END ? "e" : "r", index,
             format_time(step->time).text, words.status);
    if (step->task->depth > 0)
        html_add(page, "<code class=child>%s</code> ", step->task->id);
    if (step->is_action)
        html_add(page, "<code>%s</code> ", words.headline->str);
    g_autofree char *reference = reference_text(out, index);
    html_add(page, "<span class=quiet>record %s</span></p>", reference);
    if (words.lines && words.lines->len > 0)
        add_call_lines(page, words.lines);
    html_add(page, "<div class=lanes>");
    const unsigned lanes = step_lanes(step, &words);
    unsigned ahead = lanes;
    for (size_t i = 0; i < G_N_ELEMENTS(lane_order); i++) {
        const unsigned bit = 1U << lane_order[i];
        if (!(shown_lanes & bit))
            continue;
        ahead &= ~bit;
        html_add(page, "<div class='%s%s'>", lanes & bit ? "stop" : "",
                 ahead && ahead != lanes ? " rail" : "");
        add_remarks(page, words.remarks, lane_order[i]);
        if (!step->is_action && (lanes & bit))
            html_add(page, "<p class='%s'>%s</p>", words.alarming ? "bad" : "",
                     words.headline->str);
        html_add(page, "</div>");
    }
    html_add(page, "</div></div>");
    g_string_append_c(page, '\n');
}

static void add_gap(GString *page, const GPtrArray *gaps, guint number)
{
    g_autofree char *text = gap_describe(gaps->pdata[number]);
    html_add(page, "<div class='step gap warn' id=g%u><p><span class=badge>coverage gap</span> %s",
             number, text);
    html_add(page, "</p></div>");
}

static void add_tasks(GString *page, const GPtrArray *tasks)
{
    html_add(page, "<div class='card list'>");
    for (guint i = 0; i < tasks->len; i++) {
        const struct timeline_task *task = tasks->pdata[i];
        g_autofree char *result = task_result(task);
        g_autofree char *origin = task_origin(task);
        g_autofree char *indent = g_strnfill(6 * MIN(task->depth, INDENT_MAX), ' ');
        html_add(page, "<p class=task>%s<code class=child>%s</code> <b>%s</b> <bdi>%s</bdi></p>",
                 indent, task->id, result, origin);
    }
    html_add(page, "</div>");
}

static void add_link(GString *page, const struct step *step, const struct step_words *words)
{
    html_add(page, "<li><a href='#r%zu'>%s</a> %s <code>%s</code>", (size_t)step->indexes[0],
             format_clock(step->time).text, words->status, words->headline->str);
    for (guint i = 0; i < words->remarks->len; i++) {
        const struct remark *remark = &g_array_index(words->remarks, struct remark, i);
        if (remark->alarming)
            html_add(page, " &middot; %s: %s", lane_name(remark_lane(remark)), remark->text->str);
    }
    for (guint i = 0; words->lines && i < words->lines->len; i++) {
        const struct call_line *line = &g_array_index(words->lines, struct call_line, i);
        if (line->is_upload)
            html_add(page, " &middot; <code>%s</code>", line->text);
    }
}

static bool has_upload(const struct step_words *words)
{
    for (guint i = 0; words->lines && i < words->lines->len; i++)
        if (g_array_index(words->lines, struct call_line, i).is_upload)
            return true;
    return false;
}

static void add_caveats(GString *page, const struct timeline *timeline)
{
    g_auto(GStrv) caveats = timeline_caveat_lines(timeline);
    if (!caveats[0])
        return;
    html_add(page, "<div class='card warn'><h3>What the log cannot say</h3>");
    for (char **line = caveats; *line; line++)
        html_add(page, "<p class=caveat>%s</p>", *line);
    html_add(page, "</div>");
}

/* Returns the lanes in which anything happens. */
static unsigned add_overview(GString *page, const GPtrArray *steps, const GPtrArray *gaps)
{
    g_autoptr(GString) links = g_string_new(NULL);
    unsigned lanes = 0;
    uint64_t shown = 0;
    uint64_t alarming = 0;
    for (guint i = 0; i < steps->len; i++) {
        const struct step *step = steps->pdata[i];
        if (step->call)
            continue;
        g_auto(StepWords) words = step_words(step);
        shown++;
        lanes |= step_lanes(step, &words);
        if ((words.alarming || has_upload(&words)) && alarming++ < LINKS_SHOWN)
            add_link(links, step, &words);
    }
    if (alarming > LINKS_SHOWN)
        html_add(links, "<li>and %s more below", format_count(alarming - LINKS_SHOWN).text);
    html_add(page, "<div class='card list %s'><h3>%s, %s marked; ", alarming ? "bad" : "",
             format_plural(shown, "step").text, format_count(alarming).text);
    if (gaps->len > 0)
        html_add(page, "<a href='#g0'>%s</a>", format_plural(gaps->len, "coverage gap").text);
    else
        html_add(page, "no known coverage gap");
    g_string_append_printf(page, "</h3><ul>%s</ul></div>", links->str);
    return lanes;
}

GString *timeline_page_new(const struct output *out, const struct timeline *timeline,
                           const GPtrArray *gaps)
{
    const struct timeline_task *root = timeline->tasks->pdata[0];
    g_autofree char *title = g_strconcat("Task ", root->id, NULL);
    GString *page = html_begin_styled(title, styles);
    html_add(page, "<h1>%s</h1>", title);
    add_tasks(page, timeline->tasks);
    add_caveats(page, timeline);
    const unsigned lanes = add_overview(page, timeline->steps, gaps);
    html_add(page, "<input type=checkbox id=only> <label for=only>Show only marked steps, "
                   "failures, opaque calls, ratchet "
                   "transitions and gaps</label><header class=lanes>");
    for (size_t i = 0; i < G_N_ELEMENTS(lane_order); i++)
        if ((lanes >> lane_order[i]) & 1)
            html_add(page, "<div>%s</div>", lane_name(lane_order[i]));
    html_add(page, "</header>");
    guint gap = 0;
    for (guint i = 0; i < timeline->steps->len; i++) {
        const struct step *step = timeline->steps->pdata[i];
        while (gap < gaps->len && ((const struct gap *)gaps->pdata[gap])->time < step->time)
            add_gap(page, gaps, gap++);
        if (!step->call)
            add_step(out, page, step, lanes);
    }
    while (gap < gaps->len)
        add_gap(page, gaps, gap++);
    return html_end(page);
}
