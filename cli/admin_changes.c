#include "cli/admin_changes.h"

#include "collector/admin/admin_records.h"

void record_admin_changes(struct output *out, const struct args *args, struct store *store)
{
    g_autoptr(GError) error = NULL;
    if (!(store ? admin_record_changes(store, &error)
                : admin_record_changes_in(args_log_folder(args), &error)))
        print_diagnostic(out,
                         "warning: cannot record changes of the tokens, aliases or configuration: "
                         "%s",
                         error->message);
}
