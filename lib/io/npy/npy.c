#include "npy.h"

#include "fail.h"
#include "io/envi/envi.h"
#include "io/text.h"
#include "io/transpose.h"

#include <fcntl.h>
#include <unistd.h>

#define MAX_PREAMBLE_SIZE 65536
#define BLOCK_SIZE (64 << 20)
/* Neighbouring columns are read at once, unless what lies between costs more than another call. */
#define READ_SIZE (128 << 10)
#define LARGEST_GAP 4096

static const struct {
  const gchar *name;
  GstCubeFormat format;
  guint wide_type;
} types[] = {
  { "u1", GST_CUBE_FORMAT_U8 },
  { "u2", GST_CUBE_FORMAT_U16 },
  { "i2", GST_CUBE_FORMAT_S16 },
  { "u4", GST_CUBE_FORMAT_U32 },
  { "i4", GST_CUBE_FORMAT_S32 },
  { "f2", GST_CUBE_FORMAT_F16 },
  { "f4", GST_CUBE_FORMAT_F32 },
  { "f8", GST_CUBE_FORMAT_F64 },
  { "b1", GST_CUBE_FORMAT_U8 },
  { "i8", GST_CUBE_FORMAT_F64, GST_CUBE_ENVI_S64 },
  { "u8", GST_CUBE_FORMAT_F64, GST_CUBE_ENVI_U64 },
};

/* An array in Fortran order, in which each column of a band is one run. */
typedef struct {
  GstCubeBlocks parent;
  gint fd;
  guint64 offset;
} Columns;

static gboolean
load_columns (GstCubeBlocks *blocks, const GstCubeBlockPart *part, GError **error)
{
  const Columns *self = (Columns *) blocks;
  const GstCubeInfo *info = blocks->info;
  gsize size = gst_cube_format_get_size (info->format), lines = part->lines;
  gsize step = (info->height - lines) * size > LARGEST_GAP
      ? 1
      : CLAMP (READ_SIZE / (info->height * size), 1, info->width);
  g_autofree guint8 *stored = g_malloc_n ((step - 1) * info->height + lines, size);

  for (gsize x = 0; x < info->width; x += step) {
    gsize columns = MIN (step, info->width - x);
    guint64 start = ((guint64) part->plane * info->width + x) * info->height + part->first_line;
    if (!gst_cube_read_at (self->fd, blocks->path, self->offset + start * size, stored,
            ((columns - 1) * info->height + lines) * size, error))
      return FALSE;
    gst_cube_transpose (
        part->samples + x * size, info->width, stored, info->height, columns, lines, size);
  }
  return TRUE;
}

static void
clear_columns (GstCubeBlocks *blocks)
{
  close (((Columns *) blocks)->fd);
}

/* The text of the dictionary that describes the array. */
static gchar *
read_preamble (gint fd, GstCubeEnvi *envi, GError **error)
{
  guint8 start[12];

  if (pread (fd, start, sizeof start, 0) != sizeof start ||
      memcmp (start, GST_CUBE_NPY_MAGIC, 6) != 0 || start[6] < 1 || start[6] > 3)
    return FAIL_NULL (
        error, FILE, "%s is not an NPY file; write it with numpy.save()", envi->data_path);

  gsize offset = start[6] == 1 ? 10 : 12;
  gsize size = start[6] == 1 ? GST_READ_UINT16_LE (start + 8) : GST_READ_UINT32_LE (start + 8);
  if (size > MAX_PREAMBLE_SIZE)
    return FAIL_NULL (error, FILE, "%s has a header of %zu bytes, and the limit is %d",
        envi->data_path, size, MAX_PREAMBLE_SIZE);

  g_autofree gchar *text = g_malloc0 (size + 1);
  envi->offset = offset + size;
  return gst_cube_read_at (fd, envi->data_path, offset, text, size, error)
      ? g_utf8_make_valid (text, -1)
      : NULL;
}

/* The first group of @pattern, where that follows @key; otherwise "". */
static gchar *
find_value (const gchar *text, const gchar *key, const gchar *pattern)
{
  g_autofree gchar *entry = g_strdup_printf ("['\"]%s['\"]\\s*:\\s*%s", key, pattern);
  g_autoptr (GRegex) regex = g_regex_new (entry, 0, 0, NULL);
  g_autoptr (GMatchInfo) match = NULL;

  return g_regex_match (regex, text, 0, &match) ? g_match_info_fetch (match, 1) : g_strdup ("");
}

static gboolean
read_type (const gchar *text, GstCubeEnvi *envi, GError **error)
{
  g_autofree gchar *name = find_value (text, "descr", "['\"]([<>|=]\\w{1,8})['\"]");

  for (guint i = 0; name[0] && i < G_N_ELEMENTS (types); i++) {
    if (g_str_equal (name + 1, types[i].name)) {
      envi->info->format = types[i].format;
      envi->type = types[i].wide_type;
      envi->swapped = name[0] == (G_BYTE_ORDER == G_BIG_ENDIAN ? '<' : '>');
      return TRUE;
    }
  }
  return FAIL (error, FILE, "%s holds %s, which cannot be read; save it with astype('float32')",
      envi->data_path, name[0] ? name : "no plain numbers");
}

static gboolean
read_shape (const gchar *text, GstCubeEnvi *envi, GError **error)
{
  g_autofree gchar *shape = find_value (text, "shape", "\\(([^)]*?),?\\s*\\)");
  g_auto (GStrv) items = g_strsplit (shape, ",", 4);
  const guint64 limits[] = { G_MAXINT, GST_CUBE_MAX_WIDTH, GST_CUBE_MAX_BANDS };
  guint64 sizes[] = { 1, 1, 1 };
  guint count = g_strv_length (items);
  gboolean fits = count >= 1 && count <= 3;

  for (guint i = 0; fits && i < count; i++) {
    guint axis = count == 1 ? 2 : i;
    fits = g_ascii_string_to_unsigned (
        g_strstrip (g_strdelimit (items[i], "L", ' ')), 10, 1, limits[axis], sizes + axis, NULL);
  }
  envi->info->height = sizes[0];
  envi->info->width = sizes[1];
  envi->info->bands = sizes[2];
  if (!fits ||
      !g_uint64_checked_mul (&envi->size, gst_cube_info_get_line_size (envi->info), sizes[0]) ||
      !g_uint64_checked_add (&envi->size, envi->size, envi->offset))
    return FAIL (error, FILE,
        "%s has the shape (%.60s); it must be (lines, samples, bands), (lines, samples) or "
        "(bands,), with 1 to %d samples and 1 to %d bands",
        envi->data_path, shape, GST_CUBE_MAX_WIDTH, GST_CUBE_MAX_BANDS);
  return TRUE;
}

static gboolean
read_metadata (GstCubeEnvi *envi, GError **error)
{
  g_autofree gchar *path = g_strconcat (envi->data_path, ".hdr", NULL);
  const GstCubeInfo *info = envi->info;
  const gchar *keys[] = { "samples", "bands", "data type" };
  const guint sizes[] = { info->width, info->bands,
    envi->type ? envi->type : gst_cube_envi_get_type_code (info->format) };

  if (!g_file_test (path, G_FILE_TEST_EXISTS)) {
    envi->header = gst_cube_header_new (envi->data_path);
    return TRUE;
  }
  if (!(envi->header = gst_cube_header_load (path, error)))
    return FALSE;
  /* A recording that was killed may be a buffer ahead of its header, so lines are not compared. */
  for (guint i = 0; i < G_N_ELEMENTS (keys); i++) {
    guint64 stated = sizes[i];
    if (!gst_cube_header_get_integer (envi->header, keys[i], 0, G_MAXINT, &stated, error))
      return FALSE;
    if (stated != sizes[i])
      return gst_cube_header_fail (envi->header, keys[i], error,
          "is not that of the array; correct the header or delete it");
  }
  return gst_cube_envi_read_metadata (envi, error);
}

GstCubeReader *
gst_cube_npy_open (const gchar *path, GError **error)
{
  g_autoptr (GstCubeEnvi) envi = gst_cube_envi_new (path);
  Columns *columns = g_new0 (Columns, 1);
  g_autoptr (GstCubeBlocks) blocks = &columns->parent;

  *blocks = (GstCubeBlocks){ envi->info, envi->data_path, 0, 1, load_columns, clear_columns };
  if ((columns->fd = open (path, O_RDONLY | O_CLOEXEC)) < 0) {
    gst_cube_fail_errno (error, "read", path);
    return NULL;
  }

  g_autofree gchar *text = read_preamble (columns->fd, envi, error);
  if (!text || !read_type (text, envi, error) || !read_shape (text, envi, error) ||
      !read_metadata (envi, error) || !gst_cube_envi_check_size (envi, columns->fd, error))
    return NULL;

  g_autofree gchar *fortran = find_value (text, "fortran_order", "(True|False)");
  if (!fortran[0])
    return FAIL_NULL (error, FILE, "%s states no fortran_order; write it with numpy.save()", path);
  if (g_str_equal (fortran, "True")) {
    envi->info->layout = GST_CUBE_LAYOUT_BSQ;
    blocks->lines =
        CLAMP (BLOCK_SIZE / gst_cube_info_get_line_size (envi->info), 1, envi->info->height);
    columns->offset = envi->offset;
    envi->blocks = g_steal_pointer (&blocks);
  }
  return gst_cube_envi_open (g_steal_pointer (&envi), error);
}

gboolean
gst_cube_npy_write_preamble (gint fd, const gchar *path, const GstCubeInfo *info, GError **error)
{
  gchar preamble[GST_CUBE_NPY_PREAMBLE_SIZE + 1] = GST_CUBE_NPY_MAGIC "\x01";
  const gint text_size = GST_CUBE_NPY_PREAMBLE_SIZE - 10;
  guint type = 0;

  while (types[type].format != info->format)
    type++;

  g_autofree gchar *text =
      g_strdup_printf ("{'descr': '%c%s', 'fortran_order': False, 'shape': (%u, %u, %u), }",
          G_BYTE_ORDER == G_BIG_ENDIAN ? '>' : '<', types[type].name, info->height, info->width,
          info->bands);
  GST_WRITE_UINT16_LE (preamble + 8, text_size);
  g_snprintf (preamble + 10, text_size + 1, "%-*s\n", text_size - 1, text);
  return gst_cube_write_at (fd, path, 0, preamble, GST_CUBE_NPY_PREAMBLE_SIZE, error);
}
