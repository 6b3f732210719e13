/* Searches a call's arguments for what its tool's rules do not name. */
#pragma once

#include "base/json/json_node.h"

/* Both are borrowed for the call. `value` is a string, and `key` names the nearest member around
 * it. */
typedef void argument_visitor(const char *key, struct node value, void *context);

/* Visits the strings that look like further recipients: those under `cc` or `bcc`, and those with
 * an @ under a name such as `to`, `bccRecipients` or `attendees`; and headers that name some. */
void arguments_visit_recipients(struct node arguments, argument_visitor *visit, void *context);

/* Visits each string and each key. */
void arguments_visit_strings(struct node arguments, argument_visitor *visit,
                             void (*visit_key)(struct bytes key, void *context), void *context);

/* How strongly a key's name suggests that it holds a path. */
enum path_hint {
    PATH_UNLIKELY,
    PATH_POSSIBLE, /* `source` */
    PATH_LIKELY,   /* `filename` */
};

enum path_hint key_path_hint(const char *key);

/* Whether a key on the way of one of these paths, which end in NULL, is also spelt in another
 * letter case. Go's decoder, for one, takes "Path" for "path". */
bool arguments_respell(struct node arguments, const char *const *paths);
