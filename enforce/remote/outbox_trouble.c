/* Keeps what went wrong with deliveries until a process with a user can tell it. The file is
 * written in place, so that a sender creates nothing in a folder that is being deleted. */
#include "base/file.h"
#include "enforce/remote/outbox_destination.h"
#include "enforce/remote/outbox_internal.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

/* By then another destination's own sender has given up. */
static const GTimeSpan others_idle = 10 * G_TIME_SPAN_MINUTE;

/* The file, locked until this is cleared. `notes` is an object with any of "failure" and
 * "rejection", which are yet to be told, the "status" of the last failure, and a digest of
 * what was last told of the "others". */
typedef struct trouble {
    FILE *file;
    json_t *notes, *before;
} Trouble;

static char *trouble_path(const struct outbox *outbox, const char *destination)
{
    return g_strconcat(outbox->folder, "/trouble-", destination, "-",
                       field_choice_name(FIELD_COMPONENT, outbox->options.sender), NULL);
}

void outbox_prepare_trouble(const struct outbox *outbox)
{
    g_autofree char *path = trouble_path(outbox, outbox->destination);
    const int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (fd >= 0)
        close(fd);
}

static struct trouble trouble_open(const struct outbox *outbox)
{
    g_autofree char *path = trouble_path(outbox, outbox->destination);
    FILE *file = fopen(path, "r+e");
    g_autoptr(json_t) read =
        file && flock(fileno(file), LOCK_EX) == 0 ? json_loadf(file, 0, NULL) : NULL;
    json_t *before = json_is_object(read) ? json_incref(read) : json_object();
    return (struct trouble){ file, json_copy(before), before };
}

static void trouble_save(struct trouble *trouble)
{
    if (trouble->file && !json_equal(trouble->notes, trouble->before) &&
        ftruncate(fileno(trouble->file), 0) == 0 && fseek(trouble->file, 0, SEEK_SET) == 0)
        json_dumpf(trouble->notes, trouble->file, JSON_COMPACT);
    if (trouble->file)
        (void)fclose(trouble->file);
    json_decref(trouble->notes);
    json_decref(trouble->before);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Trouble, trouble_save)

static void set_message(json_t *notes, const char *key, const char *message)
{
    g_autofree char *valid = g_utf8_make_valid(message, -1);
    json_object_set_new(notes, key, json_string(valid));
}

void outbox_note_failure(const struct outbox *outbox, unsigned status, const char *message)
{
    g_auto(Trouble) trouble = trouble_open(outbox);
    const json_t *last = json_object_get(trouble.notes, "status");
    if (last && json_integer_value(last) == status)
        return;
    json_object_set_new(trouble.notes, "status", json_integer(status));
    g_autofree char *whole = g_strconcat("records wait in the outbox: ", message, NULL);
    set_message(trouble.notes, "failure", whole);
}

unsigned outbox_last_failure(const struct outbox *outbox, const char *destination)
{
    g_autofree char *path = trouble_path(outbox, destination);
    g_autoptr(json_t) notes = json_load_file(path, 0, NULL);
    return (unsigned)json_integer_value(json_object_get(notes, "status"));
}

void outbox_note_rejection(const struct outbox *outbox, const char *message)
{
    g_auto(Trouble) trouble = trouble_open(outbox);
    if (!json_object_get(trouble.notes, "rejection"))
        set_message(trouble.notes, "rejection", message);
}

void outbox_note_success(const struct outbox *outbox)
{
    g_auto(Trouble) trouble = trouble_open(outbox);
    json_object_del(trouble.notes, "status");
    json_object_del(trouble.notes, "failure");
}

char *outbox_take_delivery_trouble(const struct outbox *outbox)
{
    g_auto(Trouble) trouble = trouble_open(outbox);
    const char *rejection = json_text_at(trouble.notes, "rejection");
    const char *failure = json_text_at(trouble.notes, "failure");
    char *message = rejection && failure ? g_strconcat(rejection, "; ", failure, NULL)
                                         : g_strdup(rejection ? rejection : failure);
    json_object_del(trouble.notes, "rejection");
    json_object_del(trouble.notes, "failure");
    return message;
}

char *outbox_take_trouble(struct outbox *outbox)
{
    char *own = outbox_take_delivery_trouble(outbox);
    if (own || outbox->options.sender != COMPONENT_HARNESS)
        return own;
    g_autofree char *others = outbox_describe_others(outbox, others_idle);
    if (!others)
        return NULL;
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, others, -1);
    g_auto(Trouble) trouble = trouble_open(outbox);
    if (g_strcmp0(json_text_at(trouble.notes, "others"), digest) == 0)
        return NULL;
    set_message(trouble.notes, "others", digest);
    return g_steal_pointer(&others);
}
