#include "ops/library.h"

#include "io/spectra.h"
#include "ops/scale.h"
#include "ops/wavelengths.h"

static GstCubeSpectrumSet *
new_set (void)
{
  GstCubeSpectrumSet *set = g_new0 (GstCubeSpectrumSet, 1);

  set->names = g_ptr_array_new_null_terminated (0, g_free, TRUE);
  set->values = g_array_new (FALSE, FALSE, sizeof (gdouble));
  return set;
}

void
gst_cube_spectrum_set_free (GstCubeSpectrumSet *set)
{
  g_ptr_array_unref (set->names);
  g_array_unref (set->values);
  g_free (set);
}

/* The argument of a bands() that keeps just the bands at which all of @count spectra have values.
 */
static gchar *
suggest_bands (const GstCubeInfo *info, const gdouble *values, guint count)
{
  g_autofree gboolean *missing = g_new0 (gboolean, info->bands + 1);
  GString *text = g_string_new (NULL);
  gboolean ascending = info->wavelengths != NULL;

  for (gsize i = 0; i < (gsize) count * info->bands; i++)
    missing[i % info->bands] |= isnan (values[i]) != 0;
  missing[info->bands] = TRUE;
  for (guint b = 1; ascending && b < info->bands; b++)
    ascending = info->wavelengths[b] > info->wavelengths[b - 1];

  for (guint first = 0, end; first < info->bands; first = end + 1) {
    for (end = first; !missing[end]; end++)
      ;
    if (end == first)
      continue;
    g_string_append (text, text->len ? ", " : "");
    if (ascending)
      g_string_append_printf (text, "%s..%s",
          SHOW (floor (info->wavelengths[first] * 100 + 1e-6) / 100),
          SHOW (ceil (info->wavelengths[end - 1] * 100 - 1e-6) / 100));
    else
      g_string_append_printf (text, "B%u..B%u", first + 1, end);
  }
  return g_string_free (text, FALSE);
}

/* @values are the file's spectra on @info's bands, before any preparation. */
static gboolean
explain_gap (const GstCubeSpectra *file, guint index, const GstCubeInfo *info,
    const gdouble *values, const gchar *where, GError **error)
{
  g_autofree gchar *bands = suggest_bands (info, values, file->count);
  gboolean covered = TRUE;

  for (gsize b = 0; b < info->bands; b++)
    covered &=
        gst_cube_info_is_bad_band (info, b) || !isnan (values[(gsize) index * info->bands + b]);
  if (covered)
    return FAIL (error, OPS,
        "the stages before this one make spectrum '%s' of %s NaN or infinite; take it out of the "
        "file",
        file->names[index], file->path);
  if (!*bands)
    return FAIL (error, OPS, "%s covers none of the frame's wavelengths; check the units of both",
        file->path);
  return FAIL (error, OPS,
      "spectrum '%s' of %s does not cover all of the frame's bands; put bands(%s) %s",
      file->names[index], file->path, bands, where);
}

/* @preparation, if given, takes a spectrum on the plain bands to the stream's. */
static gboolean
add_file (GstCubeLowering *l, GstCubeSpectrumSet *set, const GstCubeArgument *argument,
    gdouble scale, GstCubeNode *preparation, GError **error)
{
  const GstCubeInfo *info = preparation ? l->plain_info : l->info;
  g_autofree gchar *path = gst_cube_argument_read_path (l, argument);
  g_autoptr (GstCubeSpectra) file = gst_cube_spectra_load (path, error);
  g_autofree gdouble *values = file ? gst_cube_spectra_resample (file, info, error) : NULL;

  l->blame = argument->offset;
  if (!values)
    return FALSE;
  for (gsize i = 0; i < (gsize) file->count * info->bands; i++)
    values[i] /= scale;

  for (guint i = 0; i < file->count; i++) {
    const gdouble *spectrum = values + (gsize) i * info->bands;
    g_autofree gdouble *prepared =
        preparation ? gst_cube_node_evaluate (preparation, spectrum) : NULL;

    set->plain_level = fmax (set->plain_level, gst_cube_scale_get_level (info, spectrum));
    spectrum = prepared ? prepared : spectrum;
    for (guint b = 0; b < l->info->bands; b++) {
      if (!isfinite (spectrum[b]) && !gst_cube_info_is_bad_band (l->info, b))
        return explain_gap (file, i, info, values,
            preparation ? "ahead of the stages that reshape the spectra" : "before this stage",
            error);
    }
    g_array_append_vals (set->values, spectrum, l->info->bands);
    g_ptr_array_add (set->names, g_strdup (file->names[i]));
  }
  l->blame = l->stage->offset;
  return TRUE;
}

GstCubeSpectrumSet *
gst_cube_spectrum_set_load_plain (
    GstCubeLowering *l, const GstCubeArgument *file, gdouble scale, GError **error)
{
  g_autoptr (GstCubeSpectrumSet) set = new_set ();

  return add_file (l, set, file, scale, NULL, error) ? g_steal_pointer (&set) : NULL;
}

/* Lowers the stages since the pixels were last plain once more, now over plain values. */
static gboolean
replay (GstCubeLowering *l, GstCubeLowering *again, GError **error)
{
  gst_cube_lowering_init (again, l->ops, l->plain_info);
  again->info->scale = again->plain_info->scale = 1;
  again->info->no_data = again->plain_info->no_data = NAN;
  g_clear_pointer (&again->steps, g_ptr_array_unref);
  again->plain_index = l->plain_index;
  for (guint i = l->plain_index; i < l->index; i++) {
    if (!(gst_cube_op_find (l->ops, i, NULL)->flags & GST_CUBE_OP_SPARES_SPECTRA) &&
        !gst_cube_lowering_apply (again, i, error))
      return FALSE;
  }
  return TRUE;
}

/* The first stage since the pixels were plain, up to the one in hand, that makes them other than
 * proportional to what they were. */
static const GstCubeOp *
find_nonlinear (GstCubeLowering *l)
{
  for (guint i = l->plain_index; i < l->index; i++) {
    const GstCubeOp *op = gst_cube_op_find (l->ops, i, NULL);

    if (op->flags & GST_CUBE_OP_RESHAPES && !(op->flags & GST_CUBE_OP_PROPORTIONAL))
      return op;
  }
  return l->op;
}

GstCubeSpectrumSet *
gst_cube_spectrum_set_load (GstCubeLowering *l, GError **error)
{
  g_autoptr (GstCubeSpectrumSet) set = new_set ();
  g_auto (GstCubeLowering) again = { 0 };
  gint prepare = -1;
  gdouble scale = 1;

  if (!gst_cube_argument_get_choice (l, "prepare", "false true", &prepare, error) ||
      !gst_cube_argument_get_positive (l, "scale", &scale, error))
    return NULL;
  if (l->stage->values->len == 0)
    return FAIL_NULL (error, OPS, "no file of spectra is given; the form is %s", l->op->usage);
  if (l->reshaped_by && prepare < 0)
    return FAIL_NULL (error, OPS,
        "%s has reshaped the pixels' spectra, so say what the file holds: prepare=true for plain "
        "spectra, which then go through the same stages; prepare=false for spectra that have been "
        "through them already",
        l->reshaped_by);
  set->prepared = l->reshaped_by && prepare == TRUE;
  if (set->prepared && !replay (l, &again, error))
    return NULL;

  for (guint i = 0; i < l->stage->values->len; i++) {
    if (!add_file (l, set, &g_array_index (l->stage->values, GstCubeArgument, i), scale,
            again.value, error))
      return NULL;
  }
  /* Reshaping can hide a difference in units, as a logarithm does, and still pass on its effect. */
  if (set->prepared && !(find_nonlinear (l)->flags & GST_CUBE_OP_SCALE_FREE))
    gst_cube_scale_check_unshaped (l, set->plain_level);
  return g_steal_pointer (&set);
}

void
gst_cube_spectrum_set_check_scale (GstCubeLowering *l, const GstCubeSpectrumSet *set)
{
  if (!set->prepared)
    gst_cube_scale_check (l, set->plain_level);
}
