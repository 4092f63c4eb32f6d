#include "device/target.h"

#include "fail.h"

#include <gio/gio.h>
#include <math.h>

const GstCubeTarget *
gst_cube_target_find (const gchar *architecture, GError **error)
{
  if (g_str_equal (architecture, "host"))
    return &gst_cube_host_target;
  if (g_str_has_prefix (architecture, "sm_") &&
      g_ascii_string_to_unsigned (architecture + 3, 10, 50, 999, NULL, NULL))
    return &gst_cube_cuda_target;
  return FAIL_NULL (error, UNAVAILABLE,
      "there is no architecture '%s'; use host, or a GPU's such as sm_90", architecture);
}

guint64
gst_cube_geometry_count_blocks (const GstCubeGeometry *geometry, guint lines)
{
  if (geometry->lines == 0)
    return divide_up ((guint64) geometry->width * lines, geometry->columns);
  return divide_up (geometry->width, geometry->columns) * divide_up (lines, geometry->lines);
}

void
gst_cube_source_define (GString *source, const gchar *name, gsize value)
{
  g_string_append_printf (source, "#define %s %zu\n", name, value);
}

void
gst_cube_source_undefine (GString *source, const gchar *text)
{
  g_autoptr (GRegex) define = g_regex_new (
      "^[ \\t]*#[ \\t]*define[ \\t]+([A-Za-z_]\\w*)", G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
  g_autoptr (GMatchInfo) match = NULL;

  for (g_regex_match (define, text, 0, &match); g_match_info_matches (match);
       g_match_info_next (match, NULL)) {
    g_autofree gchar *name = g_match_info_fetch (match, 1);
    g_string_append_printf (source, "#undef %s\n", name);
  }
}

void
gst_cube_source_include (GString *source, const gchar *path)
{
  g_autofree gchar *resource = g_strconcat ("/gstcube/", path, NULL);
  g_autoptr (GBytes) text = g_resources_lookup_data (resource, 0, NULL);

  g_string_append_printf (
      source, "\n#line 1 \"%s\"\n%s", path, (const gchar *) g_bytes_get_data (text, NULL));
}

static void
define_side (GString *source, const gchar *side, const GstCubeInfo *info)
{
  GstCubeStrides strides = gst_cube_info_get_strides (info, 1);

  g_string_append_printf (
      source, "#define %s_FORMAT %s\n", side, gst_cube_format_to_string (info->format));
  g_string_append_printf (source, "#define %s_BANDS %u\n", side, info->bands);
  g_string_append_printf (source, "#define %s_LINE_STRIDE %zuul\n", side, strides.line);
  g_string_append_printf (source, "#define %s_COLUMN_STRIDE %zuul\n", side, strides.column);
  /* Only in BSQ does a stride depend on the strip's height, which is a launch argument. */
  g_string_append_printf (source, "#define %s_BAND_STRIDE(lines) (%zuul%s)\n", side, strides.band,
      info->layout == GST_CUBE_LAYOUT_BSQ ? " * (lines)" : "");
}

GString *
gst_cube_source_new (const GstCubeProgram *program, const GstCubeGeometry *geometry)
{
  GString *source = g_string_new (NULL);

  gst_cube_source_define (source, "WIDTH", program->input->width);
  gst_cube_source_define (source, "OUT_WIDTH", program->output->width);
  gst_cube_source_define (source, "ITEMS", program->items);
  gst_cube_source_define (source, "TABLE_WORDS", MAX (program->table_words, 1));
  gst_cube_source_define (source, "STAGED", GST_CUBE_STAGED);
  gst_cube_source_define (source, "WIDEST_PRODUCT", GST_CUBE_WIDEST_PRODUCT);
  define_side (source, "IN", program->input);
  define_side (source, "OUT", program->output);
  if (!gst_cube_format_fits_float (program->input->format) && isfinite (program->input->no_data)) {
    gchar text[G_ASCII_DTOSTR_BUF_SIZE];
    g_string_append_printf (source, "#define IN_NO_DATA (%s)\n",
        g_ascii_formatd (text, sizeof text, "%.17e", program->input->no_data));
  }
  if (program->items)
    gst_cube_source_define (source, "IN_ALWAYS_FINITE", gst_cube_is_always_finite (program->input));
  gst_cube_source_define (source, "PLANE_TILE", geometry->plane_tile);
  gst_cube_source_define (source, "BLOCK_COLUMNS", geometry->columns);
  gst_cube_source_include (source, "device/arguments.h");
  if (program->product) {
    g_string_append (source, program->code);
    gst_cube_source_include (source, "device/products.h");
  }
  return source;
}

gchar *
gst_cube_source_finish (GString *source, const GstCubeProgram *program,
    void (*add_unit) (GString *source, const GstCubeUnit *unit))
{
  if (program->product)
    return g_string_free (source, FALSE);
  gst_cube_source_include (
      source, program->items ? "jit/kernels/routine.h" : "jit/kernels/arithmetic.h");
  if (!program->items)
    gst_cube_source_include (source, "jit/kernels/solo.h");
  g_string_append_printf (source, "\n#line 1 \"pass\"\n%s", program->code);
  for (guint i = 0; program->units && i < program->units->len; i++)
    add_unit (source, &g_array_index (program->units, GstCubeUnit, i));
  return g_string_free (source, FALSE);
}
