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

constexpr auto no_access = D3D12_BARRIER_ACCESS_NO_ACCESS;
constexpr auto undefined_layout = D3D12_BARRIER_LAYOUT_UNDEFINED;
constexpr D3D12_BARRIER_SUBRESOURCE_RANGE all_subresources{UINT32_MAX};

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

/// What `DiscardResource` needs of a target.
struct Discard {
  D3D12_RESOURCE_STATES state;
  D3D12_BARRIER_LAYOUT layout;
  D3D12_BARRIER_SYNC sync;
};

/// Empty for what needs none.
std::optional<Discard> discard_of(const Transient& resource, uint32_t queue) {
  if (d3d12::usage_of(resource.info) & D3D12_RESOURCE_FLAG_ALLOW_DEPTH_STENCIL)
    return Discard{D3D12_RESOURCE_STATE_DEPTH_WRITE, D3D12_BARRIER_LAYOUT_DEPTH_STENCIL_WRITE,
                   D3D12_BARRIER_SYNC_DEPTH_STENCIL};
  if (!(d3d12::usage_of(resource.info) & D3D12_RESOURCE_FLAG_ALLOW_RENDER_TARGET)) return std::nullopt;
  constexpr Discard computed{D3D12_RESOURCE_STATE_UNORDERED_ACCESS, D3D12_BARRIER_LAYOUT_UNORDERED_ACCESS,
                             D3D12_BARRIER_SYNC_ALL};
  const d3d12::ImageState& first = resource.first_use.state;
  if (queue != 0 &&
      (first == d3d12::ImageState(computed.state) || first == d3d12::ImageState(computed.layout) ||
       first == d3d12::ImageState(D3D12_BARRIER_LAYOUT_COMPUTE_QUEUE_UNORDERED_ACCESS)))
    return computed;
  return Discard{D3D12_RESOURCE_STATE_RENDER_TARGET, D3D12_BARRIER_LAYOUT_RENDER_TARGET,
                 D3D12_BARRIER_SYNC_RENDER_TARGET};
}

Result<> check_list(D3D12_COMMAND_LIST_TYPE list, const d3d12::Activation::Barriers& barriers) {
  for (const D3D12_RESOURCE_BARRIER& barrier : barriers.legacy) {
    if (barrier.Type != D3D12_RESOURCE_BARRIER_TYPE_TRANSITION) continue;
    const auto states = static_cast<uint32_t>(barrier.Transition.StateBefore | barrier.Transition.StateAfter);
    PAVE_TRY(d3d12::check_state(list, states, false));
  }
  for (const D3D12_BARRIER_GROUP& group : barriers.groups) {
    if (group.Type != D3D12_BARRIER_TYPE_TEXTURE) continue;
    for (const D3D12_TEXTURE_BARRIER& barrier : std::span(group.pTextureBarriers, group.NumBarriers))
      PAVE_TRY(d3d12::check_state(list, static_cast<uint32_t>(barrier.LayoutAfter), true));
  }
  return {};
}

void record_barriers(ID3D12GraphicsCommandList* list, const d3d12::Activation::Barriers& barriers) {
  const auto& [legacy, groups] = barriers;
  if (!legacy.empty()) list->ResourceBarrier(static_cast<UINT>(legacy.size()), legacy.data());
  if (!groups.empty())
    d3d12::query<ID3D12GraphicsCommandList7>(list)->Barrier(static_cast<UINT32>(groups.size()),
                                                            groups.data());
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

Scope Native::last_use(const Transient& resource) {
  const auto writes = D3D12_BARRIER_ACCESS_RENDER_TARGET | D3D12_BARRIER_ACCESS_UNORDERED_ACCESS |
                      D3D12_BARRIER_ACCESS_DEPTH_STENCIL_WRITE | D3D12_BARRIER_ACCESS_STREAM_OUTPUT |
                      D3D12_BARRIER_ACCESS_COPY_DEST | D3D12_BARRIER_ACCESS_RESOLVE_DEST |
                      D3D12_BARRIER_ACCESS_RAYTRACING_ACCELERATION_STRUCTURE_WRITE;
  const d3d12::Use& use = resource.last_use;
  return {static_cast<uint32_t>(use.sync),
          static_cast<uint32_t>(use.access == D3D12_BARRIER_ACCESS_COMMON ? writes : use.access & writes)};
}

Result<> Native::check(const Context& context, std::span<const Transient> resources) {
  const bool enhanced = is_enhanced(resources);
  if (enhanced) PAVE_TRY(d3d12::device_of(context).check_layouts());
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
  PAVE_TRY(discards_.reserve(count, purpose));
  if (enhanced) {
    PAVE_TRY(buffers_.reserve(2 * count, purpose));
    PAVE_TRY(textures_.reserve(3 * count, purpose));
    PAVE_TRY(groups_.reserve(3 * count, purpose));
  } else {
    PAVE_TRY(barriers_.reserve(3 * count, purpose));
  }
  layout.for_each_pass([&](uint32_t pass, std::span<const uint32_t> indices) {
    const uint32_t queue = options.queues.empty() ? 0 : options.queues[pass];
    ID3D12Resource* const* const first_discard = discards_.end();
    d3d12::Activation activation;
    if (enhanced) {
      add_enhanced(activation, layout, resources, indices, queue);
    } else {
      add_legacy(activation, layout, resources, indices, queue);
    }
    activation.discards = since(first_discard, discards_);
    table.add(pass, activation);
  });
  return {};
}

// An aliasing barrier that names no outgoing resource stands for all of them. A buffer needs no more, as it
// has decayed to the common state since the frame before.
void Native::Activations::add_legacy(d3d12::Activation& activation, const AliasLayout& layout,
                                     Resources resources, std::span<const uint32_t> indices, uint32_t queue) {
  const auto transition = [&](uint32_t index, uint32_t from, uint32_t to) {
    if (from != to) barriers_.push_back(d3d12::transition(resource_of(layout.members[index]), from, to));
  };
  const auto first_state = [&](uint32_t index) { return d3d12::number_of(resources[index].first_use.state); };

  const D3D12_RESOURCE_BARRIER* start = barriers_.end();
  for (const uint32_t index : indices)
    barriers_.push_back({D3D12_RESOURCE_BARRIER_TYPE_ALIASING}).Aliasing = {
        nullptr, resource_of(layout.members[index])};
  for (const uint32_t index : indices) {
    if (!is_image(resources[index])) continue;
    const std::optional<Discard> discard = discard_of(resources[index], queue);
    transition(index, d3d12::number_of(resources[index].last_use.state),
               discard ? d3d12::number_of(discard->state) : first_state(index));
  }
  activation.before.legacy = since(std::exchange(start, barriers_.end()), barriers_);

  for (const uint32_t index : indices) {
    const std::optional<Discard> discard = discard_of(resources[index], queue);
    if (!discard) continue;
    discards_.push_back(resource_of(layout.members[index]));
    if (discard->state == D3D12_RESOURCE_STATE_UNORDERED_ACCESS) activation.is_for_compute = true;
    transition(index, d3d12::number_of(discard->state), first_state(index));
  }
  activation.after.legacy = since(start, barriers_);
}

// An image starts from the undefined layout, and discards in that barrier. Where an outgoing resource may
// have writes to flush, the specification forbids that, so a target is discarded by a command of its own.
void Native::Activations::add_enhanced(d3d12::Activation& activation, const AliasLayout& layout,
                                       Resources resources, std::span<const uint32_t> indices,
                                       uint32_t queue) {
  const auto own_discard = [&](uint32_t index) {
    return layout.members[index].follows_access ? discard_of(resources[index], queue) : std::nullopt;
  };
  const auto layout_of = [](const d3d12::Use& use) { return *std::get_if<D3D12_BARRIER_LAYOUT>(&use.state); };

  const D3D12_BARRIER_GROUP* start = groups_.end();
  end_occupants(layout, resources, layout.members[indices[0]].passes.first);
  for (const uint32_t index : indices) {
    const AliasMember& member = layout.members[index];
    const D3D12_BARRIER_SYNC before =
        member.follows_other_queue ? D3D12_BARRIER_SYNC_ALL : sync_of(member.previous_uses.stages);
    d3d12::Use use = resources[index].first_use;
    if (const std::optional<Discard> discard = own_discard(index))
      use = {discard->layout, discard->sync, d3d12::access_in(discard->layout)};
    if (is_image(resources[index])) {
      textures_.push_back(
          {before, use.sync, no_access, use.access, undefined_layout, layout_of(use), resource_of(member),
           all_subresources,
           member.follows_access ? D3D12_TEXTURE_BARRIER_FLAG_NONE : D3D12_TEXTURE_BARRIER_FLAG_DISCARD});
    } else {
      buffers_.push_back({before, use.sync, no_access, use.access, resource_of(member), 0, UINT64_MAX});
    }
  }
  close_groups();
  activation.before.groups = since(std::exchange(start, groups_.end()), groups_);

  for (const uint32_t index : indices) {
    const std::optional<Discard> discard = own_discard(index);
    if (!discard) continue;
    const d3d12::Use& use = resources[index].first_use;
    ID3D12Resource* const target = discards_.push_back(resource_of(layout.members[index]));
    if (discard->state == D3D12_RESOURCE_STATE_UNORDERED_ACCESS) activation.is_for_compute = true;
    textures_.push_back({discard->sync, use.sync, d3d12::access_in(discard->layout), use.access,
                         discard->layout, layout_of(use), target, all_subresources});
  }
  close_groups();
  activation.after.groups = since(start, groups_);
}

// Each is ended once, with its data given up and its layout left alone. It ends in the scope of its last use,
// which all that follow it wait for, in this pass or a later one. What the frame before or another queue used
// needs no ending, since the end of its `ExecuteCommandLists` has flushed it.
void Native::Activations::end_occupants(const AliasLayout& layout, Resources resources, uint32_t pass) {
  for (const uint32_t index : layout.by_first_pass) {
    const AliasMember& member = layout.members[index];
    if (member.successor == no_index || layout.members[member.successor].passes.first != pass) continue;
    // Its last uses may have been on several queues, whose stages this one may lack.
    const d3d12::Use use = member.spans_queues ? d3d12::Use{} : resources[index].last_use;
    if (is_image(resources[index])) {
      textures_.push_back({use.sync, use.sync, use.access, no_access, undefined_layout, undefined_layout,
                           resource_of(member), all_subresources});
    } else {
      buffers_.push_back({use.sync, use.sync, use.access, no_access, resource_of(member), 0, UINT64_MAX});
    }
  }
  close_groups();
}

void Native::Activations::close_groups() {
  if (const auto count = static_cast<UINT32>(buffers_.size() - grouped_buffers_))
    groups_.push_back({D3D12_BARRIER_TYPE_BUFFER, count}).pBufferBarriers = &buffers_[grouped_buffers_];
  if (const auto count = static_cast<UINT32>(textures_.size() - grouped_textures_))
    groups_.push_back({D3D12_BARRIER_TYPE_TEXTURE, count}).pTextureBarriers = &textures_[grouped_textures_];
  grouped_buffers_ = buffers_.size();
  grouped_textures_ = textures_.size();
}

void Native::Activations::swap(Activations& other) noexcept {
  table.swap(other.table);
  barriers_.swap(other.barriers_);
  discards_.swap(other.discards_);
  buffers_.swap(other.buffers_);
  textures_.swap(other.textures_);
  groups_.swap(other.groups_);
}

Result<> Native::record(const Context& /*context*/, Handle commands, const d3d12::Activation& activation) {
  auto* const list = from_handle<ID3D12GraphicsCommandList*>(commands);
  const D3D12_COMMAND_LIST_TYPE type = list->GetType();
  PAVE_TRY(check_list(type, activation.before));
  PAVE_TRY(check_list(type, activation.after));
  if (!activation.discards.empty() && type != (activation.is_for_compute ? D3D12_COMMAND_LIST_TYPE_COMPUTE
                                                                         : D3D12_COMMAND_LIST_TYPE_DIRECT)) {
    return d3d12::refusal(ErrorCode::invalid_argument,
                          "a target that starts in unordered access on a queue other than 0 is discarded on "
                          "a compute list, and any other on a direct one");
  }
  record_barriers(list, activation.before);
  for (ID3D12Resource* target : activation.discards) list->DiscardResource(target, nullptr);
  record_barriers(list, activation.after);
  return {};
}

}  // namespace pave::core
