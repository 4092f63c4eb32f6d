#include "linalg.h"

#include "fail.h"

#include <dlfcn.h>
#include <sched.h>

#define LIBRARY "liblapacke.so.3"
/* OpenBLAS has a fixed number of work buffers, and each call takes one. */
#define MOST_CALLERS 32

GstCubeLapack gst_cube_lapack;

/* OpenBLAS's own threads would fight over several frames' small matrices. If the application has
 * loaded it with some, they are turned off while any call of ours lasts. */
static struct {
  gint (*get_threads) (void);
  void (*set_threads) (gint count);
  guint most_callers;
  GMutex lock;
  GCond left;
  guint callers;
  gint threads;
} openblas;

/* As it loads, OpenBLAS starts a thread with 128 MiB of addresses for each further core it sees. */
static gpointer
open_on_one_core (void)
{
  cpu_set_t allowed, one;
  gboolean known = sched_getaffinity (0, sizeof allowed, &allowed) == 0;

  CPU_ZERO (&one);
  CPU_SET (sched_getcpu (), &one);

  gboolean confined = known && sched_setaffinity (0, sizeof one, &one) == 0;
  gpointer handle = dlopen (LIBRARY, RTLD_LAZY | RTLD_LOCAL);
  if (confined)
    sched_setaffinity (0, sizeof allowed, &allowed);
  return handle;
}

/* Returns what went wrong, or NULL. */
static gchar *
load (void)
{
  gpointer handle = open_on_one_core ();

  if (!handle)
    return g_strdup (dlerror ());
#define BIND(name) \
  gst_cube_lapack.name = dlsym (handle, #name); \
  if (!gst_cube_lapack.name) \
    return g_strdup (dlerror ());
  GST_CUBE_LAPACK_FUNCTIONS (BIND)

  gint (*get_parallel) (void) = dlsym (handle, "openblas_get_parallel");
  /* A build with no threads of its own may have no locks either. */
  openblas.most_callers = get_parallel && get_parallel () == 0 ? 1 : MOST_CALLERS;
  openblas.get_threads = dlsym (handle, "openblas_get_num_threads");
  openblas.set_threads = dlsym (handle, "openblas_set_num_threads");
  return NULL;
}

gboolean
gst_cube_lapack_load (GError **error)
{
  static gsize once;
  static gchar *problem;

  if (g_once_init_enter (&once)) {
    problem = load ();
    g_once_init_leave (&once, 1);
  }
  return !problem ||
      FAIL (error, UNAVAILABLE, "LAPACK did not load (%s); install LAPACKE and OpenBLAS", problem);
}

gint
gst_cube_lapack_enter (void)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&openblas.lock);

  while (openblas.callers == openblas.most_callers)
    g_cond_wait (&openblas.left, &openblas.lock);
  if (openblas.callers++ == 0 && openblas.set_threads) {
    openblas.threads = openblas.get_threads ();
    openblas.set_threads (1);
  }
  return 0;
}

void
gst_cube_lapack_leave (const gint *turn)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&openblas.lock);

  if (--openblas.callers == 0 && openblas.set_threads)
    openblas.set_threads (openblas.threads);
  g_cond_signal (&openblas.left);
}
