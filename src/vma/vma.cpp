// The source of the target pave::vma, which is compiled in the target that links it.
#include <pave/vma/implementation.h>
