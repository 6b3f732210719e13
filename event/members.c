#include "event/members.h"

#include "base/bytes.h"
#include "base/hash_table.h"
#include "base/order.h"
#include "event/redact/secret_names.h"

#define CUT_NAME "[cut]"
#define EMPTY_NAME "\"\""

static struct member *member_at(GArray *members, size_t index)
{
    return &g_array_index(members, struct member, index);
}

void members_add(GArray *members, struct arena *arena, const char *name, size_t name_size,
                 const char *value, size_t value_size)
{
    const struct member member = {
        .name = arena_copy(arena, name, name_size),
        .value = value_size > 0 ? arena_copy(arena, value, value_size) : "",
        .name_size = (uint32_t)name_size,
        .value_size = (uint32_t)value_size,
    };
    g_array_append_val(members, member);
}

/* RFC 8785 sorts by UTF-16, which puts U+E000 to U+FFFF after all higher characters. */
static int utf16_rank(char byte)
{
    const uint8_t value = (uint8_t)byte;
    return value == 0xEE || value == 0xEF ? value + 0x100 : value;
}

static int compare_names(const void *left_member, const void *right_member)
{
    const struct member *left = left_member;
    const struct member *right = right_member;
    for (size_t i = 0; i < left->name_size && i < right->name_size; i++)
        if (left->name[i] != right->name[i])
            return utf16_rank(left->name[i]) - utf16_rank(right->name[i]);
    return COMPARE(left->name_size, right->name_size);
}

/* Sorts, keeps the first of equal names, and tells whether all were distinct. */
static bool sort_distinct(GArray *members)
{
    const guint count = members->len;
    if (count < 2)
        return true;
    g_array_sort(members, compare_names);
    guint kept = 1;
    for (guint i = 1; i < count; i++)
        if (compare_names(member_at(members, kept - 1), member_at(members, i)) != 0)
            *member_at(members, kept++) = *member_at(members, i);
    g_array_set_size(members, kept);
    return kept == count;
}

/* Tells whether the text changed. */
static bool redact_text(const char **text, uint32_t *size, struct arena *arena,
                        struct redactor *redactor)
{
    const struct value clean = redactor_apply(redactor, FIELD_ATTRS, *text, *size);
    if (clean.size == *size && (clean.text == *text || memcmp(clean.text, *text, *size) == 0))
        return false;
    *text = arena_copy(arena, clean.text, clean.size);
    *size = (uint32_t)clean.size;
    return true;
}

static bool has_secret_value(const struct member *member)
{
    return member->value_size > 0 &&
           attr_is_secret((struct bytes){ (const uint8_t *)member->name, member->name_size },
                          (struct bytes){ (const uint8_t *)member->value, member->value_size });
}

static void hide_value(struct member *member, struct arena *arena, struct redactor *redactor)
{
    g_autoptr(GString) marker = g_string_new(NULL);
    redactor_hide(redactor, marker,
                  (struct bytes){ (const uint8_t *)member->value, member->value_size });
    member->value = arena_copy(arena, marker->str, marker->len);
    member->value_size = (uint32_t)marker->len;
}

/* Tells whether the name changed. */
static bool redact_member(struct member *member, struct arena *arena, struct redactor *redactor)
{
    const bool nameless = member->name_size == 0;
    if (nameless) {
        member->name = EMPTY_NAME;
        member->name_size = strlen(EMPTY_NAME);
    }
    const bool was_secret = has_secret_value(member);
    const bool renamed = redact_text(&member->name, &member->name_size, arena, redactor);
    const bool rewritten =
        !was_secret && redact_text(&member->value, &member->value_size, arena, redactor);
    if (was_secret || ((renamed || rewritten) && has_secret_value(member)))
        hide_value(member, arena, redactor);
    return nameless || renamed;
}

/* Ends the name in the marker of the name that was sent. */
static void tell_apart(struct member *member, const struct member *sent, struct arena *arena,
                       struct redactor *redactor)
{
    g_autoptr(GString) name = g_string_new(member->name);
    put_u8(name, ' ');
    digest_append(redactor_digester(redactor), name, MARKER_REDACTED, sent->name, sent->name_size);
    member->name = arena_copy(arena, name->str, name->len);
    member->name_size = (uint32_t)name->len;
    redact_member(member, arena, redactor);
}

/* Keeps the values of names that redaction made equal. `sent` has them before it, in the same
 * order. */
static void keep_equal_names(GArray *members, const struct member *sent, struct arena *arena,
                             struct redactor *redactor)
{
    g_autoptr(GHashTable) seen = string_map_new(NULL, NULL);
    for (guint i = 0; i < members->len; i++) {
        struct member *member = member_at(members, i);
        if (!g_hash_table_add(seen, (char *)member->name) && member->value_size > 0)
            tell_apart(member, &sent[i], arena, redactor);
    }
}

bool members_redact(GArray *members, struct arena *arena, struct redactor *redactor)
{
    if (!sort_distinct(members))
        return false;
    if (members->len == 0)
        return true;
    const struct member *sent = memcpy(arena_new(arena, struct member, members->len), members->data,
                                       members->len * sizeof *sent);
    bool renamed = false;
    for (guint i = 0; i < members->len; i++)
        renamed |= redact_member(member_at(members, i), arena, redactor);
    if (renamed) {
        keep_equal_names(members, sent, arena, redactor);
        sort_distinct(members);
    }
    return true;
}

/* Appends those that have a value, and leaves only them in the array. */
static void append_known(GString *out, GArray *members)
{
    guint kept = 0;
    for (guint i = 0; i < members->len; i++) {
        const struct member member = *member_at(members, i);
        if (member.value_size == 0)
            continue;
        put_bytes(out, member.name, member.name_size + (size_t)1);
        put_bytes(out, member.value, member.value_size + (size_t)1);
        *member_at(members, kept++) = member;
    }
    g_array_set_size(members, kept);
}

void members_append_attrs(GString *out, GArray *members, struct digester *digester)
{
    const size_t start = out->len;
    append_known(out, members);
    if (members->len <= LIST_MAX_ENTRIES)
        return;

    g_autoptr(GString) marker = g_string_new(NULL);
    digest_append(digester, marker, MARKER_CUT, out->str + start, out->len - start);
    const struct member cut = { CUT_NAME, marker->str, strlen(CUT_NAME), (uint32_t)marker->len };
    g_array_set_size(members, LIST_MAX_ENTRIES - 1);
    g_array_prepend_val(members, cut);
    sort_distinct(members);
    append_known(g_string_truncate(out, start), members);
    g_array_set_size(members, 0);
}
