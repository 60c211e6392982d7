#pragma once

#include "library/rig.h"

namespace pave::test {

inline ImageInfo with_format(ImageInfo info, DXGI_FORMAT format, D3D12_RESOURCE_FLAGS flags = {}) {
  info.Format = format;
  info.Flags |= flags;
  return info;
}

inline ImageInfo multisampled_info(uint32_t width, uint32_t height) {
  ImageInfo info = attachment_info(width, height);
  info.SampleDesc.Count = 4;
  return info;
}

constexpr D3D12_HEAP_PROPERTIES custom_heap(D3D12_CPU_PAGE_PROPERTY page, D3D12_MEMORY_POOL pool) {
  return {D3D12_HEAP_TYPE_CUSTOM, page, pool};
}

/// What the device, not Pave, knows of a resource and of the memory behind it.
inline fake::ResourceInfo seen(const Rig& rig, const api::Resource& resource) {
  return rig.gpu.resource_info(resource.resource()).value();
}
inline fake::MemoryInfo memory_of(const Rig& rig, const api::Resource& resource) {
  return rig.gpu.memory_info(resource.resource()).value();
}

/// Whether it fails as `fails` says, and with `E_INVALIDARG` both in the error and in its message.
template <class T>
testing::AssertionResult is_rejected(const Result<T>& result, ErrorCode code, const std::string& cause) {
  if (auto failed = fails(result, code, {cause, "E_INVALIDARG"}); !failed) return failed;
  if (result.error().native() == E_INVALIDARG) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "the native result is " << result.error().native();
}

}  // namespace pave::test
