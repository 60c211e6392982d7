#pragma once

// What the oldest headers that Pave supports lack, declared from the specifications under names of its own,
// so that the same code is compiled and tested with any headers.

#include <pave/d3d12/native.h>

#include <cstddef>
#include <cstring>

namespace pave::d3d12 {

// GPU upload heaps: D3D12_FEATURE_D3D12_OPTIONS16.
inline constexpr auto feature_options16 = static_cast<D3D12_FEATURE>(45);
struct Options16 {
  BOOL dynamic_depth_bias;
  BOOL gpu_upload_heaps;
};

// Tight placed resource alignment: D3D12_FEATURE_D3D12_TIGHT_ALIGNMENT, whose data is the tier, and
// D3D12_RESOURCE_FLAG_USE_TIGHT_ALIGNMENT.
inline constexpr auto feature_tight_alignment = static_cast<D3D12_FEATURE>(54);
inline constexpr UINT tight_alignment_flag = 0x400;

/// That flag is outside the range of older headers' enumeration, so a desc's flags are moved as bytes.
template <class Desc>
[[nodiscard]] UINT flags_of(const Desc& desc) {
  UINT flags = 0;
  std::memcpy(&flags, &desc.Flags, sizeof flags);
  return flags;
}
template <class Desc>
void set_flags(Desc& desc, UINT flags) {
  std::memcpy(&desc.Flags, &flags, sizeof flags);
}

/// Without that flag.
template <class Desc>
[[nodiscard]] D3D12_RESOURCE_FLAGS usage_of(const Desc& desc) {
  return static_cast<D3D12_RESOURCE_FLAGS>(flags_of(desc) & ~tight_alignment_flag);
}

/// WKPDID_D3DDebugObjectName, which would otherwise need a library of GUIDs.
inline constexpr GUID debug_name_id = {
    0x429b8c22, 0x9188, 0x4b0c, {0x87, 0x42, 0xac, 0xb0, 0xbf, 0x85, 0xc2, 0x00}};

// An interface is its methods in order. Those that Pave never calls only keep their places.

/// ID3D12Device12.
struct Device12 : ID3D12Device10 {
  static constexpr GUID id = {0x5af5c532, 0x4c91, 0x4cd0, {0xb5, 0x41, 0x15, 0xa4, 0x05, 0x39, 0x5f, 0xc5}};

  virtual void STDMETHODCALLTYPE create_sampler2() = 0;
  /// In the form with which every compiler calls a COM method that returns a struct.
  virtual D3D12_RESOURCE_ALLOCATION_INFO* STDMETHODCALLTYPE get_resource_allocation_info3(
      D3D12_RESOURCE_ALLOCATION_INFO* result, UINT visible_mask, UINT count,
      const D3D12_RESOURCE_DESC1* descs, const UINT32* castable_counts,
      const DXGI_FORMAT* const* castable_formats, D3D12_RESOURCE_ALLOCATION_INFO1* each) = 0;
};

/// IDXGIAdapter3, as DirectX-Headers has no DXGI.
struct Adapter3 : IUnknown {
  static constexpr GUID id = {0x645967a4, 0x1392, 0x4310, {0xa7, 0x98, 0x80, 0x53, 0xce, 0x3e, 0x93, 0xfd}};

  struct Desc {
    char16_t description[128];
    UINT vendor, device, subsystem, revision;
    size_t dedicated_video_memory, dedicated_system_memory, shared_system_memory;
    LUID luid;
  };
  struct MemoryInfo {
    UINT64 budget, usage, available_for_reservation, reservation;
  };

  virtual void STDMETHODCALLTYPE set_private_data() = 0;
  virtual void STDMETHODCALLTYPE set_private_data_interface() = 0;
  virtual void STDMETHODCALLTYPE get_private_data() = 0;
  virtual void STDMETHODCALLTYPE get_parent() = 0;
  virtual void STDMETHODCALLTYPE enum_outputs() = 0;
  virtual HRESULT STDMETHODCALLTYPE get_desc(Desc* desc) = 0;
  virtual void STDMETHODCALLTYPE check_interface_support() = 0;
  virtual void STDMETHODCALLTYPE get_desc1() = 0;
  virtual void STDMETHODCALLTYPE get_desc2() = 0;
  virtual void STDMETHODCALLTYPE register_content_protection_event() = 0;
  virtual void STDMETHODCALLTYPE unregister_content_protection_event() = 0;
  /// The segment group is 0 for local memory, and 1 for non-local.
  virtual HRESULT STDMETHODCALLTYPE query_video_memory_info(UINT node, UINT segment_group,
                                                            MemoryInfo* info) = 0;
};

}  // namespace pave::d3d12
