/* jansson, with scoped cleanup: `g_autoptr(json_t) value = json_object();`. */
#pragma once

#include <glib.h>
#include <jansson.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* Borrowed from the object. NULL if the member is missing or not a text, or there is no object. */
static inline const char *json_text_at(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}
