#include "exporters/index_check.h"

#include "exporters/ocsf_compare.h"
#include "exporters/sinks/opensearch_sink.h"
#include "store/proof/keys.h"

#include <inttypes.h>

#define CHECKPOINT_SIZE "unmapped.checkpoint.size"

enum {
    SAME_INDEX_MAX = 1000 /* hits that wait together; the rest are extra */
};

/* A merge of the hits and the records, which both come in log order. */
struct index_comparison {
    struct index_check *check;
    const char *origin;
    json_t *hits;  /* that have yet to be compared */
    size_t taken;  /* of those hits */
    uint64_t seen; /* hits of all pages */
    uint64_t next; /* the first record that has not been looked for */
    uint64_t missing_first, missing_count;
    struct hash missing_leaf; /* of the first */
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
    g_autofree char *id = record_document_id(merge->origin, first, &merge->missing_leaf);
    g_autofree char *message =
        count == 1 ? g_strdup_printf("record %" PRIu64 " is not in the index", first)
                   : g_strdup_printf("records %" PRIu64 " to %" PRIu64 " are not in the index",
                                     first, first + count - 1);
    report(merge, (struct discrepancy){ DISCREPANCY_MISSING, id, first, count, message });
    merge->missing_count = 0;
}

static void note_missing(struct index_comparison *merge, uint64_t index, const struct hash *leaf)
{
    if (merge->missing_count == 0 || index != merge->missing_first + merge->missing_count) {
        end_missing_run(merge);
        merge->missing_first = index;
        merge->missing_leaf = *leaf;
    }
    merge->missing_count++;
}

static void report_extra(struct index_comparison *merge, const json_t *hit)
{
    end_missing_run(merge);
    g_autofree char *message = g_strdup_printf(
        "document %s is no record of the log, or one that a restore has lost", id_of(hit));
    report(merge, (struct discrepancy){ DISCREPANCY_EXTRA, id_of(hit), .message = message });
}

static bool compare_document(struct index_comparison *merge, const json_t *hit,
                             const struct event *record, const struct record_hashes *hashes,
                             GError **error)
{
    end_missing_run(merge);
    struct event attributed;
    struct outgoing outgoing = { .stored = record, .hashes = hashes };
    if (!outgoing_attribute(&outgoing, merge->check->history, &attributed, error))
        return false;
    json_object_del(json_object_get(hit, "_source"), "@timestamp"); /* a data stream's */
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

/* A short id is the same for the record that a restore has lost. */
static bool is_document_of(const json_t *hit, const char *id)
{
    const json_t *unmapped = json_object_get(json_object_get(hit, "_source"), "unmapped");
    return g_str_equal(id_of(hit), id) ||
           (document_id_matches(id_of(hit), id) &&
            g_strcmp0(json_text_at(unmapped, "leaf"), strrchr(id, ':') + 1) == 0);
}

static enum visit look_for_record(struct event *record, const struct record_hashes *hashes,
                                  void *context, GError **error)
{
    struct index_comparison *merge = context;
    const uint64_t index = event_index(record);
    g_autofree char *id = record_document_id(merge->origin, index, &hashes->leaf);
    bool found = false;
    for (const json_t *hit = NULL;
         (hit = json_array_get(merge->hits, merge->taken)) && sort_key_of(hit) <= (int64_t)index;
         merge->taken++) {
        if (found || sort_key_of(hit) != (int64_t)index || !is_document_of(hit, id)) {
            report_extra(merge, hit);
            continue;
        }
        found = true;
        if (!compare_document(merge, hit, record, hashes, error))
            return VISIT_FAIL;
    }
    if (!found && index < merge->check->forwarded)
        note_missing(merge, index, &hashes->leaf);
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

/* Compares the waiting hits that sort below `end`, and the records below it. */
static bool compare_below(struct index_comparison *merge, int64_t end, GError **error)
{
    merge->taken = 0;
    if (!look_for_records(merge, (uint64_t)MAX(end, 0), error))
        return false;
    json_t *rest = json_array();
    for (json_t *hit = NULL; (hit = json_array_get(merge->hits, merge->taken)); merge->taken++) {
        if (sort_key_of(hit) < end || end == INT64_MAX || json_array_size(rest) == SAME_INDEX_MAX)
            report_extra(merge, hit);
        else
            json_array_append(rest, hit);
    }
    json_decref(merge->hits);
    merge->hits = rest;
    return true;
}

/* The hits with a page's last index wait for the next page, which may have more of them. */
static bool check_records(const json_t *hits, void *context, GError **error)
{
    struct index_comparison *merge = context;
    const int64_t last = sort_key_of(json_array_get(hits, json_array_size(hits) - 1));
    merge->seen += json_array_size(hits);
    json_array_extend(merge->hits, (json_t *)hits);
    return compare_below(merge, last, error);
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
    g_autofree char *id = checkpoint_document_id(merge->origin, signed_state.size, &root);
    if (memcmp(root.bytes, signed_state.root.bytes, HASH_SIZE) != 0)
        *fault = "has another root than the log at that size: the log was rewritten";
    else if (!document_id_matches(id_of(hit), id) ||
             sort_key_of(hit) != (int64_t)signed_state.size || !g_str_equal(root_text, hex->str))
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
    g_autofree char *id = g_strdup_printf("%s:checkpoint-%" PRIu64, merge->origin, size);
    report(merge, (struct discrepancy){ DISCREPANCY_MISSING, id,
                                        .message = "the last checkpoint is not in the index" });
}

/* `occurrence` says whether a hit must or must not be a checkpoint. Hits that lack the
 * field come first, since a later page can miss them. */
static bool scan_documents(struct index_comparison *merge, const char *occurrence,
                           const char *order, page_visitor *visit, GError **error)
{
    g_autoptr(json_t) search = json_pack(
        "{s{s{so s{s{ss}}}} s[{s{si}} s]}", "query", "bool", "filter", query_origin(merge->origin),
        occurrence, "exists", "field", CHECKPOINT_SIZE, "sort", order, "missing", -1, "_seq_no");
    return opensearch_scan(merge->check->cluster, search, visit, merge, error);
}

bool index_check_run(struct index_check *check, GError **error)
{
    struct index_comparison merge = { .check = check, .origin = snapshot_origin(check->snapshot) };
    merge.hits = json_array();
    const bool compared =
        scan_documents(&merge, "must_not", "unmapped.index", check_records, error) &&
        compare_below(&merge, INT64_MAX, error);
    g_clear_pointer(&merge.hits, json_decref);
    if (!compared)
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
