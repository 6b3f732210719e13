#include "base/error.h"

#include <errno.h>

GQuark aalog_error_quark(void)
{
    return g_quark_from_static_string("aalog");
}

void error_set_from_errno(GError **error, const char *format, ...)
{
    const char *cause = g_strerror(errno);
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *context = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_set_error(error, AALOG_ERROR, ERROR_FAILED, "%s: %s", context, cause);
}
