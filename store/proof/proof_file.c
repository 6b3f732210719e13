#include "store/proof/proof_file.h"

#include "store/proof/proof_line.h"

#include <inttypes.h>

#define TLOG_PROOF "c2sp.org/tlog-proof@v1"

void proof_file_clear(struct proof_file *file)
{
    if (file->extra)
        g_string_free(file->extra, true);
    g_free(file->note);
}

static void append_base64_line(GString *out, const void *bytes, size_t size)
{
    g_autofree char *encoded = g_base64_encode(bytes, size);
    put_u8(g_string_append(out, encoded), '\n');
}

void proof_file_append(GString *out, const struct proof_file *file)
{
    if (file->type == PROOF_INCLUSION)
        g_string_append(out, TLOG_PROOF "\n");
    if (file->extra)
        append_base64_line(g_string_append(out, "extra "), file->extra->str, file->extra->len);
    g_string_append_printf(out, "%s %" PRIu64 "\n", file->type == PROOF_INCLUSION ? "index" : "old",
                           file->position);
    for (size_t i = 0; i < file->proof.count; i++)
        append_base64_line(out, file->proof.hashes[i].bytes, HASH_SIZE);
    g_string_append_printf(out, "\n%s", file->note);
}

static GString *decoded(const char *base64)
{
    size_t size = 0;
    g_autofree char *bytes = (char *)g_base64_decode(base64, &size);
    return g_string_new_len(bytes, (gssize)size);
}

static bool read_position(const char *line, struct proof_file *file, GError **error)
{
    const char *label = file->type == PROOF_INCLUSION ? "index " : "old ";
    if (line && g_str_has_prefix(line, label) &&
        g_ascii_string_to_unsigned(line + strlen(label), 10, 0, INT64_MAX, &file->position, NULL))
        return true;
    return fail(error, ERROR_INPUT, "it has no line \"%sNUMBER\" before its hashes", label);
}

static bool read_hashes(char *const *lines, struct proof *proof, GError **error)
{
    for (; *lines; lines++) {
        if (proof->count == PROOF_MAX)
            return fail(error, ERROR_INPUT, "it has more than %d hashes", PROOF_MAX);
        g_autoptr(GString) hash = decoded(*lines);
        if (hash->len != HASH_SIZE)
            return fail(error, ERROR_INPUT, "hash %zu is not SHA-256 in base64", proof->count + 1);
        memcpy(proof->hashes[proof->count++].bytes, hash->str, HASH_SIZE);
    }
    return true;
}

bool proof_file_parse(const char *text, struct proof_file *file, GError **error)
{
    if (g_str_has_prefix(text, "old "))
        file->type = PROOF_CONSISTENCY;
    else if (!g_str_has_prefix(text, TLOG_PROOF "\n"))
        return fail(error, ERROR_INPUT, "it does not start as a proof or a bundle does");
    const char *gap = strstr(text, "\n\n");
    if (!gap)
        return fail(error, ERROR_INPUT, "it has no empty line before a checkpoint");
    file->note = g_strdup(gap + 2);

    g_autofree char *head = g_strndup(text, (size_t)(gap - text));
    g_auto(GStrv) lines = g_strsplit(head, "\n", PROOF_MAX + 4);
    char **line = lines + (file->type == PROOF_INCLUSION);
    if (*line && g_str_has_prefix(*line, "extra "))
        file->extra = decoded(*line++ + strlen("extra "));
    if (!read_position(*line, file, error) || !read_hashes(line + 1, &file->proof, error))
        return false;

    /* GLib skips what is not base64, and over leading zeros. */
    g_autoptr(GString) again = g_string_new(NULL);
    proof_file_append(again, file);
    return g_str_equal(again->str, text) ||
           fail(error, ERROR_INPUT, "a number or some base64 in it is malformed");
}

static bool read_leaf(const GString *text, uint64_t index, struct proof_line *leaf, GError **error)
{
    g_autoptr(json_t) record = NULL;
    if (!proof_line_parse(text, leaf, &record, error))
        return fail_within(error, "the record: ");
    if (leaf->type != LINE_RECORD && leaf->type != LINE_ERASED)
        return fail(error, ERROR_INPUT, "what stands for the record is not one");
    return leaf->index == index ||
           fail(error, ERROR_INPUT,
                "the proof is of index %" PRIu64 ", and the record has %" PRIu64, index,
                leaf->index);
}

bool proof_file_check_inclusion(const struct proof_file *file, const struct checkpoint *checkpoint,
                                const GString *record, bool *leaf_only, GError **error)
{
    if (!record && !file->extra)
        return fail(error, ERROR_INPUT, "the proof carries no record: give --record");
    struct proof_line leaf, carried;
    if (!read_leaf(record ? record : file->extra, file->position, &leaf, error))
        return false;
    if (record && file->extra) {
        if (!read_leaf(file->extra, file->position, &carried, error))
            return false;
        if (!hash_equal(&leaf.hash, &carried.hash))
            return fail(error, ERROR_INPUT, "the given record is not the one in the proof");
    }
    *leaf_only = leaf.type == LINE_ERASED;
    return proof_shows_inclusion(&file->proof, file->position, &leaf.hash, checkpoint->size,
                                 &checkpoint->root) ||
           fail(error, ERROR_INPUT, "the record and the hashes do not give the checkpoint's root");
}

bool proof_file_check_consistency(const struct proof_file *file, const struct checkpoint *old,
                                  const struct checkpoint *checkpoint, GError **error)
{
    if (file->position != old->size)
        return fail(error, ERROR_INPUT,
                    "the proof starts from size %" PRIu64 ", and the old checkpoint has %" PRIu64,
                    file->position, old->size);
    const bool holds = old->size == 0
                           ? file->proof.count == 0
                           : proof_shows_consistency(&file->proof, old->size, &old->root,
                                                     checkpoint->size, &checkpoint->root);
    return holds || fail(error, ERROR_INPUT, "the hashes do not lead from the old root to the new");
}
