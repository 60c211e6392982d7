// The state behind a Device, and the checks that every part of it shares.

#pragma once

#include <array>
#include <unordered_map>
#include <utility>

#include "fake/common/machine.h"
#include "fake/d3d12/objects.h"

namespace pave::fake::d3d12 {

/// What an invalid call returns, after its breach and without any effect.
constexpr HRESULT refused = E_INVALIDARG;

/// A memory segment group.
struct Segment {
  uint64_t size = 0;
  uint64_t budget = size;
  uint64_t allocated = 0;
  uint64_t resident = 0;
  bool refuses = false;

  [[nodiscard]] bool has_room(uint64_t bytes) const {
    return bytes == 0 || (!refuses && fits(resident, bytes, size));
  }
};

struct Gpu : Machine {
  Gpu(Profile device_profile, const Options& device_options)
      : Machine(device_profile.id, device_options),
        profile(std::move(device_profile)),
        options(device_options),
        segments{{{profile.local_bytes}, {profile.non_local_bytes}}} {}

  /// The object lasts as long as the device.
  template <class T>
  T& create() {
    const auto object = std::make_shared<T>();
    objects_.push_back(object);
    object->kind = T::noun;
    object->number = ++counts_[T::noun];
    object->gpu = this;
    object->object = object.get();
    if constexpr (std::derived_from<T, IUnknown>) {
      object->handle = object.get();
      identities.push_back(object.get());
      handles_.emplace(object->handle, object.get());
    }
    return *object;
  }

  /// Null unless the object is of this device.
  [[nodiscard]] Identity* identify(const IUnknown* handle) const {
    const auto found = handles_.find(handle);
    return found == handles_.end() ? nullptr : found->second;
  }

  /// Null unless it is also a `T`.
  template <class T>
  [[nodiscard]] T* look_up(const IUnknown* handle) const {
    Identity* identity = identify(handle);
    return identity && identity->object->kind == T::noun ? static_cast<T*>(identity) : nullptr;
  }

  /// Null, and a breach, unless it also has a reference.
  template <class T>
  T* find(const IUnknown* handle) {
    T* object = look_up<T>(handle);
    if (!object) report("handle", "a pointer is null, or to no {} of this device", {T::noun});
    return object && check_referenced(*object) ? object : nullptr;
  }

  bool check_referenced(const Identity& identity) {
    return require(identity.references > 0, "lifetime", "{} is used after its last Release",
                   *identity.object);
  }

  void check_idle(const Object& object) {
    require(is_idle(object), "lifetime",
            "{} is released before the host has seen the work that names it finish", object);
  }

  bool require_feature(bool is_supported, std::string_view what) {
    return require(is_supported, "feature", "{} is used on a device without it", what);
  }

  /// Counts a call that can fail, and says how it does.
  HRESULT fault() { return lost ? DXGI_ERROR_DEVICE_REMOVED : faults.next(); }

  /// No address is given out twice, so a stale one finds nothing.
  D3D12_GPU_VIRTUAL_ADDRESS take_addresses(uint64_t bytes) {
    return std::exchange(next_address_, next_address_ + round_up(bytes + 1, multisampled_alignment));
  }

  // Constant once the `Device` is constructed.
  const Profile profile;
  const Options options;
  ID3D12Device* device = nullptr;
  IUnknown* adapter = nullptr;

  // Guarded by the lock.
  std::vector<Identity*> identities;
  std::vector<Heap*> heaps;
  std::vector<Queue*> queues;  ///< The application's come first.
  std::array<Segment, 2> segments;
  std::multimap<D3D12_GPU_VIRTUAL_ADDRESS, Resource*> live_buffers;
  size_t live_textures = 0;
  uint64_t reserved_bytes = 0;
  bool holds_binds = false;

  std::vector<TileUpdate> tile_updates;
  std::vector<MappedRange> last_flush;
  std::vector<MappedRange> last_invalidate;

 private:
  std::vector<std::shared_ptr<void>> objects_;
  std::unordered_map<const IUnknown*, Identity*> handles_;
  std::map<std::string_view, size_t> counts_;
  D3D12_GPU_VIRTUAL_ADDRESS next_address_ = uint64_t{1} << 32;
};

using Call = BasicCall<Gpu>;

}  // namespace pave::fake::d3d12
