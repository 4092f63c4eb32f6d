/* Prints the layout of the driver's types, as either NVIDIA's headers or ours declare them. With
 * NVIDIA's it compiles only if our tables agree with them, and prints each entry point's symbol. */
#include <stddef.h>
#include <stdio.h>

#ifdef NVIDIA
#include <cuda.h>
#include <nvrtc.h>

#define CONSTANT(name, value) _Static_assert(name == (value), #name);
#include "constant-table.h"

#define HAS_TYPE(function, type) \
  _Static_assert(__builtin_types_compatible_p (__typeof__ (function), type), #function);
#define ENTRY(name, result, parameters) HAS_TYPE (name, result parameters)
#include "nvrtc-table.h"
#if __has_include(<cusolverDn.h>)
#include <cusolverDn.h>

#include "algebra-table.h"
#endif
#undef ENTRY
#define ENTRY(name, suffix, parameters) HAS_TYPE (name##suffix, CUresult parameters)
#include "driver-table.h"
#undef ENTRY
#else
#include "abi.h"
#endif

#define TEXT(name) #name
#define TYPE(type) printf ("layout %s %zu %zu\n", #type, sizeof (type), _Alignof(type))
#define FIELD(type, field) printf ("layout %s.%s %zu\n", #type, #field, offsetof (type, field))

int
main (void)
{
  TYPE (CUresult);
  TYPE (CUdevice);
  TYPE (CUdeviceptr);
  TYPE (CUdevice_attribute);
  TYPE (CUmemGenericAllocationHandle);
  TYPE (CUuuid);
  TYPE (CUmemLocation);
  FIELD (CUmemLocation, id);
  TYPE (CUmemAllocationProp);
  FIELD (CUmemAllocationProp, requestedHandleTypes);
  FIELD (CUmemAllocationProp, location);
  FIELD (CUmemAllocationProp, allocFlags);
  TYPE (CUmemAccessDesc);
  FIELD (CUmemAccessDesc, flags);

/* Passed on to TEXT, the name expands to the symbol that cuda.h gives it. */
#define ENTRY(name, suffix, parameters) \
  printf ("symbol %s %s %s\n", #name, #name #suffix, TEXT (name));
#include "driver-table.h"
  return 0;
}
