/* The differences between two templates, ignoring formatting and the order of keys and entries. */
#pragma once

#include "policy/template.h"

/* A new array of {"part", "id", "key", "from", "to"}. `part` is template, grant, eligible or
 * ratchet, and `id` a grant's. With `key` one value changed, and without it a whole entry was added
 * or removed. `from` is absent for what was added, and `to` for what was removed. */
json_t *template_diff(const struct template *from, const struct template *to);
