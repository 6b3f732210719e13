/* Agents write the strings that we show, so none may control a terminal or hide its neighbours. */
#pragma once

/* Makes any bytes safe to show on one line: control, bidi and invisible characters become escapes.
 * The caller frees the result. */
char *escape_for_people(const char *text);
