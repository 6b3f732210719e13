/* Computing a record's hashes means hashing its whole block. So a cheap scan marks the matches
 * first, and only the ranges of the log that hold some are hashed. */
#include "exporters/export.h"

#include "base/bytes.h"

enum {
    RANGE_GAP = 4096 /* matches nearer than this may share a block, so they share a scan */
};

struct range {
    uint64_t first, end;
};

struct export_job {
    struct history *history;
    const struct export_format *format;
    line_visitor *visit;
    void *context;
    uint8_t *matches; /* a bit for each record */
    GArray *ranges;
    GString *line;
    enum visit next;
};

static enum visit mark_match(struct event *record, void *context, GError **error G_GNUC_UNUSED)
{
    struct export_job *job = context;
    const uint64_t index = event_index(record);
    job->matches[index / 8] |= (uint8_t)(1U << index % 8);

    GArray *ranges = job->ranges;
    struct range *last =
        ranges->len > 0 ? &g_array_index(ranges, struct range, ranges->len - 1) : NULL;
    if (last && index - last->end < RANGE_GAP)
        last->end = index + 1;
    else
        g_array_append_vals(ranges, &(struct range){ index, index + 1 }, 1);
    return VISIT_NEXT;
}

static enum visit export_match(struct event *record, const struct record_hashes *hashes,
                               void *context, GError **error)
{
    struct export_job *job = context;
    const uint64_t index = event_index(record);
    if (!(job->matches[index / 8] & 1U << index % 8))
        return VISIT_NEXT;

    struct outgoing outgoing = { .stored = record, .hashes = hashes };
    struct event attributed;
    if (job->format->attributes && !outgoing_attribute(&outgoing, job->history, &attributed, error))
        return VISIT_FAIL;
    job->format->append(g_string_truncate(job->line, 0), &outgoing);
    put_u8(job->line, '\n');
    job->next = job->visit(job->line, job->context, error);
    return job->next;
}

static enum visit export_record(struct event *record G_GNUC_UNUSED,
                                const struct record_hashes *hashes, void *context, GError **error)
{
    struct export_job *job = context;
    put_bytes(g_string_truncate(job->line, 0), hashes->canonical->str, hashes->canonical->len);
    put_u8(job->line, '\n');
    return job->visit(job->line, job->context, error);
}

static enum visit export_tombstone(const struct tombstone *tombstone, void *context, GError **error)
{
    struct export_job *job = context;
    tombstone_append_json(g_string_truncate(job->line, 0), tombstone);
    put_u8(job->line, '\n');
    return job->visit(job->line, job->context, error);
}

/* Every record, and a tombstone for each that was removed, so that the root can be computed
 * again. */
static bool export_whole(struct snapshot *snapshot, line_visitor *visit, void *context,
                         GError **error)
{
    g_autoptr(GString) line = g_string_new(NULL);
    struct export_job job = { .visit = visit, .context = context, .line = line };
    return snapshot_walk(snapshot, 0, snapshot_size(snapshot), export_record, export_tombstone,
                         &job, error);
}

bool export_lines(struct snapshot *snapshot, struct history *history, const struct filter *filter,
                  const struct export_format *format, line_visitor *visit, void *context,
                  GError **error)
{
    if (!format->attributes && !filter_fields(filter))
        return export_whole(snapshot, visit, context, error);
    g_autofree uint8_t *matches = g_malloc0(snapshot_size(snapshot) / 8 + 1);
    g_autoptr(GArray) ranges = g_array_new(false, false, sizeof(struct range));
    g_autoptr(GString) line = g_string_new(NULL);
    struct export_job job = { history, format, visit, context, matches, ranges, line, VISIT_NEXT };
    if (!history_scan(history, filter, FIELD_BIT(FIELD_INDEX), mark_match, &job, error))
        return false;

    g_auto(Selection) selection;
    selection_init(&selection);
    for (unsigned i = 0; i < ranges->len && job.next == VISIT_NEXT; i++) {
        selection.first = g_array_index(ranges, struct range, i).first;
        selection.end = g_array_index(ranges, struct range, i).end;
        if (!snapshot_scan_hashed(snapshot, &selection, export_match, &job, error))
            return false;
    }
    return true;
}
