/* A JSON tokenizer that works in place. A general parser will not do for events: it rejects invalid
 * UTF-8, lone surrogates, deep payloads and huge numbers, rounds timestamps through a double, and
 * does not say where the payload's bytes are. */
#pragma once

#include "base/bytes.h"
#include "base/json/json_plain.h"

#include <stdbool.h>

struct scanner {
    const char *at, *end;
    const char *problem; /* set by the call that found a syntax error, at `at` */
};

static inline struct scanner scanner_over(struct bytes text)
{
    const char *start = text.size > 0 ? (const char *)text.at : "";
    return (struct scanner){ .at = start, .end = start + text.size };
}

enum token_type {
    TOKEN_STRING,
    TOKEN_NUMBER,
    TOKEN_BOOLEAN,
    TOKEN_NULL,
    TOKEN_ARRAY,  /* the opening bracket */
    TOKEN_OBJECT, /* the opening brace */
};

/* The text is a string's content, the literal text of a number or boolean, or empty for null. */
struct json_token {
    enum token_type type;
    const char *text;
    size_t size;
};

static inline bool scanner_fail(struct scanner *scanner, const char *problem)
{
    scanner->problem = problem;
    return false;
}

static inline bool is_json_space(char c)
{
    return c <= ' ' && (c == ' ' || c == '\n' || c == '\r' || c == '\t');
}

/* Steps over white space, and returns the next byte, or NUL at the end. */
static inline char scanner_peek(struct scanner *scanner)
{
    for (; scanner->at < scanner->end; scanner->at++)
        if (!is_json_space(*scanner->at))
            return *scanner->at;
    return '\0';
}

/* Consumes this punctuation character if it comes next. */
static inline bool scanner_take(struct scanner *scanner, char expected)
{
    const bool found = scanner_peek(scanner) == expected;
    scanner->at += found;
    return found;
}

/* The slow paths of scanner_token(). */
bool scanner_escaped_string(struct scanner *scanner, GString *buffer, struct json_token *token);
bool scanner_unquoted(struct scanner *scanner, struct json_token *token);

/* Consumes a value's first token. A string that has escapes is decoded into `buffer`, with U+FFFD
 * for a lone surrogate; it may hold NUL and invalid UTF-8. */
static inline bool scanner_token(struct scanner *scanner, GString *buffer, struct json_token *token)
{
    if (!scanner_take(scanner, '"'))
        return scanner_unquoted(scanner, token);
    const char *stop = skip_plain(scanner->at, scanner->end);
    if (G_UNLIKELY(stop == scanner->end || *stop != '"'))
        return scanner_escaped_string(scanner, buffer, token);
    *token = (struct json_token){ TOKEN_STRING, scanner->at, (size_t)(stop - scanner->at) };
    scanner->at = stop + 1;
    return true;
}

/* Skips a value, checking only that its quotes and brackets close. */
bool scanner_skip_value(struct scanner *scanner);
