#include "query/author.h"

#include <unistd.h>

static void set_redacted(json_t *author, struct redactor *redactor, const char *key,
                         const char *text)
{
    g_autofree char *clean = text && *text ? redactor_clean(redactor, FIELD_APPROVER, text) : NULL;
    if (clean)
        json_object_set_new(author, key, json_string(clean));
}

json_t *author_new(struct redactor *redactor, const struct args *args, const char *by)
{
    json_t *author = json_pack("{sI}", "os_uid", (json_int_t)getuid());
    set_redacted(author, redactor, "os_user", g_get_user_name());
    set_redacted(author, redactor, "by", by);
    set_redacted(author, redactor, "why", args_text(args, "why"));
    set_redacted(author, redactor, "ref", args_text(args, "ref"));
    return author;
}
