#include "library/passes.h"
#include "soak/worker.h"
#include "support/results.h"

namespace pave::test::soak {
namespace {

/// A pool whose buffers must keep their bytes while it is evicted and made resident.
class Residency : public Extra {
 public:
  explicit Residency(Worker& worker)
      : worker_(worker),
        pave_(worker.world().pave),
        dice_(worker.dice()),
        pool_(create_pool(pave_, {.block_size = 512_KiB, .priority = D3D12_RESIDENCY_PRIORITY_LOW}).value()) {
  }

  void operate() override {
    Kept& kept = kept_[dice_.below(kept_.size())];
    if (dice_.one_in(6)) {
      kept = {};
    } else if (is_evicted_) {
      if (dice_.one_in(6))
        is_evicted_ = !worker_.ok(pave_.make_resident(pool_), "make_resident");
      else
        EXPECT_TRUE(fails(create(), ErrorCode::busy));
    } else if (dice_.one_in(8)) {
      is_evicted_ = worker_.has_completed(last_use_) ? worker_.ok(pave_.evict_now(pool_), "evict_now")
                                                     : worker_.ok(pave_.evict(pool_), "evict");
    } else if (dice_.one_in(2)) {
      use(kept);
    }
  }

 private:
  struct Kept {
    api::Buffer buffer;
    Bytes contents;
  };

  Result<api::Buffer> create() {
    return pave_.create_buffer(buffer_info(dice_.size(256_KiB), storage), {.pool = &pool_});
  }

  void use(Kept& kept) {
    last_use_ = worker_.list();
    if (!kept.contents.empty()) return worker_.verify("an evictable buffer", kept.contents, kept.buffer, 0u);
    Result<api::Buffer> buffer = create();
    if (!worker_.ok(buffer, "create_buffer")) return;
    kept.buffer = std::move(*buffer);
    kept.contents = worker_.scribble(std::min(kept.buffer.size(), max_contents), kept.buffer, 0u);
  }

  Worker& worker_;
  api::Allocator& pave_;
  Dice& dice_;
  api::Pool pool_;
  std::array<Kept, 8> kept_;
  uint64_t last_use_ = 0;
  bool is_evicted_ = false;
};

/// Shared heaps, custom heaps and priorities.
class SpecialHeaps : public Extra {
 public:
  explicit SpecialHeaps(Worker& worker) : worker_(worker) {}

  void operate() override {
    Dice& dice = worker_.dice();
    const D3D12_HEAP_PROPERTIES custom{D3D12_HEAP_TYPE_CUSTOM, D3D12_CPU_PAGE_PROPERTY_WRITE_BACK,
                                       D3D12_MEMORY_POOL_L0};
    const std::pair<std::string_view, api::MemoryDesc> kinds[] = {
        {"a buffer with a priority", {.priority = D3D12_RESIDENCY_PRIORITY_HIGH}},
        {"a buffer in a custom heap", {.heap_properties = custom}},
        {"a buffer in a shared heap", {.heap_flags = D3D12_HEAP_FLAG_SHARED}}};
    const auto& [what, desc] = kinds[dice.below(worker_.world().stage.shares_memory() ? 3 : 2)];
    const uint64_t size = dice.size(256_KiB);
    const auto buffer = worker_.world().pave.create_buffer(buffer_info(size, storage), desc);
    if (worker_.ok(buffer, "create_buffer")) worker_.round_trip(what, *buffer, size);
  }

 private:
  Worker& worker_;
};

/// Images and transient targets under enhanced barriers.
class Layouts : public Extra {
 public:
  explicit Layouts(Worker& worker) : worker_(worker), pave_(worker.world().pave) {}

  void operate() override {
    const uint32_t side = 8u << worker_.dice().below(4);
    worker_.world().stage.allows_aliasing() && worker_.dice().one_in(4) ? activate_targets(side)
                                                                        : round_trip(side);
  }

 private:
  void round_trip(uint32_t side) {
    const auto image =
        pave_.create_image(texture_info(side, side), {}, {.initial = D3D12_BARRIER_LAYOUT_COPY_DEST});
    if (!worker_.ok(image, "create_image in a layout")) return;
    const api::ImageRange in =
        image->range(D3D12_BARRIER_LAYOUT_COPY_DEST, D3D12_BARRIER_LAYOUT_SHADER_RESOURCE);
    const Bytes bytes = worker_.scribble(in.size().value(), in);
    if (bytes.empty()) return;
    worker_.verify("an image in a layout", bytes,
                   image->range(D3D12_BARRIER_LAYOUT_SHADER_RESOURCE, D3D12_BARRIER_LAYOUT_COMMON));
  }

  void activate_targets(uint32_t side) {
    auto set = pave_.create_transient_set();
    if (!worker_.ok(set, "create_transient_set")) return;
    const api::Transient target =
        transient_of({.enhanced_barriers = true}, {Role::color, side}, Action::render, Action::render);
    api::Transient targets[] = {target, target};
    targets[1].passes = {1, 1};
    if (!worker_.ok(set->declare(targets), "declare with layouts")) return;
    for (const uint32_t pass : {0u, 1u}) EXPECT_OK(set->activate(worker_.commands(), pass));
  }

  Worker& worker_;
  api::Allocator& pave_;
};

class PlainOrigin : public Origin {
 public:
  explicit PlainOrigin(const api::AllocatorDesc& desc) : pave_(api::Allocator::create(desc).value()) {}

  api::Allocator& allocator() override { return pave_; }
  Extras extras_for(Worker& worker) override {
    Extras extras;
    extras.push_back(std::make_unique<Residency>(worker));
    extras.push_back(std::make_unique<SpecialHeaps>(worker));
    if (pave_.features().enhanced_barriers) extras.push_back(std::make_unique<Layouts>(worker));
    return extras;
  }

 private:
  api::Allocator pave_;
};

}  // namespace

std::unique_ptr<Origin> open_origin(const api::AllocatorDesc& desc, uint64_t /*seed*/) {
  return std::make_unique<PlainOrigin>(desc);
}

}  // namespace pave::test::soak
