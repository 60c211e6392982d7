#pragma once

#include <pave/d3d12/native.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "fake/common/breach.h"
#include "fake/d3d12/profile.h"

namespace pave::fake::d3d12 {

struct Gpu;

struct Options {
  uint64_t seed = 0;
  /// Record breaches without failing the running test.
  bool collect_breaches = false;
  /// How long a wait gives other threads to submit its signal, before it counts as a deadlock.
  std::chrono::milliseconds patience{5000};
  /// Memory holds bytes as well as tags, and costs by the bytes written. See `Device`.
  bool real_bytes = false;
  /// Live placed resources and mapped tiles may overlap. Each byte then belongs to the last placed resource
  /// to use it, and another needs a barrier or a later list, a fence on another queue, and initialising if it
  /// is a target.
  bool allow_aliasing = false;
  /// Two queues may write different bytes of one resource at once, which A11 forbids.
  bool allow_concurrent_writers = false;
};

/// A value on a timeline, to wait for or to signal.
struct Wait {
  ID3D12Fence* fence = nullptr;
  uint64_t value = 0;
};

/// Where a shader reads or writes.
struct Target {
  Target(ID3D12Resource* in, uint64_t at) : buffer(in), offset(at) {}
  Target(D3D12_GPU_VIRTUAL_ADDRESS address) : offset(address) {}

  ID3D12Resource* buffer = nullptr;
  uint64_t offset = 0;
};

/// A state of the legacy barriers, or a layout of the enhanced ones.
using State = std::variant<D3D12_RESOURCE_STATES, D3D12_BARRIER_LAYOUT>;

/// What a pass does with all of a buffer or a texture.
struct PassUse {
  ID3D12Resource* resource = nullptr;
  /// For a buffer under enhanced barriers, any layout.
  State state;
  D3D12_BARRIER_SYNC sync = D3D12_BARRIER_SYNC_ALL;
  D3D12_BARRIER_ACCESS access = D3D12_BARRIER_ACCESS_COMMON;
  /// Whether it writes the tag, or expects it.
  bool writes = false;
  uint64_t tag = 0;
};

/// A heap, or the one that a committed resource implies.
struct MemoryInfo {
  D3D12_HEAP_DESC desc{};
  /// Its segment group: 0 is local, and 1 non-local.
  uint32_t heap = 0;
  bool dedicated = false;
  D3D12_RESIDENCY_PRIORITY priority = D3D12_RESIDENCY_PRIORITY_NORMAL;
  /// One, plus each `MakeResident`, less each `Evict`.
  uint32_t residency = 1;
  std::string name;
};

struct ResourceInfo {
  enum Kind : uint8_t { placed, committed, reserved };

  Kind kind = placed;
  /// The method that created it, such as "CreatePlacedResource2".
  std::string_view created_by;
  /// As it was given, but for a mip count of 0.
  D3D12_RESOURCE_DESC desc{};
  State initial;
  std::optional<D3D12_CLEAR_VALUE> clear_value;
  std::vector<DXGI_FORMAT> castable_formats;
  /// Null and 0 unless it is placed.
  ID3D12Heap* heap = nullptr;
  uint64_t offset = 0;
  /// What `GetResourceAllocationInfo` says of it.
  uint64_t size = 0;
  uint64_t alignment = 0;
  uint32_t maps = 0;
  std::string name;
};

/// One call of `UpdateTileMappings`.
struct TileUpdate {
  /// Tiles that are consecutive in one region and in one range.
  struct Run {
    uint32_t tile = 0;
    uint32_t count = 0;
    /// Empty where they are mapped to NULL.
    std::optional<uint32_t> heap_tile;

    bool operator==(const Run&) const = default;
  };

  ID3D12Resource* resource = nullptr;
  ID3D12Heap* heap = nullptr;
  std::vector<Run> runs;
};

/// A range given to `Map` or `Unmap`. A null one is given as the whole buffer.
struct MappedRange {
  ID3D12Resource* resource = nullptr;
  uint64_t offset = 0;
  uint64_t size = 0;

  bool operator==(const MappedRange&) const = default;
};

/// A Direct3D 12 device that does only what the API promises, and reports code that relies on more. Its
/// methods mean what those of the Vulkan `fake::Device` do. A COM method that Pave has no use for is a
/// breach.
///
/// Nothing executes until a wait, `step` or `idle` makes it. A queue runs in order. Between queues, work
/// counts as ordered only through a fence, or the host having seen it finish (by a wait, a completed value,
/// `is_done` or `idle`; never by `step`). So a missing wait is a breach even where the order came out right.
///
/// Memory holds tags instead of bytes, and costs by the number of distinct ranges written. It starts as zeros
/// only in a heap that the host cannot see and that lacks `CREATE_NOT_ZEROED`, and never in a newly mapped
/// tile. With `Options::real_bytes` it holds both, and the host and the device see only what they are
/// promised:
///  - A command reads memory when it executes, not when it is recorded or submitted.
///  - Write-back memory is two copies, except on cache-coherent UMA. Only the read range of `Map` and the
///    written range of `Unmap` move bytes between them.
///  - A write by the device reaches the host once the host has seen its submission finish. Until then the
///  host
///    reads old bytes in memory of two copies, and noise in the rest.
///
/// Thread-safe, queues included.
class Device {
 public:
  explicit Device(Profile profile, const Options& options = {});
  /// Executes what is pending, so that it is checked, then reports leaked references.
  ~Device();
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;

  // What the code under test is given. None of these pointers holds a reference of its own.

  [[nodiscard]] ID3D12Device* device() const;
  /// An `IDXGIAdapter3`.
  [[nodiscard]] IUnknown* adapter() const;
  /// The families are 0 direct, 1 compute and 2 copy, and each has two queues.
  [[nodiscard]] ID3D12CommandQueue* queue(uint32_t family, uint32_t index = 0) const;
  [[nodiscard]] const Profile& profile() const;

  // The application's side. These calls are never made to fail.
  //
  // The commands stand for compute shaders with whatever transitions those need, so they take a buffer of any
  // heap and leave it in the state that they found. That may not be one for copies alone, unless it is fixed.

  /// Need not be destroyed, but any other reference to it must be released.
  [[nodiscard]] ID3D12Fence* create_timeline();
  /// Releases the application's reference.
  void destroy_timeline(ID3D12Fence* timeline);
  /// An open list, to be submitted at most once. With no type it says that it is direct, yet suits any queue.
  [[nodiscard]] ID3D12GraphicsCommandList* begin(std::optional<D3D12_COMMAND_LIST_TYPE> type = {});
  /// As bytes, a tag is its low 32 bits over and over.
  void cmd_write(ID3D12GraphicsCommandList* cmd, Target target, uint64_t size, uint64_t tag);
  /// A breach, when it executes, unless every byte holds `tag`. Tag 0 stands for zero bytes.
  void cmd_expect(ID3D12GraphicsCommandList* cmd, Target target, uint64_t size, uint64_t tag);
  /// A breach, when it executes, unless a shader would read these bytes. Needs `real_bytes`.
  void cmd_expect_bytes(ID3D12GraphicsCommandList* cmd, Target target, std::vector<std::byte> bytes);
  /// Needs no order and, from tiled tier 2 on, no mapped tiles, but leaves whatever memory is there
  /// undefined.
  void cmd_stray_write(ID3D12GraphicsCommandList* cmd, Target target, uint64_t size);
  void cmd_stray_read(ID3D12GraphicsCommandList* cmd, Target target, uint64_t size);
  /// Stands for any draw, dispatch or copy, but makes no transition and does not initialise a target.
  void cmd_use(ID3D12GraphicsCommandList* cmd, const PassUse& use);
  /// Returns every buffer that a copy has implicitly promoted to the common state.
  void cmd_barrier(ID3D12GraphicsCommandList* cmd);
  /// `Wait`, `ExecuteCommandLists` and `Signal`. `cmd` may be null, and null fences are skipped.
  Submission submit(ID3D12CommandQueue* queue, ID3D12GraphicsCommandList* cmd,
                    const std::vector<Wait>& waits = {}, const std::vector<Wait>& signals = {});

  // Time.

  /// Polls, and executes nothing.
  [[nodiscard]] bool is_done(Submission submission);
  [[nodiscard]] uint64_t value(ID3D12Fence* timeline);
  /// Executes just the work that this needs, on held queues too.
  void wait(Submission submission);
  void wait(ID3D12Fence* timeline, uint64_t value);
  /// Executes up to `count` batches that are free to run, in a seeded random order. Returns how many ran.
  /// Each `submit` is a batch, and so are the tile updates of a queue up to and with its next `Signal`.
  size_t step(size_t count = 1);
  /// Executes everything that is not on, or behind, a held queue.
  void idle();
  /// A held queue is slow, not stuck: `step` and `idle` pass it by, while a wait takes from it only what it
  /// needs and leaves it held.
  void hold(ID3D12CommandQueue* queue);
  void release(ID3D12CommandQueue* queue);
  /// The same for every queue that `CreateCommandQueue` has made or will make.
  void hold_binds();
  void release_binds();

  // Faults.

  /// Fails `count` calls that return an `HRESULT`, from the n-th on (1 is the next), without any effect. Left
  /// out are `QueryInterface`, `CheckFeatureSupport`, `GetDeviceRemovedReason` and the getters of descs.
  void fail_call(uint64_t n, HRESULT result = E_OUTOFMEMORY, uint64_t count = 1);
  void stop_failing();
  [[nodiscard]] uint64_t failures_injected() const;
  /// Drops pending work. From then on every fence reads `UINT64_MAX`, waits return at once, and creation,
  /// `Map`, `Signal` and residency calls return `DXGI_ERROR_DEVICE_REMOVED`.
  void lose_device();
  /// Changes only what is reported. The default is the segment group's size, where creation does fail.
  void set_budget(uint32_t heap, uint64_t bytes);
  /// While `refuse` holds, creation and `MakeResident` find this segment group full.
  void refuse_heap(uint32_t heap, bool refuse);
  /// Called outside the device's lock at the start of every COM method but those of `IUnknown`, and of
  /// `submit`
  /// ("ExecuteCommandLists").
  void set_hook(std::function<void(std::string_view name)> hook);

  // Inspection, which tells the host nothing about order.

  [[nodiscard]] std::vector<Breach> breaches() const;
  /// By the method's exact name, such as "CreatePlacedResource1", failed calls included.
  [[nodiscard]] uint64_t calls(std::string_view name) const;
  /// Of heaps and committed resources, evicted or not.
  [[nodiscard]] uint64_t allocated_bytes() const;
  [[nodiscard]] uint64_t allocated_bytes(uint32_t heap) const;
  /// The usage that the adapter reports.
  [[nodiscard]] uint64_t resident_bytes(uint32_t heap) const;
  /// Heaps and committed resources.
  [[nodiscard]] size_t live_memory_count() const;
  [[nodiscard]] size_t live_buffer_count() const;
  [[nodiscard]] size_t live_image_count() const;
  /// For any object of this device. No address is used twice.
  [[nodiscard]] bool is_alive(IUnknown* object) const;
  /// Of a heap, or of the memory behind a placed or committed resource. Empty unless that is alive.
  [[nodiscard]] std::optional<MemoryInfo> memory_info(ID3D12Pageable* memory) const;
  /// Every live heap and committed resource, oldest first.
  [[nodiscard]] std::vector<MemoryInfo> memories() const;
  /// Empty unless the resource is alive.
  [[nodiscard]] std::optional<ResourceInfo> resource_info(ID3D12Resource* resource) const;
  /// The live queues that `CreateCommandQueue` has made.
  [[nodiscard]] std::vector<ID3D12CommandQueue*> created_queues() const;
  /// The last range that was not empty, of `Unmap` and of `Map`.
  [[nodiscard]] std::vector<MappedRange> last_flush() const;
  [[nodiscard]] std::vector<MappedRange> last_invalidate() const;
  /// By the commands recorded so far.
  [[nodiscard]] D3D12_RESOURCE_STATES buffer_state(ID3D12GraphicsCommandList* cmd,
                                                   ID3D12Resource* buffer) const;
  /// By the commands executed so far.
  [[nodiscard]] State image_state(ID3D12Resource* image, uint32_t mip = 0, uint32_t layer = 0,
                                  uint32_t plane = 0) const;
  /// Likewise, and tightly packed. Needs `real_bytes`.
  [[nodiscard]] std::vector<std::byte> image_bytes(ID3D12Resource* image, uint32_t mip = 0,
                                                   uint32_t layer = 0, uint32_t plane = 0) const;
  /// By the tile updates executed so far.
  [[nodiscard]] bool is_bound(ID3D12Resource* buffer, uint64_t offset) const;
  [[nodiscard]] std::optional<MemoryInfo> memory_at(ID3D12Resource* buffer, uint64_t offset) const;
  /// Batches of tile updates submitted but not executed.
  [[nodiscard]] size_t pending_binds() const;
  /// The runs of every `UpdateTileMappings` so far.
  [[nodiscard]] uint64_t bind_ranges() const;
  [[nodiscard]] std::vector<TileUpdate> tile_updates() const;

 private:
  std::unique_ptr<Gpu> gpu_;
};

}  // namespace pave::fake::d3d12
