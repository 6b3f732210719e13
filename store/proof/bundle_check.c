/* Checks a bundle line by line, rebuilding the tree's root. The header line is written here too,
 * beside its parser. */
#include "base/order.h"
#include "store/proof/bundle.h"

#include <inttypes.h>

enum {
    BUNDLE_VERSION = 1
};

void bundle_header_append(GString *out, const char *note, struct record_range range)
{
    g_autoptr(json_t) header = json_pack("{si ss}", "bundle", BUNDLE_VERSION, "checkpoint", note);
    if (range.count > 0)
        json_object_set_new(header, "range",
                            json_pack("{sI sI}", "count", (json_int_t)range.count, "index",
                                      (json_int_t)range.first));
    g_autofree char *text = json_dumps(header, JSON_COMPACT);
    g_string_append(out, text);
}

void bundle_check_clear(struct bundle_check *check)
{
    g_free(check->note);
    g_clear_pointer(&check->erased_stubs, g_array_unref);
    g_clear_pointer(&check->pruned_stubs, g_array_unref);
    g_clear_pointer(&check->erasures, g_array_unref);
    g_clear_pointer(&check->removals, g_array_unref);
}

bool bundle_check_start(struct bundle_check *check, const GString *header, GError **error)
{
    g_autoptr(json_t) value = json_loadb(header->str, header->len, JSON_REJECT_DUPLICATES, NULL);
    json_int_t version = 0, first = 0, count = 0;
    const char *note = NULL;
    if (json_unpack(value, "{sI ss s?{sI sI !} !}", "bundle", &version, "checkpoint", &note,
                    "range", "index", &first, "count", &count) != 0 ||
        version != BUNDLE_VERSION || first < 0 || count < 0)
        return fail(error, ERROR_INPUT, "it is not the header of a bundle of version %d",
                    BUNDLE_VERSION);
    *check = (struct bundle_check){
        .note = g_strdup(note),
        .range = { (uint64_t)first, (uint64_t)count },
        .erased_stubs = record_ranges_new(),
        .pruned_stubs = record_ranges_new(),
        .erasures = record_ranges_new(),
        .removals = record_ranges_new(),
    };
    return true;
}

static bool read_removal(const json_t *value, GArray *ranges, GError **error)
{
    struct event record;
    event_init(&record);
    event_set_text(&record, FIELD_DOCUMENT, json_text_at(value, "document"));
    return record_ranges_read(&record, ranges) ||
           fail(error, ERROR_INPUT, "it does not list the records that were removed");
}

static bool take_record(struct bundle_check *check, const json_t *value, GError **error)
{
    check->records++;
    const char *kind = json_text_at(value, "kind");
    if (check->range.count == 0)
        return true;
    if (g_strcmp0(kind, field_choice_name(FIELD_KIND, KIND_LOG_ERASE)) == 0)
        return read_removal(value, check->erasures, error);
    if (g_strcmp0(kind, field_choice_name(FIELD_KIND, KIND_LOG_PRUNE)) == 0)
        return read_removal(value, check->removals, error);
    return true;
}

static bool take_hash(struct bundle_check *check, enum line_type type, struct record_range covered,
                      GError **error)
{
    const struct record_range range = check->range;
    if (type == LINE_SUBTREE)
        return range.count == 0 ||
               !(record_range_has(range, covered.first) ||
                 record_range_has(covered, range.first)) ||
               fail(error, ERROR_INPUT, "it hides records of the range that must be unbroken");
    if (!record_range_has(range, covered.first) ||
        !record_range_has(range, covered.first + covered.count - 1))
        return fail(error, ERROR_INPUT, "it is a stub outside an unbroken range");
    *(type == LINE_ERASED ? &check->erased : &check->pruned) += covered.count;
    g_array_append_val(type == LINE_ERASED ? check->erased_stubs : check->pruned_stubs, covered);
    return true;
}

bool bundle_check_line(struct bundle_check *check, const GString *text, GError **error)
{
    g_autoptr(json_t) value = NULL;
    struct proof_line line;
    if (!proof_line_parse(text, &line, &value, error))
        return false;
    if (line.index != check->tree.size)
        return fail(error, ERROR_INPUT, "it has index %" PRIu64 " where %" PRIu64 " is due",
                    line.index, check->tree.size);
    const struct record_range covered = { line.index, UINT64_C(1) << line.level };
    if (covered.first % covered.count != 0)
        return fail(error, ERROR_INPUT, "its index is not a multiple of its count");
    tree_append(&check->tree, &line.hash, line.level);
    return line.type == LINE_RECORD ? take_record(check, value, error)
                                    : take_hash(check, line.type, covered, error);
}

static int by_first(gconstpointer left, gconstpointer right)
{
    const struct record_range *one = left, *other = right;
    return COMPARE(one->first, other->first);
}

/* Anyone can replace a record with a stub, so each stub must be listed by a log.erase or log.prune
 * record. */
static bool check_listed(const GArray *stubs, GArray *listed, GError **error)
{
    g_array_sort(listed, by_first);
    guint next = 0;
    for (guint i = 0; i < stubs->len; i++) {
        const struct record_range stub = g_array_index(stubs, struct record_range, i);
        for (uint64_t at = stub.first; record_range_has(stub, at);) {
            if (next == listed->len || g_array_index(listed, struct record_range, next).first > at)
                return fail(error, ERROR_INPUT,
                            "record %" PRIu64 " is missing, and no record says it was removed", at);
            const struct record_range covered = g_array_index(listed, struct record_range, next);
            if (record_range_has(covered, at))
                at = covered.first + covered.count;
            else
                next++;
        }
    }
    return true;
}

bool bundle_check_finish(struct bundle_check *check, const struct checkpoint *checkpoint,
                         GError **error)
{
    if (check->tree.size != checkpoint->size)
        return fail(error, ERROR_INPUT,
                    "its lines stand for %" PRIu64 " records, and its checkpoint for %" PRIu64,
                    check->tree.size, checkpoint->size);
    const struct hash root = tree_root(&check->tree);
    if (!hash_equal(&root, &checkpoint->root))
        return fail(error, ERROR_INPUT,
                    "its lines do not give the checkpoint's root: one was changed, if only by "
                    "a tool that writes JSON again");
    if (check->range.first + check->range.count > checkpoint->size)
        return fail(error, ERROR_INPUT, "its range passes the end of the log");
    /* A pruned run may include records that were erased before. */
    g_array_append_vals(check->removals, check->erasures->data, check->erasures->len);
    return check_listed(check->erased_stubs, check->erasures, error) &&
           check_listed(check->pruned_stubs, check->removals, error);
}
