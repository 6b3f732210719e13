/* The names that announce a secret, and the values that are none all the same. One list serves
 * pairs in a text, flags and attrs. */
#pragma once

#include "base/bytes.h"

/* Which values under a name are secrets. Each level takes in more than the one before. */
enum secrecy {
    SECRET_NEVER,
    SECRET_IF_GENERATED,  /* key: only what a machine made up */
    SECRET_UNLESS_WORD,   /* auth: anything but a word, a number or a path */
    SECRET_UNLESS_SWITCH, /* token: anything but true, a mask, a variable or a count */
    SECRET_PASSWORD,      /* likewise, and a person may have chosen it */
    SECRET_HEADER,        /* cookie: likewise, and it runs to the end of the line */
};

struct secret_name {
    enum secrecy secrecy;
    bool is_inside;    /* the telling word is not the last, as in PASSWORD_PROD */
    bool is_count;     /* max_token */
    bool is_directory; /* PWD */
};

/* Letter case and separators do not matter: dbPassword is DB_PASSWORD. */
struct secret_name secret_name_of(struct bytes name);

bool value_is_secret(struct secret_name name, struct bytes value);

/* Whether a value looks like a key or an id that a machine made up. */
bool value_is_generated(struct bytes value);

/* Whether an entry of a list is a secret because of the one before it, as after "--password". */
bool entry_is_secret(struct bytes previous, struct bytes entry);

/* Whether an attr's name says that its whole value is a secret, or content such as a prompt. */
bool attr_is_secret(struct bytes name, struct bytes value);
