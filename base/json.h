/* jansson, with scoped cleanup: `g_autoptr(json_t) value = json_object();`. */
#pragma once

#include <glib.h>
#include <jansson.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)
