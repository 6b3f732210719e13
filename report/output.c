#include "report/output.h"

#include "event/redact/secrets.h"
#include "report/escape.h"
#include "report/references.h"

#include <errno.h>
#include <poll.h>
#include <string.h>

void output_clear(struct output *out)
{
    g_clear_pointer(&out->damaged_blocks, g_hash_table_unref);
}

/* The terminal's escape sequence that starts a style; NULL for plain text and without colour. */
static const char *style_sequence(const struct output *out, enum style style)
{
    static const char *const sequences[] = {
        [STYLE_PLAIN] = NULL,      [STYLE_HEADING] = "\033[1m", [STYLE_QUIET] = "\033[2m",
        [STYLE_GOOD] = "\033[32m", [STYLE_CHANGE] = "\033[33m", [STYLE_DENIED] = "\033[1;31m",
    };
    return out->colour ? sequences[style] : NULL;
}

G_GNUC_PRINTF(1, 0) static char *format_escaped(const char *format, va_list arguments)
{
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    return escape_for_people(text);
}

void print_bytes(struct output *out, const void *bytes, size_t size)
{
    if (G_UNLIKELY(out->before_results)) {
        out->before_results();
        out->before_results = NULL;
    }
    if (size > 0 && !output_failed(out) && fwrite(bytes, 1, size, out->results) < size)
        out->write_errno = errno;
}

void print_string(struct output *out, const char *text)
{
    print_bytes(out, text, strlen(text));
}

void print_line(struct output *out, enum style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = format_escaped(format, arguments);
    va_end(arguments);

    const char *sequence = style_sequence(out, style);
    if (sequence)
        print_string(out, sequence);
    print_string(out, line);
    print_string(out, sequence ? "\033[0m\n" : "\n");
}

void print_blank_line(struct output *out)
{
    print_string(out, "\n");
}

void print_section(struct output *out, const char *heading)
{
    print_blank_line(out);
    print_line(out, STYLE_HEADING, "%s", heading);
}

static int print_json_piece(const char *piece, size_t size, void *output)
{
    struct output *out = output;
    print_bytes(out, piece, size);
    return 0;
}

void print_json(struct output *out, const json_t *value)
{
    /* With all 17 digits, 0.1 would print as 0.10000000000000001. */
    const size_t flags = JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15);
    g_autoptr(json_t) resolved = references_resolve(out, value);
    if (json_dump_callback(resolved ? resolved : value, print_json_piece, out, flags) != 0 &&
        !output_failed(out))
        out->write_errno = EILSEQ;
    print_string(out, "\n");
}

bool output_failed(const struct output *out)
{
    return out->write_errno != 0;
}

bool output_reader_left(const struct output *out)
{
    struct pollfd results = { .fd = fileno(out->results) };
    return poll(&results, 1, 0) > 0 && (results.revents & (POLLERR | POLLHUP));
}

static void flush_results(struct output *out)
{
    if (!output_failed(out) && (fflush(out->results) != 0 || ferror(out->results)))
        out->write_errno = errno ? errno : EIO;
}

bool output_flush(struct output *out, GError **error)
{
    flush_results(out);
    if (!output_failed(out) || out->write_errno == EPIPE)
        return true;
    return fail(error, ERROR_FAILED, "cannot write the output: %s", g_strerror(out->write_errno));
}

void print_diagnostic(struct output *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = format_escaped(format, arguments);
    va_end(arguments);
    g_autofree char *line = secrets_conceal_keys(message);

    flush_results(out); /* keeps the order where both streams go to one place */
    (void)fprintf(out->diagnostics, "aalog: %s\n", line);
}

void print_notice(const char *message, void *output)
{
    struct output *out = output;
    print_diagnostic(out, "%s", message);
}
