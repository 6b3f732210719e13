#include "base/file.h"
#include "cli/log_flags.h"
#include "event/canonical.h"
#include "query/investigate/value_search.h"
#include "report/describe.h"
#include "report/text_table.h"
#include "store/db/folder.h"
#include "store/secret_patterns.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    VALUE_MAX_MIB = 64 /* no event is larger */
};

static bool read_stream(FILE *stream, const char *name, GString *value, GError **error)
{
    char piece[BUFSIZ];
    while (!feof(stream) && !ferror(stream)) {
        put_bytes(value, piece, fread(piece, 1, sizeof piece, stream));
        if (value->len > (size_t)VALUE_MAX_MIB << 20)
            return fail(error, ERROR_USAGE, "%s is over %d MiB, which no payload is", name,
                        VALUE_MAX_MIB);
    }
    return !ferror(stream) || fail_errno(error, "cannot read %s", name);
}

static bool read_value(const struct args *args, GString *value, GError **error)
{
    const char *operand = args_operands(args)[0];
    const char *path = args_text(args, "file");
    if (!operand == !path)
        return fail(error, ERROR_USAGE, "digest needs one of VALUE, - and --file FILE");
    if (g_str_equal(path ? path : operand, "-"))
        return read_stream(stdin, "stdin", value, error);
    if (operand) {
        g_string_assign(value, operand);
        return true;
    }
    g_autoptr(FILE) file = fopen(path, "rbe");
    return file ? read_stream(file, path, value, error) : fail_errno(error, "cannot read %s", path);
}

static struct redactor *redactor_with_key(const struct args *args, const char *path, GError **error)
{
    struct digest_key key;
    if (!key_file_read(path, key.bytes, error))
        return NULL;
    g_auto(GStrv) patterns =
        secret_patterns_load(args_log_folder(args), args_texts(args, "secret-pattern"), error);
    return patterns ? redactor_new(&key, (const char *const *)patterns, error) : NULL;
}

static void print_digests(const struct value_search *search, bool as_json)
{
    g_autoptr(TextTable) table = TEXT_TABLE("AS", "OF", "DIGEST");
    for (guint i = 0; i < search->digests->len; i++) {
        const struct value_digest *trace = &g_array_index(search->digests, struct value_digest, i);
        g_autoptr(json_t) row =
            json_pack("{ss ss ss}", "as", trace->as, "of", trace->taken_as, "digest", trace->text);
        if (as_json)
            print_json(row);
        else
            TEXT_TABLE_ADD(table, STYLE_PLAIN, trace->as, trace->taken_as, trace->text);
    }
    text_table_print(table);
}

struct search {
    const struct value_search *search;
    struct text_table *table; /* NULL for JSON */
    uint64_t found;
};

/* A text of the record, unless showing it would show the value. */
static const char *discreet_text(const struct search *state, const struct event *record,
                                 enum field_id id)
{
    const bool reveals = g_strcmp0(value_search_find(state->search, record, id), "clear") == 0;
    return reveals ? NULL : event_text(record, id);
}

static void report_place(struct search *state, const struct event *record, enum field_id id,
                         const char *as)
{
    const char *principal = discreet_text(state, record, FIELD_PRINCIPAL);
    const char *task = discreet_text(state, record, FIELD_TASK);
    const char *operation = discreet_text(state, record, FIELD_OPERATION);
    const char *resource = discreet_text(state, record, FIELD_RESOURCE);
    if (!state->table) {
        g_autoptr(json_t) row = json_pack(
            "{sI so ss ss ss* ss* ss* ss*}", "index", (json_int_t)event_index(record), "time",
            value_to_json(FIELD_TIME, record->values[FIELD_TIME]), "field", fields[id].name, "as",
            as, "principal", principal, "task", task, "operation", operation, "resource", resource);
        print_json(row);
        return;
    }
    g_autofree char *index = g_strdup_printf("%" PRIu64, event_index(record));
    TEXT_TABLE_ADD(state->table, g_str_equal(as, "clear") ? STYLE_DENIED : STYLE_PLAIN, index,
                   format_time(event_time(record)).text, fields[id].name, as, principal, task,
                   operation, resource);
    if (text_table_rows(state->table) == PAGE_ROWS)
        text_table_print(state->table);
}

static enum visit search_record(struct event *record, void *context, GError **error G_GNUC_UNUSED)
{
    struct search *state = context;
    FOR_EACH_FIELD(id, record->present & ~FIELD_BIT(FIELD_SALT)) {
        const char *as = value_search_find(state->search, record, id);
        if (as) {
            report_place(state, record, id, as);
            state->found++;
        }
    }
    return output_failed() ? VISIT_STOP : VISIT_NEXT;
}

static bool find(const struct log_reader *reader, const struct args *args,
                 const struct value_search *search, GError **error)
{
    g_autoptr(TextTable) table =
        TEXT_TABLE(">INDEX", "TIME", "FIELD", "AS", "PRINCIPAL", "TASK", "OPERATION", "RESOURCE");
    struct search state = { .search = search, .table = args_has(args, "json") ? NULL : table };
    if (!history_scan(reader->history, reader->filter, ALL_FIELDS & ~FIELD_BIT(FIELD_SALT),
                      search_record, &state, error))
        return false;
    text_table_print(table);
    if (state.found == 0 && state.table) {
        log_reader_report_nothing(reader, args, "no trace of the value");
        print_diagnostic("a part of a payload leaves none, and a shipper's digests need its "
                         "--digest-key");
    }
    return true;
}

static enum status run_digest(const struct args *args, GError **error)
{
    g_autoptr(GString) value = g_string_new(NULL);
    if (!read_value(args, value, error))
        return failure();
    if (value->len == 0) {
        fail(error, ERROR_USAGE, "the value is empty");
        return failure();
    }
    const char *key_path = args_text(args, "digest-key");
    g_autoptr(Redactor) keyed = key_path ? redactor_with_key(args, key_path, error) : NULL;
    g_auto(LogReader) reader = { 0 };
    if ((key_path && !keyed) ||
        ((!keyed || args_has(args, "find")) && !log_reader_open(&reader, args, error)))
        return failure();
    g_autoptr(ValueSearch) search =
        value_search_new(keyed ? keyed : reader.redactor, bytes_of(value));
    if (args_has(args, "find"))
        return find(&reader, args, search, error) ? STATUS_OK : failure();
    print_digests(search, args_has(args, "json"));
    return STATUS_OK;
}

static const struct flag digest_flags[] = {
    { "file", "FILE", "Take the value from a file", false },
    { "find", NULL, "List where the value appeared, among the records that match", false },
    { "digest-key", "FILE", "A shipper's key, instead of the log's", false },
    { 0 },
};

const struct command digest_command = {
    .name = "digest",
    .group = GROUP_INVESTIGATE,
    .summary = "Find where a known secret or payload appeared",
    .operands = "[VALUE | -]",
    .max_operands = 1,
    .secret_operands = true,
    .examples = "aalog digest --find - < leaked-key.txt\n"
                "aalog digest --file request.json\n"
                "aalog digest --find --digest-key spool/digest.key --since 7d -\n",
    .details =
        "Prints the keyed digests that stand for the value in the log, and never the value.\n"
        "Give a secret on stdin (-): other users can see a command line.\n",
    .flags = { digest_flags, filter_flags, json_flags },
    .run = run_digest,
};
