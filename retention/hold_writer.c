#include "retention/hold_writer.h"

#include "event/spelling.h"
#include "query/investigate/whole_name.h"
#include "query/log_reader.h"
#include "retention/held_names.h"
#include "retention/holds.h"

static bool append_hold(struct store *store, const json_t *document, uint64_t *index,
                        GError **error)
{
    struct event record;
    event_init_log(&record, KIND_LOG_HOLD);
    g_autoptr(Batch) batch = batch_new();
    batch_add_with_document(batch, &record, document);
    if (!store_append(store, &batch, 1, error))
        return false;
    *index = batch_index(batch, 0);
    return true;
}

/* NULL if the text does not have the name. */
static char *conceal_name(const char *text, const char *name)
{
    g_autofree char *composed = g_utf8_normalize(name, -1, G_NORMALIZE_NFC);
    g_autofree char *escaped = g_regex_escape_string(composed, -1);
    g_autofree char *pattern = g_strdup_printf("(?<![^\\W_])%s(?![^\\W_])", escaped);
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_CASELESS, 0, NULL);
    g_autofree char *whole = text ? g_utf8_normalize(text, -1, G_NORMALIZE_NFC) : NULL;
    return regex && whole && g_regex_match(regex, whole, 0, NULL)
               ? g_regex_replace_literal(regex, whole, -1, 0, "[subject]", 0, NULL)
               : NULL;
}

/* A log.hold record can never be erased, so even its reason must not name the subject. */
static void conceal_in_reason(json_t *document, const char *name)
{
    g_autoptr(GString) scratch = g_string_new(NULL);
    for (int pass = 0; pass < 2 && json_text_at(document, "why"); pass++) {
        const char *why = json_text_at(document, "why");
        g_autofree char *concealed = conceal_name(pass ? name_unescape(why, scratch) : why, name);
        if (concealed)
            json_object_set_new(document, "why", json_string(concealed));
    }
}

static json_t *digest_json(struct digester *digester, const char *name)
{
    g_autofree char *digest = hold_digest(digester, name);
    return json_string(digest);
}

static void add_subject_digests(json_t *document, const struct log_reader *log, enum field_id id,
                                const char *name, const char *typed)
{
    struct digester *digester = redactor_digester(log->redactor);
    if (id == FIELD_TASK) {
        conceal_in_reason(document, name);
        json_object_set_new(document, "task", digest_json(digester, name));
        return;
    }
    const char *const alone[] = { name, NULL };
    const char *const *names = aliases_names(log->aliases, name);
    json_t *digests = json_array();
    for (names = names ? names : alone; *names; names++) {
        conceal_in_reason(document, *names);
        json_array_append_new(digests, digest_json(digester, *names));
    }
    json_object_set_new(document, "principal", digests);
    g_autoptr(Subject) subject = subject_new(log->redactor, log->aliases);
    subject_add(subject, typed);
    held_names_describe(document, subject, digester);
}

static enum visit note_found(struct event *record G_GNUC_UNUSED, void *found,
                             GError **error G_GNUC_UNUSED)
{
    *(bool *)found = true;
    return VISIT_STOP;
}

/* Returns a new reference to the hold's document. */
static json_t *find_hold(struct record_source *source, const char *typed, uint64_t *id,
                         GError **error)
{
    g_autoptr(GArray) holds = holds_in_force(source, error);
    if (!holds)
        return NULL;
    if (g_ascii_string_to_unsigned(typed, 10, 0, INTEGER_MAX, id, NULL))
        for (guint i = 0; i < holds->len; i++)
            if (g_array_index(holds, struct hold, i).id == *id)
                return json_incref(g_array_index(holds, struct hold, i).document);
    fail(error, ERROR_USAGE, "no hold \"%s\" is in force; \"aalog hold list\" shows them", typed);
    return NULL;
}

static bool lists_digest(const json_t *digests, const char *digest)
{
    for (size_t i = 0; i < json_array_size(digests); i++)
        if (g_strcmp0(json_string_value(json_array_get(digests, i)), digest) == 0)
            return true;
    return false;
}

struct release {
    json_t *document;
    const json_t *hold;
    const struct log_reader *log;
};

static bool is_held_name(const struct release *release, const char *name)
{
    g_autofree char *digest = hold_digest(redactor_digester(release->log->redactor), name);
    return lists_digest(json_object_get(release->hold, "principal"), digest) ||
           lists_digest(json_object_get(release->hold, "words"), digest) ||
           g_strcmp0(json_text_at(release->hold, "task"), digest) == 0;
}

static void conceal_if_held(const char *name, void *context)
{
    const struct release *release = context;
    g_autoptr(GString) scratch = g_string_new(NULL);
    g_autofree char *known = principal_normalize(release->log->redactor, name);
    bool is_held =
        is_held_name(release, name) || is_held_name(release, spelling_fold(name, scratch));
    for (const char *const *alias = aliases_names(release->log->aliases, known); alias && *alias;
         alias++)
        is_held |= is_held_name(release, *alias);
    if (is_held)
        conceal_in_reason(release->document, name);
}

/* A hold knows its subject only by digest, so each name that the reason could hold is tried. */
static void conceal_held(struct release release)
{
    g_autofree char *why = g_strdup(json_text_at(release.document, "why"));
    if (!why)
        return;
    g_autoptr(GString) scratch = g_string_new(NULL);
    const char *unescaped = name_unescape(why, scratch);
    names_visit(why, conceal_if_held, &release);
    names_visit(unescaped ? unescaped : "", conceal_if_held, &release);
    g_auto(GStrv) words = g_regex_split_simple("[.:]*(?:[\\s,;!?()<>'\"]+|$)", why, 0, 0);
    for (GStrv word = words; *word; word++)
        if (**word)
            conceal_if_held(*word, &release);
}

static bool open_locked(struct log_reader *log, const char *folder, GError **error)
{
    const struct log_options options = { .folder = folder,
                                         .mode = STORE_WRITE_EXISTING,
                                         .lock = true };
    return log_reader_open(log, &options, error);
}

/* With space around it, a display name or a second address, as when it is pasted from a mail. */
static bool looks_pasted(const char *name)
{
    return g_regex_match_simple("^\\s|\\s$|<.*@|@.*[\\s,;].*@", name, 0, 0);
}

static bool add_subject(json_t *document, const struct log_reader *log,
                        const struct hold_request *request, char **unknown_name, GError **error)
{
    const enum field_id id = request->task ? FIELD_TASK : FIELD_PRINCIPAL;
    const char *typed = request->task ? request->task : request->principal;
    if (!typed)
        return true;
    g_autofree char *name = request->task ? redactor_clean(log->redactor, id, typed)
                                          : principal_normalize(log->redactor, typed);
    add_subject_digests(document, log, id, name, typed);

    g_autoptr(Filter) filter = filter_new();
    filter_add_exact(filter, id, request->task ? name : aliases_main(log->aliases, name));
    bool found = false;
    if (!history_scan(log->history, filter, 0, note_found, &found, error))
        return false;
    if (!found && looks_pasted(name))
        return fail(
            error, ERROR_USAGE,
            "the log has no such name, so this hold would protect nothing: give one name or "
            "address, with nothing around it");
    *unknown_name = found ? NULL : g_steal_pointer(&name);
    return true;
}

static bool check_request(const struct hold_request *request, GError **error)
{
    const char *name = request->task ? request->task : request->principal;
    const bool bounded = request->period.since != INT64_MIN || request->period.until != INT64_MAX;
    if (!name && !bounded)
        return fail(error, ERROR_USAGE,
                    "say what to hold: --principal, --task, --since or --until");
    if (request->task && (bounded || request->principal))
        return fail(error, ERROR_USAGE, "a task is held whole: --task goes alone");
    if (name && (!*name || strchr(name, '*')))
        return fail(error, ERROR_USAGE, "a hold takes one whole name, with no *");
    if (!request->author.why || !*request->author.why)
        return fail(error, ERROR_USAGE, "say why the records are held, with --why");
    return request->period.since < request->period.until ||
           fail(error, ERROR_USAGE, "--since must be before --until");
}

bool hold_place(const char *folder, const struct hold_request *request, uint64_t *id,
                char **unknown_name, GError **error)
{
    g_auto(LogReader) log = { 0 };
    if (!check_request(request, error) || !open_locked(&log, folder, error))
        return false;
    g_autoptr(json_t) document = author_to_json(&request->author, log.redactor);
    if (request->period.since != INT64_MIN)
        json_object_set_new(document, "since", json_integer(request->period.since));
    if (request->period.until != INT64_MAX)
        json_object_set_new(document, "until", json_integer(request->period.until));
    return add_subject(document, &log, request, unknown_name, error) &&
           append_hold(log.store, document, id, error);
}

bool hold_release(const char *folder, const char *typed_id, const struct author *author,
                  uint64_t *id, GError **error)
{
    g_auto(LogReader) log = { 0 };
    g_autoptr(json_t) hold =
        open_locked(&log, folder, error) ? find_hold(log.source, typed_id, id, error) : NULL;
    if (!hold)
        return false;
    g_autoptr(json_t) document = author_to_json(author, log.redactor);
    conceal_held((struct release){ document, hold, &log });
    json_object_set_new(document, "release", json_integer((json_int_t)*id));
    uint64_t index = 0;
    return append_hold(log.store, document, &index, error);
}
