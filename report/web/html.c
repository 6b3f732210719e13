#include "report/web/html.h"

#include "base/phrase.h"
#include "report/escape.h"

static const char policy[] =
    "default-src 'none'; style-src 'sha256-%s'; base-uri 'none'; form-action 'none'";

static const char stylesheet[] =
    ":root{color-scheme:light dark;--page:#f6f7f9;--card:#fff;--ink:#1b2230;--quiet:#5d6778;"
    "--line:#dfe3ea;--good:#17754a;--bad:#bb3030;--warn:#946000}"
    "@media screen and (prefers-color-scheme:dark){:root{--page:#11151c;--card:#1a202a;"
    "--ink:#e4e8ef;--quiet:#98a3b5;--line:#303948;--good:#58c792;--bad:#f58585;--warn:#e5b454}}"
    "body{margin:0;background:var(--page);color:var(--ink);font:15px/1.55 system-ui,sans-serif}"
    "main{max-width:58rem;margin:auto;padding:1.5rem 1rem 4rem;overflow-wrap:anywhere}"
    "h1{font-size:1.9rem;line-height:1.2;margin:1.5rem 0 .3rem}h3{font-size:1.05rem;margin:0}"
    "h2{font-size:1.2rem;margin:2.2rem 0 .5rem}p{margin:.5rem 0}a{color:inherit}"
    "section+section{border-top:2px solid var(--line);margin-top:3rem}"
    "code,pre{font:13px/1.5 ui-monospace,monospace;unicode-bidi:isolate}"
    "pre{margin:.5rem 0;padding:.6rem .8rem;background:var(--page);border-radius:6px;"
    "white-space:pre-wrap}.command{user-select:all;border:1px solid var(--line)}"
    "del,ins{display:block;text-decoration:none}del{color:var(--bad)}ins{color:var(--good)}"
    ".card{background:var(--card);border:1px solid var(--line);border-radius:10px;"
    "padding:.9rem 1.1rem;margin:.7rem 0}.card.bad{border-color:var(--bad)}"
    ".good{--tone:var(--good)}.bad{--tone:var(--bad)}.warn{--tone:var(--warn)}"
    ".quiet{--tone:var(--quiet);color:var(--quiet)}small{display:block;color:var(--quiet)}"
    ".badge{color:var(--tone);border:1px solid;border-radius:1em;padding:.1em .7em;"
    "font-size:.8rem;font-weight:600;white-space:nowrap;vertical-align:.1em}"
    ".row{display:grid;grid-template-columns:1fr 1fr;gap:.2rem 1.5rem;align-items:center;"
    "padding:.5rem 0}.row+.row{border-top:1px solid var(--line)}summary{cursor:pointer}"
    ".bar{display:block;width:100%;height:10px;border-radius:5px;background:var(--line)}"
    "rect{fill:var(--tone)}"
    "@media(max-width:36rem){.row{grid-template-columns:1fr}h1{font-size:1.5rem}}"
    "@media print{body{background:none}article,.row{break-inside:avoid}"
    "::details-content{content-visibility:visible}}";

/* The policy admits the stylesheet by this digest, and no other style. */
static char *stylesheet_digest(const char *styles)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(checksum, (const guchar *)styles, -1);
    guint8 digest[32];
    gsize size = sizeof digest;
    g_checksum_get_digest(checksum, digest, &size);
    return g_base64_encode(digest, size);
}

GString *html_begin(const char *title)
{
    return html_begin_styled(title, "");
}

GString *html_begin_styled(const char *title, const char *own_styles)
{
    g_autofree char *styles = g_strconcat(stylesheet, own_styles, NULL);
    g_autofree char *digest = stylesheet_digest(styles);
    GString *page = g_string_new("<!doctype html>\n<html lang=en><meta charset=utf-8>"
                                 "<meta http-equiv=Content-Security-Policy content=\"");
    g_string_append_printf(page, policy, digest);
    g_string_append_printf(page, "\">\n<style>%s</style>\n", styles);
    html_add(page, "<meta name=viewport content='width=device-width'><title>%s</title><main>",
             title);
    return page;
}

void html_add(GString *page, const char *markup, ...)
{
    va_list arguments;
    va_start(arguments, markup);
    g_autofree char *filled = g_markup_vprintf_escaped(markup, arguments);
    va_end(arguments);

    /* GLib hid control characters in hexadecimal references, which a browser would undo. */
    g_autoptr(GString) plain = g_string_new("");
    const char *rest = filled;
    for (const char *at; (at = strstr(rest, "&#x"));) {
        g_string_append_len(plain, rest, at - rest);
        char *end;
        g_string_append_unichar(plain, (gunichar)g_ascii_strtoull(at + 3, &end, 16));
        rest = end + 1;
    }
    g_autofree char *visible = escape_for_people(g_string_append(plain, rest)->str);
    g_string_append(page, visible);
}

void html_bar(GString *page, const struct html_segment *segments, size_t count, uint64_t whole)
{
    html_add(page, "<svg class=bar role=img aria-label='");
    for (size_t i = 0; i < count; i++)
        html_add(page, "%s%s %s", i ? ", " : "", format_count(segments[i].amount).text,
                 segments[i].label);
    html_add(page, "' viewBox='0 0 1000 1' preserveAspectRatio=none>");
    uint64_t before = 0;
    for (size_t i = 0; i < count && whole > 0; before += segments[i++].amount) {
        if (segments[i].amount == 0)
            continue;
        /* Rare is not the same as never, so the least amount still shows. */
        const int width = (int)MAX(segments[i].amount * 1000 / whole + 1, 8);
        html_add(page, "<rect class='%s' x='%d' width='%d' height='1'><title>%s %s</title></rect>",
                 segments[i].tone, (int)(before * 1000 / whole), width,
                 format_count(segments[i].amount).text, segments[i].label);
    }
    html_add(page, "</svg>");
}

GString *html_end(GString *page)
{
    return g_string_append(page, "</main></html>\n");
}
