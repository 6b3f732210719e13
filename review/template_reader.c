#include "review/template_reader.h"

#include "store/secret_patterns.h"

#include <stdio.h>

/* Reads one byte past the limit at most, which is enough for the parser to refuse the file. */
struct template *template_read_file(const char *path, struct redactor *redactor, GError **error)
{
    FILE *file = g_str_equal(path, "-") ? stdin : fopen(path, "re");
    g_autofree char *text = g_malloc(TEMPLATE_MAX_BYTES + 1);
    const size_t size = file ? fread(text, 1, TEMPLATE_MAX_BYTES + 1, file) : 0;
    const bool complete = (file && !ferror(file)) || fail_errno(error, "cannot read it");
    if (file && file != stdin)
        (void)fclose(file);
    return complete ? template_parse(text, size, redactor_secrets(redactor), error) : NULL;
}

struct template *template_read(const char *log_folder, const char *path, GError **error)
{
    g_autoptr(Redactor) redactor = redactor_for_folder(log_folder, NULL, NULL, error);
    struct template *content = redactor ? template_read_file(path, redactor, error) : NULL;
    if (redactor && !content)
        g_prefix_error(error, "%s: ", path);
    return content;
}
