#include "exporters/ocsf_finding.h"

#include "base/json/json_writer.h"
#include "exporters/ocsf_class.h"

#include <inttypes.h>

static void write_info(GString *out, const struct audit_finding *finding, const char *origin)
{
    g_autoptr(GString) identity = g_string_new(NULL);
    g_string_printf(identity, "%s %s", origin, finding->rule->name);
    for (size_t i = 0; i < finding->record_count; i++)
        g_string_append_printf(identity, " %" PRIu64, finding->records[i]);
    g_autofree char *uid = g_compute_checksum_for_string(G_CHECKSUM_SHA256, identity->str, -1);

    const size_t info = begin_object(out, "finding_info");
    write_text(out, "uid", uid);
    write_text(out, "title", finding->rule->name);
    write_text(out, "desc", finding->message);
    const size_t analytic = begin_object(out, "analytic");
    write_text(out, "name", finding->rule->name);
    write_text(out, "desc", finding->rule->promise);
    write_number(out, "type_id", 1);
    write_text(out, "type", "Rule");
    end_object(out, analytic);
    end_object(out, info);
}

static void write_actor(GString *out, const struct audit_finding *finding)
{
    const size_t actor = begin_object(out, "actor");
    write_text(out, "app_name", finding->actor ? finding->actor : OCSF_UNKNOWN);
    const size_t user = begin_object(out, "user");
    write_text(out, "name", finding->principal);
    write_text(out, "uid", finding->principal);
    end_object(out, user);
    const size_t session = begin_object(out, "session");
    write_text(out, "uid", finding->task);
    end_object(out, session);
    end_object(out, actor);
}

void ocsf_append_audit_finding(GString *out, const struct audit_finding *finding,
                               const char *origin)
{
    const size_t event = begin_object(out, NULL);
    write_number(out, "time", finding->time / 1000);
    g_string_append(out,
                    ",\"category_uid\":2,\"class_uid\":2004,\"class_name\":\"Detection Finding\""
                    ",\"activity_id\":1,\"type_uid\":200401,\"severity_id\":4"
                    ",\"severity\":\"High\",\"status_id\":1,\"status\":\"New\"");
    write_text(out, "message", finding->message);
    write_info(out, finding, origin);
    write_actor(out, finding);

    const size_t metadata = begin_object(out, "metadata");
    g_string_append(out, OCSF_PRODUCT ",\"profiles\":[\"host\"]");
    write_text(out, "log_name", origin);
    write_text(out, "correlation_uid", finding->task);
    write_text(out, "tenant_uid", finding->tenant);
    end_object(out, metadata);

    const size_t unmapped = begin_object(out, "unmapped");
    write_text(out, "rule", finding->rule->name);
    write_text(out, "task", finding->task);
    write_text(out, "principal", finding->principal);
    write_text(out, "origin", origin);
    begin_array(out, "records");
    for (size_t i = 0; i < finding->record_count; i++)
        write_number(out, NULL, (int64_t)finding->records[i]);
    end_array(out);
    end_object(out, unmapped);
    end_object(out, event);
}
