/* Pages for people: one file each, which runs no script and loads nothing else. A page is a
 * GString. Markup comes only from format strings; whatever is put into one stays text. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* A page, up to the start of its content. The caller frees it. */
GString *html_begin(const char *title);

/* The same, with CSS of the page's own after the common styles. It must hold no recorded text. */
GString *html_begin_styled(const char *title, const char *own_styles);

/* Appends markup. Arguments are escaped for content and for quoted attributes, and their control
 * and bidi characters are made visible. `markup` itself is printable ASCII. */
void html_add(GString *page, const char *markup, ...) G_GNUC_PRINTF(2, 3);

struct html_segment {
    const char *tone; /* a class of the stylesheet: good, bad, warn or quiet */
    const char *label;
    uint64_t amount;
};

/* A stacked bar in SVG, whose full width stands for `whole`. */
void html_bar(GString *page, const struct html_segment *segments, size_t count, uint64_t whole);

/* Appends the closing tags, and returns the page. */
GString *html_end(GString *page);
