#include "exporters/ocsf_shorten.h"

#include "base/json/json.h"

#include <stdint.h>

#define ELLIPSIS "\u2026"

/* Who did what to what goes last. No step cuts a hash, which has 64 digits. */
static const struct step {
    size_t entries;    /* of a list, or of attrs */
    size_t entry_size; /* of a text in those, or of a document */
    size_t text_size;  /* of any other text */
} steps[] = {
    { 64, 1024, SIZE_MAX }, { 64, 256, SIZE_MAX }, { 16, 128, SIZE_MAX }, { 16, 128, 1024 },
    { 8, 64, 512 },         { 4, 64, 256 },        { 1, 64, 128 },        { 0, 64, 64 },
};

static void cut_text(json_t *value, size_t size)
{
    if (json_string_length(value) <= size)
        return;
    const char *text = json_string_value(value), *end = NULL;
    g_utf8_validate_len(text, size, &end);
    g_autofree char *cut = g_strdup_printf("%.*s" ELLIPSIS, (int)(end - text), text);
    json_string_set(value, cut);
}

static void cut_attrs(json_t *attrs, const struct step *step)
{
    const char *name = NULL;
    json_t *value = NULL;
    void *rest = NULL;
    size_t kept = 0;
    json_object_foreach_safe(attrs, rest, name, value)
    {
        cut_text(value, step->entry_size);
        if (strlen(name) > step->entry_size || ++kept > step->entries)
            json_object_del(attrs, name);
    }
}

static void cut_members(json_t *object, const struct step *step);

// NOLINTNEXTLINE(misc-no-recursion): our events are three levels deep
static void cut_list(json_t *list, const struct step *step)
{
    while (json_array_size(list) > MAX(step->entries, 1))
        json_array_remove(list, json_array_size(list) - 1);
    for (size_t i = 0; i < json_array_size(list); i++) {
        cut_text(json_array_get(list, i), step->entry_size);
        cut_members(json_array_get(list, i), step);
    }
}

// NOLINTNEXTLINE(misc-no-recursion)
static void cut_members(json_t *object, const struct step *step)
{
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(object, key, value) {
        if (g_str_equal(key, "attrs"))
            cut_attrs(value, step);
        else if (json_is_object(value))
            cut_members(value, step);
        else if (!json_is_array(value))
            cut_text(value, g_str_equal(key, "document") ? step->entry_size : step->text_size);
        else if (!g_str_equal(key, "attributed") && !g_str_equal(key, "profiles"))
            cut_list(value, step);
    }
}

void ocsf_shorten(GString *event, size_t limit)
{
    if (event->len <= limit)
        return;
    g_autoptr(json_t) object = json_loadb(event->str, event->len, 0, NULL);
    json_object_set_new(json_object_get(object, "unmapped"), "shortened_from",
                        json_integer((json_int_t)event->len));
    for (size_t i = 0; object && i < G_N_ELEMENTS(steps) && event->len > limit; i++) {
        cut_members(object, &steps[i]);
        g_autofree char *text = json_dumps(object, JSON_COMPACT);
        g_string_assign(event, text);
    }
}
