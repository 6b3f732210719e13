#include "net/client/token_file.h"

#include "base/file.h"
#include "base/text.h"

bool token_file_read(const char *path, char **token, GError **error)
{
    g_autofree char *text =
        path ? file_read_text(path, ERROR_USAGE, error) : g_strdup(g_getenv("AALOG_TOKEN"));
    if (!text || (!path && !*text))
        return !path;
    const char *secret = g_strstrip((char *)skip_bom(text));
    if (!g_regex_match_simple("^[!-~]+$", secret, G_REGEX_RAW, 0))
        return fail(error, ERROR_USAGE, "%s must hold one token, and nothing else",
                    path ? path : "$AALOG_TOKEN");
    *token = g_strdup(secret);
    return true;
}
