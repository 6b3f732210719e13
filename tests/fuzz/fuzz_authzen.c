/* Each evaluation that is read can be decided and recorded, and ingesting its action would redact
 * nothing more. */
#include "collector/server/decisions/authzen_request.h"
#include "event/canonical.h"
#include "event/decode.h"
#include "tests/fuzz/fuzz.h"

static void check_evaluation(const struct evaluation *evaluation, struct decoder *decoder)
{
    const field_set needed = FIELD_BIT(FIELD_OPERATION) | FIELD_BIT(FIELD_RESOURCE) |
                             FIELD_BIT(FIELD_REQUEST) | FIELD_BIT(FIELD_PARAMS);
    const field_set decided = FIELD_BIT(FIELD_TASK) | FIELD_BIT(FIELD_DECISION) |
                              FIELD_BIT(FIELD_RULE) | FIELD_BIT(FIELD_RATCHET);
    g_assert_true((evaluation->action->present & (needed | decided)) == needed);
    g_assert_true(g_utf8_validate(evaluation->subject, -1, NULL));

    g_autoptr(GString) json = g_string_new(NULL);
    canonical_append(json, evaluation->action);
    struct event ingested;
    g_assert_true(decoder_decode(decoder, json->str, json->len, &ingested, NULL));
    g_assert_true(events_agree(evaluation->action, &ingested, ALL_FIELDS));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct authzen_request request = { 0 };
    g_autoptr(GError) error = NULL;
    g_autoptr(Decoder) decoder = decoder_new(fuzz_redactor());
    if (authzen_request_read(&request, (struct bytes){ data, size }, true, fuzz_redactor(),
                             &error)) {
        g_assert_cmpuint(request.count, <=, EVALUATIONS_MAX);
        for (size_t i = 0; i < request.count; i++)
            if (!request.items[i].fault)
                check_evaluation(&request.items[i].evaluation, decoder);
    } else {
        g_assert(error_is(error, ERROR_INPUT));
    }
    authzen_request_clear(&request);
    return 0;
}
