/* The file is a JSON list, with a list of members for each note. */
#include "enforce/conversation/notes.h"

#include "base/file.h"
#include "enforce/gate_internal.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define NOTES_FILE "harness.notes"

enum {
    NOTES_MAX = 512,
};

static const GTimeSpan lock_wait = 2 * G_TIME_SPAN_SECOND;

static GTimeSpan lifetime_of(const struct note *note)
{
    if (note->flags & (CALL_SETTLED | CALL_DENIED))
        return G_TIME_SPAN_MINUTE;
    if (note->type == NOTE_SUBAGENT)
        return 10 * G_TIME_SPAN_MINUTE;
    /* As long as clients keep a conversation for resuming. */
    return note->flags & CONVERSATION_LINKED ? 30 * G_TIME_SPAN_DAY : G_TIME_SPAN_DAY;
}

struct note note_copy(const struct note *note, struct arena *arena)
{
    struct note copy = *note;
    const char **const texts[] = { &copy.task,     &copy.process,   &copy.id,
                                   &copy.subagent, &copy.request,   &copy.operation,
                                   &copy.cwd,      &copy.arguments, &copy.targets };
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        *texts[i] = arena_strdup(arena, *texts[i]);
    return copy;
}

static struct note *append(struct notes *notes, const struct note *note)
{
    struct note *copy = arena_new(&notes->memory, struct note, 1);
    *copy = note_copy(note, &notes->memory);
    g_ptr_array_add(notes->all, copy);
    return copy;
}

static const char *text_at(const json_t *row, size_t index)
{
    return json_string_value(json_array_get(row, index));
}

static int64_t number_at(const json_t *row, size_t index)
{
    return json_integer_value(json_array_get(row, index));
}

static struct note note_of_row(const json_t *row)
{
    return (struct note){
        .type = (enum note_type)CLAMP(number_at(row, 0), NOTE_CALL, NOTE_CONVERSATION),
        .flags = (unsigned)number_at(row, 1),
        .time = MAX(number_at(row, 2), 0),
        .basis = number_at(row, 3),
        .task = text_at(row, 4),
        .process = text_at(row, 5),
        .id = text_at(row, 6),
        .subagent = text_at(row, 7),
        .request = text_at(row, 8),
        .operation = text_at(row, 9),
        .cwd = text_at(row, 10),
        .arguments = text_at(row, 11),
        .targets = text_at(row, 12),
    };
}

static json_t *row_of_note(const struct note *note)
{
    return json_pack("[iiII s s?s?s?s?s?s?s?s?]", note->type, note->flags, (json_int_t)note->time,
                     (json_int_t)note->basis, note->task, note->process, note->id, note->subagent,
                     note->request, note->operation, note->cwd, note->arguments, note->targets);
}

static bool is_complete(const struct note *note)
{
    return note->task && *note->task &&
           (note->type != NOTE_CALL || (note->request && note->operation));
}

static void read_file(struct notes *notes)
{
    g_autofree char *text = file_read_text(notes->path, ERROR_INPUT, NULL);
    g_autoptr(json_t) rows = text ? json_loads(text, 0, NULL) : NULL;
    const int64_t now = g_get_real_time();
    for (size_t i = 0; i < MIN(json_array_size(rows), NOTES_MAX); i++) {
        const struct note note = note_of_row(json_array_get(rows, i));
        if (is_complete(&note) && now - note.time < lifetime_of(&note))
            append(notes, &note);
        else
            notes->has_changed = true;
    }
}

struct notes *notes_open(const struct gate *gate, GError **error)
{
    g_autoptr(Notes) notes = g_new0(struct notes, 1);
    notes->all = g_ptr_array_new();
    notes->path = g_build_filename(gate->recorder->folder, NOTES_FILE, NULL);
    const int64_t limit = g_get_monotonic_time() + lock_wait;
    while (!(notes->lock = file_lock_take(notes->path, O_RDWR | O_CREAT | O_NONBLOCK, NULL)) &&
           errno == EWOULDBLOCK) {
        if (g_get_monotonic_time() > limit) {
            fail(error, ERROR_FAILED, "the log's " NOTES_FILE " could not be locked in time");
            return NULL;
        }
        g_usleep(G_TIME_SPAN_MILLISECOND);
    }
    if (notes->lock)
        read_file(notes);
    return g_steal_pointer(&notes);
}

/* In place, since the lock is on the file itself. */
static void write_file(const struct notes *notes)
{
    g_autoptr(json_t) rows = json_array();
    for (guint i = 0; i < notes->all->len; i++)
        json_array_append_new(rows, row_of_note(notes->all->pdata[i]));
    json_dump_file(rows, notes->path, JSON_COMPACT);
}

void notes_close(struct notes *notes)
{
    if (!notes)
        return;
    if (notes->lock && notes->has_changed)
        write_file(notes);
    file_lock_release(notes->lock);
    g_ptr_array_unref(notes->all);
    arena_clear(&notes->memory);
    g_free(notes->path);
    g_free(notes);
}

/* A link to another task is what a ratchet depends on, so it goes last. */
static int worth_of(const struct note *note)
{
    if (note->flags & CONVERSATION_LINKED)
        return 2;
    return note->flags & (CALL_SETTLED | CALL_DENIED | CONVERSATION_ENDED) ? 0 : 1;
}

/* No sort of note may crowd out the others. */
static void make_room(struct notes *notes)
{
    guint counts[NOTE_CONVERSATION + 1] = { 0 };
    enum note_type commonest = NOTE_CALL;
    for (guint i = 0; i < notes->all->len; i++) {
        const struct note *note = notes->all->pdata[i];
        if (++counts[note->type] > counts[commonest])
            commonest = note->type;
    }
    const struct note *least = NULL;
    FOR_EACH_NOTE(note, notes, commonest)
        if (!least || worth_of(note) <= worth_of(least))
            least = note;
    notes_remove(notes, least);
}

struct note *notes_add(struct notes *notes, const struct note *note)
{
    if (notes->all->len >= NOTES_MAX)
        make_room(notes);
    struct note *added = append(notes, note);
    added->time = g_get_real_time();
    notes->has_changed = true;
    return added;
}

void notes_remove(struct notes *notes, const struct note *note)
{
    notes->has_changed |= note && g_ptr_array_remove(notes->all, (void *)note);
}

struct note *notes_find(const struct notes *notes, enum note_type type, const char *id)
{
    FOR_EACH_NOTE(note, notes, type)
        if (note_texts_equal(note->id, id))
            return note;
    return NULL;
}

const char *note_text(const struct gate *gate, enum field_id id, const char *text,
                      struct arena *arena)
{
    g_autofree char *clean = text ? redactor_clean(gate->redactor, id, text) : NULL;
    return arena_strdup(arena, clean);
}

void notes_erase(const char *folder)
{
    g_autofree char *path = g_build_filename(folder, NOTES_FILE, NULL);
    unlink(path);
}
