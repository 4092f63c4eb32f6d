/* Sample formats and layouts. */
#include <gst/cube/info.h>

#include <math.h>

static const struct {
  const gchar *name;
  gsize size;
  gboolean integer;
  gdouble min, max;
} formats[] = {
  [GST_CUBE_FORMAT_U8] = { "U8", 1, TRUE, 0, G_MAXUINT8 },
  [GST_CUBE_FORMAT_U16] = { "U16", 2, TRUE, 0, G_MAXUINT16 },
  [GST_CUBE_FORMAT_S16] = { "S16", 2, TRUE, G_MININT16, G_MAXINT16 },
  [GST_CUBE_FORMAT_U32] = { "U32", 4, TRUE, 0, G_MAXUINT32 },
  [GST_CUBE_FORMAT_S32] = { "S32", 4, TRUE, G_MININT32, G_MAXINT32 },
  [GST_CUBE_FORMAT_F16] = { "F16", 2, FALSE, -65504, 65504 },
  [GST_CUBE_FORMAT_F32] = { "F32", 4, FALSE, -G_MAXFLOAT, G_MAXFLOAT },
  [GST_CUBE_FORMAT_F64] = { "F64", 8, FALSE, -G_MAXDOUBLE, G_MAXDOUBLE },
};

static const gchar *const layouts[] = {
  [GST_CUBE_LAYOUT_BIP] = "bip",
  [GST_CUBE_LAYOUT_BIL] = "bil",
  [GST_CUBE_LAYOUT_BSQ] = "bsq",
};

const gchar *
gst_cube_format_to_string (GstCubeFormat format)
{
  return formats[format].name;
}

/**
 * gst_cube_format_from_string:
 * @name: (nullable): such as "U16", in either case
 * @format: (out):
 */
gboolean
gst_cube_format_from_string (const gchar *name, GstCubeFormat *format)
{
  for (guint i = 0; name && i < G_N_ELEMENTS (formats); i++) {
    if (g_ascii_strcasecmp (name, formats[i].name) == 0) {
      *format = i;
      return TRUE;
    }
  }
  return FALSE;
}

gsize
gst_cube_format_get_size (GstCubeFormat format)
{
  return formats[format].size;
}

gboolean
gst_cube_format_is_integer (GstCubeFormat format)
{
  return formats[format].integer;
}

/**
 * gst_cube_format_get_range:
 * @min: (out): the lowest finite sample
 * @max: (out): the highest
 */
void
gst_cube_format_get_range (GstCubeFormat format, gdouble *min, gdouble *max)
{
  *min = formats[format].min;
  *max = formats[format].max;
}

static gdouble
unpack_half (guint16 bits)
{
  gint exponent = (bits >> 10) & 31, fraction = bits & 1023;
  gdouble size = exponent ? ldexp (fraction + 1024, exponent - 25) : ldexp (fraction, -24);

  if (exponent == 31)
    size = fraction ? NAN : INFINITY;
  return bits >> 15 ? -size : size;
}

/**
 * gst_cube_format_unpack: (skip)
 * @samples: @count samples, aligned for their type
 * @values: (out caller-allocates) (array length=count): the same numbers, unscaled
 */
void
gst_cube_format_unpack (GstCubeFormat format, gconstpointer samples, gsize count, gdouble *values)
{
#define UNPACK(name, type, convert) \
  case GST_CUBE_FORMAT_##name: \
    for (gsize i = 0; i < count; i++) \
      values[i] = convert (((const type *) samples)[i]); \
    break

  switch (format) {
    UNPACK (U8, guint8, );
    UNPACK (U16, guint16, );
    UNPACK (S16, gint16, );
    UNPACK (U32, guint32, );
    UNPACK (S32, gint32, );
    UNPACK (F16, guint16, unpack_half);
    UNPACK (F32, gfloat, );
    UNPACK (F64, gdouble, );
  }
#undef UNPACK
}

const gchar *
gst_cube_layout_to_string (GstCubeLayout layout)
{
  return layouts[layout];
}

/**
 * gst_cube_layout_from_string:
 * @name: (nullable): such as "bil", in either case
 * @layout: (out):
 */
gboolean
gst_cube_layout_from_string (const gchar *name, GstCubeLayout *layout)
{
  for (guint i = 0; name && i < G_N_ELEMENTS (layouts); i++) {
    if (g_ascii_strcasecmp (name, layouts[i]) == 0) {
      *layout = i;
      return TRUE;
    }
  }
  return FALSE;
}
