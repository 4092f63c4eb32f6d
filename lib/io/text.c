#include "text.h"

#include "fail.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <math.h>

gboolean
gst_cube_fail_errno (GError **error, const gchar *verb, const gchar *path)
{
  gint code = errno;
  const gchar *cure = "";

  if (code == ENOENT)
    cure = g_str_equal (verb, "write") ? ". Create its folder first" : ". Check the path";
  else if (code == ENOSPC || code == EDQUOT || code == EFBIG)
    cure = ". Make room, or write to another disk";
  g_set_error (error, G_FILE_ERROR, g_file_error_from_errno (code), "cannot %s %s: %s%s", verb,
      path, g_strerror (code), cure);
  return FALSE;
}

gchar *
gst_cube_text_load (const gchar *path, gsize limit, GError **error)
{
  g_autofree gchar *bytes = NULL;
  GStatBuf status;
  gsize size;

  if (g_stat (path, &status) != 0) {
    gst_cube_fail_errno (error, "read", path);
    return NULL;
  }
  if (!S_ISREG (status.st_mode))
    return FAIL_NULL (error, FILE, "%s is not a regular file", path);
  if ((gsize) status.st_size > limit)
    return FAIL_NULL (error, FILE, "%s is larger than the %zu %s that such a text file may be",
        path, limit >> (limit >> 20 ? 20 : 10), limit >> 20 ? "MiB" : "KiB");
  if (!g_file_get_contents (path, &bytes, &size, error))
    return NULL;

  gchar *text = g_utf8_make_valid (bytes, (gssize) size), *to = text;
  for (const gchar *from = text + (g_str_has_prefix (text, "\uFEFF") ? 3 : 0); *from;) {
    gsize length = strchrnul (from, '\r') - from;

    memmove (to, from, length);
    to += length;
    from += length;
    if (*from && *++from != '\n')
      *to++ = '\n';
  }
  *to = '\0';
  return text;
}

gboolean
gst_cube_text_to_number (const gchar *text, gchar mark, gdouble *number)
{
  gchar copy[128], *end;
  gsize length = strlen (text);

  if (length >= sizeof copy || (mark != '.' && strchr (text, '.')))
    return FALSE;
  if (mark != '.' && (end = strchr (text, mark))) {
    memcpy (copy, text, length + 1);
    copy[end - text] = '.';
    text = copy;
  }
  *number = g_ascii_strtod (text, &end);
  if (end == text)
    return FALSE;
  while (g_ascii_isspace (*end))
    end++;
  return *end == '\0';
}

const gchar *
gst_cube_number_to_text (gchar text[G_ASCII_DTOSTR_BUF_SIZE], gdouble number)
{
  /* A table of counts is written several times faster this way. */
  if (number >= 1 && number <= G_MAXUINT && number == (guint) number) {
    g_snprintf (text, G_ASCII_DTOSTR_BUF_SIZE, "%u", (guint) number);
    return text;
  }
  g_ascii_formatd (text, G_ASCII_DTOSTR_BUF_SIZE, "%.15g", number);
  if (g_ascii_strtod (text, NULL) != number)
    g_ascii_dtostr (text, G_ASCII_DTOSTR_BUF_SIZE, number);
  return text;
}

gboolean
gst_cube_numbers_are_ordinals (const gdouble *numbers, guint count)
{
  for (guint i = 0; i < count; i++) {
    if (numbers[i] != i + (numbers[0] == 1))
      return FALSE;
  }
  return TRUE;
}

typedef struct {
  const gchar *pattern;
  gdouble factor; /* 0 for a unit that is no wavelength */
  gboolean reciprocal;
} Unit;

static const Unit *
find_unit (const gchar *text)
{
  static const Unit units[] = {
    { "nm|nanomet(er|re)s?", 1 },
    { "[uµμ\uFFFD]m|microns?|micromet(er|re)s?", 1e3 },
    { "wavenumbers?|cm\\^?-1|1/cm", 1e7, TRUE },
    { "mm|millimet(er|re)s?", 1e6 },
    { "cm|centimet(er|re)s?", 1e7 },
    { "m|met(er|re)s?", 1e9 },
    { "angstroms?", 0.1 },
    { "ghz", 299792458, TRUE },
    { "mhz", 299792458e3, TRUE },
    { "^index$", 0 },
  };

  for (guint i = 0; text && i < G_N_ELEMENTS (units); i++) {
    g_autofree gchar *word = g_strdup_printf ("(?<!\\pL)(%s)(?!\\pL)", units[i].pattern);
    if (g_regex_match_simple (word, text, G_REGEX_CASELESS, 0))
      return &units[i];
  }
  return NULL;
}

/* 0.454 µm should be 454 nm, not 454.00000000000006. */
static gdouble
tidy (gdouble nm)
{
  return round (nm * 1e6) / 1e6;
}

gboolean
gst_cube_wavelengths_to_nm (const gchar *unit, gdouble *centres, gdouble *widths, guint count)
{
  const Unit *stated = find_unit (unit);
  gdouble factor = stated ? stated->factor : 1e3;
  guint large = 0;

  if (factor == 0 || (!stated && gst_cube_numbers_are_ordinals (centres, count)))
    return FALSE;

  /* No imager works mostly past 100 µm or under 100 nm, and some label nanometres "um". */
  for (guint i = 0; i < count; i++)
    large += centres[i] >= 100;
  if (factor == 1 || (factor == 1e3 && large > count / 2))
    return TRUE;

  for (guint i = 0; i < count; i++) {
    gdouble slope = stated && stated->reciprocal ? factor / (centres[i] * centres[i]) : factor;
    centres[i] = tidy (centres[i] * slope);
    if (widths)
      widths[i] = tidy (widths[i] * slope);
    if (!isfinite (centres[i]) || (widths && !isfinite (widths[i])))
      return FALSE;
  }
  return TRUE;
}

static const gchar *
find_extension (const gchar *path)
{
  const gchar *dot = strrchr (path, '.');

  return dot && !strchr (dot, '/') ? dot : NULL;
}

gboolean
gst_cube_path_has_extension (const gchar *path, const gchar *extensions)
{
  const gchar *dot = find_extension (path);
  g_autofree gchar *extension = g_ascii_strdown (dot ? dot + 1 : "", -1);
  g_auto (GStrv) list = g_strsplit (extensions, " ", -1);

  return g_strv_contains ((const gchar *const *) list, extension);
}

gchar *
gst_cube_path_get_stem (const gchar *path)
{
  const gchar *dot = find_extension (path);

  return dot ? g_strndup (path, dot - path) : g_strdup (path);
}
