/* Entry points that a driver may lack, in the form of driver-table.h. */
#include "sharing-table.h"

/* Since CUDA 12.4. Without it, a user's kernel is trusted to take what it is given. */
ENTRY (cuFuncGetParamInfo, , (CUfunction, size_t, size_t *, size_t *) )
/* Since CUDA 12.5. Without it, the caller waits for the whole context. */
ENTRY (cuCtxRecordEvent, , (CUcontext, CUevent))
