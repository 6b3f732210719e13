/* Man pages, in the macros of man(7). */
#pragma once

#include "packaging/manual/topic.h"

/* "aalog-template-add", which the caller frees. */
char *man_page_name(const struct topic *topic);

/* The whole page of any topic but "aalog", whose page is aalog.1.in. */
void man_append_page(GString *out, const struct topic *topic);

/* For aalog.1.in: every command, under its group's heading. */
void man_append_overview(GString *out);
