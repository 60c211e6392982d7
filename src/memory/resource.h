#pragma once

#include <pave/result.h>
#include <pave/statistics.h>

#include <mutex>

#include "algorithms/host.h"
#include "algorithms/list.h"
#include "memory/lock.h"
#include "memory/survey.h"

namespace pave::core {

class Context;
class Garbage;
struct Label;
class Reservation;

/// Whether a release waits for the current frame to retire.
enum class Release { after_frame, now };

/// How many frames an emptied granule or block is kept, in case it is wanted again.
inline constexpr uint64_t linger_frames = 4;

/// What a handle owns: a sparse buffer, an arena, a ring or a pool. The `Context` drives its deferred work
/// through the hooks below, but only while it is awake, so that idle resources cost a frame nothing.
class Resource {
 public:
  Resource(const Resource&) = delete;
  Resource& operator=(const Resource&) = delete;

  [[nodiscard]] Context& context() const { return context_; }
  [[nodiscard]] Statistics statistics() const;
  /// Ends all lingering.
  void trim();
  /// Retires what the frames that were last seen complete allow, ahead of the next upkeep.
  void retire_now();
  [[nodiscard]] Result<> set_name(const char* name);
  [[nodiscard]] Result<> set_category(Category category);

  // These require the lock.

  /// Its share of the allocator's statistics, in which all that a dropped resource holds is on its way out.
  /// Frames retire without the lock, so two calls can differ: sums that must agree share one.
  [[nodiscard]] Statistics account() const;
  virtual void add_by_category(const Statistics& account, std::span<CategoryStatistics> categories) const;
  virtual void add_by_heap(const Statistics& account, std::span<HeapStatistics> heaps) const;
  virtual void survey(Survey& survey) const = 0;
  /// Of its allocations that have a name, or are watched or movable.
  virtual void for_each_label(void (* /*visit*/)(const Label& label, void* user), void* /*user*/) const {}
  /// What a dump calls it.
  [[nodiscard]] virtual const char* kind() const = 0;
  [[nodiscard]] uint64_t number() const;
  [[nodiscard]] const char* name() const { return name_; }
  [[nodiscard]] Category category() const { return category_; }

 protected:
  explicit Resource(Context& context);
  ~Resource();

  /// Gives up the lock for a scope, to call the driver. The resource stays alive meanwhile.
  class Away {
   public:
    explicit Away(Resource& resource) : resource_(resource) {
      ++resource_.away_count_;
      resource_.mutex_.unlock();
    }
    Away(const Away&) = delete;
    Away& operator=(const Away&) = delete;
    ~Away() {
      resource_.mutex_.lock();
      --resource_.away_count_;
    }

   private:
    Resource& resource_;
  };

  [[nodiscard]] const Host& context_host() const;
  /// `measure`, with the free bytes and the peak filled in. Requires the lock.
  Statistics take_stock() const;
  [[nodiscard]] bool is_dropped() const { return dropped_; }
  [[nodiscard]] bool is_closed() const { return closed_; }
  /// If it has been dropped, that counts as of this frame, in which it was still used. Requires the lock.
  void postpone_drop();
  /// For a user that goes after the allocator: frees the resource if nothing else refers to it.
  void leave_orphan(std::unique_lock<Lock>& lock);

  /// Asks for upkeep. Requires the lock.
  void wake() {
    if (!awake_) ask_for_upkeep();
  }
  /// Refuses a call that came after the allocator's end, which no other thread may race with.
  [[nodiscard]] Result<> check_open() const { return closed_ ? Result<>(closed_error()) : Result<>(); }

  // The hooks run under the lock, and call no driver under it: they go `Away`, or leave it to `garbage`.

  /// Lets go of what was waiting for the frames that have retired.
  virtual void retire(Garbage& garbage) = 0;
  /// Whether upkeep will have more to do.
  [[nodiscard]] virtual bool is_busy() const = 0;
  virtual void stop_lingering(Garbage& /*garbage*/) {}
  [[nodiscard]] virtual Statistics measure() const = 0;
  /// The allocations or cursors that refer to it, apart from its handle.
  [[nodiscard]] virtual uint64_t user_count() const { return 0; }
  /// Whether it must stay, even once it has been dropped and that has retired.
  [[nodiscard]] virtual bool is_in_use() const { return false; }
  /// Whether dropping it ahead of its users is a mistake.
  [[nodiscard]] virtual bool needs_users_gone() const { return false; }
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
  mutable Lock mutex_;

 private:
  friend Context;
  friend class Compactor;

  void ask_for_upkeep();
  [[nodiscard]] bool must_stay() const { return away_count_ > 0 || is_in_use(); }
  [[nodiscard]] Error closed_error() const;

  void (*free_)(Resource*) = nullptr;
  Link<Resource> all_link_;
  Link<Resource> awake_link_;
  char* name_ = nullptr;
  Category category_ = 0;
  mutable uint64_t peak_held_ = 0;  // memory goes back only after a look at this
  uint64_t dropped_in_ = 0;
  uint32_t away_count_ = 0;
  bool dropped_ = false;
  bool awake_ = false;
  bool emptied_ = false;  // closed under pressure, ahead of its destruction
  bool closed_ = false;   // by the allocator's end
  // Under the lock of the context's list.
  uint32_t visitors_ = 0;
  bool doomed_ = false;
};

inline Result<> check_category(Category category) {
  if (category < max_categories) [[likely]]
    return {};
  return Error(ErrorCode::invalid_argument, "there is no category {}: they run from 0 to {}", category,
               max_categories - 1);
}

inline Error empty_handle(const char* noun) {
  return {ErrorCode::invalid_argument, "{text} is empty: it was never created, or was moved from or released",
          noun};
}

}  // namespace pave::core
