#include "net/compression.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

enum {
    MAGIC_SIZE = 4,
    OUTPUT_SIZE = 256 << 10,
    GZIP_WINDOW_BITS = 16 + MAX_WBITS, /* zlib's way to ask for the gzip wrapper */
};

enum coding {
    CODING_UNDECIDED, /* at the start, and between members */
    CODING_PLAIN,
    CODING_GZIP,
    CODING_ZSTD,
};

struct inflater {
    byte_sink *sink;
    void *context;
    enum coding coding;
    bool had_member;
    uint8_t magic[MAGIC_SIZE];
    size_t magic_size;
    z_stream gzip;
    ZSTD_DCtx *zstd;
    uint8_t *output;
};

struct inflater *inflater_new(byte_sink *sink, void *context)
{
    struct inflater *inflater = g_new0(struct inflater, 1);
    inflater->sink = sink;
    inflater->context = context;
    return inflater;
}

void inflater_free(struct inflater *inflater)
{
    if (!inflater)
        return;
    inflateEnd(&inflater->gzip);
    ZSTD_freeDCtx(inflater->zstd);
    g_free(inflater->output);
    g_free(inflater);
}

bool inflater_is_inflating(const struct inflater *inflater)
{
    return inflater->output != NULL;
}

static bool pass_on(struct inflater *inflater, const uint8_t *bytes, size_t size, GError **error)
{
    return size == 0 || inflater->sink((struct bytes){ bytes, size }, inflater->context, error);
}

/* These two read until the input or the member ends. */

static bool read_gzip(struct inflater *inflater, struct cursor *in, GError **error)
{
    z_stream *gzip = &inflater->gzip;
    do {
        gzip->next_in = in->at;
        gzip->avail_in = (uInt)MIN(in->left, UINT_MAX);
        gzip->next_out = inflater->output;
        gzip->avail_out = OUTPUT_SIZE;
        const int result = inflate(gzip, Z_NO_FLUSH);
        cursor_bytes(in, (size_t)(gzip->next_in - in->at));
        if (!pass_on(inflater, inflater->output, OUTPUT_SIZE - gzip->avail_out, error))
            return false;
        if (result == Z_STREAM_END) {
            inflater->coding = CODING_UNDECIDED;
            return true;
        }
        if (result != Z_OK && result != Z_BUF_ERROR)
            return fail(error, ERROR_INPUT, "the gzip data is damaged: %s",
                        gzip->msg ? gzip->msg : zError(result));
    } while (in->left > 0 || gzip->avail_out == 0);
    return true;
}

static bool read_zstd(struct inflater *inflater, struct cursor *in, GError **error)
{
    ZSTD_outBuffer output = { .dst = inflater->output, .size = OUTPUT_SIZE };
    do {
        ZSTD_inBuffer input = { .src = in->at, .size = in->left };
        output.pos = 0;
        const size_t result = ZSTD_decompressStream(inflater->zstd, &output, &input);
        if (ZSTD_isError(result))
            return fail(error, ERROR_INPUT, "the zstd data cannot be read: %s",
                        ZSTD_getErrorName(result));
        cursor_bytes(in, input.pos);
        if (!pass_on(inflater, inflater->output, output.pos, error))
            return false;
        if (result == 0) {
            inflater->coding = CODING_UNDECIDED;
            return true;
        }
    } while (in->left > 0 || output.pos == output.size);
    return true;
}

static bool read_coded(struct inflater *inflater, struct cursor *in, GError **error)
{
    if (inflater->coding == CODING_GZIP)
        return read_gzip(inflater, in, error);
    if (inflater->coding == CODING_ZSTD)
        return read_zstd(inflater, in, error);
    const struct bytes rest = cursor_bytes(in, in->left);
    return pass_on(inflater, rest.at, rest.size, error);
}

static enum coding coding_of(struct bytes magic)
{
    if (magic.size >= 2 && magic.at[0] == 0x1f && magic.at[1] == 0x8b)
        return CODING_GZIP;
    struct cursor in = cursor_over(magic);
    const uint32_t number = cursor_le32(&in);
    const bool skippable = (number & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
    return number == ZSTD_MAGICNUMBER || skippable ? CODING_ZSTD : CODING_PLAIN;
}

static bool prepare_library(struct inflater *inflater)
{
    if (!inflater->output)
        inflater->output = g_malloc(OUTPUT_SIZE);
    if (inflater->coding == CODING_GZIP) {
        z_stream *gzip = &inflater->gzip;
        return (gzip->state ? inflateReset(gzip) : inflateInit2(gzip, GZIP_WINDOW_BITS)) == Z_OK;
    }
    if (!inflater->zstd)
        inflater->zstd = ZSTD_createDCtx();
    return inflater->zstd != NULL;
}

/* Picks the coding by the bytes that were held back, and then reads them. */
static bool start_member(struct inflater *inflater, GError **error)
{
    const struct bytes magic = { inflater->magic, inflater->magic_size };
    inflater->magic_size = 0;
    inflater->coding = coding_of(magic);
    if (inflater->coding != CODING_PLAIN) {
        inflater->had_member = true;
        if (!prepare_library(inflater))
            return fail(error, ERROR_FAILED, "cannot start to decompress: out of memory");
    } else if (inflater->had_member) {
        return fail(error, ERROR_INPUT, "the compressed data is followed by something else");
    }
    struct cursor in = cursor_over(magic);
    return read_coded(inflater, &in, error);
}

static bool read_magic(struct inflater *inflater, struct cursor *in, GError **error)
{
    const uint8_t byte = cursor_u8(in);
    const bool padding = byte == 0 && inflater->had_member && inflater->magic_size == 0;
    if (!padding)
        inflater->magic[inflater->magic_size++] = byte;
    return inflater->magic_size < MAGIC_SIZE || start_member(inflater, error);
}

bool inflater_push(struct inflater *inflater, struct bytes input, GError **error)
{
    struct cursor in = cursor_over(input);
    bool ok = true;
    while (ok && in.left > 0)
        ok = inflater->coding == CODING_UNDECIDED ? read_magic(inflater, &in, error)
                                                  : read_coded(inflater, &in, error);
    return ok;
}

bool inflater_finish(struct inflater *inflater, GError **error)
{
    if (inflater->magic_size > 0 && !start_member(inflater, error))
        return false;
    if (inflater->coding == CODING_GZIP || inflater->coding == CODING_ZSTD)
        return fail(error, ERROR_INPUT, "the %s data is truncated",
                    inflater->coding == CODING_GZIP ? "gzip" : "zstd");
    return true;
}
