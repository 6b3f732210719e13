/* When the harnesses of an outbox last heard from their collector, and since when it is away. They
 * share this through a file of the state folder. Don't call these under that folder's lock. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define CONTACT_FILE "contact"

struct contact {
    GTimeSpan silence;  /* since the last answer; G_MAXINT64 if that cannot be relied on */
    int64_t away_since; /* the first of the requests that have failed in a row, or 0 */
    int64_t timed_out;  /* when the last of those did, or 0 if it failed at once */
};

enum contact_news {
    CONTACT_ANSWERED,
    CONTACT_REFUSED, /* the token, which ends the time offline */
    CONTACT_FAILED,
    CONTACT_TIMED_OUT,
};

/* As of now. No change of the clock shortens the silence. */
struct contact contact_read(const char *folder);

/* Returns the contact after that news. */
struct contact contact_note(const char *folder, enum contact_news news);

/* Whether a request has just timed out, so that the next would only wait in vain too. */
bool contact_is_resting(const struct contact *contact);
