/* Checks that JSON means the same to every parser. The lenient reading of json_node.h suits a log,
 * but a call that is enforced must not look different to the server that runs it. */
#pragma once

#include "base/json/json_node.h"

/* The content is borrowed for the call. */
typedef void json_string_visitor(struct bytes content, void *context);

/* Fails with ERROR_INPUT unless the text is one well-formed value in UTF-8, of bounded depth, in
 * which no object repeats a key. A lone surrogate is well formed, and reads as U+FFFD. `visit`,
 * unless it is NULL, is shown each string but the keys. */
MUST_CHECK bool json_check_strict(struct bytes text, json_string_visitor *visit, void *context,
                                  GError **error);

/* Whether two of the object's keys differ only in letter case. Go's decoder, for one, takes "Path"
 * for "path". The object must have passed json_check_strict(). */
bool json_keys_differ_by_case(struct node object);
