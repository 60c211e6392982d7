// One-pass binning against store, count, scan and scatter, timed on the GPU.

#include <fmt/core.h>

#include <array>
#include <map>

#include "bin_count.comp.h"
#include "bin_scan.comp.h"
#include "bin_scatter.comp.h"
#include "binning/items.h"
#include "binning_append.comp.h"
#include "binning_digest.comp.h"
#include "gpu/vulkan/harness.h"
#include "gpu/vulkan/shader_module.h"
#include "measure.h"
#include "suites.h"

namespace pave::bench {
namespace {

using binning::Digest;
using binning::item_size;
using binning::Scene;
using tool::unwrap;
using tool::vulkan::check;
using tool::vulkan::Harness;
using tool::vulkan::Owned;
using Work = std::function<void(VkCommandBuffer)>;

constexpr uint32_t full_item_count = 1 << 24;
constexpr uint32_t max_kinds = 256;
constexpr int tuning_runs = 9;
constexpr int final_runs = 101;

/// How a shader is specialised; see bin_scatter.comp.
struct Shape {
  uint32_t threads = 256;
  uint32_t per_thread = 4;
  uint32_t window = 0;
  uint32_t counters_per_kind = 1;

  [[nodiscard]] uint32_t tile() const { return threads * per_thread; }
  [[nodiscard]] std::string name() const {
    std::string text = fmt::format("{} x {}", threads, per_thread);
    if (window > 0) text += fmt::format(" sorted by {}", window);
    if (counters_per_kind > 1) text += fmt::format(" with {} counters a kind", counters_per_kind);
    return text;
  }
};

/// The push constants of all bin_*.comp.
struct Arguments {
  Scene scene;
  uint64_t table = 0;
  uint64_t items = 0;
  uint64_t unsorted = 0;
  uint64_t totals = 0;
};

/// Those shaders, each specialised on its first use.
class Pipelines {
 public:
  using Constants = std::array<uint32_t, 5>;

  explicit Pipelines(const Harness& device) : device_(device), layout_(device, vkDestroyPipelineLayout) {
    const VkPushConstantRange range{VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(Arguments)};
    const VkPipelineLayoutCreateInfo info{
        VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, nullptr, 0, 0, nullptr, 1, &range};
    check(vkCreatePipelineLayout(device.handle(), &info, nullptr, layout_.out()), "vkCreatePipelineLayout");
  }

  /// Records the dispatch, with no barrier.
  void dispatch(VkCommandBuffer cmd, const tool::Shader& shader, const Constants& constants, uint32_t groups,
                const Arguments& arguments) {
    auto& pipeline = made_.try_emplace({&shader, constants}, device_, vkDestroyPipeline).first->second;
    if (!pipeline.get()) create(shader, constants, pipeline.out());
    vkCmdBindPipeline(cmd, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline.get());
    vkCmdPushConstants(cmd, layout_.get(), VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof arguments, &arguments);
    vkCmdDispatch(cmd, groups, 1, 1);
  }

 private:
  void create(const tool::Shader& shader, const Constants& constants, VkPipeline* pipeline) const {
    constexpr VkSpecializationMapEntry entries[] = {{0, 0, 4}, {1, 4, 4}, {2, 8, 4}, {3, 12, 4}, {4, 16, 4}};
    const VkSpecializationInfo specialisation{std::size(entries), entries, sizeof constants,
                                              constants.data()};
    const Owned<VkShaderModule> code = tool::vulkan::create_shader(device_, shader.spirv);
    const VkComputePipelineCreateInfo info{
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, nullptr, 0,
                  VK_SHADER_STAGE_COMPUTE_BIT, code.get(), "main", &specialisation},
        .layout = layout_.get()};
    check(vkCreateComputePipelines(device_.handle(), VK_NULL_HANDLE, 1, &info, nullptr, pipeline),
          "vkCreateComputePipelines");
  }

  const Harness& device_;
  Owned<VkPipelineLayout> layout_;
  std::map<std::pair<const tool::Shader*, Constants>, Owned<VkPipeline>> made_;
};

/// Both methods on one scene. The bins have an allocator to themselves, so that all it holds is theirs.
class Contest {
 public:
  Contest(const Harness& device, Pipelines& pipelines, const Scene& scene, uint32_t item_count,
          std::optional<Backing> backing = {})
      : device_(device),
        pipelines_(pipelines),
        item_count_(item_count),
        pave_(device.create_allocator()),
        others_(device.create_allocator()),
        bins_(unwrap(pave_.create_bins({.bin_count = scene.kind_count,
                                        .item_size = item_size,
                                        .max_items = item_count / (scene.kind_count > 16 ? 4 : 2),
                                        .usage = Harness::writable,
                                        .reach = whole,
                                        .backing = backing}))),
        unsorted_(buffer(bytes())),
        sorted_(buffer(bytes())),
        table_(buffer(uint64_t{max_kinds} * 16)),
        totals_(buffer(table_.size())),
        digests_(buffer(max_kinds * sizeof(Digest), Intent::readback)),
        append_(device, binning_append_shader),
        digest_(device, binning_digest_shader),
        queries_(device, vkDestroyQueryPool),
        frames_(device) {
    const VkQueryPoolCreateInfo info{VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO, nullptr, 0,
                                     VK_QUERY_TYPE_TIMESTAMP, 2};
    check(vkCreateQueryPool(device.handle(), &info, nullptr, queries_.out()), "vkCreateQueryPool");
    time([&](VkCommandBuffer cmd) { vkCmdFillBuffer(cmd, totals_.buffer(), 0, totals_.size(), 0); });
    change_scene(scene);
  }

  /// The first pass overflows, and the bins grow by its counts.
  void change_scene(const Scene& scene) {
    scene_ = scene;
    expected_ = binning::digests_on_cpu(scene, item_count_);
    time(one_pass({}));
  }

  /// All that a frame records for the bins: their table, the shader, and the readback of the counts.
  Work one_pass(Shape shape) {
    return between_bins_calls([this, shape](VkCommandBuffer cmd) {
      scatter(cmd, shape, {scene_, bins_.table().address, bins_.items().address});
    });
  }

  Work one_atomic_each() {
    return between_bins_calls([this](VkCommandBuffer cmd) {
      const struct {
        Scene scene;
        uint32_t by_group;
      } arguments{scene_, 0};
      append_.dispatch(cmd, item_count_ / 256, arguments, {.writes = {bins_.table(), bins_.items()}});
    });
  }

  /// Without `count`, the shader that stores the items counts them too.
  Work three_passes(Shape store, std::optional<Shape> count, Shape last) {
    return [=, this](VkCommandBuffer cmd) {
      const Arguments arguments{scene_, table_.address(), sorted_.address(), unsorted_.address(),
                                totals_.address()};
      const auto step = [&](Shape shape, bool stores, bool counts) {
        pipelines_.dispatch(cmd, bin_count_shader, {shape.threads, shape.per_thread, stores, counts},
                            item_count_ / shape.tile(), arguments);
        between_shaders(cmd);
      };
      step(store, true, !count);
      if (count) step(*count, false, true);
      pipelines_.dispatch(cmd, bin_scan_shader, {}, 1, arguments);
      between_shaders(cmd);
      scatter(cmd, last, arguments);
    };
  }

  /// Runs a frame, and returns the nanoseconds that the GPU took for `work`.
  double time(const Work& work) {
    VkCommandBuffer cmd = frames_.begin();
    vkCmdResetQueryPool(cmd, queries_.get(), 0, 2);
    Harness::barrier(cmd);
    vkCmdWriteTimestamp(cmd, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, queries_.get(), 0);
    work(cmd);
    vkCmdWriteTimestamp(cmd, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, queries_.get(), 1);
    frames_.submit(unwrap(pave_.advance(frames_.point())));
    frames_.wait(frames_.point());
    while (unwrap(bins_.next_report())) continue;

    uint64_t ticks[2];
    check(vkGetQueryPoolResults(device_.handle(), queries_.get(), 0, 2, sizeof ticks, ticks, sizeof ticks[0],
                                VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
          "vkGetQueryPoolResults");
    return static_cast<double>(ticks[1] - ticks[0]) * device_.adapter().properties.limits.timestampPeriod;
  }

  /// Each method runs once more, on cleared memory, and must then have what the CPU has.
  void verify(const Work& one, const Work& three) {
    time([&](VkCommandBuffer cmd) {
      for (uint32_t bin = 0; bin < bins_.bin_count(); ++bin)
        vkCmdFillBuffer(cmd, bins_.items().buffer, bins_.bin(bin).offset, bins_.bin(bin).size, 0);
      for (const vk::Buffer* each : {&unsorted_, &sorted_})
        vkCmdFillBuffer(cmd, each->buffer(), 0, bytes(), 0);
    });
    time(one);
    compare("one pass", bins_.table(), bins_.items());
    time(three);
    compare("three passes", {.address = table_.address()}, {.address = sorted_.address()});
  }

  [[nodiscard]] uint64_t bytes() const { return uint64_t{item_count_} * item_size; }
  [[nodiscard]] uint64_t held_bytes() const { return pave_.statistics().held_bytes; }
  [[nodiscard]] Backing backing() const { return bins_.backing(); }

 private:
  vk::Buffer buffer(uint64_t size, Intent intent = Intent::device) {
    const VkBufferUsageFlags usage = Harness::writable | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
    return unwrap(others_.create_buffer(Harness::buffer_info(size, usage), {.intent = intent}));
  }

  void scatter(VkCommandBuffer cmd, Shape shape, const Arguments& arguments) {
    const bool loads = arguments.unsorted != 0;
    pipelines_.dispatch(cmd, bin_scatter_shader,
                        {shape.threads, shape.per_thread, shape.window, loads, shape.counters_per_kind},
                        item_count_ / shape.tile(), arguments);
  }

  Work between_bins_calls(Work append) {
    return [this, append = std::move(append)](VkCommandBuffer cmd) {
      unwrap(bins_.update(cmd));
      append(cmd);
      unwrap(bins_.finish(cmd));
    };
  }

  static void between_shaders(VkCommandBuffer cmd) {
    const VkMemoryBarrier barrier{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_SHADER_WRITE_BIT,
                                  VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT};
    vkCmdPipelineBarrier(cmd, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, 0,
                         1, &barrier, 0, nullptr, 0, nullptr);
  }

  void compare(const char* method, const vk::Slice& table, const vk::Slice& items) {
    time([&](VkCommandBuffer cmd) {
      digest_.dispatch(cmd, scene_.kind_count, uint32_t{0},
                       {{table, items}, {{.address = digests_.address()}}});
    });
    std::vector<Digest> found(scene_.kind_count);
    unwrap(digests_.read(0, std::as_writable_bytes(std::span(found))));
    if (found != expected_)
      throw std::runtime_error(fmt::format("{} binned {} kinds wrongly", method, scene_.kind_count));
  }

  const Harness& device_;
  Pipelines& pipelines_;
  uint32_t item_count_;
  Scene scene_;
  std::vector<Digest> expected_;
  vk::Allocator pave_;
  vk::Allocator others_;
  vk::Bins bins_;
  vk::Buffer unsorted_, sorted_, table_, totals_, digests_;
  Harness::Kernel append_, digest_;
  Owned<VkQueryPool> queries_;
  Harness::FrameLoop frames_;
};

/// All that the device allows. A thread serves a kind, so a group has at least `max_kinds`.
std::vector<Shape> plain_shapes(const VkPhysicalDeviceLimits& limits) {
  const uint32_t most_threads =
      std::min({limits.maxComputeWorkGroupInvocations, limits.maxComputeWorkGroupSize[0], 1024U});
  std::vector<Shape> all;
  for (uint32_t threads = max_kinds; threads <= most_threads; threads *= 2) {
    for (Shape shape{threads, 1024 / threads}; shape.tile() <= 16384 && shape.per_thread <= 32;
         shape.per_thread *= 2)
      all.push_back(shape);
  }
  return all;
}

/// Each of those with every window that fits, and with every number of counters.
std::vector<Shape> scatter_shapes(const VkPhysicalDeviceLimits& limits, uint32_t kinds) {
  constexpr uint32_t other_shared_bytes = 4096;
  constexpr uint32_t most_rounds = 8;
  std::vector<Shape> all;
  for (Shape shape : plain_shapes(limits)) {
    for (; shape.counters_per_kind * kinds <= max_kinds; shape.counters_per_kind *= 4) {
      shape.window = 0;
      all.push_back(shape);
      shape.window = std::max(shape.threads, shape.tile() / most_rounds);
      for (; shape.window <= shape.tile(); shape.window *= 2) {
        if (shape.window * item_size + other_shared_bytes <= limits.maxComputeSharedMemorySize)
          all.push_back(shape);
      }
    }
  }
  return all;
}

/// The median time of each. They take turns, once the clocks have come up.
std::vector<double> race(Contest& contest, const std::vector<Work>& works, int runs) {
  // The first runs compile shaders, which leaves the GPU idle.
  for (const Work& work : works) contest.time(work);
  const Work heavy = contest.three_passes({}, {}, {});
  for (const Clock::time_point start = Clock::now(); nanoseconds_since(start) < 0.5e9;) {
    contest.time([&](VkCommandBuffer cmd) {
      for (int i = 0; i < 20; ++i) heavy(cmd), Harness::barrier(cmd);
    });
  }
  std::vector<std::vector<double>> times(works.size());
  for (int run = 0; run < runs; ++run) {
    for (size_t i = 0; i < works.size(); ++i) times[i].push_back(contest.time(works[i]));
  }
  std::vector<double> medians(works.size());
  std::ranges::transform(times, medians.begin(), median);
  return medians;
}

Shape fastest(Contest& contest, const std::vector<Shape>& all, const std::function<Work(Shape)>& work_of) {
  std::vector<Work> works(all.size());
  std::ranges::transform(all, works.begin(), work_of);
  const std::vector<double> times = race(contest, works, tuning_runs);
  return all[static_cast<size_t>(std::ranges::min_element(times) - times.begin())];
}

/// After long enough for a lull, a repack, and the way of their memory back to the driver.
void add_held(Contest& contest, const Work& pass, const std::string& workload, uint32_t kinds,
              Report& report) {
  for (uint32_t i = 0; i < 3 * vk::BinsDesc{}.lull_passes; ++i) contest.time(pass);
  const uint64_t limit = contest.bytes() + contest.bytes() / 4 + kinds * 128_KiB;
  report.add({workload, Unit::bytes, static_cast<double>(contest.held_bytes()), static_cast<double>(limit),
              "limit", Target::at_most(1)});
}

void add_rows(const Harness& device, Pipelines& pipelines, Scene scene, double target, Report& report) {
  const VkPhysicalDeviceLimits& limits = device.adapter().properties.limits;
  const std::vector<Shape> plain = plain_shapes(limits);
  const std::vector<Shape> all = scatter_shapes(limits, scene.kind_count);
  const uint32_t kinds = scene.kind_count;
  Contest contest(device, pipelines, scene, full_item_count);

  const Shape append = fastest(contest, all, [&](Shape shape) { return contest.one_pass(shape); });
  const Shape scatter =
      fastest(contest, all, [&](Shape shape) { return contest.three_passes({}, {}, shape); });
  const Shape fused =
      fastest(contest, plain, [&](Shape shape) { return contest.three_passes(shape, {}, scatter); });
  const Shape count =
      fastest(contest, plain, [&](Shape shape) { return contest.three_passes({}, shape, scatter); });
  const Shape store =
      fastest(contest, plain, [&](Shape shape) { return contest.three_passes(shape, count, scatter); });

  const Work one = contest.one_pass(append);
  const Work apart = contest.three_passes(store, count, scatter);
  const Work together = contest.three_passes(fused, {}, scatter);
  const std::vector<double> times = race(contest, {one, apart, together}, final_runs);
  // That way takes one group more than every device allows in a dispatch.
  const bool runs_simple = limits.maxComputeWorkGroupCount[0] >= full_item_count / 256;
  const double simple = runs_simple ? race(contest, {contest.one_atomic_each()}, tuning_runs)[0] : 0;
  Contest relocating(device, pipelines, scene, full_item_count, Backing::relocating);
  const double in_plain = race(relocating, {relocating.one_pass(append)}, final_runs)[0];
  relocating.verify(relocating.one_pass(append), relocating.three_passes(fused, {}, scatter));
  contest.verify(one, apart);
  contest.verify(runs_simple ? contest.one_atomic_each() : one, together);

  report.add({fmt::format("Binning 16M items, {} kinds", kinds), Unit::nanoseconds, times[0], times[1],
              "three passes", Target::times_less(target)});
  report.add({"The same, against counting while storing", Unit::nanoseconds, times[0], times[2], "two passes",
              Target::times_less(target)});
  if (runs_simple)
    report.add(
        {"The same with an atomic add for each item", Unit::nanoseconds, simple, times[0], "by group"});
  report.add(
      {"The same in a plain buffer", Unit::nanoseconds, in_plain, times[0], to_string(contest.backing())});
  add_held(contest, one, fmt::format("Binning, {} kinds: held", kinds), kinds, report);
  scene.shift = kinds / 2;
  contest.change_scene(scene);
  add_held(contest, one, "The same, once the skew has jumped", kinds, report);
  contest.verify(one, together);
  report.note(
      fmt::format("With {} kinds, in {} bins, the fastest threads x items were {} to append, and {} to "
                  "store, {} to count ({} for "
                  "both) and {} to scatter.",
                  kinds, to_string(contest.backing()), append.name(), store.name(), count.name(),
                  fused.name(), scatter.name()));
}

}  // namespace

void run_binning(const Options& options, Report& report) {
  const tool::vulkan::Instance instance;
  const Harness device(instance, instance.choose());
  const tool::vulkan::Adapter& adapter = device.adapter();
  Pipelines pipelines(device);
  const auto scene = [&](uint32_t kinds) {
    return Scene{kinds, 256, 0, static_cast<uint32_t>(options.seed)};
  };
  if (!adapter.properties.limits.timestampComputeAndGraphics)
    return report.note(fmt::format("Binning's rows are skipped: {} has no timestamps.", adapter.name()));
  if (!adapter.is_cpu()) {
    report.note(fmt::format("Binning ran on {}.", adapter.name()));
    add_rows(device, pipelines, scene(16), 1.8, report);
    return add_rows(device, pipelines, scene(max_kinds), 1.4, report);
  }

  for (const uint32_t kinds : {16U, max_kinds}) {
    Contest contest(device, pipelines, scene(kinds), 1 << 17);
    contest.verify(contest.one_pass({}), contest.three_passes({}, Shape{}, {}));
    const Shape sorted{256, 8, 512, max_kinds / kinds};
    contest.verify(contest.one_pass(sorted), contest.three_passes({}, {}, sorted));
  }
  report.note("Binning's rows are skipped: they need a real GPU. Both methods binned a small scene rightly.");
}

}  // namespace pave::bench
