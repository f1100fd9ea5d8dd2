// The kernels and their launch code, as the host's compiler sees them.

#include "cuda/ctc_loss.cu"
