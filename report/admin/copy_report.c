#include "report/admin/copy_report.h"

#include "base/phrase.h"
#include "store/db/folder.h"

#define UNDONE                                                                                     \
    "any task's stop or ratchet, erasure, hold, template or token revocation that came after the " \
    "backup"

void backup_print(struct output *out, uint64_t records, const char *destination, bool as_json)
{
    g_autoptr(json_t) result = json_pack("{sI}", "records", (json_int_t)records);
    if (as_json)
        print_json(out, result);
    else
        print_line(out, STYLE_GOOD, "Copied %s to %s, and verified the copy.",
                   format_plural(records, "record").text, destination);
}

static json_t *carried_json(const struct carried *from)
{
    g_autofree char *folder = g_utf8_make_valid(from->folder, -1);
    g_autofree char *problem = from->problem ? g_utf8_make_valid(from->problem, -1) : NULL;
    return json_pack("{ss sI sI sI sI sI sI sI sI sI ss*}", "folder", folder, "later_records",
                     (json_int_t)from->later_records, "erased", (json_int_t)from->erased, "pruned",
                     (json_int_t)from->pruned, "holds", (json_int_t)from->holds, "releases",
                     (json_int_t)from->releases, "templates", (json_int_t)from->templates,
                     "rotations", (json_int_t)from->rotations, "revocations",
                     (json_int_t)from->revocations, "restraints", (json_int_t)from->restraints,
                     "problem", problem);
}

static void print_count(struct output *out, const char *verb, uint64_t count, const char *noun)
{
    if (count > 0)
        print_line(out, STYLE_CHANGE, "  Carried over: %s %s.", verb,
                   format_plural(count, noun).text);
}

static void print_carried(struct output *out, const struct carried *from)
{
    if (from->state == PREVIOUS_READ)
        print_line(out, STYLE_PLAIN, "The same log is in %s, with %s that the backup lacks.",
                   from->folder, format_plural(from->later_records, "record").text);
    else
        print_line(out, STYLE_PLAIN, "The same log was in %s.", from->folder);
    print_count(out, "erased", from->erased, "record");
    print_count(out, "pruned", from->pruned, "record");
    if (from->pruned > 0)
        print_line(out, STYLE_PLAIN,
                   "    A later erasure could not search those. The backup still has them, and "
                   "--as-is restores them.");
    print_count(out, "placed", from->holds, "hold");
    print_count(out, "released", from->releases, "hold");
    print_count(out, "added", from->templates, "template version");
    print_count(out, "repeated", from->rotations, "key rotation");
    print_count(out, "revoked", from->revocations, "token");
    print_count(out, "kept", from->restraints, "task restriction");
}

void restore_print(struct output *out, uint64_t records, const char *destination,
                   const struct carried *from, bool as_json)
{
    if (as_json) {
        g_autoptr(json_t) result =
            json_pack("{sI s[o*]}", "records", (json_int_t)records, "carried_over",
                      from->folder ? carried_json(from) : NULL);
        print_json(out, result);
        return;
    }
    backup_print(out, records, destination, false);
    if (from->folder)
        print_carried(out, from);
}

void restore_warn(struct output *out, const struct carried *from, const GPtrArray *passed_over)
{
    for (guint i = 0; i < passed_over->len; i++)
        print_diagnostic(out,
                         "warning: nothing was taken from %s, which is only a copy of the log. If "
                         "it was the one in use, restore again and name it with --previous",
                         (const char *)passed_over->pdata[i]);
    if (from->minimum > 0)
        print_diagnostic(out,
                         "the minimum retention of %s was carried over, in " RESTORED_MINIMUM_FILE,
                         format_seconds(from->minimum / G_TIME_SPAN_SECOND).text);
    if (from->problem)
        print_diagnostic(out,
                         "warning: not all could be carried over from %s: %s. Check for " UNDONE
                         ", and repeat it",
                         from->folder, from->problem);
    if (!from->folder)
        print_diagnostic(out, "warning: the log that this replaces was not read, so " UNDONE
                              " is undone. Repeat them, or restore again with --previous DIR");
}
