/* savgol: a least-squares polynomial through each band's neighbours, or its derivative. */
#include "linalg.h"
#include "ops/op.h"
#include "ops/wavelengths.h"

#define MAX_WINDOW 1001
#define MAX_ORDER 20

/* Where the run that starts at @first ends. @step is the usual one, negative if bands descend. */
static guint
find_run_end (const GstCubeInfo *info, guint first, gdouble step)
{
  guint end = first + 1;

  for (; end < info->bands && !gst_cube_info_is_bad_band (info, end); end++) {
    gdouble steps =
        info->wavelengths ? (info->wavelengths[end] - info->wavelengths[end - 1]) / step : 1;
    if (!(steps > 0 && steps <= 2 + 1e-6))
      break;
  }
  return end;
}

static gdouble
find_step (const GstCubeInfo *info)
{
  gint rises = 0;

  if (!info->wavelengths)
    return 1;
  for (guint b = 1; b < info->bands; b++)
    rises += info->wavelengths[b] > info->wavelengths[b - 1] ? 1 : -1;
  return copysign (gst_cube_bands_get_spacing (info), rises);
}

/* Row i of the result weighs @size samples into the derivative at sample i. Positions are scaled to
 * -1..1, which keeps the powers well apart. */
static gdouble *
fit (guint size, guint order, guint deriv, GError **error)
{
  gdouble half = MAX (size - 1, 1) / 2.0;
  guint terms = order + 1;
  g_autofree gdouble *powers = g_new (gdouble, (gsize) terms * size);
  g_autofree gdouble *rows = g_new0 (gdouble, (gsize) size * size);

  for (gsize i = 0; i < size; i++) {
    gdouble x = (gdouble) i / half - 1;
    for (guint k = 0; k < terms; k++) {
      gdouble slope = k >= deriv ? pow (x, k - deriv) : 0;
      for (guint d = 0; d < deriv && d <= k; d++)
        slope *= (k - d) / half;
      powers[i * terms + k] = pow (x, k);
      rows[i * size + k] = slope;
    }
  }
  if (!gst_cube_lapack_load (error))
    return NULL;
  /* The smallest weights that take each power to its derivative are those of the fit. */
  if (LAPACK (LAPACKE_dgels, LAPACK_COL_MAJOR, 'N', (gint) terms, (gint) size, (gint) size, powers,
          (gint) terms, rows, (gint) size) != 0)
    return FAIL_NULL (error, OPS,
        "a polynomial of order %u cannot be fitted to %u bands; lower the order", order, size);
  return g_steal_pointer (&rows);
}

static gboolean
read_arguments (GstCubeLowering *l, guint *window, guint *order, guint *deriv, GError **error)
{
  if (!gst_cube_argument_require (l, "window", error) ||
      !gst_cube_argument_require (l, "order", error) ||
      !gst_cube_argument_get_count (l, "window", window, error) ||
      !gst_cube_argument_get_count (l, "order", order, error) ||
      !gst_cube_argument_get_count (l, "deriv", deriv, error))
    return FALSE;
  if (*window % 2 == 0 || *window > MAX_WINDOW)
    return FAIL (error, OPS,
        "the window must be odd, so that it has a middle band, and at most %d; it is %u",
        MAX_WINDOW, *window);
  if (*order >= *window || *order > MAX_ORDER)
    return FAIL (error, OPS, "the order must be less than the window, and at most %d; it is %u",
        MAX_ORDER, *order);
  if (*deriv > *order)
    return FAIL (error, OPS,
        "derivative %u of a polynomial of order %u is always zero; raise the order", *deriv,
        *order);
  return TRUE;
}

static gboolean
lower (GstCubeLowering *l, GError **error)
{
  GstCubeInfo *info = l->info;
  guint window = 0, order = 0, deriv = 0, longest = 0, lost = 0;

  if (!read_arguments (l, &window, &order, &deriv, error))
    return FALSE;

  g_autofree GstCubeWindow *windows = g_new0 (GstCubeWindow, info->bands);
  g_autofree gdouble *weights = g_new0 (gdouble, (gsize) info->bands * window);
  gdouble step = find_step (info);

  for (guint first = 0, end; first < info->bands; first = end) {
    gboolean bad = gst_cube_info_is_bad_band (info, first);
    end = bad ? first + 1 : find_run_end (info, first, step);

    /* A run shorter than the window is fitted whole, if that determines the polynomial. */
    guint size = MIN (end - first, window);
    if (bad || size <= order) {
      lost += bad ? 0 : size;
      for (gsize b = first; b < end; b++)
        weights[b * window] = NAN;
      continue;
    }

    g_autofree gdouble *rows = fit (size, order, deriv, error);
    if (!rows)
      return FALSE;
    for (guint b = first; b < end; b++) {
      windows[b] = (GstCubeWindow){ MIN (MAX (b, first + size / 2) - size / 2, end - size), size };
      memcpy (weights + (gsize) b * window, rows + (gsize) (b - windows[b].first) * size,
          size * sizeof *rows);
    }
    longest = MAX (longest, end - first);
  }
  if (longest < window)
    return FAIL (error, OPS,
        "the window of %u is longer than any run of good, evenly spaced bands among these %u; "
        "shorten it",
        window, info->bands);

  if (lost) {
    gst_cube_lowering_warn (l,
        "%u bands lie in runs too short for a polynomial of order %u, and are marked bad", lost,
        order);
    info->bad_bands = g_renew (gboolean, info->bad_bands, info->bands);
    for (guint b = 0; b < info->bands; b++)
      info->bad_bands[b] = windows[b].count == 0;
  }
  l->value = gst_cube_node_filter (l->value, info->bands, window, windows, weights);
  return TRUE;
}

const GstCubeOp gst_cube_op_savgol = {
  .name = "savgol",
  .summary = "Savitzky-Golay smoothing, or a derivative, along the bands",
  .usage = "savgol(window, order, deriv=0)",
  .keys = "window order deriv",
  .max_values = 3,
  .flags = GST_CUBE_OP_RESHAPES | GST_CUBE_OP_PROPORTIONAL,
  .lower = lower,
};
