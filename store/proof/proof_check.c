#include "store/proof/proof_check.h"

#include "base/phrase.h"
#include "store/proof/bundle.h"
#include "store/proof/proof_file.h"

#include <inttypes.h>

bool checkpoint_verify_by_any(const char *note, const GPtrArray *keys,
                              struct checkpoint *checkpoint, GError **error)
{
    for (guint i = 0; i < keys->len; i++)
        if (checkpoint_verify(note, keys->pdata[i], checkpoint, i + 1 == keys->len ? error : NULL))
            return true;
    return false;
}

static bool check_signature(struct proof_check *check, const char *note, GError **error)
{
    if (!checkpoint_verify_by_any(note, check->keys, &check->checkpoint, error))
        return fail_within(error, "its checkpoint: ");
    return !check->old || g_str_equal(check->old->origin, check->checkpoint.origin) ||
           fail(error, ERROR_INPUT, "the given checkpoint is of another log");
}

/* `root` is what the file gives for the old checkpoint's size, or NULL if it gives none. */
static bool check_old(struct proof_check *check, const struct hash *root, GError **error)
{
    if (!check->old)
        return true;
    if (!root)
        return fail(error, ERROR_INPUT,
                    "it has no root for the %s of the given checkpoint: check a proof from "
                    "`aalog prove --from` instead",
                    format_plural(check->old->size, "record").text);
    return hash_equal(root, &check->old->root) ||
           fail(error, ERROR_INPUT, "it contradicts the given checkpoint");
}

static bool check_inclusion(struct proof_check *check, const struct proof_file *file,
                            GError **error)
{
    bool leaf_only = false;
    if (!proof_file_check_inclusion(file, &check->checkpoint, check->record, &leaf_only, error))
        return false;
    check->type = PROVED_INCLUSION;
    check->index = file->position;
    if (!leaf_only)
        check->shown = g_strdup((check->record ? check->record : file->extra)->str);
    const bool same_size = check->old && check->old->size == check->checkpoint.size;
    return check_old(check, same_size ? &check->checkpoint.root : NULL, error);
}

static bool check_consistency(struct proof_check *check, const struct proof_file *file,
                              GError **error)
{
    if (!check->old || check->record)
        return fail(error, ERROR_USAGE, "a consistency proof needs --checkpoint, and no --record");
    check->type = PROVED_CONSISTENCY;
    return proof_file_check_consistency(file, check->old, &check->checkpoint, error) &&
           check_old(check, &check->old->root, error);
}

static bool check_proof_file(struct proof_check *check, struct line_reader *lines, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    do
        put_u8(g_string_append(text, lines->text->str), '\n');
    while (text->len < LINE_BYTES_MAX && line_reader_next(lines));
    if (text->len >= LINE_BYTES_MAX)
        return fail(error, ERROR_INPUT, "it is too large to be a proof");
    put_u8(g_string_truncate(text, strlen(g_strchomp(text->str))), '\n');
    g_auto(ProofFile) file = { 0 };
    if (!line_reader_check(lines, error) || !proof_file_parse(text->str, &file, error) ||
        !check_signature(check, file.note, error))
        return false;
    return file.type == PROOF_INCLUSION ? check_inclusion(check, &file, error)
                                        : check_consistency(check, &file, error);
}

static bool check_bundle(struct proof_check *check, struct line_reader *lines, GError **error)
{
    g_auto(BundleCheck) bundle = { 0 };
    if (!bundle_check_start(&bundle, lines->text, error))
        return fail_within(error, "line %" PRIu64 ": ", lines->number);
    if (!check_signature(check, bundle.note, error))
        return false;
    struct hash old_root;
    bool has_old_root = false, has_record = !check->record;
    for (;;) {
        if (check->old && check->old->size == bundle.tree.size) {
            old_root = tree_root(&bundle.tree);
            has_old_root = true;
        }
        if (!line_reader_next_filled(lines))
            break;
        const uint64_t before = bundle.records;
        if (!bundle_check_line(&bundle, lines->text, error))
            return fail_within(error, "line %" PRIu64 ": ", lines->number);
        if (!has_record && bundle.records > before)
            has_record = g_string_equal(lines->text, check->record);
    }
    if (!line_reader_check(lines, error) ||
        !bundle_check_finish(&bundle, &check->checkpoint, error))
        return false;
    if (!has_record)
        return fail(error, ERROR_INPUT, "the given record is not in the bundle");
    check->type = PROVED_BUNDLE;
    check->records = bundle.records;
    check->range = bundle.range;
    check->erased = bundle.erased;
    check->pruned = bundle.pruned;
    return check_old(check, has_old_root ? &old_root : NULL, error);
}

bool proof_check_run(struct proof_check *check, struct line_reader *lines, GError **error)
{
    return lines->text->str[0] == '{' ? check_bundle(check, lines, error)
                                      : check_proof_file(check, lines, error);
}

void proof_check_clear(struct proof_check *check)
{
    g_clear_pointer(&check->shown, g_free);
}
