#include "packaging/manual/topic.h"

#include <string.h>

static void topic_free(gpointer data)
{
    struct topic *topic = data;
    g_free(topic->name);
    g_ptr_array_unref(topic->below);
    g_free(topic);
}

/* Adds the topic, and those above it, unless they are there. */
static struct topic *ensure_topic(GPtrArray *topics, const char *name)
{
    for (guint i = 0; i < topics->len; i++) {
        struct topic *known = topics->pdata[i];
        if (g_str_equal(known->name, name))
            return known;
    }
    struct topic *topic = g_new0(struct topic, 1);
    topic->name = g_strdup(name);
    topic->below = g_ptr_array_new();
    const char *space = strrchr(topic->name, ' ');
    topic->word = space ? space + 1 : topic->name;
    if (space) {
        g_autofree char *above = g_strndup(name, (size_t)(space - topic->name));
        g_ptr_array_add(ensure_topic(topics, above)->below, topic);
    }
    g_ptr_array_add(topics, topic);
    return topic;
}

GPtrArray *topics_list(void)
{
    GPtrArray *topics = g_ptr_array_new_with_free_func(topic_free);
    for (size_t i = 0; commands[i]; i++) {
        const struct command *command = commands[i];
        g_autofree char *name = g_strconcat("aalog ", command->name, NULL);
        ensure_topic(topics, name)->command = command;
    }
    return topics;
}

char *topic_summary(const struct topic *topic)
{
    if (topic->command)
        return g_strdup(topic->command->summary);
    GString *summary = g_string_new(NULL);
    g_string_printf(summary, "The %s commands", topic->word);
    for (guint i = 0; i < topic->below->len; i++) {
        const struct topic *below = topic->below->pdata[i];
        g_string_append_printf(summary, "%s %s", i == 0 ? ":" : ",", below->word);
    }
    return g_string_free(summary, FALSE);
}
