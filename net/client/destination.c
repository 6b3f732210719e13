#include "net/client/destination.h"

#include <glib.h>

char *destination_label(const struct destination *destination)
{
    if (destination->name)
        return g_strdup(destination->name);
    return g_strndup(destination->url, strcspn(destination->url, "?#"));
}
