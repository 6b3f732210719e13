#include "base/line_reader.h"
#include "cli/anchor_input.h"
#include "report/output.h"
#include "store/proof/bundle.h"
#include "store/proof/proof_file.h"

#include <inttypes.h>

static const struct flag verify_proof_flags[] = {
    { .name = "verifier-key",
      .value = "VKEY",
      .help = "The log's key, as `aalog key` printed it; after a rotation, each of its keys",
      .repeats = true },
    { .name = "checkpoint", .value = "FILE", .help = "A checkpoint that was saved earlier" },
    { .name = "record", .value = "FILE", .help = "A line of `aalog export` that must be proved" },
    { 0 },
};

struct examination {
    const GPtrArray *keys;
    const struct checkpoint *old; /* or NULL */
    const GString *record;        /* or NULL */
    struct checkpoint checkpoint;
    json_t *report, *proved, *unproven;
};

#define say(list, ...) json_array_append_new(list, json_sprintf(__VA_ARGS__))

static bool verify_by_any(const char *note, const GPtrArray *keys, struct checkpoint *checkpoint,
                          GError **error)
{
    for (guint i = 0; i < keys->len; i++)
        if (checkpoint_verify(note, keys->pdata[i], checkpoint, i + 1 == keys->len ? error : NULL))
            return true;
    return false;
}

static bool check_signature(struct examination *exam, const char *note, GError **error)
{
    if (!verify_by_any(note, exam->keys, &exam->checkpoint, error))
        return fail_within(error, "its checkpoint: ");
    return !exam->old || g_str_equal(exam->old->origin, exam->checkpoint.origin) ||
           fail(error, ERROR_INPUT, "the given checkpoint is of another log");
}

/* `root` is what the file gives for the old checkpoint's size, or NULL if it gives none. */
static bool check_old(struct examination *exam, const struct hash *root, GError **error)
{
    if (!exam->old) {
        say(exam->unproven, "that others were shown the same log: compare its checkpoint");
        return true;
    }
    if (!root)
        return fail(error, ERROR_INPUT,
                    "it has no root for the %s of the given checkpoint: check a proof from "
                    "`aalog prove --from` instead",
                    format_plural(exam->old->size, "record").text);
    if (!hash_equal(root, &exam->old->root))
        return fail(error, ERROR_INPUT, "it contradicts the given checkpoint");
    say(exam->proved, "The log starts with the %s of the given checkpoint.",
        format_plural(exam->old->size, "record").text);
    return true;
}

static bool examine_inclusion(struct examination *exam, const struct proof_file *file,
                              GError **error)
{
    bool leaf_only = false;
    if (!proof_file_check_inclusion(file, &exam->checkpoint, exam->record, &leaf_only, error))
        return false;
    json_object_update_new(exam->report,
                           json_pack("{ss sI si}", "type", "inclusion", "index",
                                     (json_int_t)file->position, "records", !leaf_only));
    if (leaf_only) {
        say(exam->proved, "The log has this leaf hash at index %" PRIu64 ".", file->position);
        say(exam->unproven, "what the record said, or that it was erased: give --record");
    } else {
        const GString *record = exam->record ? exam->record : file->extra;
        say(exam->proved, "Record %" PRIu64 " is in the log: %s", file->position, record->str);
    }
    const bool same_size = exam->old && exam->old->size == exam->checkpoint.size;
    return check_old(exam, same_size ? &exam->checkpoint.root : NULL, error);
}

static bool examine_consistency(struct examination *exam, const struct proof_file *file,
                                GError **error)
{
    if (!exam->old || exam->record)
        return fail(error, ERROR_USAGE, "a consistency proof needs --checkpoint, and no --record");
    json_object_set_new(exam->report, "type", json_string("consistency"));
    return proof_file_check_consistency(file, exam->old, &exam->checkpoint, error) &&
           check_old(exam, &exam->old->root, error);
}

static bool examine_proof(struct examination *exam, struct line_reader *lines, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    do
        put_u8(g_string_append(text, lines->text->str), '\n');
    while (text->len < LINE_BYTES_MAX && line_reader_next(lines));
    if (text->len >= LINE_BYTES_MAX)
        return fail(error, ERROR_INPUT, "it is too large to be a proof");
    put_u8(g_string_truncate(text, strlen(g_strchomp(text->str))), '\n');
    g_auto(ProofFile) file = { 0 };
    if (!line_reader_were_read(lines, error) || !proof_file_parse(text->str, &file, error) ||
        !check_signature(exam, file.note, error))
        return false;
    return file.type == PROOF_INCLUSION ? examine_inclusion(exam, &file, error)
                                        : examine_consistency(exam, &file, error);
}

static void describe_bundle(struct examination *exam, const struct bundle_check *check)
{
    json_object_update_new(exam->report, json_pack("{ss sI}", "type", "bundle", "records",
                                                   (json_int_t)check->records));
    say(exam->proved, "The log holds the bundle's %s, each at its index.",
        format_plural(check->records, "record").text);
    const struct span range = check->range;
    if (range.count == 0) {
        say(exam->unproven, "that no other record belongs with these: a period's bundle shows all");
        return;
    }
    json_object_set_new(exam->report, "range",
                        json_pack("{sI sI sI sI}", "index", (json_int_t)range.first, "count",
                                  (json_int_t)range.count, "erased", (json_int_t)check->erased,
                                  "pruned", (json_int_t)check->pruned));
    say(exam->proved, "Nothing is left out from index %" PRIu64 " to %" PRIu64 ".", range.first,
        range.first + range.count - 1);
    if (check->erased + check->pruned > 0)
        say(exam->proved, "Records of the log account for the %s erased and %s pruned there.",
            format_count(check->erased).text, format_count(check->pruned).text);
    say(exam->unproven, "that no event of the period, such as a late one, lies outside that range");
}

static bool examine_bundle(struct examination *exam, struct line_reader *lines, GError **error)
{
    g_auto(BundleCheck) check = { 0 };
    if (!bundle_check_start(&check, lines->text, error))
        return fail_within(error, "line %" PRIu64 ": ", lines->number);
    if (!check_signature(exam, check.note, error))
        return false;
    struct hash old_root;
    bool has_old_root = false, has_record = !exam->record;
    for (;;) {
        if (exam->old && exam->old->size == check.tree.size) {
            old_root = tree_root(&check.tree);
            has_old_root = true;
        }
        if (!line_reader_next_filled(lines))
            break;
        const uint64_t before = check.records;
        if (!bundle_check_line(&check, lines->text, error))
            return fail_within(error, "line %" PRIu64 ": ", lines->number);
        if (!has_record && check.records > before)
            has_record = g_string_equal(lines->text, exam->record);
    }
    if (!line_reader_were_read(lines, error) ||
        !bundle_check_finish(&check, &exam->checkpoint, error))
        return false;
    if (!has_record)
        return fail(error, ERROR_INPUT, "the given record is not in the bundle");
    describe_bundle(exam, &check);
    return check_old(exam, has_old_root ? &old_root : NULL, error);
}

static GString *read_record(const char *path, GError **error)
{
    g_auto(LineReader) lines = { 0 };
    if (!line_reader_open(&lines, path, error))
        return NULL;
    g_autoptr(GString) record = g_string_new(lines.text->str);
    if (line_reader_next_filled(&lines))
        fail(&lines.error, ERROR_USAGE, "%s must be one line, as `aalog export` prints it", path);
    return line_reader_were_read(&lines, error) ? g_steal_pointer(&record) : NULL;
}

static bool read_old(const char *path, const GPtrArray *keys, struct checkpoint *old,
                     GError **error)
{
    g_autofree char *note = read_saved_checkpoint(path, error);
    return note && (verify_by_any(note, keys, old, error) || fail_within(error, "%s: ", path));
}

/* Fills in the report. What does not hold is ERROR_INPUT. */
static bool examine(const struct args *args, json_t *report, GError **error)
{
    const char *old_path = args_text(args, "checkpoint"), *record_path = args_text(args, "record");
    if (!args_has(args, "verifier-key"))
        return fail(error, ERROR_USAGE, "give --verifier-key: a proof cannot vouch for itself");
    g_autoptr(GPtrArray) keys = g_ptr_array_new_with_free_func(g_free);
    for (const char *const *typed = args_texts(args, "verifier-key"); *typed; typed++) {
        char *key = read_verifier_key(*typed, error);
        if (!key)
            return false;
        g_ptr_array_add(keys, key);
    }
    struct checkpoint old;
    if (old_path && !read_old(old_path, keys, &old, error))
        return false;
    g_autoptr(GString) record = record_path ? read_record(record_path, error) : NULL;
    g_auto(LineReader) lines = { 0 };
    if ((record_path && !record) || !line_reader_open(&lines, args_operands(args)[0], error))
        return false;

    struct examination exam = {
        .keys = keys,
        .old = old_path ? &old : NULL,
        .record = record,
        .report = report,
        .proved = json_object_get(report, "proved"),
        .unproven = json_object_get(report, "unproven"),
    };
    if (!(lines.text->str[0] == '{' ? examine_bundle : examine_proof)(&exam, &lines, error))
        return false;
    say(exam.proved, "The given key signed the log %s at %s.", exam.checkpoint.origin,
        format_plural(exam.checkpoint.size, "record").text);
    json_object_update_new(report, json_pack("{ss sI}", "origin", exam.checkpoint.origin, "size",
                                             (json_int_t)exam.checkpoint.size));
    return true;
}

static void print_sentences(const json_t *list, enum style style, const char *before,
                            const char *after)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        print_line(style, "%s%s%s", before, json_string_value(json_array_get(list, i)), after);
}

static enum status run_verify_proof(const struct args *args, GError **error)
{
    g_autoptr(json_t) report = json_pack("{sb s[] s[]}", "ok", true, "proved", "unproven");
    g_autoptr(GError) cause = NULL;
    const bool holds = examine(args, report, &cause);
    if (!holds && !error_is(cause, ERROR_INPUT)) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return failure();
    }
    if (!holds) {
        g_autofree char *message = g_utf8_make_valid(cause->message, -1);
        json_decref(report);
        report = json_pack("{sb ss}", "ok", false, "error", message);
    }
    if (args_has(args, "json")) {
        print_json(report);
    } else if (holds) {
        print_sentences(json_object_get(report, "proved"), STYLE_GOOD, "", "");
        print_sentences(json_object_get(report, "unproven"), STYLE_QUIET, "Not proved ", ".");
    } else {
        print_line(STYLE_DENIED, "Verification FAILED: %s", cause->message);
    }
    return holds ? STATUS_OK : STATUS_FINDING;
}

const struct command verify_proof_command = {
    .name = "verify-proof",
    .group = GROUP_PROVE,
    .summary = "Check a proof or a bundle, without the log",
    .operands = "FILE",
    .min_operands = 1,
    .max_operands = 1,
    .examples = "aalog verify-proof march.bundle --verifier-key \"$(cat log.vkey)\"\n"
                "aalog verify-proof since-monday.proof --verifier-key \"$(cat log.vkey)\" \\\n"
                "    --checkpoint monday.checkpoint\n",
    .details = "- is stdin. The status is 1 if the file does not prove what it shows.\n",
    .flags = { verify_proof_flags, json_flags },
    .run = run_verify_proof,
};
