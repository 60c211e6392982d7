// Pave's implementation of VMA's functions, kept to this file so that the names do not clash.

#define VMA_CALL_PRE [[maybe_unused]] static
#include <pave/vma/implementation.h>

#include "vma_calls.h"

const pave::bench::VmaCalls pave::bench::pave_vma{PAVE_VMA_CALLS(PAVE_VMA_ADDRESS)};
