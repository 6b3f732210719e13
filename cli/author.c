#include "cli/author.h"

#include <unistd.h>

static void set_redacted(json_t *signature, struct redactor *redactor, const char *key,
                         const char *text)
{
    g_autofree char *clean = text && *text ? redactor_clean(redactor, FIELD_APPROVER, text) : NULL;
    if (clean)
        json_object_set_new(signature, key, json_string(clean));
}

json_t *signature_new(struct redactor *redactor, const struct args *args, const char *by)
{
    json_t *signature = json_pack("{sI}", "os_uid", (json_int_t)getuid());
    set_redacted(signature, redactor, "os_user", g_get_user_name());
    set_redacted(signature, redactor, "by", by);
    set_redacted(signature, redactor, "why", args_text(args, "why"));
    set_redacted(signature, redactor, "ref", args_text(args, "ref"));
    return signature;
}
