#include "retention/erasure.h"

#include "base/hash_table.h"
#include "retention/holds.h"

#define TALLIED_FIELDS (FIELD_BIT(FIELD_KIND) | FIELD_BIT(FIELD_PRINCIPAL))

enum {
    PRINCIPALS_KEPT = 256
};

struct choosing {
    struct erasure *erasure;
    const struct erasure_request *request;
    struct holds *holds;
};

static enum mention least_mention(const struct erasure_request *request)
{
    return request->partial ? MENTION_PARTIAL : MENTION_WHOLE;
}

static void take(struct erasure *erasure, const struct event *record)
{
    spans_add(erasure->spans, event_index(record));
    const char *principal = event_text(record, FIELD_PRINCIPAL);
    if (principal && g_hash_table_size(erasure->principals) < PRINCIPALS_KEPT)
        g_hash_table_add(erasure->principals, g_strdup(principal));
}

static enum visit choose(struct event *record, void *context, GError **error G_GNUC_UNUSED)
{
    const struct choosing *choosing = context;
    const struct subject *subject = choosing->request->subject;
    struct erasure *erasure = choosing->erasure;
    const enum kind kind = event_kind(record);
    const enum mention mention = subject ? subject_find(subject, record) : MENTION_WHOLE;
    if (mention < least_mention(choosing->request)) {
        erasure->partial += mention == MENTION_PARTIAL && !kind_is_log(kind);
    } else if (kind_is_log(kind)) {
        erasure->own++;
        erasure->by_kind[kind]++;
    } else if (holds_cover(choosing->holds, record)) {
        erasure->held++;
    } else {
        take(erasure, record);
        erasure->by_kind[kind]++;
    }
    return VISIT_NEXT;
}

bool erasure_select(struct erasure *erasure, struct history *history, struct digester *digester,
                    const struct erasure_request *request, GError **error)
{
    erasure->spans = spans_new();
    erasure->principals = string_map_new(g_free, NULL);
    g_autoptr(Holds) holds =
        holds_load_for(history, digester, request->subject, least_mention(request), error);
    struct choosing choosing = { erasure, request, holds };
    field_set wanted = request->subject ? SUBJECT_FIELDS : TALLIED_FIELDS;
    wanted |= HOLD_FIELDS;
    return holds && history_scan(history, request->filter, wanted, choose, &choosing, error);
}

void erasure_clear(struct erasure *erasure)
{
    g_clear_pointer(&erasure->spans, g_array_unref);
    g_clear_pointer(&erasure->principals, g_hash_table_unref);
}
