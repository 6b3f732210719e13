#include "exporters/ocsf_review.h"

#include "exporters/ocsf_class.h"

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

json_t *ocsf_review_findings(const json_t *result, int64_t time)
{
    json_t *findings = json_array();
    size_t position = 0;
    json_t *proposal = NULL;
    json_array_foreach(json_object_get(result, "proposals"), position, proposal)
        json_array_append_new(findings, finding_of(result, proposal, time));
    return findings;
}
