/* Every audit rule. */
#include "query/audit/audit.h"

extern const struct audit_rule after_ratchet_rule, after_task_end_rule, approval_mismatch_rule,
    approval_missing_rule, classification_dropped_rule, credential_outlives_task_rule,
    credential_unbound_rule, early_release_rule, evidence_expired_rule, evidence_skipped_rule,
    input_changed_rule, layers_disagree_rule, outside_ceiling_rule, over_limit_rule,
    principal_changed_rule, private_address_rule, ratchet_reversed_rule, repeated_write_rule,
    stale_ratchet_rule, superseded_template_rule, template_changed_rule, unconfirmed_claim_rule;

const struct audit_rule *const audit_rules[] = {
    &after_ratchet_rule,
    &after_task_end_rule,
    &approval_mismatch_rule,
    &approval_missing_rule,
    &classification_dropped_rule,
    &credential_outlives_task_rule,
    &credential_unbound_rule,
    &early_release_rule,
    &evidence_expired_rule,
    &evidence_skipped_rule,
    &input_changed_rule,
    &layers_disagree_rule,
    &outside_ceiling_rule,
    &over_limit_rule,
    &principal_changed_rule,
    &private_address_rule,
    &ratchet_reversed_rule,
    &repeated_write_rule,
    &stale_ratchet_rule,
    &superseded_template_rule,
    &template_changed_rule,
    &unconfirmed_claim_rule,
    NULL,
};
