#include "cli/flags/page_file.h"

#include <glib/gstdio.h>

bool page_is_stdout(const char *path)
{
    return g_strcmp0(path, "-") == 0;
}

bool page_write(struct output *out, const GString *page, const char *path, GError **error)
{
    if (page_is_stdout(path)) {
        print_bytes(out, page->str, page->len);
        return true;
    }
    GStatBuf old;
    if (g_stat(path, &old) == 0 && !S_ISREG(old.st_mode))
        return fail(error, ERROR_FAILED, "cannot write a page to %s: it is not a plain file", path);
    if (!g_file_set_contents_full(path, page->str, (gssize)page->len,
                                  G_FILE_SET_CONTENTS_CONSISTENT, 0600, error))
        return fail_within(error, "cannot write a page to %s: ", path);
    return true;
}
