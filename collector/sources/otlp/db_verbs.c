#include "collector/sources/otlp/db_verbs.h"

#include "base/text.h"

/* clang-format off */
static const struct db_verb verbs[] = {
    /* SQL */
    { "SELECT", EFFECT_READ }, { "SHOW", EFFECT_READ }, { "DESCRIBE", EFFECT_READ },
    { "INSERT", EFFECT_CREATE }, { "CREATE", EFFECT_CREATE },
    { "UPDATE", EFFECT_UPDATE }, { "ALTER", EFFECT_UPDATE }, { "GRANT", EFFECT_UPDATE },
    { "REVOKE", EFFECT_UPDATE }, { "UPSERT", EFFECT_WRITE }, { "REPLACE", EFFECT_WRITE },
    { "DELETE", EFFECT_DELETE }, { "DROP", EFFECT_DELETE }, { "TRUNCATE", EFFECT_DELETE },
    { "WITH", EFFECT_UNKNOWN }, { "CALL", EFFECT_UNKNOWN }, { "EXEC", EFFECT_UNKNOWN },
    { "EXECUTE", EFFECT_UNKNOWN }, { "DO", EFFECT_UNKNOWN }, { "MERGE", EFFECT_UNKNOWN },
    { "COPY", EFFECT_UNKNOWN }, { "EXPLAIN", EFFECT_UNKNOWN }, { "BATCH", EFFECT_UNKNOWN },
    { "BEGIN", EFFECT_UNKNOWN }, { "COMMIT", EFFECT_UNKNOWN }, { "ROLLBACK", EFFECT_UNKNOWN },
    { "SET", EFFECT_UNKNOWN },
    /* MongoDB and DynamoDB */
    { "find", EFFECT_READ }, { "getMore", EFFECT_READ }, { "count", EFFECT_READ },
    { "distinct", EFFECT_READ }, { "aggregate", EFFECT_UNKNOWN },
    { "findAndModify", EFFECT_UNKNOWN },
    { "GetItem", EFFECT_READ }, { "BatchGetItem", EFFECT_READ }, { "PutItem", EFFECT_WRITE },
    { "UpdateItem", EFFECT_WRITE }, { "DeleteItem", EFFECT_DELETE },
    { 0 },
};

static const struct db_verb redis_verbs[] = {
    { "GET", EFFECT_READ }, { "MGET", EFFECT_READ }, { "HGET", EFFECT_READ },
    { "HGETALL", EFFECT_READ }, { "EXISTS", EFFECT_READ }, { "SCAN", EFFECT_READ },
    { "KEYS", EFFECT_READ }, { "LRANGE", EFFECT_READ }, { "SMEMBERS", EFFECT_READ },
    { "SET", EFFECT_WRITE }, { "SETEX", EFFECT_WRITE }, { "MSET", EFFECT_WRITE },
    { "HSET", EFFECT_WRITE }, { "INCR", EFFECT_WRITE }, { "LPUSH", EFFECT_WRITE },
    { "RPUSH", EFFECT_WRITE }, { "SADD", EFFECT_WRITE }, { "EXPIRE", EFFECT_UPDATE },
    { "DEL", EFFECT_DELETE }, { "HDEL", EFFECT_DELETE }, { "UNLINK", EFFECT_DELETE },
    { "FLUSHDB", EFFECT_DELETE }, { "FLUSHALL", EFFECT_DELETE }, { "EVAL", EFFECT_UNKNOWN },
    { 0 },
};
/* clang-format on */

static bool is_word_byte(uint8_t byte)
{
    return g_ascii_isalnum(byte) || byte == '_';
}

static struct bytes take_while(struct bytes *text, bool (*fits)(uint8_t byte), bool wanted)
{
    struct cursor in = cursor_over(*text);
    size_t size = 0;
    while (size < text->size && fits(text->at[size]) == wanted)
        size++;
    const struct bytes taken = cursor_bytes(&in, size);
    *text = (struct bytes){ in.at, in.left };
    return taken;
}

static bool is_padding(uint8_t byte)
{
    return g_ascii_isspace(byte) || byte == '(' || byte == ';';
}

static bool is_word(struct bytes word, const char *name)
{
    return word.size == strlen(name) &&
           g_ascii_strncasecmp((const char *)word.at, name, word.size) == 0;
}

/* Databases disagree on comments that nest, and MySQL runs those that start with "!". */
static struct bytes first_word(struct bytes text)
{
    for (;;) {
        take_while(&text, is_padding, true);
        if (text_starts(text, "--")) {
            text_take_until(&text, "\n");
        } else if (text_starts(text, "/*")) {
            text_take_until(&text, "/*");
            const struct bytes comment = text_take_until(&text, "*/");
            if (text_find(comment, "/*") || text_find(comment, "!"))
                return text_of(NULL);
        } else {
            return take_while(&text, is_word_byte, true);
        }
    }
}

static bool has_word(struct bytes text, const char *name)
{
    while (text.size > 0) {
        take_while(&text, is_word_byte, false);
        if (is_word(take_while(&text, is_word_byte, true), name))
            return true;
    }
    return false;
}

/* Quoting differs between databases, so a semicolon in a literal counts too. */
static bool has_several_statements(struct bytes text)
{
    text_take_until(&text, ";");
    take_while(&text, is_padding, true);
    return text.size > 0;
}

static struct db_verb look_up(const struct db_verb *table, struct bytes word)
{
    while (table->name && !is_word(word, table->name))
        table++;
    return *table;
}

static enum effect sql_effect(enum effect effect, struct bytes statement)
{
    if (has_several_statements(statement) || (effect == EFFECT_READ && has_word(statement, "INTO")))
        return EFFECT_UNKNOWN;
    if (effect == EFFECT_CREATE &&
        (has_word(statement, "UPDATE") || has_word(statement, "REPLACE")))
        return EFFECT_WRITE;
    return effect;
}

struct db_verb db_verb_find(struct bytes system, struct bytes operation, struct bytes statement)
{
    if (text_is(system, "redis") || text_is(system, "valkey")) {
        struct db_verb verb = look_up(redis_verbs, first_word(text_or(operation, statement)));
        if (text_find(statement, "\n")) /* a pipeline */
            verb.effect = EFFECT_UNKNOWN;
        return verb;
    }
    struct db_verb verb = look_up(verbs, first_word(statement));
    if (!verb.name)
        verb = look_up(verbs, first_word(operation));
    verb.effect = sql_effect(verb.effect, statement);
    return verb;
}
