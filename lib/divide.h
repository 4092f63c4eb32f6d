#pragma once

#include <glib.h>

static inline guint64
divide_up (guint64 count, guint64 size)
{
  return (count + size - 1) / size;
}
