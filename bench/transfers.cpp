// Moving bytes between the host and a real GPU, and how fast shaders read each type of memory.

#include <bit>
#include <cstring>

#include "reader.h"
#include "suites.h"

namespace pave::bench {
namespace {

using tool::unwrap;
using tool::vulkan::Device;

constexpr uint64_t frame_bytes = 32_MiB;
constexpr size_t frames_per_run = 32;
constexpr size_t slots = 3;  // two frames in flight, and the one being recorded
constexpr int runs = 7;

VkBufferCreateInfo buffer_info(uint64_t size) {
  return {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, nullptr, 0, size,
          VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT};
}

/// Streams 32 MiB a frame between a vector and a device buffer. By hand, that is one memcpy and one copy a
/// frame, through staging buffers that are mapped for good and made beforehand.
class Stream {
 public:
  explicit Stream(const Device& device)
      : pave_(device.create_allocator()),
        device_(unwrap(pave_.create_buffer(buffer_info(frame_bytes)))),
        up_(unwrap(pave_.create_buffer(
            buffer_info(slots * frame_bytes),
            {.intent = Intent::upload, .required = VK_MEMORY_PROPERTY_HOST_COHERENT_BIT}))),
        down_(unwrap(pave_.create_buffer(
            buffer_info(slots * frame_bytes),
            {.intent = Intent::readback, .required = VK_MEMORY_PROPERTY_HOST_COHERENT_BIT}))),
        source_(frame_bytes, std::byte{42}),
        target_(frame_bytes),
        frames_(device) {}

  double upload_with_pave() {
    return time([&](VkCommandBuffer cmd, size_t) { unwrap(pave_.upload(cmd, device_, 0, source_)); },
                [](size_t) {});
  }

  double upload_by_hand() {
    return time(
        [&](VkCommandBuffer cmd, size_t slot) {
          std::memcpy(up_.data() + slot * frame_bytes, source_.data(), frame_bytes);
          copy(cmd, up_, slot * frame_bytes, device_, 0);
        },
        [](size_t) {});
  }

  double readback_with_pave() {
    vk::Transfer tickets[slots];
    return check(time([&](VkCommandBuffer cmd,
                          size_t slot) { tickets[slot] = unwrap(pave_.readback(cmd, device_, 0, target_)); },
                      [&](size_t slot) {
                        if (!unwrap(tickets[slot].poll()))
                          throw std::runtime_error("a readback was not ready with its frame");
                      }));
  }

  double readback_by_hand() {
    return check(time(
        [&](VkCommandBuffer cmd, size_t slot) { copy(cmd, device_, 0, down_, slot * frame_bytes); },
        [&](size_t slot) { std::memcpy(target_.data(), down_.data() + slot * frame_bytes, frame_bytes); }));
  }

 private:
  static void copy(VkCommandBuffer cmd, const vk::Buffer& from, uint64_t from_offset, const vk::Buffer& to,
                   uint64_t to_offset) {
    const VkBufferCopy region{from_offset, to_offset, frame_bytes};
    tool::vulkan::full_barrier(cmd);
    vkCmdCopyBuffer(cmd, from.buffer(), to.buffer(), 1, &region);
  }

  /// In bytes a second, once a few frames have gone by untimed. `collect` gets each slot when its frame has
  /// completed.
  double time(const std::function<void(VkCommandBuffer, size_t)>& record,
              const std::function<void(size_t)>& collect) {
    constexpr size_t untimed = 8;
    Clock::time_point start;
    for (size_t frame = 0; frame < untimed + frames_per_run; ++frame) {
      if (frame == untimed) start = Clock::now();
      VkCommandBuffer cmd = frames_.begin();
      if (frame >= 2) collect((frame - 2) % slots);
      record(cmd, frame % slots);
      frames_.submit(unwrap(pave_.advance(frames_.point())));
    }
    const double elapsed = nanoseconds_since(start);
    frames_.wait(frames_.point());
    return 1e9 * frame_bytes * frames_per_run / elapsed;
  }

  double check(double figure) {
    if (target_ != source_) throw std::runtime_error("a readback gave wrong bytes");
    std::ranges::fill(target_, std::byte{0});
    return figure;
  }

  vk::Allocator pave_;
  vk::Buffer device_, up_, down_;
  std::vector<std::byte> source_, target_;
  tool::vulkan::FrameLoop frames_;
};

void add_streams(const Device& device, Report& report) {
  Stream stream(device);
  std::vector<double> up, up_by_hand, down, down_by_hand;
  for (int run = 0; run < runs; ++run) {
    up.push_back(stream.upload_with_pave());
    up_by_hand.push_back(stream.upload_by_hand());
    down.push_back(stream.readback_with_pave());
    down_by_hand.push_back(stream.readback_by_hand());
  }
  report.add({"Upload, 32 MiB a frame", Unit::bytes_per_second, median(up), median(up_by_hand), "by hand",
              Target::at_least(0.9)});
  report.add({"Readback, 32 MiB a frame", Unit::bytes_per_second, median(down), median(down_by_hand),
              "by hand", Target::at_least(0.9)});
}

/// Reads a buffer too large for the GPU's caches, or half of the heap where that is small.
void add_types(const Device& device, Report& report) {
  VkPhysicalDeviceMemoryProperties memory;
  vkGetPhysicalDeviceMemoryProperties(device.adapter().handle, &memory);
  vk::Allocator pave = device.create_allocator();
  Reader reader(device, pave);
  for (uint32_t type = 0; type < memory.memoryTypeCount; ++type) {
    const uint64_t size =
        std::min(512_MiB, std::bit_floor(memory.memoryHeaps[memory.memoryTypes[type].heapIndex].size / 2));
    Result<vk::Buffer> buffer = pave.create_buffer(buffer_info(size), {.type_bits = 1u << type});
    if (!buffer) continue;
    reader.fill(buffer->buffer(), size);
    reader.warm_up(buffer->address(), size);
    std::vector<double> figures(runs);
    for (double& figure : figures) figure = reader.read(buffer->address(), size, 20);

    std::string intents;
    for (const Intent intent : {Intent::device, Intent::upload, Intent::readback, Intent::dynamic}) {
      if (unwrap(pave.memory_type_for({.intent = intent})).type == type)
        intents += fmt::format(", {}", to_string(intent));
    }
    report.add({fmt::format("Shader reads of memory type {}{}", type, intents), Unit::bytes_per_second,
                median(figures)});
    buffer->reset_now();
  }
}

}  // namespace

void run_transfers(const Options& /*options*/, Report& report) {
  const tool::vulkan::Instance instance;
  if (instance.choose().is_cpu())
    return report.note("Transfers and the reads of each memory type are skipped: they need a real GPU.");
  const Device device(instance, instance.choose());
  add_streams(device, report);
  add_types(device, report);
}

}  // namespace pave::bench
