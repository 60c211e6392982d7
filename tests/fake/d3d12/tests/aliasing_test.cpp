#include "fake/d3d12/tests/rig.h"

namespace pave::fake::d3d12 {
namespace {

/// One side of an enhanced barrier, or what a pass does.
struct Side {
  D3D12_BARRIER_SYNC sync = D3D12_BARRIER_SYNC_NONE;
  D3D12_BARRIER_ACCESS access = D3D12_BARRIER_ACCESS_NO_ACCESS;
  D3D12_BARRIER_LAYOUT layout = D3D12_BARRIER_LAYOUT_UNDEFINED;
};

constexpr Side rendering{D3D12_BARRIER_SYNC_RENDER_TARGET, D3D12_BARRIER_ACCESS_RENDER_TARGET,
                         D3D12_BARRIER_LAYOUT_RENDER_TARGET};
constexpr Side sampling{D3D12_BARRIER_SYNC_PIXEL_SHADING, D3D12_BARRIER_ACCESS_SHADER_RESOURCE};
constexpr Side storing{D3D12_BARRIER_SYNC_COMPUTE_SHADING, D3D12_BARRIER_ACCESS_UNORDERED_ACCESS};
constexpr auto drawn_state = D3D12_RESOURCE_STATE_RENDER_TARGET;

/// Two buffers and two render targets, all in the same 64 KiB.
class D3d12Aliases : public D3d12Rig {
 protected:
  D3d12Aliases() { reset(); }

  void reset() {
    restart(discrete(), {.allow_aliasing = true});
    memory = heap(mib);
    for (ID3D12Resource*& each : buffers)
      each = place(memory, 0, buffer_desc(256, D3D12_RESOURCE_FLAG_ALLOW_UNORDERED_ACCESS));
    for (ID3D12Resource*& each : targets)
      each = place(memory, 0, texture_desc(64, render_target), drawn_state);
  }

  /// Executes `cmd`, lists the rules broken, and starts afresh.
  std::string finish(ID3D12CommandQueue* queue = nullptr) {
    std::string rules = run(queue);
    reset();
    return rules;
  }

  void alias(ID3D12Resource* before, ID3D12Resource* after) {
    D3D12_RESOURCE_BARRIER barrier{D3D12_RESOURCE_BARRIER_TYPE_ALIASING};
    barrier.Aliasing = {before, after};
    cmd->ResourceBarrier(1, &barrier);
  }

  void write(ID3D12Resource* buffer) { gpu->cmd_write(cmd, {buffer, 0}, 256, 1); }
  void draw(ID3D12Resource* target) {
    gpu->cmd_use(cmd, {.resource = target, .state = drawn_state, .writes = true, .tag = 1});
  }

  void use(ID3D12Resource* resource, Side side) {
    gpu->cmd_use(cmd, {resource, side.layout, side.sync, side.access, side.access != sampling.access, 1});
  }

  void order(ID3D12Resource* buffer, Side from, Side to, uint64_t size = UINT64_MAX) {
    const D3D12_BUFFER_BARRIER barrier{from.sync, to.sync, from.access, to.access, buffer, 0, size};
    D3D12_BARRIER_GROUP group{D3D12_BARRIER_TYPE_BUFFER, 1};
    group.pBufferBarriers = &barrier;
    static_cast<ID3D12GraphicsCommandList7*>(cmd)->Barrier(1, &group);
  }

  void start(ID3D12Resource* target, D3D12_BARRIER_SYNC after,
             D3D12_TEXTURE_BARRIER_FLAGS flags = D3D12_TEXTURE_BARRIER_FLAG_DISCARD) {
    const D3D12_TEXTURE_BARRIER barrier{after,
                                        rendering.sync,
                                        D3D12_BARRIER_ACCESS_NO_ACCESS,
                                        rendering.access,
                                        D3D12_BARRIER_LAYOUT_UNDEFINED,
                                        rendering.layout,
                                        target,
                                        {D3D12_RESOURCE_BARRIER_ALL_SUBRESOURCES},
                                        flags};
    D3D12_BARRIER_GROUP group{D3D12_BARRIER_TYPE_TEXTURE, 1};
    group.pTextureBarriers = &barrier;
    static_cast<ID3D12GraphicsCommandList7*>(cmd)->Barrier(1, &group);
  }

  ID3D12Heap* memory = nullptr;
  ID3D12Resource* buffers[2] = {};
  ID3D12Resource* targets[2] = {};
};

TEST_F(D3d12Aliases, AnAliasingBarrierOrAnotherListComesBetween) {
  const auto with = [&](const std::function<void()>& between) {
    write(buffers[0]);
    between();
    write(buffers[1]);
    return finish();
  };
  EXPECT_EQ(with([] {}), "A2");
  EXPECT_EQ(with([&] { submit(direct); }), "");
  EXPECT_EQ(with([&] { alias(nullptr, buffers[1]); }), "");
  EXPECT_EQ(with([&] { alias(buffers[0], buffers[1]); }), "");
  EXPECT_EQ(with([&] { alias(nullptr, nullptr); }), "");
  EXPECT_EQ(with([&] { alias(targets[0], buffers[1]); }), "A2");
  EXPECT_EQ(with([&] { alias(nullptr, buffers[0]); }), "A2");
  EXPECT_EQ(with([&] { alias(nullptr, buffer()); }), "A2 usage");
}

TEST_F(D3d12Aliases, ATransitionIsAUse) {
  write(buffers[0]);
  transition(targets[0], drawn_state, copy_source);
  EXPECT_EQ(finish(), "A2");
}

TEST_F(D3d12Aliases, ATargetIsInitialisedEachTimeItReturns) {
  for (const bool discards : {true, false}) {
    cmd->DiscardResource(targets[0], nullptr);
    draw(targets[0]);
    submit(direct);
    write(buffers[0]);
    submit(direct);
    if (discards) cmd->DiscardResource(targets[0], nullptr);
    draw(targets[0]);
    EXPECT_EQ(finish(), discards ? "" : "A1");
  }
  cmd->DiscardResource(targets[0], nullptr);
  alias(nullptr, targets[0]);
  draw(targets[0]);
  EXPECT_EQ(finish(), "A1");
  start(targets[0], D3D12_BARRIER_SYNC_NONE, D3D12_TEXTURE_BARRIER_FLAG_NONE);
  use(targets[0], rendering);
  EXPECT_EQ(finish(), "A1");
}

TEST_F(D3d12Aliases, APassNeedsItsState) {
  cmd->DiscardResource(targets[0], nullptr);
  transition(targets[0], drawn_state, copy_source);
  draw(targets[0]);
  EXPECT_EQ(finish(), "state");
  gpu->cmd_use(cmd, {.resource = buffers[0], .state = copy_dest, .writes = true, .tag = 1});
  gpu->cmd_use(cmd, {.resource = buffers[0], .state = copy_source, .tag = 1});
  EXPECT_EQ(finish(), "state");
}

TEST_F(D3d12Aliases, ABufferDisturbsSmallTexturesInAllOfIts64KiB) {
  for (const uint64_t offset : {tile, tile / 2}) {
    D3D12_RESOURCE_DESC small = texture_desc(16);
    small.Alignment = D3D12_SMALL_RESOURCE_PLACEMENT_ALIGNMENT;
    ID3D12Resource* texture = place(memory, offset, small, copy_dest);
    gpu->cmd_use(cmd, {.resource = texture, .state = copy_dest, .writes = true, .tag = 1});
    submit(direct);
    write(buffers[0]);
    submit(direct);
    gpu->cmd_use(cmd, {.resource = texture, .state = copy_dest, .tag = 1});
    EXPECT_EQ(finish(), offset == tile ? "" : "O12");
  }
}

TEST_F(D3d12Aliases, AnotherQueueNeedsAFence) {
  for (const bool waits : {true, false}) {
    write(buffers[0]);
    submit(direct, {}, {{fence, 1}});
    gpu->step();
    alias(nullptr, buffers[1]);
    submit(compute, {{fence, waits ? 1U : 0U}});
    EXPECT_EQ(finish(), waits ? "" : "A10");
  }
}

TEST_F(D3d12Aliases, AnEnhancedStartWaitsForTheOldReaders) {
  const auto after = [&](D3D12_BARRIER_SYNC sync) {
    use(buffers[0], storing);
    order(buffers[0], storing, sampling);
    use(buffers[0], sampling);
    start(targets[0], sync);
    use(targets[0], rendering);
    return finish();
  };
  EXPECT_EQ(after(sampling.sync), "");
  EXPECT_EQ(after(D3D12_BARRIER_SYNC_DRAW), "");
  EXPECT_EQ(after(storing.sync), "A3");
  EXPECT_EQ(after(D3D12_BARRIER_SYNC_NONE), "A2");
}

TEST_F(D3d12Aliases, AnEnhancedStartFollowsTheEndOfTheOldWrites) {
  const auto with = [&](std::optional<D3D12_BARRIER_SYNC> ends_before) {
    use(buffers[0], storing);
    if (ends_before) order(buffers[0], storing, {*ends_before});
    start(targets[0], storing.sync);
    return finish();
  };
  EXPECT_EQ(with(rendering.sync), "");
  EXPECT_EQ(with(storing.sync), "");
  EXPECT_EQ(with(D3D12_BARRIER_SYNC_COPY), "A3");
  EXPECT_EQ(with(std::nullopt), "A3");
}

TEST_F(D3d12Aliases, WaitingForAnHeirIsWaitingForWhatItFollowed) {
  const auto at = [&](uint64_t offset, uint64_t size) {
    return place(memory, offset, buffer_desc(size, D3D12_RESOURCE_FLAG_ALLOW_UNORDERED_ACCESS));
  };
  constexpr Side copying{D3D12_BARRIER_SYNC_COPY, D3D12_BARRIER_ACCESS_COPY_DEST};
  for (const bool covers_heir : {true, false}) {
    ID3D12Resource* first = at(0, 2 * tile);
    use(first, storing);
    order(first, storing, {storing.sync});
    order(buffers[0], {storing.sync}, copying);
    use(buffers[0], copying);
    order(buffers[0], copying, {copying.sync});
    order(covers_heir ? at(0, 2 * tile) : at(tile, tile), {copying.sync}, sampling);
    EXPECT_EQ(finish(), covers_heir ? "" : "A3");
  }
}

TEST_F(D3d12Aliases, EnhancedBarriersFitTheWorkAroundThem) {
  const auto with = [&](Side from, Side to) {
    use(buffers[0], storing);
    order(buffers[0], from, to);
    use(buffers[0], sampling);
    return finish();
  };
  EXPECT_EQ(with(storing, sampling), "");
  EXPECT_EQ(with({sampling.sync, storing.access}, sampling), "barrier");
  EXPECT_EQ(with({storing.sync, sampling.access}, sampling), "barrier");
  EXPECT_EQ(with(storing, {storing.sync, sampling.access}), "barrier");
  EXPECT_EQ(with(storing, {sampling.sync}), "barrier") << "it has been ended";
  order(buffers[0], {}, sampling);
  order(buffers[0], storing, sampling);
  EXPECT_EQ(finish(), "barrier") << "the second does not contain the first";
}

TEST_F(D3d12Aliases, ABufferBarrierIsWellFormed) {
  order(buffers[0], storing, sampling, 16);
  EXPECT_EQ(finish(), "bounds");
  order(targets[0], storing, sampling);
  EXPECT_EQ(finish(), "usage");
  order(buffers[0], {D3D12_BARRIER_SYNC_COPY, storing.access}, sampling);
  EXPECT_EQ(finish(), "barrier");
  cmd = gpu->begin(D3D12_COMMAND_LIST_TYPE_COMPUTE);
  order(buffers[0], sampling, storing);
  EXPECT_EQ(finish(compute), "barrier");
}

}  // namespace
}  // namespace pave::fake::d3d12
