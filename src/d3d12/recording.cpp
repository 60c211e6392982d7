// The commands that the back end records.

#include "d3d12/backend.h"
#include "d3d12/formats.h"
#include "d3d12/states.h"

namespace pave::d3d12 {
namespace {

using core::Direction;
using core::from_handle;
using core::Handle;

/// Gathers transitions into few calls.
class Transitions {
 public:
  explicit Transitions(Handle list) : list_(from_handle<ID3D12GraphicsCommandList*>(list)) {}
  Transitions(const Transitions&) = delete;
  Transitions& operator=(const Transitions&) = delete;
  ~Transitions() { record(); }

  void add(Handle resource, uint32_t from, uint32_t to,
           UINT subresource = D3D12_RESOURCE_BARRIER_ALL_SUBRESOURCES) {
    if (resource == 0 || from == to) return;
    if (count_ == std::size(barriers_)) record();
    barriers_[count_++] = transition(from_handle<ID3D12Resource*>(resource), from, to, subresource);
  }

 private:
  void record() {
    if (count_ > 0) list_->ResourceBarrier(std::exchange(count_, 0), barriers_);
  }

  ID3D12GraphicsCommandList* list_;
  D3D12_RESOURCE_BARRIER barriers_[32];
  UINT count_ = 0;
};

/// The states that the two buffers of some copies have before and after them.
uint32_t source_state(core::Commands commands, const core::Copies& copies) {
  return copies.source_is_scratch ? uint32_t{D3D12_RESOURCE_STATE_COMMON} : commands.buffer_state;
}
uint32_t target_state(core::Commands commands, const core::Copies& copies) {
  return copies.target_is_scratch ? uint32_t{D3D12_RESOURCE_STATE_COMMON} : commands.buffer_state;
}

/// The source of some copies, or 0 if it can be read as it is.
Handle source_to_transition(core::Commands commands, const core::Copies& copies) {
  if (copies.source == 0 || (source_state(commands, copies) & D3D12_RESOURCE_STATE_COPY_SOURCE)) return 0;
  D3D12_HEAP_PROPERTIES heap{};
  D3D12_HEAP_FLAGS flags{};
  if (copies.source_is_mapped) from_handle<ID3D12Resource*>(copies.source)->GetHeapProperties(&heap, &flags);
  return has_fixed_state(heap.Type) ? 0 : copies.source;
}

UINT layer_count(const D3D12_RESOURCE_DESC& desc) {
  return desc.Dimension == D3D12_RESOURCE_DIMENSION_TEXTURE3D ? 1 : desc.DepthOrArraySize;
}

UINT subresource_of(const D3D12_RESOURCE_DESC& desc, uint32_t mip, uint32_t layer, uint32_t plane) {
  return mip + (layer + plane * layer_count(desc)) * desc.MipLevels;
}

enum class Side { before, after };

/// Takes an image from the caller's legacy state to that of its copies, or back.
void change_state(Handle commands, const core::ImageUse& use, Direction direction, Side side,
                  uint32_t callers) {
  const uint32_t copied =
      direction == Direction::to_device ? D3D12_RESOURCE_STATE_COPY_DEST : D3D12_RESOURCE_STATE_COPY_SOURCE;
  const uint32_t from = side == Side::before ? callers : copied;
  const uint32_t to = side == Side::before ? copied : callers;
  const D3D12_RESOURCE_DESC desc = desc_of(from_handle<ID3D12Resource*>(use.image));
  const core::TexelBox& first = use.texels.first;
  Transitions transitions(commands);
  if (use.texels.mip_count == desc.MipLevels && first.layers == layer_count(desc) &&
      plane_count(desc.Format) == 1)
    return transitions.add(use.image, from, to);
  for (uint32_t layer = first.layer; layer < first.layer + first.layers; ++layer) {
    for (uint32_t mip = first.mip; mip < first.mip + use.texels.mip_count; ++mip)
      transitions.add(use.image, from, to, subresource_of(desc, mip, layer, use.copied_aspect));
  }
}

/// The same for a layout, with an enhanced barrier.
void change_layout(Handle commands, const core::ImageUse& use, Direction direction, Side side,
                   uint32_t callers) {
  struct Scope {
    D3D12_BARRIER_SYNC sync;
    D3D12_BARRIER_ACCESS access;
    D3D12_BARRIER_LAYOUT layout;
  };
  const auto list = query<ID3D12GraphicsCommandList7>(from_handle<IUnknown*>(commands));
  auto* const image = from_handle<ID3D12Resource*>(use.image);
  const bool uploads = direction == Direction::to_device;
  Scope copies{D3D12_BARRIER_SYNC_COPY,
               uploads ? D3D12_BARRIER_ACCESS_COPY_DEST : D3D12_BARRIER_ACCESS_COPY_SOURCE,
               uploads ? D3D12_BARRIER_LAYOUT_COPY_DEST : D3D12_BARRIER_LAYOUT_COPY_SOURCE};
  // A copy queue knows no other layout, and nor does an image that several queues use at once.
  if (list->GetType() == D3D12_COMMAND_LIST_TYPE_COPY ||
      (flags_of(desc_of(image)) & D3D12_RESOURCE_FLAG_ALLOW_SIMULTANEOUS_ACCESS))
    copies.layout = D3D12_BARRIER_LAYOUT_COMMON;
  const auto layout = static_cast<D3D12_BARRIER_LAYOUT>(callers);
  const Scope others{D3D12_BARRIER_SYNC_ALL, access_in(layout), layout};
  // What a part or a box leaves out of a target must be initialised all the same.
  const bool discards = layout == D3D12_BARRIER_LAYOUT_UNDEFINED && use.texels.is_indivisible;

  const Scope& from = side == Side::before ? others : copies;
  const Scope& to = side == Side::before ? copies : others;
  const core::TexelBox& first = use.texels.first;
  const D3D12_TEXTURE_BARRIER barrier{
      from.sync,
      to.sync,
      from.access,
      to.access,
      from.layout,
      to.layout,
      image,
      {first.mip, use.texels.mip_count, first.layer, first.layers, use.copied_aspect, 1},
      discards ? D3D12_TEXTURE_BARRIER_FLAG_DISCARD : D3D12_TEXTURE_BARRIER_FLAG_NONE};
  D3D12_BARRIER_GROUP group{D3D12_BARRIER_TYPE_TEXTURE, 1};
  group.pTextureBarriers = &barrier;
  list->Barrier(1, &group);
}

}  // namespace

Result<> Backend::check_states(core::Commands commands, const core::ImageUse* image) const {
  const D3D12_COMMAND_LIST_TYPE list = from_handle<ID3D12CommandList*>(commands.list)->GetType();
  if (!image) return check_state(list, commands.buffer_state, false);
  PAVE_TRY(check_state(list, image->state_before, image->has_layouts));
  return check_state(list, image->state_after, image->has_layouts);
}

void Backend::record_barrier_before_copies(core::Commands commands, const core::Copies& copies) {
  Transitions transitions(commands.list);
  transitions.add(source_to_transition(commands, copies), source_state(commands, copies),
                  D3D12_RESOURCE_STATE_COPY_SOURCE);
  transitions.add(
      copies.target,
      copies.target_is_new ? uint32_t{D3D12_RESOURCE_STATE_COMMON} : target_state(commands, copies),
      D3D12_RESOURCE_STATE_COPY_DEST);
}

void Backend::record_barrier_after_copies(core::Commands commands, const core::Copies& copies) {
  Transitions transitions(commands.list);
  transitions.add(source_to_transition(commands, copies), D3D12_RESOURCE_STATE_COPY_SOURCE,
                  source_state(commands, copies));
  transitions.add(copies.target, D3D12_RESOURCE_STATE_COPY_DEST, target_state(commands, copies));
}

void Backend::record_copies(Handle commands, Handle source, Handle target,
                            std::span<const core::CopyRegion> regions) {
  for (const core::CopyRegion& region : regions) {
    from_handle<ID3D12GraphicsCommandList*>(commands)->CopyBufferRegion(
        from_handle<ID3D12Resource*>(target), region.target_offset, from_handle<ID3D12Resource*>(source),
        region.source_offset, region.size);
  }
}

// Between parts, an image rests in the common state or layout, to which it might otherwise decay unseen.
static_assert(D3D12_RESOURCE_STATE_COMMON == 0 && D3D12_BARRIER_LAYOUT_COMMON == 0);

void Backend::record_image_before_copies(Handle commands, const core::ImageUse& image, Direction direction,
                                         bool is_first) {
  (image.has_layouts ? change_layout : change_state)(commands, image, direction, Side::before,
                                                     is_first ? image.state_before : 0);
}

void Backend::record_image_after_copies(Handle commands, const core::ImageUse& image, Direction direction,
                                        bool is_last) {
  (image.has_layouts ? change_layout : change_state)(commands, image, direction, Side::after,
                                                     is_last ? image.state_after : 0);
}

void Backend::record_image_copy(Handle commands, const core::ImageUse& image, const core::TexelBox& box,
                                Handle buffer, uint64_t offset, Direction direction) {
  auto* const list = from_handle<ID3D12GraphicsCommandList*>(commands);
  D3D12_TEXTURE_COPY_LOCATION texels{from_handle<ID3D12Resource*>(image.image),
                                     D3D12_TEXTURE_COPY_TYPE_SUBRESOURCE_INDEX};
  D3D12_TEXTURE_COPY_LOCATION staged{from_handle<ID3D12Resource*>(buffer),
                                     D3D12_TEXTURE_COPY_TYPE_PLACED_FOOTPRINT};
  const D3D12_RESOURCE_DESC desc = desc_of(texels.pResource);
  const core::TexelLayout& layout = image.texels;

  // A copy covers whole blocks, also where they pass the edge of a small mip.
  const auto width = static_cast<UINT>(core::round_up(box.width, layout.block.width));
  const auto height = static_cast<UINT>(core::round_up(box.height, layout.block.height));
  const D3D12_BOX part{box.x, box.y, box.z, box.x + width, box.y + height, box.z + box.depth};
  const auto is_all = [&](uint32_t side, uint64_t largest) {
    return side == std::max<uint64_t>(largest >> box.mip, 1);
  };
  const bool is_whole = is_all(box.width, desc.Width) && is_all(box.height, desc.Height) &&
                        is_all(box.depth, desc.DepthOrArraySize / layer_count(desc));

  for (uint32_t layer = 0; layer < box.layers; ++layer) {
    texels.SubresourceIndex = subresource_of(desc, box.mip, box.layer + layer, image.copied_aspect);
    staged.PlacedFootprint = {offset + layer * layout.layer_pitch(box),
                              {plane_format(desc.Format, image.copied_aspect), width, height, box.depth,
                               static_cast<UINT>(layout.row_pitch(box))}};
    if (direction == Direction::to_device) {
      list->CopyTextureRegion(&texels, box.x, box.y, box.z, &staged, nullptr);
    } else {
      list->CopyTextureRegion(&staged, 0, 0, 0, &texels, is_whole ? nullptr : &part);
    }
  }
}

}  // namespace pave::d3d12
