/* Each request is generalised at several levels at once. A candidate is the old pattern with some
 * of its wildcards pinned to text that they matched, so it admits nothing new. A level is given up
 * when one request has no safe candidate there, or when its candidates become too many. */
#include "review/narrow/pattern_candidates.h"

#include "base/bytes.h"
#include "base/hash_table.h"
#include "policy/pattern_path.h"

#include <string.h>

enum level {
    LEVEL_EXACT,
    LEVEL_FOLDER, /* all but the last segment is pinned */
    LEVEL_BRANCH, /* the first segment with a wildcard is pinned */
    LEVEL_HOST,
    LEVEL_COUNT,
};

enum {
    CANDIDATES_MAX = 16,
    CANDIDATE_MAX_BYTES = 256,
    RUNS_TO_TOLERATE_ONE_SEEN_ONCE = 20,
    FOLDERS_MAX = CANDIDATES_MAX,
};

struct pattern_candidate {
    struct location pattern;
    uint64_t runs, latest_serial;
    int64_t first;
};

/* Past LEVEL_EXACT, a URL's candidates depend only on what comes before its last segment. */
struct folder {
    struct pattern_candidate *candidates[LEVEL_COUNT]; /* for the levels that are not given up */
};

struct pattern_candidates {
    const struct location *pattern;
    /* `struct pattern_candidate` by its text; NULL once given up. */
    GHashTable *levels[LEVEL_COUNT];
    size_t folder_count; /* the first few that were seen, known by a secret hash */
    uint64_t folder_hashes[FOLDERS_MAX];
    struct folder *folders;
    struct run_count runs;
    struct arena arena;
};

struct pattern_candidates *pattern_candidates_new(const struct location *pattern)
{
    struct pattern_candidates *self = g_new0(struct pattern_candidates, 1);
    self->pattern = pattern;
    for (size_t i = 0; i < LEVEL_COUNT; i++)
        self->levels[i] = string_map_new(g_free, g_free);
    return self;
}

void pattern_candidates_free(struct pattern_candidates *self)
{
    if (!self)
        return;
    for (size_t i = 0; i < LEVEL_COUNT; i++)
        g_clear_pointer(&self->levels[i], g_hash_table_unref);
    g_free(self->folders);
    arena_clear(&self->arena);
    g_free(self);
}

static void append(GString *text, struct text_part part)
{
    put_bytes(text, part.text, part.size);
}

/* Appends an agent's text, unless it could be read as anything but itself. */
static bool pin(GString *text, const char *from, size_t size)
{
    if (size > CANDIDATE_MAX_BYTES)
        return false;
    for (size_t i = 0; i < size; i++)
        if (!g_ascii_isprint(from[i]) || from[i] == '*' || from[i] == '?' || from[i] == '\\')
            return false;
    put_bytes(text, from, size);
    return true;
}

/* The size of a path up to and including its last slash. */
static size_t folder_size(const char *path, size_t size)
{
    const char *slash = memrchr(path, '/', size);
    return slash ? (size_t)(slash + 1 - path) : 0;
}

static bool ends_in_any_depth(struct text_part glob)
{
    return glob.size >= 2 && memcmp(glob.text + glob.size - 2, "**", 2) == 0;
}

/* Pins the first `size` bytes of the path, which are whole segments, and leaves the rest open. */
static bool pin_tree(GString *text, struct text_part glob, struct text_part path, size_t size)
{
    const struct text_part folder = { path.text, size, false };
    if (size == 0 || !ends_in_any_depth(glob) || glob_match(glob, GLOB_PATH, folder) != MATCH_YES ||
        !pin(text, path.text, size))
        return false;
    g_string_append(text, "**");
    return true;
}

static bool pin_folder(GString *text, struct text_part glob, struct text_part path)
{
    const size_t size = folder_size(path.text, path.size);
    const struct text_part name =
        text_part_between(glob.text + folder_size(glob.text, glob.size), glob.text + glob.size);
    if (memmem(name.text, name.size, "**", 2))
        return pin_tree(text, glob, path, size);
    if (!pin(text, path.text, size))
        return false;
    append(text, name);
    return true;
}

static bool pin_branch(GString *text, struct text_part glob, struct text_part path)
{
    const char *star = memchr(glob.text, '*', glob.size);
    const size_t fixed = star ? (size_t)(star - glob.text) : path.size;
    const char *slash =
        fixed < path.size ? memchr(path.text + fixed, '/', path.size - fixed) : NULL;
    return slash && pin_tree(text, glob, path, (size_t)(slash + 1 - path.text));
}

static bool pin_authority(GString *text, struct text_part host, struct text_part port)
{
    g_string_append(text, "://");
    if (!pin(text, host.text, host.size))
        return false;
    return !port.text || (pin(text, ":", 1) && pin(text, port.text, port.size));
}

/* A tunnel shows its host and port, and may have carried any path. */
static bool pin_tunnel(GString *text, const struct location *pattern, const struct location *tunnel)
{
    if (!pattern->scheme.text)
        return pattern->host.text && pin(text, tunnel->path.text, tunnel->path.size);
    if (!pattern->port.text && ends_in_any_depth(pattern->host))
        return false;
    append(text, pattern->scheme);
    if (!pin_authority(text, tunnel->host, pattern->port.text ? tunnel->port : pattern->port))
        return false;
    append(text, pattern->path);
    return true;
}

static bool generalise(GString *text, enum level level, const struct location *pattern,
                       const struct request *request)
{
    const struct location *seen = &request->resource;
    /* A pattern of this form admits tunnels, so it may come only from one that did. */
    if (!seen->scheme.text && seen->host.text)
        return pattern_admits_tunnel(pattern, seen) == MATCH_YES && pin_tunnel(text, pattern, seen);
    if (seen->scheme.text && !(pin(text, seen->scheme.text, seen->scheme.size) &&
                               pin_authority(text, seen->host, seen->port)))
        return false;
    switch (level) {
    case LEVEL_EXACT:
        return pin(text, seen->path.text, seen->path.size);
    case LEVEL_FOLDER:
        return pin_folder(text, pattern->path, seen->path);
    case LEVEL_BRANCH:
        return pin_branch(text, pattern->path, seen->path);
    default:
        if (!pattern->scheme.text)
            g_string_append_c(text, '/');
        append(text, pattern->path);
        return seen->scheme.text != NULL;
    }
}

/* NULL if the level is full, or it is unfit for a template. */
static struct pattern_candidate *find_candidate(struct pattern_candidates *self, GHashTable *level,
                                                const char *text)
{
    struct pattern_candidate *known = g_hash_table_lookup(level, text);
    if (known)
        return known;
    struct pattern_candidate fresh = { .first = INT64_MAX };
    if (g_hash_table_size(level) == CANDIDATES_MAX || !*text || text_part_of(text).has_marker ||
        !pattern_compile(text, &self->arena, &fresh.pattern, NULL))
        return NULL;
    known = g_memdup2(&fresh, sizeof fresh);
    g_hash_table_insert(level, g_strdup(text), known);
    return known;
}

/* NULL for anything but a URL with a path of its own, or if the folder cache is full. */
static struct folder *find_folder(struct pattern_candidates *self, const struct location *url)
{
    const struct text_part last = url->port.text ? url->port : url->host;
    if (!url->scheme.text || url->path.text != last.text + last.size)
        return NULL;
    const char *end = url->path.text + folder_size(url->path.text, url->path.size);
    const uint64_t hash = secret_hash(url->scheme.text, (size_t)(end - url->scheme.text));
    for (size_t i = 0; i < self->folder_count; i++)
        if (self->folder_hashes[i] == hash)
            return &self->folders[i];
    if (self->folder_count == FOLDERS_MAX)
        return NULL;
    self->folder_hashes[self->folder_count] = hash;
    self->folders = g_renew(struct folder, self->folders, self->folder_count + 1);
    self->folders[self->folder_count] = (struct folder){ 0 };
    return &self->folders[self->folder_count++];
}

/* NULL if the request has no safe candidate at that level. */
static struct pattern_candidate *candidate_for(struct pattern_candidates *self, enum level level,
                                               const struct request *request, struct folder *folder)
{
    struct pattern_candidate *candidate = folder ? folder->candidates[level] : NULL;
    /* The cached candidate has admitted this scheme, host and port before, so only the path needs
     * checking. */
    if (candidate)
        return pattern_match_path(&candidate->pattern, &request->resource) == MATCH_YES ? candidate
                                                                                        : NULL;
    g_autoptr(GString) text = g_string_new(NULL);
    if (generalise(text, level, self->pattern, request))
        candidate = find_candidate(self, self->levels[level], text->str);
    if (!candidate || pattern_admits(&candidate->pattern, request) != MATCH_YES)
        return NULL;
    if (folder && level != LEVEL_EXACT)
        folder->candidates[level] = candidate;
    return candidate;
}

static bool is_given_up(const struct pattern_candidates *self)
{
    for (size_t i = 0; i < LEVEL_COUNT; i++)
        if (self->levels[i])
            return false;
    return true;
}

void pattern_candidates_add(struct pattern_candidates *self, const struct run_mark *run,
                            const struct request *request, bool is_certain)
{
    if (is_given_up(self))
        return;
    run_count_add(&self->runs, run, 0);
    struct folder *folder = find_folder(self, &request->resource);
    for (enum level level = 0; level < LEVEL_COUNT; level++) {
        if (!self->levels[level])
            continue;
        struct pattern_candidate *candidate =
            is_certain ? candidate_for(self, level, request, folder) : NULL;
        if (!candidate) {
            g_clear_pointer(&self->levels[level], g_hash_table_unref);
        } else if (run->is_task && candidate->latest_serial != run->serial) {
            candidate->latest_serial = run->serial;
            candidate->runs++;
            candidate->first = MIN(candidate->first, run->time);
        }
    }
}

/* A level is stable enough to propose if few of its candidates were seen in only one run, since
 * those estimate how often the next run will bring a new one (the Good-Turing estimate). No
 * candidate may have first appeared in the last third of the period either: that suggests a series,
 * such as one file a day. */
static bool is_stable(const struct pattern_candidates *self, GHashTable *level)
{
    const int64_t last_third = self->runs.last - (self->runs.last - self->runs.first) / 3;
    size_t seen_once = 0;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, level);
    for (gpointer value; g_hash_table_iter_next(&iterator, NULL, &value);) {
        const struct pattern_candidate *candidate = value;
        if (candidate->first > last_third)
            return false;
        seen_once += candidate->runs == 1;
    }
    return seen_once <= (run_count_total(&self->runs) >= RUNS_TO_TOLERATE_ONE_SEEN_ONCE ? 1U : 0U);
}

GPtrArray *pattern_candidates_stable(const struct pattern_candidates *self)
{
    for (size_t i = 0; i < LEVEL_COUNT; i++)
        if (self->levels[i] && is_stable(self, self->levels[i]))
            return string_map_sorted_keys(self->levels[i]);
    return NULL;
}
