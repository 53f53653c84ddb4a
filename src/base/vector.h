/* Sixteen bytes at a time, on SSE2 and on NEON. Comparisons are the compiler's own operators, and
 * give a byte of ones where they hold. Code under HAS_VECTORS has a portable twin. */
#pragma once

#include <stdint.h>
#include <string.h>

#if defined(__x86_64__)
#include <emmintrin.h>
#define HAS_VECTORS 1
#elif defined(__aarch64__) && !defined(__AARCH64EB__)
#include <arm_neon.h>
#define HAS_VECTORS 1
#endif

enum {
    VECTOR_BYTES = 16
};

#ifdef HAS_VECTORS
typedef int8_t vector __attribute__((vector_size(VECTOR_BYTES)));

static inline vector vector_load(const char *at)
{
    vector bytes;
    memcpy(&bytes, at, sizeof bytes);
    return bytes;
}

/* A bit for each byte of a comparison's result, the first byte lowest. */
static inline uint32_t vector_mask(vector marks)
{
#ifdef __x86_64__
    return (uint32_t)_mm_movemask_epi8((__m128i)marks);
#else
    uint8x16_t bits =
        (uint8x16_t)marks & (uint8x16_t){1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
    return vaddv_u8(vget_low_u8(bits)) | (uint32_t)vaddv_u8(vget_high_u8(bits)) << 8;
#endif
}

static inline uint32_t vector_pair_mask(vector low, vector high)
{
    return vector_mask(low) | vector_mask(high) << VECTOR_BYTES;
}

static inline vector vector_digits(vector bytes)
{
    return (bytes > '0' - 1) & (bytes < '9' + 1);
}

/* What ends a run of ASCII that stands for itself in a JSON string. As signed bytes, both control
 * characters and the bytes of longer UTF-8 characters are below a space. */
static inline vector vector_string_stops(vector bytes)
{
    return (bytes == '"') | (bytes == '\\') | (bytes < ' ');
}
#endif
