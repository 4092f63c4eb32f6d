/* Memory that belongs to someone else, who is told when the work on it is over. */
#include "memory/resident.h"

struct _GstCubeLoan {
  GstCubeBlock block;
  GDestroyNotify notify;
  gpointer data;
  GstCubeDevice *exposed_on;
  guint64 number; /* in the order of ending */
};

static _Atomic guint64 ended;

GstMemory *
gst_cube_memory_borrow (GstCubeAllocator *allocator, gpointer pointer, gsize size,
    GstMemoryFlags flags, GDestroyNotify notify, gpointer data)
{
  GstCubeMemory *self = g_new0 (GstCubeMemory, 1);

  gst_memory_init (&self->memory, flags, GST_ALLOCATOR (allocator), NULL, size, 0, 0, size);
  g_mutex_init (&self->lock);
  self->loan = g_new (GstCubeLoan, 1);
  *self->loan = (GstCubeLoan){ .notify = notify, .data = data };
  self->block = &self->loan->block;
  self->block->pointer = pointer;
  self->block->readers = g_ptr_array_new_with_free_func ((GDestroyNotify) gst_cube_event_unref);
  self->written = TRUE;
  return &self->memory;
}

static void
settle (GstCubeLoan *loan)
{
  gst_cube_block_clear (&loan->block);
  loan->notify (loan->data);
  g_free (loan);
}

/* On the waiter's one thread. A wait for a whole device serves every loan that had ended when it
 * began, so a fast stream of frames needs few. */
static void
settle_later (gpointer data, gpointer unused)
{
  static GstCubeDevice *awaited;
  static guint64 served;
  GstCubeLoan *loan = data;

  if (loan->exposed_on && (loan->exposed_on != awaited || loan->number > served)) {
    awaited = loan->exposed_on;
    served = ended;

    g_autoptr (GstCubeEvent) done = gst_cube_device_record (awaited, NULL);
    if (done)
      gst_cube_event_await (done, NULL);
    else
      gst_cube_device_synchronize (awaited, NULL);
  }
  settle (loan);
}

void
gst_cube_loan_end (GstCubeLoan *loan, GstCubeDevice *exposed_on)
{
  static GThreadPool *waiter;

  if (!loan->notify) {
    gst_cube_block_forget (&loan->block);
    g_free (loan);
  } else if (!exposed_on && gst_cube_block_is_idle (&loan->block)) {
    settle (loan);
  } else {
    loan->exposed_on = exposed_on;
    loan->number = ++ended;
    if (g_once_init_enter (&waiter))
      g_once_init_leave (&waiter, g_thread_pool_new (settle_later, NULL, 1, FALSE, NULL));
    g_thread_pool_push (waiter, loan, NULL);
  }
}
