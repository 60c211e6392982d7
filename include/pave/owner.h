#pragma once

#include <pave/result.h>
#include <pave/statistics.h>

#include <utility>

namespace pave::core {

class Resource;

/// What the move-only handles have in common: dropping one releases its resource by the frame model.
class Owner {
 public:
  Owner(Owner&& other) noexcept : resource_(std::exchange(other.resource_, nullptr)) {}
  Owner& operator=(Owner&& other) noexcept {
    Owner old(std::move(other));
    std::swap(resource_, old.resource_);
    return *this;
  }
  ~Owner() { reset(); }

  /// False for a default-constructed, moved-from or reset handle, whose calls fail and whose queries give 0.
  explicit operator bool() const { return resource_ != nullptr; }

  /// Releases it as the destructor does: its memory goes back once the current frame has retired.
  void reset();

  /// Releases it without waiting for a frame. The GPU must have finished with it. If Pave's own binds for it
  /// are in flight, or another thread is inside `advance`, it goes in a later `advance` or `submit_binds`.
  void reset_now();

  /// Gives up what is lingering: empty blocks go at once, and the next batch unbinds empty granules.
  void trim();

  [[nodiscard]] Statistics statistics() const;
  /// For dumps. The name is copied, and may be null.
  [[nodiscard]] Result<> set_name(const char* name);
  /// For dumps and the breakdown. A pool's allocations keep their own categories.
  [[nodiscard]] Result<> set_category(Category category);

 protected:
  explicit Owner(Resource* resource = nullptr) : resource_(resource) {}
  [[nodiscard]] Resource* resource() const { return resource_; }

 private:
  Resource* resource_;
};

}  // namespace pave::core
