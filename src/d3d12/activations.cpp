// The barriers that hand memory from one resource of a transient set to the next.

#include "d3d12/aliasing.h"
#include "d3d12/backend.h"
#include "d3d12/errors.h"
#include "d3d12/states.h"

namespace pave::core {
namespace {

using Native = Aliasing<d3d12::Api>;
using d3d12::is_layout;
using d3d12::Transient;

bool is_image(const Transient& resource) {
  return resource.info.Dimension != D3D12_RESOURCE_DIMENSION_BUFFER;
}

ID3D12Resource* resource_of(const AliasMember& member) {
  return from_handle<ID3D12Resource*>(member.object.handle);
}

/// Whether the set has enhanced barriers. Its images say, and only without any do its buffers.
bool is_enhanced(std::span<const Transient> resources) {
  bool has_layouts = false;
  for (const Transient& resource : resources) {
    if (resource.persistent) continue;
    if (is_image(resource)) return is_layout(resource.first_use.state);
    has_layouts = has_layouts || is_layout(resource.first_use.state);
  }
  return has_layouts;
}

Result<> check_transient(const Transient& resource, bool enhanced) {
  const d3d12::Use& first = resource.first_use;
  const d3d12::Use& last = resource.last_use;
  if (is_image(resource) && (is_layout(first.state) != enhanced || (!enhanced && is_layout(last.state))))
    return Error(ErrorCode::invalid_argument, "the images of a set have only states, or only layouts");
  if (!enhanced) return {};
  if (is_image(resource) && first.state == d3d12::ImageState(D3D12_BARRIER_LAYOUT_UNDEFINED))
    return Error(ErrorCode::invalid_argument, "a transient image needs the layout of its first pass");
  const auto is_none = [](const d3d12::Use& use) {
    return use.sync == D3D12_BARRIER_SYNC_NONE || use.access == D3D12_BARRIER_ACCESS_NO_ACCESS;
  };
  if (is_none(first) || is_none(last))
    return Error(ErrorCode::invalid_argument, "a use needs some sync and some access");
  return {};
}

/// The state in which a target can be discarded. Empty for what needs no discard.
std::optional<uint32_t> discard_state(const Transient& resource, uint32_t queue) {
  if (resource.info.Flags & D3D12_RESOURCE_FLAG_ALLOW_DEPTH_STENCIL) return D3D12_RESOURCE_STATE_DEPTH_WRITE;
  if (!(resource.info.Flags & D3D12_RESOURCE_FLAG_ALLOW_RENDER_TARGET)) return std::nullopt;
  const bool computes =
      queue != 0 && resource.first_use.state == d3d12::ImageState(D3D12_RESOURCE_STATE_UNORDERED_ACCESS);
  return computes ? D3D12_RESOURCE_STATE_UNORDERED_ACCESS : D3D12_RESOURCE_STATE_RENDER_TARGET;
}

D3D12_BARRIER_SYNC sync_of(uint32_t bits) {
  return bits & D3D12_BARRIER_SYNC_ALL ? D3D12_BARRIER_SYNC_ALL : static_cast<D3D12_BARRIER_SYNC>(bits);
}

/// What has been added to a vector since it ended at `first`.
template <class T>
std::span<const T> since(const T* first, const Vector<T>& vector) {
  return {first, vector.end()};
}

}  // namespace

Result<> Native::check(const Context& context, std::span<const Transient> resources) {
  const bool enhanced = is_enhanced(resources);
  if (enhanced && !d3d12::device_of(context).features.enhanced_barriers)
    return d3d12::refusal(ErrorCode::unsupported, "layouts need enhanced barriers, which the device lacks");
  for (size_t index = 0; index < resources.size(); ++index) {
    const Result<> valid =
        resources[index].persistent ? Result<>() : check_transient(resources[index], enhanced);
    if (!valid) return about_resource(index, valid.error());
  }
  return {};
}

Result<> Native::Activations::build(const AliasLayout& layout, Resources resources,
                                    const TransientOptions& options) {
  constexpr const char* purpose = "the barriers of a transient set";
  const size_t count = resources.size();
  const bool enhanced = is_enhanced(resources);
  PAVE_TRY(table.reserve(count));
  if (enhanced) {
    PAVE_TRY(buffers_.reserve(2 * count, purpose));
    PAVE_TRY(textures_.reserve(2 * count, purpose));
    PAVE_TRY(groups_.reserve(2 * count, purpose));
  } else {
    PAVE_TRY(barriers_.reserve(3 * count, purpose));
    PAVE_TRY(discards_.reserve(count, purpose));
  }
  layout.for_each_pass([&](uint32_t pass, std::span<const uint32_t> indices) {
    table.add(pass, enhanced ? add_enhanced(layout, resources, indices)
                             : add_legacy(layout, resources, indices,
                                          options.queues.empty() ? 0 : options.queues[pass]));
  });
  return {};
}

// An aliasing barrier that names no outgoing resource stands for all of them. A buffer needs no more, as it
// has decayed to the common state since the frame before.
d3d12::Activation Native::Activations::add_legacy(const AliasLayout& layout, Resources resources,
                                                  std::span<const uint32_t> indices, uint32_t queue) {
  const auto transition = [&](uint32_t index, uint32_t from, uint32_t to) {
    if (from != to) barriers_.push_back(d3d12::transition(resource_of(layout.members[index]), from, to));
  };
  const auto first_state = [&](uint32_t index) { return d3d12::number_of(resources[index].first_use.state); };

  const D3D12_RESOURCE_BARRIER* const start = barriers_.end();
  ID3D12Resource* const* const first_discard = discards_.end();
  for (const uint32_t index : indices)
    barriers_.push_back({D3D12_RESOURCE_BARRIER_TYPE_ALIASING}).Aliasing = {
        nullptr, resource_of(layout.members[index])};
  for (const uint32_t index : indices) {
    if (!is_image(resources[index])) continue;
    transition(index, d3d12::number_of(resources[index].last_use.state),
               discard_state(resources[index], queue).value_or(first_state(index)));
  }
  const std::span before = since(start, barriers_);

  for (const uint32_t index : indices) {
    const std::optional<uint32_t> discarded_in = discard_state(resources[index], queue);
    if (!discarded_in) continue;
    discards_.push_back(resource_of(layout.members[index]));
    transition(index, *discarded_in, first_state(index));
  }
  return {before, since(first_discard, discards_), since(start + before.size(), barriers_)};
}

// Each outgoing resource is ended once, with its data given up and its layout left alone, so that the
// incoming ones may discard in their own barriers. It ends in the scope of its last use, which each of those
// waits for, in this pass or a later one. What the frame before or another queue used needs no ending, since
// the end of its `ExecuteCommandLists` has flushed it.
d3d12::Activation Native::Activations::add_enhanced(const AliasLayout& layout, Resources resources,
                                                    std::span<const uint32_t> indices) {
  constexpr auto none = D3D12_BARRIER_ACCESS_NO_ACCESS;
  constexpr auto undefined = D3D12_BARRIER_LAYOUT_UNDEFINED;
  constexpr D3D12_BARRIER_SUBRESOURCE_RANGE all{UINT32_MAX};

  const D3D12_BARRIER_GROUP* const first_group = groups_.end();
  const D3D12_BUFFER_BARRIER* buffers = buffers_.end();
  const D3D12_TEXTURE_BARRIER* textures = textures_.end();
  const auto close_groups = [&] {
    if (const auto count = static_cast<UINT32>(since(buffers, buffers_).size()))
      groups_.push_back({D3D12_BARRIER_TYPE_BUFFER, count}).pBufferBarriers =
          std::exchange(buffers, buffers_.end());
    if (const auto count = static_cast<UINT32>(since(textures, textures_).size()))
      groups_.push_back({D3D12_BARRIER_TYPE_TEXTURE, count}).pTextureBarriers =
          std::exchange(textures, textures_.end());
  };

  const uint32_t pass = layout.members[indices[0]].passes.first;
  for (const uint32_t index : layout.by_first_pass) {
    const AliasMember& member = layout.members[index];
    if (member.successor == no_index || layout.members[member.successor].passes.first != pass) continue;
    const d3d12::Use& use = resources[index].last_use;
    // Its last uses may have been on several queues, whose stages this one may lack.
    const bool is_foreign = layout.members[member.successor].follows_other_queue;
    const D3D12_BARRIER_SYNC sync = is_foreign ? D3D12_BARRIER_SYNC_ALL : use.sync;
    const D3D12_BARRIER_ACCESS access = is_foreign ? D3D12_BARRIER_ACCESS_COMMON : use.access;
    if (is_image(resources[index])) {
      textures_.push_back({sync, sync, access, none, undefined, undefined, resource_of(member), all});
    } else {
      buffers_.push_back({sync, sync, access, none, resource_of(member), 0, UINT64_MAX});
    }
  }
  close_groups();

  for (const uint32_t index : indices) {
    const AliasMember& member = layout.members[index];
    const d3d12::Use& use = resources[index].first_use;
    const D3D12_BARRIER_SYNC before =
        member.follows_other_queue ? D3D12_BARRIER_SYNC_ALL : sync_of(member.previous_uses.stages);
    if (is_image(resources[index])) {
      textures_.push_back({before, use.sync, none, use.access, undefined,
                           static_cast<D3D12_BARRIER_LAYOUT>(d3d12::number_of(use.state)),
                           resource_of(member), all, D3D12_TEXTURE_BARRIER_FLAG_DISCARD});
    } else {
      buffers_.push_back({before, use.sync, none, use.access, resource_of(member), 0, UINT64_MAX});
    }
  }
  close_groups();
  return {.groups = since(first_group, groups_)};
}

void Native::Activations::swap(Activations& other) {
  table.swap(other.table);
  barriers_.swap(other.barriers_);
  discards_.swap(other.discards_);
  buffers_.swap(other.buffers_);
  textures_.swap(other.textures_);
  groups_.swap(other.groups_);
}

void Native::record(const Context& /*context*/, Handle commands, const d3d12::Activation& activation) {
  auto* const list = from_handle<ID3D12GraphicsCommandList*>(commands);
  const auto& [before, discards, after, groups] = activation;
  if (!groups.empty())
    d3d12::query<ID3D12GraphicsCommandList7>(list)->Barrier(static_cast<UINT32>(groups.size()),
                                                            groups.data());
  if (!before.empty()) list->ResourceBarrier(static_cast<UINT>(before.size()), before.data());
  for (ID3D12Resource* target : discards) list->DiscardResource(target, nullptr);
  if (!after.empty()) list->ResourceBarrier(static_cast<UINT>(after.size()), after.data());
}

}  // namespace pave::core
