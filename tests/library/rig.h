#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "library/native.h"
#include "support/counting_host.h"
#include "support/results.h"

namespace pave::test {

inline constexpr Backing all_backings[] = {Backing::sparse, Backing::fixed, Backing::relocating,
                                           Backing::blocks};

std::vector<std::byte> noise(uint64_t size, uint64_t seed = 0);
/// Whether the fake device's name for a driver call is one of this kind.
bool is(Call call, std::string_view name);

/// A fake device, an allocator on it, and a renderer that stays two frames ahead of the GPU. Any breach of
/// the API's rules, any leak, and any report that the test does not take, fails the test.
class Rig {
 public:
  using Setup = RigSetup;

  Rig() : Rig(Setup{}) {}
  explicit Rig(const Setup& setup);
  ~Rig();

  /// The command list of the current frame.
  Commands cmd();
  /// What the current frame will signal: a counter's value where the device has no timelines.
  [[nodiscard]] api::Point point() const { return {timeline, frame}; }
  /// Submits the current frame, and waits until at most one frame is in flight.
  void submit(const api::Point& ready);
  /// `advance` and `submit`.
  void end_frame(int count = 1);
  /// Ends frames until all that was released has gone back to the driver.
  void settle();
  /// Every held byte is explained, for the allocator and for each heap. No other thread may be in a call.
  void check_books() const;
  void wait_for_frame(uint64_t number);

  api::Buffer buffer(uint64_t size, const api::MemoryDesc& memory = {});
  api::Image image(const ImageInfo& info, const api::MemoryDesc& memory = {});
  api::Pool pool(const api::PoolDesc& wanted = {});
  /// These four do without safe stray access where the device does not have it.
  Result<api::SparseBuffer> create_sparse_buffer(api::SparseBufferDesc wanted);
  Result<api::Arena> create_arena(api::ArenaDesc wanted);
  api::SparseBuffer sparse_buffer(uint64_t size = 1_GiB, uint64_t granule = 0);
  api::Arena arena(Backing backing, uint64_t capacity = 256_MiB);
  /// Resizes where that is needed.
  Result<api::Slice> allocate(api::Arena& arena, uint64_t size, uint64_t alignment = 16);

  void write(const api::Slice& slice, uint64_t tag);
  void expect(const api::Slice& slice, uint64_t tag);
  void write(const api::SparseBuffer& buffer, uint64_t offset, uint64_t size, uint64_t tag);
  void expect(const api::SparseBuffer& buffer, uint64_t offset, uint64_t size, uint64_t tag);

  /// The first choice of memory type for a buffer, and whether the device finds one there.
  [[nodiscard]] uint32_t type_for(Intent intent) const;
  [[nodiscard]] bool lies_in(BufferHandle buffer, Intent intent) const;
  /// So far, failed ones included.
  [[nodiscard]] uint64_t calls(Call call) const;
  std::vector<std::string> take_reports();

  fake::Device gpu;
  CountingHost host;
  api::AllocatorDesc desc;
  api::Allocator pave;
  Queue graphics;
  Timeline timeline = {};
  uint64_t frame = 1;

 private:
  Commands cmd_ = {};
  std::vector<::pave::fake::Submission> submissions_;
  std::mutex reports_mutex_;
  std::vector<std::string> reports_;
};

}  // namespace pave::test

namespace pave {

inline void PrintTo(Backing backing, std::ostream* out) { *out << to_string(backing); }
inline void PrintTo(const ByteRange& range, std::ostream* out) {
  *out << range.size << " at " << range.offset;
}

}  // namespace pave
