#include "exporters/index_check.h"

#include "exporters/ocsf_compare.h"
#include "exporters/sinks/opensearch_sink.h"
#include "store/proof/keys.h"

#define CHECKPOINT_SIZE "unmapped.checkpoint.size"

/* A merge of the hits and the records, which both come in log order. */
struct index_comparison {
    struct index_check *check;
    const char *origin;
    const json_t *hits;
    size_t taken;  /* of those hits */
    uint64_t seen; /* hits of all pages */
    uint64_t next; /* the first record that has not been looked for */
    uint64_t missing_first, missing_count;
    bool has_last_checkpoint;
};

static json_t *query_origin(const char *origin)
{
    return json_pack("{s{s[{s{ss}} {s{ss}}]}}", "bool", "should", "term", "unmapped.origin", origin,
                     "term", "metadata.log_name", origin);
}

bool index_count_documents(struct opensearch *cluster, const char *origin, uint64_t *count,
                           GError **error)
{
    g_autoptr(json_t) search =
        json_pack("{so si sb}", "query", query_origin(origin), "size", 0, "track_total_hits", true);
    g_autoptr(json_t) answer = opensearch_search(cluster, search, error);
    const json_t *total = json_object_get(json_object_get(answer, "hits"), "total");
    *count = (uint64_t)json_integer_value(json_object_get(total, "value"));
    return answer != NULL;
}

static const char *id_of(const json_t *hit)
{
    const char *id = json_text_at(hit, "_id");
    return id ? id : "";
}

/* The index or size that a hit was sorted by. */
static int64_t sort_key_of(const json_t *hit)
{
    return json_integer_value(json_array_get(json_object_get(hit, "sort"), 0));
}

static void report(const struct index_comparison *merge, struct discrepancy discrepancy)
{
    merge->check->report(&discrepancy, merge->check->context);
}

static void end_missing_run(struct index_comparison *merge)
{
    const uint64_t first = merge->missing_first, count = merge->missing_count;
    if (count == 0)
        return;
    g_autofree char *id = g_strdup_printf(RECORD_DOCUMENT_ID, merge->origin, first);
    g_autofree char *message =
        count == 1 ? g_strdup_printf("record %" PRIu64 " is not in the index", first)
                   : g_strdup_printf("records %" PRIu64 " to %" PRIu64 " are not in the index",
                                     first, first + count - 1);
    report(merge, (struct discrepancy){ DISCREPANCY_MISSING, id, first, count, message });
    merge->missing_count = 0;
}

static void note_missing(struct index_comparison *merge, uint64_t index)
{
    if (index != merge->missing_first + merge->missing_count) {
        end_missing_run(merge);
        merge->missing_first = index;
    }
    merge->missing_count++;
}

static void report_extra(struct index_comparison *merge, const json_t *hit)
{
    end_missing_run(merge);
    g_autofree char *message = g_strdup_printf("document %s is no record of the log", id_of(hit));
    report(merge, (struct discrepancy){ DISCREPANCY_EXTRA, id_of(hit), .message = message });
}

static bool compare_document(struct index_comparison *merge, const json_t *hit,
                             const struct event *record, const struct record_hashes *hashes,
                             GError **error)
{
    end_missing_run(merge);
    struct event attributed = *record;
    if (!history_attribute(merge->check->history, &attributed, error))
        return false;
    const struct outgoing outgoing = { record, &attributed, hashes, 0 };
    g_autoptr(GString) keys = g_string_new(NULL);
    const enum ocsf_comparison comparison =
        ocsf_compare(json_object_get(hit, "_source"), &outgoing, keys);
    const bool altered = comparison == OCSF_ALTERED;
    merge->check->records += !altered;
    if (comparison == OCSF_SAME)
        return true;
    g_autofree char *message = g_strdup_printf(
        "record %" PRIu64 " %s in %s", event_index(record),
        altered ? "differs from the log" : "is now attributed otherwise by the log", keys->str);
    report(merge, (struct discrepancy){ altered ? DISCREPANCY_ALTERED : DISCREPANCY_REATTRIBUTED,
                                        id_of(hit), event_index(record), 1, message });
    return true;
}

static enum visit look_for_record(struct event *record, const struct record_hashes *hashes,
                                  void *context, GError **error)
{
    struct index_comparison *merge = context;
    const uint64_t index = event_index(record);
    g_autofree char *id = g_strdup_printf(RECORD_DOCUMENT_ID, merge->origin, index);
    bool found = false;
    for (const json_t *hit = NULL;
         (hit = json_array_get(merge->hits, merge->taken)) && sort_key_of(hit) <= (int64_t)index;
         merge->taken++) {
        if (found || sort_key_of(hit) != (int64_t)index || !g_str_equal(id_of(hit), id)) {
            report_extra(merge, hit);
            continue;
        }
        found = true;
        if (!compare_document(merge, hit, record, hashes, error))
            return VISIT_FAIL;
    }
    if (!found && index < merge->check->forwarded)
        note_missing(merge, index);
    return VISIT_NEXT;
}

static bool look_for_records(struct index_comparison *merge, uint64_t end, GError **error)
{
    g_auto(Selection) selection;
    selection_init(&selection);
    selection.first = merge->next;
    selection.end = MIN(end, snapshot_size(merge->check->snapshot));
    if (selection.end <= selection.first)
        return true;
    merge->next = selection.end;
    return snapshot_scan_hashed(merge->check->snapshot, &selection, look_for_record, merge, error);
}

/* The end of the records that this page decides. If the last hit is a forged document with a
 * record's index, the real one may still be on the next page. */
static uint64_t end_of_page(const struct index_comparison *merge)
{
    const size_t count = json_array_size(merge->hits);
    const int64_t last = sort_key_of(json_array_get(merge->hits, count - 1));
    if (last < 0)
        return 0;
    g_autofree char *id = g_strdup_printf(RECORD_DOCUMENT_ID, merge->origin, (uint64_t)last);
    for (size_t i = count; i-- > 0 && sort_key_of(json_array_get(merge->hits, i)) == last;)
        if (g_str_equal(id_of(json_array_get(merge->hits, i)), id))
            return (uint64_t)last + 1;
    return (uint64_t)last;
}

static bool check_records(const json_t *hits, void *context, GError **error)
{
    struct index_comparison *merge = context;
    merge->hits = hits;
    merge->taken = 0;
    merge->seen += json_array_size(hits);
    if (!look_for_records(merge, end_of_page(merge), error))
        return false;
    while (merge->taken < json_array_size(hits))
        report_extra(merge, json_array_get(hits, merge->taken++));
    merge->hits = NULL;
    return true;
}

/* Leaves `fault` NULL if the checkpoint agrees with the log. */
static bool check_checkpoint(const struct index_comparison *merge, const json_t *hit,
                             const char **fault, GError **error)
{
    struct snapshot *snapshot = merge->check->snapshot;
    const char *note = "", *root_text = "";
    json_unpack(json_object_get(hit, "_source"), "{s{s{ss ss}}}", "unmapped", "checkpoint", "note",
                &note, "root", &root_text);
    struct checkpoint signed_state;
    const uint64_t size = checkpoint_parse(note, &signed_state, NULL) ? signed_state.size : 0;
    g_autofree char *key = snapshot_key_at(snapshot, snapshot_verifier_key(snapshot), size, error);
    if (!key)
        return false;
    if (!checkpoint_verify(note, key, &signed_state, NULL)) {
        *fault = "is not signed by the log's key";
        return true;
    }
    if (signed_state.size > snapshot_size(snapshot)) {
        *fault = "covers more records than the log has: the log was cut short or rolled back";
        return true;
    }
    struct hash root;
    g_autoptr(GError) cause = NULL;
    if (!snapshot_root_at(snapshot, signed_state.size, &root, &cause)) /* pruned, or else damaged */
        return error_is(cause, ERROR_INPUT) || fail(error, cause->code, "%s", cause->message);
    g_autoptr(GString) hex = g_string_new(NULL);
    put_hex(hex, root.bytes, HASH_SIZE);
    g_autofree char *id = g_strdup_printf(CHECKPOINT_DOCUMENT_ID, merge->origin, signed_state.size);
    if (memcmp(root.bytes, signed_state.root.bytes, HASH_SIZE) != 0)
        *fault = "has another root than the log at that size: the log was rewritten";
    else if (!g_str_equal(id_of(hit), id) || sort_key_of(hit) != (int64_t)signed_state.size ||
             !g_str_equal(root_text, hex->str))
        *fault = "does not say what its signed note says";
    return true;
}

static bool check_checkpoints(const json_t *hits, void *context, GError **error)
{
    struct index_comparison *merge = context;
    merge->seen += json_array_size(hits);
    for (size_t i = 0; i < json_array_size(hits); i++) {
        const json_t *hit = json_array_get(hits, i);
        const char *fault = NULL;
        if (!check_checkpoint(merge, hit, &fault, error))
            return false;
        merge->has_last_checkpoint |= sort_key_of(hit) == (int64_t)merge->check->checkpointed;
        merge->check->checkpoints += !fault;
        if (!fault)
            continue;
        g_autofree char *message = g_strdup_printf("%s %s", id_of(hit), fault);
        report(merge,
               (struct discrepancy){ DISCREPANCY_CHECKPOINT, id_of(hit), .message = message });
    }
    return true;
}

static void require_last_checkpoint(const struct index_comparison *merge)
{
    const uint64_t size = merge->check->checkpointed;
    if (size == 0 || merge->has_last_checkpoint)
        return;
    g_autofree char *id = g_strdup_printf(CHECKPOINT_DOCUMENT_ID, merge->origin, size);
    report(merge, (struct discrepancy){ DISCREPANCY_MISSING, id,
                                        .message = "the last checkpoint is not in the index" });
}

/* `occurrence` says whether a hit must or must not be a checkpoint. */
static bool scan_documents(struct index_comparison *merge, const char *occurrence,
                           const char *order, page_visitor *visit, GError **error)
{
    g_autoptr(json_t) search = json_pack("{s{s{so s{s{ss}}}} s[ss]}", "query", "bool", "filter",
                                         query_origin(merge->origin), occurrence, "exists", "field",
                                         CHECKPOINT_SIZE, "sort", order, "_seq_no");
    return opensearch_scan(merge->check->cluster, search, visit, merge, error);
}

bool index_check_run(struct index_check *check, GError **error)
{
    struct index_comparison merge = { .check = check, .origin = snapshot_origin(check->snapshot) };
    if (!scan_documents(&merge, "must_not", "unmapped.index", check_records, error) ||
        !look_for_records(&merge, check->forwarded, error))
        return false;
    end_missing_run(&merge);
    if (!scan_documents(&merge, "must", CHECKPOINT_SIZE, check_checkpoints, error))
        return false;
    require_last_checkpoint(&merge);

    /* Paging skips a document that ties with the last of a page, as a forged one could. */
    return merge.seen == check->documents ||
           fail(error, ERROR_FAILED,
                "the index holds %" PRIu64 " documents of this log, but paging gave %" PRIu64,
                check->documents, merge.seen);
}
