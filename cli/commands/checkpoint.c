/* What to keep outside the log, so that it can be checked later. */
#include "cli/args.h"
#include "report/output.h"
#include "store/digest_key.h"
#include "store/proof/keys.h"

static enum status print_from_log(struct output *out, const struct args *args,
                                  const char *(*get_text)(const struct snapshot *),
                                  const char *ending, GError **error)
{
    g_autoptr(Store) store = store_open(args_log_folder(args), STORE_READ, error);
    g_autoptr(Snapshot) snapshot = store ? snapshot_new(store, error) : NULL;
    if (!snapshot)
        return failure();
    g_autofree char *text = g_strconcat(get_text(snapshot), ending, NULL);
    print_string(out, text);
    return STATUS_OK;
}

static enum status run_checkpoint(struct output *out, const struct args *args, GError **error)
{
    return print_from_log(out, args, snapshot_checkpoint, "", error);
}

static enum status run_key(struct output *out, const struct args *args, GError **error)
{
    return print_from_log(out, args, snapshot_verifier_key, "\n", error);
}

static enum status run_rotate(struct output *out, const struct args *args, GError **error)
{
    const char *folder = args_log_folder(args);
    g_autoptr(Store) store = store_open(folder, STORE_WRITE_EXISTING, error);
    if (!store || !store_rotate_key(store, g_get_user_name(), error))
        return failure();
    g_clear_pointer(&store, store_close);
    return run_key(out, args, error);
}

static enum status run_accept_digest(struct output *out, const struct args *args, GError **error)
{
    g_autoptr(Store) store = store_open(args_log_folder(args), STORE_WRITE_EXISTING, error);
    bool changed = false;
    if (!store || !store_accept_digest_key(store, g_get_user_name(), &changed, error))
        return failure();
    print_line(out, STYLE_PLAIN, "%s",
               changed ? "The log has a new digest key. Place each hold again, and then release "
                         "the old one."
                       : "The digest key is the log's own, so nothing has changed.");
    return STATUS_OK;
}

const struct command checkpoint_command = {
    .name = "checkpoint",
    .group = GROUP_PROVE,
    .summary = "Print the signed checkpoint of all that is committed",
    .examples = "aalog checkpoint > monday.checkpoint\n",
    .details = "Keep it where the log's host cannot change it, for verify --checkpoint.\n",
    .run = run_checkpoint,
};

const struct command key_command = {
    .name = "key",
    .group = GROUP_PROVE,
    .summary = "Print the public key that verifies the log's checkpoints",
    .examples = "aalog key > log.vkey\n",
    .details = "Keep it where the log's host cannot change it, for verify --verifier-key.\n",
    .run = run_key,
};

const struct command key_rotate_command = {
    .name = "key rotate",
    .group = GROUP_PROVE,
    .summary = "Replace the signing key, by a record in the log, and print the new public key",
    .examples = "aalog key rotate > log.vkey\n",
    .details = "The old key endorses the new one, so verify works with either.\n",
    .run = run_rotate,
};

const struct command key_accept_digest_command = {
    .name = "key accept-digest",
    .group = GROUP_PROVE,
    .summary = "Go on with another digest key, when the log's own is lost",
    .examples = "aalog key accept-digest\n",
    .details = "It takes the key in digest.key, or makes one, and records the change in the log.\n"
               "Earlier digests no longer match, so first look for the key in a backup.\n",
    .run = run_accept_digest,
};
