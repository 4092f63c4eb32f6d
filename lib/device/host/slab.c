/* The host device's memory: sealed memfds, which another process can map. */
#include "device/host/host.h"
#include "fail.h"
#include "parallel.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25
#endif
#define HUGE_PAGE ((gsize) 2 << 20)

static gboolean
read_size (const gchar *key, guint64 *bytes, GError **error)
{
  g_autofree gchar *kibibytes = gst_cube_host_read_proc ("/proc/meminfo", key);

  if (!kibibytes)
    return FAIL (error, DEVICE, "/proc/meminfo gives no %s", key);
  *bytes = g_ascii_strtoull (kibibytes, NULL, 10) << 10;
  return TRUE;
}

gboolean
gst_cube_host_get_memory (
    GstCubeDevice *device, guint64 *free_bytes, guint64 *total_bytes, GError **error)
{
  return read_size ("MemAvailable", free_bytes, error) &&
      read_size ("MemTotal", total_bytes, error);
}

/* -1 where the process's limits call for plain memory: a memfd counts as an open file, and one
 * larger than `ulimit -f` would kill the process. */
static gint
open_memfd (gsize size)
{
  struct rlimit files, file_size;

  if (getrlimit (RLIMIT_NOFILE, &files) != 0 || getrlimit (RLIMIT_FSIZE, &file_size) != 0 ||
      size > file_size.rlim_cur)
    return -1;

  gint fd = memfd_create ("gstcube", MFD_CLOEXEC | MFD_ALLOW_SEALING);
  if (fd >= 0 &&
      ((rlim_t) fd > files.rlim_cur / 2 || ftruncate (fd, (off_t) size) != 0 ||
          fcntl (fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) != 0)) {
    close (fd);
    return -1;
  }
  return fd;
}

static gboolean
check_backend (const GstCubeSlab *slab, GError **error)
{
  return slab->backend == GST_CUBE_IPC_BACKEND_AUTO ||
      slab->backend == GST_CUBE_IPC_BACKEND_MEMFD ||
      FAIL (
          error, UNAVAILABLE, "it is for a GPU's memory, and the host device's is shared by memfd");
}

/* At a multiple of HUGE_PAGE, which the kernel does not see to for a memfd. */
static guint8 *
map_aligned (gint fd, gsize size)
{
  guint8 *room = mmap (NULL, size + HUGE_PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

  if (room == MAP_FAILED)
    return MAP_FAILED;

  gsize lead = -(guintptr) room % HUGE_PAGE;
  if (mmap (room + lead, size, PROT_READ | PROT_WRITE,
          MAP_FIXED | (fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED), fd, 0) == MAP_FAILED) {
    munmap (room, size + HUGE_PAGE);
    return MAP_FAILED;
  }
  munmap (room, lead);
  munmap (room + lead + size, HUGE_PAGE - lead);
  return room + lead;
}

static void
collapse (gsize first, gsize end, gconstpointer data)
{
  guint8 *page = (guint8 *) data + first;

  /* The kernel leaves an empty range alone. */
  *page = 0;
  (void) madvise (page, end - first, MADV_COLLAPSE);
}

/* In small pages, to fault a frame in and free it takes several times as long as to fill it. Few
 * systems take mere advice for a memfd. Where all this fails, the pages stay small. */
static void
use_huge_pages (guint8 *memory, gsize size, gboolean shared)
{
  if (shared)
    gst_cube_parallel_for (size, HUGE_PAGE, collapse, memory);
  else
    (void) madvise (memory, size, MADV_HUGEPAGE);
}

gboolean
gst_cube_host_slab_alloc (GstCubeDevice *device, GstCubeSlab *slab, GError **error)
{
  guint64 available;

  if (!check_backend (slab, error))
    return FALSE;
  /* The kernel would promise it anyway, and kill the process when the pages are touched. */
  if (read_size ("MemAvailable", &available, NULL) && slab->size > available)
    return FAIL (error, NO_MEMORY, "the machine is out of memory");

  gint fd = slab->backend || !g_atomic_int_get (&device->fork_safe) ? open_memfd (slab->size) : -1;
  if (fd < 0 && slab->backend == GST_CUBE_IPC_BACKEND_MEMFD)
    return FAIL (error, NO_MEMORY,
        "the limits on files leave no room for more shared memory (see ulimit -n and -f)");

  gpointer pointer = map_aligned (fd, slab->size);
  if (pointer == MAP_FAILED) {
    (void) FAIL (error, NO_MEMORY, "mmap failed on %s: %s", device->label, g_strerror (errno));
    if (fd >= 0)
      close (fd);
    return FALSE;
  }
  if (slab->size > HUGE_PAGE)
    use_huge_pages (pointer, slab->size, fd >= 0);
  slab->pointer = pointer;
  slab->backend = fd < 0 ? GST_CUBE_IPC_BACKEND_AUTO : GST_CUBE_IPC_BACKEND_MEMFD;
  slab->handle = fd;
  return TRUE;
}

void
gst_cube_host_slab_free (GstCubeDevice *device, GstCubeSlab *slab)
{
  munmap (slab->pointer, slab->size);
  if (slab->backend == GST_CUBE_IPC_BACKEND_MEMFD && !slab->imported)
    close ((gint) slab->handle);
}

gboolean
gst_cube_host_slab_export (
    GstCubeDevice *device, GstCubeSlab *slab, GstCubeIpcDescriptor *descriptor, GError **error)
{
  /* Only the mapping that we have stays writable. Before Linux 5.1 this fails, and it is left to
   * the importer to map it read-only. */
  (void) fcntl ((gint) slab->handle, F_ADD_SEALS, F_SEAL_FUTURE_WRITE);
  descriptor->handle_type = GST_CUBE_IPC_HANDLE_FD;
  descriptor->fd = fcntl ((gint) slab->handle, F_DUPFD_CLOEXEC, 0);
  return descriptor->fd >= 0 ||
      FAIL (error, NO_MEMORY, "could not name shared memory: %s", g_strerror (errno));
}

gboolean
gst_cube_host_slab_import (GstCubeDevice *device, const GstCubeIpcDescriptor *descriptor,
    GstCubeSlab *slab, GError **error)
{
  gint seals = fcntl (descriptor->fd, F_GET_SEALS);
  struct stat status;

  if (!check_backend (slab, error))
    return FALSE;
  /* Reading past the end of a mapped file kills the process. */
  if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat (descriptor->fd, &status) != 0)
    return FAIL (error, PEER, "the memory is not a memfd that is sealed against shrinking");
  if (slab->size > (guint64) status.st_size)
    return FAIL (error, PEER, "memory that is said to hold %zu bytes holds %zu", slab->size,
        (gsize) status.st_size);

  slab->pointer = mmap (NULL, slab->size, PROT_READ, MAP_SHARED, descriptor->fd, 0);
  return slab->pointer != MAP_FAILED ||
      FAIL (error, NO_MEMORY, "mmap failed on %s: %s", device->label, g_strerror (errno));
}
