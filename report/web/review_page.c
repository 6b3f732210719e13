#include "report/web/review_page.h"

#include "base/phrase.h"
#include "report/output.h"
#include "report/review/review_words.h"
#include "report/web/html.h"

enum {
    ROWS_UNFOLDED = 5,
    ROWS_SHOWN = 200,
};

static size_t size_at(const json_t *result, const char *key)
{
    return json_array_size(json_object_get(result, key));
}

static void add_warning(GString *page, const json_t *warning)
{
    html_add(page, "<div class='card bad'><p><span class=badge>warning</span> %s</p>",
             text_at(warning, "message"));
    if (*text_at(warning, "command"))
        html_add(page, "<pre class=command>%s</pre>", text_at(warning, "command"));
    html_add(page, "</div>");
}

static void add_side(GString *page, const json_t *grant, const char *element, char sign)
{
    if (!grant)
        return;
    g_autofree char *words = words_grant(grant);
    html_add(page, "<%s>%c %s</%s>", element, sign, words, element);
}

static void add_proposal(const struct output *out, GString *page, const json_t *proposal)
{
    const char *type = text_at(proposal, "type");
    html_add(page, "<article class=card><h3><span class='badge %s'>%s</span> %s</h3>",
             g_str_equal(type, "widen") ? "warn" : "good", type, text_at(proposal, "grant"));
    html_add(page, "<p>%s</p><pre>", text_at(proposal, "summary"));
    add_side(page, proposal_side(proposal, "before"), "del", '-');
    add_side(page, proposal_side(proposal, "after"), "ins", '+');
    g_autofree char *evidence = words_evidence(proposal);
    g_autofree char *records = words_records(out, proposal);
    html_add(page, "</pre><p class=quiet>%s Records %s</p>", evidence, records);
    if (size_at(proposal, "needs") > 0)
        html_add(page, "<p><b>The resource's owner must support this first.</b></p>");
    g_auto(GStrv) commands = words_commands(proposal);
    for (char **command = commands; *command; command++)
        html_add(page, "<pre class=command>%s</pre>", *command);
    html_add(page, "</article>");
}

static void add_grant(GString *page, const json_t *grant, uint64_t all_runs)
{
    const json_t *used = json_object_get(grant, "used");
    const struct html_segment segments[] = {
        { "good", "successful", count_at(used, "successful") },
        { "bad", "failed", count_at(used, "failed") },
        { "quiet", "excluded", count_at(used, "excluded") },
    };
    g_autofree char *words = words_grant(grant);
    g_autofree char *runs = words_runs(used);
    html_add(page, "<div class=row><div><b>%s</b><small><code>%s</code></small></div><div>",
             text_at(grant, "id"), words);
    html_bar(page, segments, G_N_ELEMENTS(segments), all_runs);
    html_add(page, "<small>%s</small></div></div>", count_at(used, "total") ? runs : "Never used");
}

static void add_usage(GString *page, const json_t *result)
{
    if (size_at(result, "grants") == 0)
        return;
    html_add(page, "<h2>Runs that used each grant</h2><div class=card><p>"
                   "<span class='badge good'>successful</span> <span class='badge bad'>failed"
                   "</span> <span class='badge quiet'>excluded</span></p>");
    for (size_t i = 0; i < size_at(result, "grants"); i++)
        add_grant(page, json_array_get(json_object_get(result, "grants"), i),
                  count_at(json_object_get(result, "runs"), "total"));
    html_add(page, "</div>");
}

static void add_group(GString *page, const char *title, const char *label, const json_t *changes)
{
    const size_t count = json_array_size(changes);
    html_add(page,
             "<details class=card%s><summary><b>%s</b> (%s) <span class='badge quiet'>%s"
             "</span></summary>",
             count <= ROWS_UNFOLDED ? " open" : "", title, format_count(count).text, label);
    for (size_t i = 0; i < MIN(count, ROWS_SHOWN); i++) {
        const json_t *change = json_array_get(changes, i);
        g_autofree char *request = words_request(change);
        g_autofree char *frequency = words_frequency(change);
        html_add(page, "<div class=row><code>%s</code><div>%s<small>%s</small></div></div>",
                 request, frequency, text_at(change, "detail"));
    }
    if (count > ROWS_SHOWN)
        html_add(page, "<small>and %s more, which <code>aalog review --json</code> lists</small>",
                 format_count(count - ROWS_SHOWN).text);
    html_add(page, "</details>");
}

static void add_withheld(GString *page, const json_t *result)
{
    g_autoptr(json_t) groups = withheld_by_reason(result);
    if (json_object_size(groups) > 0)
        html_add(page, "<h2>Withheld, and why</h2>");
    const char *reason;
    json_t *changes;
    json_object_foreach(groups, reason, changes)
        add_group(page, words_reason(reason), reason, changes);
    if (size_at(result, "friction") == 0)
        return;
    html_add(page, "<h2>For information</h2>");
    add_group(page, "What ratchets held back", "friction", json_object_get(result, "friction"));
}

static void add_result(const struct output *out, GString *page, const json_t *result, size_t number)
{
    g_autofree char *runs = words_runs(json_object_get(result, "runs"));
    const char *owner = text_at(result, "owner");
    html_add(page, "<section id=t%zu><h1>%s</h1><p>%s</p>", number, text_at(result, "template"),
             text_at(result, "purpose"));
    html_add(page, "<p class=quiet>Version %s%s%s &middot; %s</p>",
             format_count(count_at(result, "version")).text, *owner ? ", owned by " : "", owner,
             runs);
    for (size_t i = 0; i < size_at(result, "warnings"); i++)
        add_warning(page, json_array_get(json_object_get(result, "warnings"), i));
    if (size_at(result, "proposals") > 0)
        html_add(page, "<h2>%s to decide</h2>",
                 format_plural(size_at(result, "proposals"), "proposal").text);
    else
        html_add(page, "<h2>Nothing to propose</h2>");
    for (size_t i = 0; i < size_at(result, "proposals"); i++)
        add_proposal(out, page, json_array_get(json_object_get(result, "proposals"), i));
    add_usage(page, result);
    add_withheld(page, result);
    const json_t *checkpoint = json_object_get(result, "checkpoint");
    if (json_object_get(checkpoint, "root"))
        html_add(page, "<small>Computed from the first %s of %s, root <code>%s</code></small>",
                 format_plural(count_at(checkpoint, "size"), "record").text,
                 text_at(checkpoint, "origin"), text_at(checkpoint, "root"));
    html_add(page, "</section>");
}

static void add_contents(GString *page, const json_t *results)
{
    html_add(page, "<section><h1>Review of %s</h1><nav class=card>",
             format_plural(json_array_size(results), "template").text);
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *result = json_array_get(results, i);
        html_add(page, "<div class=row><a href='#t%zu'>%s</a><div>%s", i,
                 text_at(result, "template"),
                 format_plural(size_at(result, "proposals"), "proposal").text);
        if (size_at(result, "warnings") > 0)
            html_add(page, " <span class='badge bad'>warning</span>");
        html_add(page, "</div></div>");
    }
    html_add(page, "</nav></section>");
}

GString *review_page_new(const struct output *out, const json_t *results)
{
    GString *page = html_begin("Grant review");
    if (json_array_size(results) != 1)
        add_contents(page, results);
    for (size_t i = 0; i < json_array_size(results); i++)
        add_result(out, page, json_array_get(results, i), i);
    return html_end(page);
}
