#include "base/file.h"
#include "cli/flags/log_flags.h"
#include "query/investigate/value_search.h"
#include "report/investigate/digest_report.h"
#include "store/digest_key.h"
#include "store/secret_patterns.h"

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

static bool find(struct output *out, const struct log_reader *reader, const struct args *args,
                 const struct value_search *search, GError **error)
{
    uint64_t found = 0;
    if (!value_places_print(out, reader, search, args_has(args, "json"), &found, error))
        return false;
    if (found == 0 && !args_has(args, "json")) {
        report_nothing_found(out, reader, args, "no trace of the value");
        print_diagnostic(
            out, "a part of a payload leaves none, and a shipper's digests need its --digest-key");
    }
    return true;
}

static enum status run_digest(struct output *out, const struct args *args, GError **error)
{
    g_autoptr(GString) value = g_string_new(NULL);
    if (!read_value(args, value, error))
        return failure();
    if (value->len == 0) {
        fail(error, ERROR_USAGE, "the value is empty");
        return failure();
    }
    const char *key_path = args_text(args, "digest-key");
    g_autoptr(Redactor) keyed =
        key_path ? redactor_for_key_file(args_log_folder(args), NULL, key_path, error) : NULL;
    g_auto(LogReader) reader = { 0 };
    if ((key_path && !keyed) ||
        ((!keyed || args_has(args, "find")) && !open_log(out, &reader, args, error)))
        return failure();
    if (!keyed && !store_check_digest_key(reader.store, error))
        return failure();
    g_autoptr(ValueSearch) search =
        value_search_new(keyed ? keyed : reader.redactor, bytes_of(value));
    if (args_has(args, "find"))
        return find(out, &reader, args, search, error) ? STATUS_OK : failure();
    digests_print(out, search, args_has(args, "json"));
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
