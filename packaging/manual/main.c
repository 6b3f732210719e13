/* Writes the man pages and completion scripts. The build links it with the program's own command
 * table, in place of cli/main.c. */
#include "base/version.h"
#include "packaging/manual/completion.h"
#include "packaging/manual/man.h"

struct folders {
    const char *templates, *output;
};

static bool write_file(const struct folders *folders, const char *name, const GString *text,
                       GError **error)
{
    g_autofree char *path = g_build_filename(folders->output, name, NULL);
    return g_file_set_contents_full(path, text->str, (gssize)text->len, G_FILE_SET_CONTENTS_NONE,
                                    0666, error);
}

/* Makes NAME from NAME.in. */
static bool fill_template(const struct folders *folders, const char *name, const GString *rows,
                          GError **error)
{
    g_autofree char *path = g_strdup_printf("%s/%s.in", folders->templates, name);
    g_autofree char *template = NULL;
    if (!g_file_get_contents(path, &template, NULL, error))
        return false;
    g_autoptr(GString) text = g_string_new(template);
    g_string_replace(text, "@VERSION@", AALOG_VERSION, 0);
    g_string_replace(text, "@COMMANDS@\n", rows->str, 0);
    return write_file(folders, name, text, error);
}

static bool write_completion(const struct folders *folders, const char *name,
                             void (*append_row)(GString *, const struct topic *), GError **error)
{
    g_autoptr(GPtrArray) topics = topics_list();
    g_autoptr(GString) rows = g_string_new(NULL);
    for (guint i = 0; i < topics->len; i++)
        append_row(rows, topics->pdata[i]);
    return fill_template(folders, name, rows, error);
}

static bool write_man_pages(const struct folders *folders, GError **error)
{
    g_autoptr(GPtrArray) topics = topics_list();
    for (guint i = 1; i < topics->len; i++) {
        g_autofree char *name = man_page_name(topics->pdata[i]);
        g_autofree char *file = g_strconcat(name, ".1", NULL);
        g_autoptr(GString) page = g_string_new(NULL);
        man_append_page(page, topics->pdata[i]);
        if (!write_file(folders, file, page, error))
            return false;
    }
    g_autoptr(GString) overview = g_string_new(NULL);
    man_append_overview(overview);
    return fill_template(folders, "aalog.1", overview, error);
}

int main(int count, char **words)
{
    if (count != 3) {
        g_printerr("usage: write-manual TEMPLATE_FOLDER OUTPUT_FOLDER\n");
        return STATUS_USAGE;
    }
    const struct folders folders = { .templates = words[1], .output = words[2] };
    g_autoptr(GError) error = NULL;
    if (write_completion(&folders, "aalog.bash", bash_append_row, &error) &&
        write_completion(&folders, "aalog.zsh", zsh_append_row, &error) &&
        write_man_pages(&folders, &error))
        return STATUS_OK;
    g_printerr("write-manual: %s\n", error->message);
    return STATUS_FAILED;
}
