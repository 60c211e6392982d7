// Comes ahead of pave::vma, so that VMA_ASSERT reaches the soak in every kind of build.

#pragma once

namespace pave::test::soak {

/// Fails the running test, unless it reports a host allocation that the soak has made fail.
void on_vma_assert(const char* text);

}  // namespace pave::test::soak

#define VMA_ASSERT(condition) ((condition) ? void() : ::pave::test::soak::on_vma_assert(#condition))
