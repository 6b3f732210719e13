/* stdio, with scoped cleanup: `g_autoptr(FILE) file = fopen(path, "rb");`. For reading only, since
 * nothing checks the close. */
#pragma once

#include <glib.h>
#include <stdio.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)
