/* The least that a CUDA program does before its first result: start-driver ORDINAL
 *
 * It starts the GPU's primary context, prints a line, and ends when its input does. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

int
main (int argc, char **argv)
{
  void *driver = dlopen ("libcuda.so.1", RTLD_NOW), *context;

  if (argc != 2 || !driver)
    return 1;

  int (*init) (unsigned) = dlsym (driver, "cuInit");
  int (*get) (int *, int) = dlsym (driver, "cuDeviceGet");
  int (*retain) (void **, int) = dlsym (driver, "cuDevicePrimaryCtxRetain");
  int device;

  if (init (0) || get (&device, (int) strtol (argv[1], NULL, 10)) || retain (&context, device))
    return 1;
  return puts ("started") < 0 || fflush (stdout) != 0 || getchar () != EOF;
}
