/* What we use of DLPack 1's ABI. Debian 12's own header stops at 0.6. */
#pragma once

#include <stdint.h>

#define DL_CPU 1
#define DL_CUDA 2

#define DL_READ_ONLY 1
#define DL_IS_COPIED 2

typedef struct {
  uint32_t major, minor;
} DLVersion;

typedef struct {
  void *data;
  int32_t device_type, device_id;
  int32_t ndim;
  uint8_t code, bits;
  uint16_t lanes;
  int64_t *shape, *strides; /* strides count samples; NULL is row-major */
  uint64_t byte_offset;
} DLTensor;

/* In a capsule named "dltensor". */
typedef struct {
  DLTensor tensor;
  void *context;
  void (*deleter) (void *self);
} DLManaged;

/* In one named "dltensor_versioned". */
typedef struct {
  DLVersion version;
  void *context;
  void (*deleter) (void *self);
  uint64_t flags;
  DLTensor tensor;
} DLVersioned;

/* In one named "dlpack_exchange_api", on an array's type. Its functions return 0, or raise. */
typedef struct {
  DLVersion version;
  void *older;
  void *allocate, *export_managed, *import_managed;
  int (*view) (void *array, DLTensor *tensor); /* may be NULL */
  int (*current_stream) (int32_t device_type, int32_t device_id, void **stream);
} DLExchange;
