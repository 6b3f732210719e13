/* Reading the files that an operator names. */
#pragma once

#include "base/error.h"

#include <stdio.h>

/* `g_autoptr(FILE) file = fopen(path, "rb");`. For reading only, since nothing checks the close. */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

/* A whole file of UTF-8 without its BOM, which the caller frees. One that is not such text, or is
 * over 16 MiB, fails with `refusal`, and reading stops there: it may be a device or a pipe. */
MUST_CHECK char *file_read_text(const char *path, enum error_code refusal, GError **error);

/* The same, except that a file that does not exist is empty. */
MUST_CHECK char *file_read_optional_text(const char *path, enum error_code refusal, GError **error);
