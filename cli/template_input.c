#include "cli/template_input.h"

#include "base/random.h"
#include "report/output.h"
#include "store/secret_patterns.h"

#include <stdio.h>

/* Reads one byte past the limit at most, which is enough for the parser to refuse the file. */
struct template *template_read_file(const char *path, struct secrets *secrets, GError **error)
{
    FILE *file = g_str_equal(path, "-") ? stdin : fopen(path, "re");
    g_autofree char *text = g_malloc(TEMPLATE_MAX_BYTES + 1);
    const size_t size = file ? fread(text, 1, TEMPLATE_MAX_BYTES + 1, file) : 0;
    const bool complete = (file && !ferror(file)) || fail_errno(error, "cannot read it");
    if (file && file != stdin)
        (void)fclose(file);
    return complete ? template_parse(text, size, secrets, error) : NULL;
}

struct template *template_read(const struct args *args, const char *path, GError **error)
{
    g_auto(GStrv) patterns =
        secret_patterns_load(args_log_folder(args), (const char *const[]){ NULL }, error);
    if (!patterns)
        return NULL;
    struct digest_key key; /* no digest is kept, so the log need not exist yet */
    random_fill(&key, sizeof key);
    struct digester *digester = digester_new(&key);
    struct secrets *secrets = secrets_new(digester, (const char *const *)patterns, error);
    struct template *content = secrets ? template_read_file(path, secrets, error) : NULL;
    if (secrets && !content)
        g_prefix_error(error, "%s: ", path);
    g_clear_pointer(&secrets, secrets_free);
    digester_free(digester);
    return content;
}

void print_template(const json_t *document, bool sorted)
{
    g_autofree char *text =
        json_dumps(document, JSON_INDENT(2) | JSON_ENSURE_ASCII | (sorted ? JSON_SORT_KEYS : 0));
    g_autoptr(GString) safe = g_string_new(text);
    g_string_replace(safe, "\x7f", "\\u007F", 0);
    g_string_append_c(safe, '\n');
    print_bytes(safe->str, safe->len);
}
