#include "tests/support/unit.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void unit_abandon(const char *file, int line, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vprint_error(format, arguments);
    va_end(arguments);
    print_error("\n");
    _fail(file, line);
    abort();
}

void unit_expect_message(const char *file, int line, const GError *error, const char *words)
{
    const char *message = error ? error->message : "no error";
    if (!strstr(message, words))
        unit_abandon(file, line, "expected \"%s\" in: %s", words, message);
}

static GPtrArray *folders;

static int remove_entry(const char *path, const struct stat *status G_GNUC_UNUSED,
                        int type G_GNUC_UNUSED, struct FTW *position G_GNUC_UNUSED)
{
    return remove(path);
}

static void remove_folder(gpointer folder)
{
    nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    g_free(folder);
}

__attribute__((destructor)) static void remove_folders(void)
{
    if (folders)
        g_ptr_array_unref(folders);
}

const char *scratch_folder(void)
{
    char *folder = NULL;
    assert_ok(folder = g_dir_make_tmp("aalog-test-XXXXXX", &error));
    if (!folders)
        folders = g_ptr_array_new_with_free_func(remove_folder);
    g_ptr_array_add(folders, folder);
    return folder;
}
