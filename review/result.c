/* Converts a review to JSON. */
#include "event/timestamp.h"
#include "review/review_internal.h"

json_t *time_json(int64_t time)
{
    char text[TIMESTAMP_SIZE];
    return time == INT64_MIN ? json_null() : json_string(timestamp_format(time, text));
}

static json_t *evidence_json(const struct run_count *runs, json_t *figures)
{
    json_t *evidence = run_count_evidence_json(runs);
    if (figures)
        json_object_update(evidence, figures);
    return evidence;
}

static void append_word(GString *command, const char *word)
{
    const bool is_plain =
        *word && !word[strspn(word, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_-./:@")];
    g_autofree char *quoted = is_plain ? NULL : g_shell_quote(word);
    g_string_append_printf(command, " %s", is_plain ? word : quoted);
}

char *review_command_line(const struct review *review, const char *words, const char *operand,
                          const char *flags)
{
    GString *command = g_string_new("aalog ");
    const bool looks_like_flag = operand[0] == '-';
    g_string_append(command, words);
    if (!looks_like_flag)
        append_word(command, operand);
    g_string_append_printf(command, " %s", flags);
    if (review->log_folder)
        append_word(g_string_append(command, " --log"), review->log_folder);
    if (looks_like_flag)
        append_word(g_string_append(command, " --"), operand);
    return g_string_free(command, FALSE);
}

static json_t *proposal_json(const struct review *review, const struct proposal *proposal)
{
    g_autofree char *id = proposal_id_format(proposal->key, review->options);
    g_autofree char *approve = review_command_line(review, "approve", id, "--by NAME");
    const bool needs_owner = proposal_needs_owner(proposal);
    g_autofree char *support =
        needs_owner ? review_command_line(review, "support", id, "--by NAME") : NULL;
    const struct grant *before = proposal_before(review, proposal);
    json_t *evidence = evidence_json(proposal->evidence, proposal->figures);
    json_object_set(evidence, "checkpoint", json_object_get(review->information, "checkpoint"));

    json_t *result = json_pack("{ss ss ss*}", "id", id, "type", change_type_name(proposal->type),
                               "grant", proposal_grant_id(proposal));
    static const char *const grant_keys[] = { "operation",  "effects",  "resources",
                                              "recipients", "commands", "optional" };
    for (size_t i = 0; i < G_N_ELEMENTS(grant_keys); i++)
        json_object_set(result, grant_keys[i], json_object_get(proposal->grant, grant_keys[i]));
    json_t *needs = needs_owner ? json_pack("[s]", "resource-owner") : json_array();
    json_t *diff = json_pack("{sO? sO?}", "before", before ? before->document : NULL, "after",
                             proposal_after(proposal));
    json_object_update_new(result, json_pack("{so so ss* so sO* ss* ss}", "needs", needs, "diff",
                                             diff, "summary", proposal->summary, "evidence",
                                             evidence, "simulation", proposal->simulation,
                                             "support", support, "approve", approve));
    if (proposal->facts)
        json_object_update(result, proposal->facts);
    return result;
}

static json_t *denial_json(const struct denial *denial)
{
    json_t *result = json_pack(
        "{ss* ss* ss* ss* ss* ss* so* sI}", "operation", denial->operation, "effect",
        field_choice_name(FIELD_EFFECT, denial->effect), "resource", denial->resource, "recipient",
        denial->recipient, "command", denial->command, "rule", denial->rule, "unlisted",
        denial->is_unlisted ? json_true() : NULL, "denials", (json_int_t)denial->count);
    if (denial->limit_count > 0)
        json_object_set_new(result, "limit",
                            json_pack("{sI ss*}", "denials", (json_int_t)denial->limit_count,
                                      "grant", denial->spent ? denial->spent->id : NULL));
    askers_describe(&denial->askers, result);
    return result;
}

static json_t *withheld_json(const struct withheld *change)
{
    json_t *result = json_pack("{ss ss*}", "type", change_type_name(change->type), "grant",
                               change->grant ? change->grant->id : NULL);
    if (change->denial)
        json_object_update_new(result, denial_json(change->denial));
    json_object_set_new(result, "reason", json_string(withholding_name(change->reason)));
    json_object_set_new(result, "detail", json_string(change->detail));
    json_object_set_new(result, "evidence", evidence_json(change->evidence, change->figures));
    return result;
}

static json_t *proposals_json(const struct review *review, const GArray *proposals)
{
    json_t *list = json_array();
    for (guint i = 0; i < proposals->len; i++)
        json_array_append_new(list,
                              proposal_json(review, &g_array_index(proposals, struct proposal, i)));
    return list;
}

char *reviews_approve_command(const struct review *const *reviews, size_t count)
{
    g_autoptr(GString) words = g_string_new("approve");
    g_autofree char *last = NULL;
    for (size_t r = 0; r < count; r++) {
        for (guint i = 0; i < reviews[r]->proposals->len; i++) {
            const struct proposal *proposal =
                &g_array_index(reviews[r]->proposals, struct proposal, i);
            if (proposal_needs_owner(proposal))
                continue;
            if (last)
                append_word(words, last);
            g_free(last);
            last = proposal_id_format(proposal->key, reviews[r]->options);
        }
    }
    return strchr(words->str, ' ') ? review_command_line(reviews[0], words->str, last, "--by NAME")
                                   : NULL;
}

static json_t *campaign_json(const struct review *review)
{
    const struct usage *usage = review->usage;
    const struct forecast forecast = review_forecast(review);
    g_autofree char *approve = reviews_approve_command(&review, 1);
    g_autofree char *thresholds = review_options_flags(review->options);
    g_autofree char *flags = g_strconcat("--by NAME", thresholds, NULL);
    g_autofree char *attest = review_command_line(review, "attest", usage->newest->name, flags);
    return json_pack("{so sO so sI so so ss* ss}", "forecast", forecast_json(&forecast),
                     "suspect_runs", usage->suspect_runs, "alternatives",
                     proposals_json(review, review->alternatives), "runs_without_outcome",
                     (json_int_t)usage->without_outcome, "last_run", time_json(usage->last_run),
                     "last_reviewed", time_json(review->last_reviewed), "approve_all", approve,
                     "attest", attest);
}

json_t *review_json(const struct review *review)
{
    json_t *proposals = proposals_json(review, review->proposals);
    json_t *withheld = json_array();
    for (guint i = 0; i < review->withheld->len; i++)
        json_array_append_new(withheld,
                              withheld_json(&g_array_index(review->withheld, struct withheld, i)));
    const struct usage *usage = review->usage;
    json_t *result =
        json_pack("{ss sI so so so so*}", "template", usage->newest->name, "version",
                  (json_int_t)usage->newest->version, "runs", run_count_counts_json(&usage->runs),
                  "proposals", proposals, "withheld", withheld, "proposed_template",
                  review_proposed_template(review));
    json_object_update_new(result, json_pack("{ss* ss* so}", "owner", usage->newest->owner,
                                             "purpose", usage->newest->purpose, "options",
                                             review_options_json(review->options)));
    json_object_update_new(result, campaign_json(review));
    json_object_update(result, review->information);
    return result;
}
