#pragma once

// The library's only use of compiler extensions. These macros are not for its callers.

#if defined(__GNUC__) || defined(__clang__)
#define PAVE_ALWAYS_INLINE [[gnu::always_inline]] inline
#define PAVE_NEVER_INLINE [[gnu::noinline]]
#define PAVE_COLD [[gnu::cold]]
#define PAVE_PREFETCH(address) __builtin_prefetch(address)
#else
#define PAVE_ALWAYS_INLINE inline
#define PAVE_NEVER_INLINE
#define PAVE_COLD
#define PAVE_PREFETCH(address) static_cast<void>(address)
#endif
