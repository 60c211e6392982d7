#pragma once

#include <pave/result.h>
#include <pave/statistics.h>

#include <mutex>

#include "algorithms/list.h"

namespace pave::core {

class Context;
class Garbage;
class Reservation;

/// Whether a release waits for the current frame to retire.
enum class Release { after_frame, now };

/// How many frames an emptied granule or block is kept, in case it is wanted again.
inline constexpr uint64_t linger_frames = 4;

/// What a handle owns: a sparse buffer or an arena. The `Context` drives its deferred work through the hooks
/// below, but only while it is awake, so that idle resources cost a frame nothing.
class Resource {
 public:
  Resource(const Resource&) = delete;
  Resource& operator=(const Resource&) = delete;

  [[nodiscard]] Context& context() const { return context_; }
  [[nodiscard]] Statistics statistics() const;
  /// Ends all lingering.
  void trim();

 protected:
  explicit Resource(Context& context);
  ~Resource() = default;

  /// Asks for upkeep. Requires the lock.
  void wake() {
    if (!awake_) ring();
  }
  /// Refuses a call that came after the allocator's end, which no other thread may race with.
  [[nodiscard]] Result<> check_open() const { return closed_ ? Result<>(closed_error()) : Result<>(); }

  // The hooks run under the lock, and call no driver: what is to be destroyed goes into `garbage`.

  /// Lets go of what was waiting for the frames that have retired.
  virtual void retire(Garbage& garbage) = 0;
  /// Whether upkeep will have more to do.
  [[nodiscard]] virtual bool is_busy() const = 0;
  virtual void stop_lingering(Garbage& /*garbage*/) {}
  [[nodiscard]] virtual Statistics measure() const = 0;
  /// Its pages, if it is sparse.
  virtual Reservation* reservation() { return nullptr; }
  /// What to call it in a message.
  [[nodiscard]] virtual const char* noun() const = 0;

  /// Destroys its native objects and gives back its memory. It runs once, when no other thread can reach the
  /// resource, also after a failed creation.
  virtual void close() = 0;

  Context& context_;
  /// Differs between any two resources, also of different allocators, for all practical purposes.
  const uint64_t id_;
  mutable std::mutex mutex_;

 private:
  friend Context;

  void ring();
  [[nodiscard]] Error closed_error() const;

  void (*free_)(Resource*) = nullptr;
  Link<Resource> all_link_;
  Link<Resource> awake_link_;
  uint64_t dropped_in_ = 0;
  bool dropped_ = false;
  bool awake_ = false;
  bool closed_ = false;
};

}  // namespace pave::core
