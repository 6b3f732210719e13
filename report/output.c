#include "report/output.h"

#include "cli/pager.h"
#include "event/timestamp.h"
#include "report/references.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static bool colour_shown;

/* Why the first write to stdout failed. stdio remembers only that one did. */
static int write_errno;

void output_set_colour(bool colour)
{
    colour_shown = colour;
}

bool output_has_colour(void)
{
    return colour_shown;
}

const char *style_sequence(enum style style)
{
    static const char *const sequences[] = {
        [STYLE_PLAIN] = NULL,      [STYLE_HEADING] = "\033[1m", [STYLE_QUIET] = "\033[2m",
        [STYLE_GOOD] = "\033[32m", [STYLE_CHANGE] = "\033[33m", [STYLE_DENIED] = "\033[1;31m",
    };
    return colour_shown ? sequences[style] : NULL;
}

/* Unicode's default-ignorable code points outside the Format category: they too show as nothing. */
static bool is_ignorable(gunichar character)
{
    static const struct {
        gunichar first, last;
    } ranges[] = {
        { 0x034f, 0x034f }, { 0x115f, 0x1160 },   { 0x17b4, 0x17b5 }, { 0x180b, 0x180f },
        { 0x2065, 0x2065 }, { 0x3164, 0x3164 },   { 0xfe00, 0xfe0f }, { 0xffa0, 0xffa0 },
        { 0xfff0, 0xfff8 }, { 0xe0000, 0xe0fff },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(ranges); i++) {
        if (character >= ranges[i].first && character <= ranges[i].last)
            return true;
    }
    return false;
}

static bool is_invisible(gunichar character)
{
    const GUnicodeType type = g_unichar_type(character);
    return type == G_UNICODE_CONTROL || type == G_UNICODE_FORMAT ||
           type == G_UNICODE_LINE_SEPARATOR || type == G_UNICODE_PARAGRAPH_SEPARATOR ||
           is_ignorable(character);
}

/* Appends a control character, a wider character or a stray byte, and returns what follows it. */
static const char *append_unusual(GString *out, const char *at)
{
    const gunichar character = g_utf8_get_char_validated(at, -1);
    if (character == '\n' || character == '\r' || character == '\t') {
        g_string_append(out, character == '\n' ? "\\n" : character == '\r' ? "\\r" : "\\t");
        return at + 1;
    }
    if (character < 0x80 || !g_unichar_validate(character)) {
        g_string_append_printf(out, "\\x%02x", (unsigned char)*at);
        return at + 1;
    }
    if (is_invisible(character))
        g_string_append_printf(out, character > 0xffff ? "\\U%08x" : "\\u%04x", character);
    else
        g_string_append_unichar(out, character);
    return g_utf8_next_char(at);
}

/* A backslash stays as it is, so that escaping twice changes nothing. */
char *escape_for_people(const char *text)
{
    GString *out = g_string_sized_new(strlen(text));
    while (*text) {
        if (g_ascii_isprint(*text))
            g_string_append_c(out, *text++);
        else
            text = append_unusual(out, text);
    }
    return g_string_free(out, FALSE);
}

G_GNUC_PRINTF(1, 0) static char *format_escaped(const char *format, va_list arguments)
{
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    return escape_for_people(text);
}

void print_bytes(const void *bytes, size_t size)
{
    pager_start();
    if (size > 0 && !output_failed() && fwrite(bytes, 1, size, stdout) < size)
        write_errno = errno;
}

static void print_text(const char *text)
{
    print_bytes(text, strlen(text));
}

void print_line(enum style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = format_escaped(format, arguments);
    va_end(arguments);

    const char *sequence = style_sequence(style);
    if (sequence)
        print_text(sequence);
    print_text(line);
    print_text(sequence ? "\033[0m\n" : "\n");
}

void print_section(const char *heading)
{
    print_line(STYLE_PLAIN, "%s", "");
    print_line(STYLE_HEADING, "%s", heading);
}

static int print_json_piece(const char *piece, size_t size, void *context G_GNUC_UNUSED)
{
    print_bytes(piece, size);
    return 0;
}

void print_json(const json_t *value)
{
    /* With all 17 digits, 0.1 would print as 0.10000000000000001. */
    const size_t flags = JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15);
    g_autoptr(json_t) resolved = references_resolve(value);
    if (json_dump_callback(resolved ? resolved : value, print_json_piece, NULL, flags) != 0 &&
        !output_failed())
        write_errno = EILSEQ;
    print_text("\n");
}

bool output_failed(void)
{
    return write_errno != 0;
}

bool output_reader_left(void)
{
    struct pollfd out = { .fd = STDOUT_FILENO };
    return poll(&out, 1, 0) > 0 && (out.revents & (POLLERR | POLLHUP));
}

static void flush_stdout(void)
{
    if (!output_failed() && (fflush(stdout) != 0 || ferror(stdout)))
        write_errno = errno ? errno : EIO;
}

bool output_flush(GError **error)
{
    flush_stdout();
    if (!output_failed() || write_errno == EPIPE)
        return true;
    return fail(error, ERROR_FAILED, "cannot write the output: %s", g_strerror(write_errno));
}

void print_diagnostic(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = format_escaped(format, arguments);
    va_end(arguments);

    flush_stdout(); /* keeps the order where both streams go to one place */
    (void)fprintf(stderr, "aalog: %s\n", line);
}

struct phrase format_count(uint64_t count)
{
    char digits[sizeof "18446744073709551615"];
    const int length = g_snprintf(digits, sizeof digits, "%" PRIu64, count);
    struct phrase phrase = { 0 };
    char *out = phrase.text;
    for (int i = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0)
            *out++ = ',';
        *out++ = digits[i];
    }
    return phrase;
}

struct phrase format_count_if_any(uint64_t count)
{
    return count > 0 ? format_count(count) : (struct phrase){ "" };
}

struct phrase format_plural(uint64_t count, const char *noun)
{
    struct phrase phrase;
    g_snprintf(phrase.text, sizeof phrase.text, "%s %s%s", format_count(count).text, noun,
               count == 1 ? "" : "s");
    return phrase;
}

struct phrase format_bytes(uint64_t bytes)
{
    /* GLib puts a no-break space before the unit, which a search for "1.2 MB" would miss. */
    g_autoptr(GString) size = g_string_new(NULL);
    g_autofree char *formatted = g_format_size(bytes);
    g_string_replace(g_string_assign(size, formatted), "\u00a0", " ", 0);

    struct phrase phrase;
    g_strlcpy(phrase.text, size->str, sizeof phrase.text);
    return phrase;
}

struct phrase format_time(int64_t time)
{
    char full[TIMESTAMP_SIZE];
    timestamp_format(time, full);
    struct phrase phrase;
    g_snprintf(phrase.text, sizeof phrase.text, "%.10s %.8sZ", full, strchr(full, 'T') + 1);
    return phrase;
}
