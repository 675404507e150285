// Enough of <stdio.h> to debug a kernel with. Nothing is buffered, so a crash loses no output.
#include <math.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "core/hexagon/library/system_call.h"

enum { kStandardOutput = 1, kMostDecimals = 17 };

// The text of one conversion, which is written from its end.
struct Field {
  char bytes[64];
  size_t start;
};

static int Write(const char* text, size_t size) {
  SYSTEM_CALL(kWrite, kStandardOutput, (long)text, size);
  return size;
}

static void Prepend(struct Field* field, char character) {
  field->bytes[--field->start] = character;
}

static void PrependDigits(struct Field* field, uint64_t value, unsigned base, int fewest) {
  for (; value > 0 || fewest > 0; value /= base, --fewest) {
    Prepend(field, "0123456789abcdef"[value % base]);
  }
}

static void PrependReal(struct Field* field, double x, char style, int decimals) {
  if (!isfinite(x)) {
    for (int i = 2; i >= 0; --i) Prepend(field, (isnan(x) ? "nan" : "inf")[i]);
    return;
  }
  if (style == 'e' || x >= 1e18 || (style == 'g' && x != 0 && (x < 1e-4 || x >= 1e6))) {
    int power = 0;
    for (; x >= 10; x /= 10) ++power;
    for (; x < 1 && x != 0; x *= 10) --power;
    PrependDigits(field, power < 0 ? -power : power, 10, 2);
    Prepend(field, power < 0 ? '-' : '+');
    Prepend(field, 'e');
  }
  if (decimals > kMostDecimals) decimals = kMostDecimals;
  const uint64_t unit = pow(10, decimals);
  const uint64_t fraction = rint((x - trunc(x)) * unit);
  PrependDigits(field, fraction % unit, 10, decimals);
  if (decimals > 0) Prepend(field, '.');
  PrependDigits(field, (uint64_t)x + fraction / unit, 10, 1);
}

static int ReadCount(const char** format, va_list* values) {
  if (**format == '*') return ++*format, va_arg(*values, int);
  int count = 0;
  for (; **format >= '0' && **format <= '9'; ++*format) count = 10 * count + **format - '0';
  return count;
}

// Prints the conversion that starts after a '%', and moves on to its last character.
static int Convert(const char** format, va_list* values) {
  while (**format == '-' || **format == '+' || **format == ' ' || **format == '#') ++*format;
  const char* padding = **format == '0' ? "0" : " ";
  const int width = ReadCount(format, values);
  const int decimals = **format == '.' ? (++*format, ReadCount(format, values)) : 6;
  int longs = 0;
  for (; **format == 'l' || **format == 'h' || **format == 'z' || **format == 't'; ++*format) {
    longs += **format == 'l';
  }

  struct Field field = {.start = sizeof field.bytes};
  int is_negative = 0;
  const char style = **format;
  if (style == 'd' || style == 'i') {
    const int64_t value = longs > 1 ? va_arg(*values, int64_t) : va_arg(*values, int32_t);
    is_negative = value < 0;
    PrependDigits(&field, is_negative ? -(uint64_t)value : (uint64_t)value, 10, 1);
  } else if (style == 'u' || style == 'x' || style == 'X' || style == 'p') {
    PrependDigits(&field, longs > 1 ? va_arg(*values, uint64_t) : va_arg(*values, uint32_t),
                  style == 'u' ? 10 : 16, 1);
  } else if (style == 'e' || style == 'f' || style == 'g') {
    const double value = va_arg(*values, double);
    is_negative = signbit(value) != 0;
    PrependReal(&field, fabs(value), style, decimals);
  } else if (style == '\0') {
    --*format;
  } else if (style != 's') {
    Prepend(&field, style == 'c' ? va_arg(*values, int) : style);
  }
  const char* text = style == 's' ? va_arg(*values, const char*) : field.bytes + field.start;
  const int size = style == 's' ? strlen(text) : sizeof field.bytes - field.start;

  int count = Write("-", is_negative && *padding == '0');
  for (int i = size + is_negative; i < width; ++i) count += Write(padding, 1);
  count += Write("-", is_negative && *padding != '0');
  return count + Write(text, size);
}

int printf(const char* format, ...) {
  va_list values;
  va_start(values, format);
  int count = 0;
  for (; *format != '\0'; ++format) {
    count += *format == '%' ? (++format, Convert(&format, &values)) : Write(format, 1);
  }
  va_end(values);
  return count;
}

int putchar(int character) {
  Write(&(char){character}, 1);
  return (unsigned char)character;
}

int puts(const char* text) {
  Write(text, strlen(text));
  return putchar('\n');
}
