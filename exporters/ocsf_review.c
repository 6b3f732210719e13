#include "exporters/ocsf_review.h"

#include "event/timestamp.h"
#include "exporters/ocsf_class.h"
#include "exporters/ocsf_finding.h"

static json_t *analysis_of(const json_t *result, const json_t *proposal)
{
    json_t *version = json_sprintf("%" JSON_INTEGER_FORMAT,
                                   json_integer_value(json_object_get(result, "version")));
    return json_pack("{s{ss so} s[s] si}", "policy", "name", json_text_at(result, "template"),
                     "version", version, "granted_privileges", json_text_at(proposal, "operation"),
                     "unused_privileges_count",
                     !g_str_equal(json_text_at(proposal, "type"), "widen"));
}

static json_t *finding_of(const json_t *result, json_t *proposal, int64_t time)
{
    const char *origin = json_text_at(json_object_get(result, "checkpoint"), "origin");
    json_t *title = json_sprintf("%s %s in %s", json_text_at(proposal, "type"),
                                 json_text_at(proposal, "grant"), json_text_at(result, "template"));
    json_t *metadata = json_loads("{" OCSF_PRODUCT "}", 0, NULL);
    json_object_set_new(metadata, "log_name", json_string(origin));
    return json_pack("{sI si si ss si si si ss si ss ss* so s{ss so ss*} s[o] s{ss sO}}", "time",
                     (json_int_t)(time / 1000), "category_uid", 2, "class_uid", 2008, "class_name",
                     "IAM Analysis Finding", "activity_id", 1, "type_uid", 200801, "severity_id", 2,
                     "severity", "Low", "status_id", 1, "status", "New", "message",
                     json_text_at(proposal, "summary"), "metadata", metadata, "finding_info", "uid",
                     json_text_at(proposal, "id"), "title", title, "desc",
                     json_text_at(proposal, "summary"), "permission_analysis_results",
                     analysis_of(result, proposal), "unmapped", "template",
                     json_text_at(result, "template"), "proposal", proposal);
}

static json_t *suspect_finding(const json_t *result, const json_t *suspect)
{
    static const struct audit_rule rule = {
        .name = "suspect-run",
        .promise = "No run makes a rare change after reading untrusted content."
    };
    const json_t *cited = json_object_get(suspect, "records");
    g_autofree uint64_t *records = g_new(uint64_t, json_array_size(cited));
    for (size_t i = 0; i < json_array_size(cited); i++)
        records[i] = (uint64_t)json_integer_value(json_array_get(cited, i));
    struct audit_finding finding = { .rule = &rule,
                                     .message = json_text_at(suspect, "detail"),
                                     .task = json_text_at(suspect, "task"),
                                     .principal = json_text_at(suspect, "principal"),
                                     .records = records,
                                     .record_count = json_array_size(cited) };
    const char *time = json_text_at(suspect, "time");
    if (!timestamp_parse(time, strlen(time), &finding.time, NULL))
        g_assert_not_reached();
    g_autoptr(GString) line = g_string_new(NULL);
    ocsf_append_audit_finding(line, &finding,
                              json_text_at(json_object_get(result, "checkpoint"), "origin"));
    return json_loads(line->str, 0, NULL);
}

json_t *ocsf_review_findings(const json_t *result, int64_t time)
{
    json_t *findings = json_array();
    size_t position = 0;
    json_t *proposal = NULL;
    json_array_foreach(json_object_get(result, "proposals"), position, proposal)
        json_array_append_new(findings, finding_of(result, proposal, time));
    json_t *suspect = NULL;
    json_array_foreach(json_object_get(result, "suspect_runs"), position, suspect)
        json_array_append_new(findings, suspect_finding(result, suspect));
    return findings;
}
