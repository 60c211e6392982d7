#include "library/passes.h"

namespace pave::test {
namespace {

struct NativeAction {
  D3D12_RESOURCE_STATES state;
  D3D12_BARRIER_LAYOUT layout;
  D3D12_BARRIER_SYNC sync;
  D3D12_BARRIER_ACCESS access;
};

NativeAction native_action(Role role, Action action) {
  switch (action) {
    case Action::render:
      if (role == Role::depth)
        return {D3D12_RESOURCE_STATE_DEPTH_WRITE, D3D12_BARRIER_LAYOUT_DEPTH_STENCIL_WRITE,
                D3D12_BARRIER_SYNC_DEPTH_STENCIL, D3D12_BARRIER_ACCESS_DEPTH_STENCIL_WRITE};
      return {D3D12_RESOURCE_STATE_RENDER_TARGET, D3D12_BARRIER_LAYOUT_RENDER_TARGET,
              D3D12_BARRIER_SYNC_RENDER_TARGET, D3D12_BARRIER_ACCESS_RENDER_TARGET};
    case Action::compute_write:
      return {D3D12_RESOURCE_STATE_UNORDERED_ACCESS, D3D12_BARRIER_LAYOUT_UNORDERED_ACCESS,
              D3D12_BARRIER_SYNC_COMPUTE_SHADING, D3D12_BARRIER_ACCESS_UNORDERED_ACCESS};
    case Action::copy_write:
      return {D3D12_RESOURCE_STATE_COPY_DEST, D3D12_BARRIER_LAYOUT_COPY_DEST, D3D12_BARRIER_SYNC_COPY,
              D3D12_BARRIER_ACCESS_COPY_DEST};
    case Action::pixel_read:
      return {D3D12_RESOURCE_STATE_PIXEL_SHADER_RESOURCE, D3D12_BARRIER_LAYOUT_SHADER_RESOURCE,
              D3D12_BARRIER_SYNC_PIXEL_SHADING, D3D12_BARRIER_ACCESS_SHADER_RESOURCE};
    case Action::compute_read:
      return {D3D12_RESOURCE_STATE_NON_PIXEL_SHADER_RESOURCE, D3D12_BARRIER_LAYOUT_SHADER_RESOURCE,
              D3D12_BARRIER_SYNC_COMPUTE_SHADING, D3D12_BARRIER_ACCESS_SHADER_RESOURCE};
    case Action::copy_read: break;
  }
  return {D3D12_RESOURCE_STATE_COPY_SOURCE, D3D12_BARRIER_LAYOUT_COPY_SOURCE, D3D12_BARRIER_SYNC_COPY,
          D3D12_BARRIER_ACCESS_COPY_SOURCE};
}

d3d12::Use use_of(const AliasSetting& setting, Role role, Action action) {
  const NativeAction native = native_action(role, action);
  if (!setting.enhanced_barriers) return {native.state};
  return {native.layout, native.sync, native.access};
}

D3D12_RESOURCE_DESC info_of(Form form) {
  if (form.role == Role::scratch_buffer)
    return buffer_info(uint64_t{4} * form.side * form.side, shader_writes);
  if (form.role == Role::attachment) return attachment_info(form.side, form.side);
  ImageInfo info = texture_info(form.side, form.side, form.role == Role::storage_image ? 2 : 1);
  if (form.role == Role::depth) info.Format = DXGI_FORMAT_D32_FLOAT;
  info.Flags = form.role == Role::depth ? D3D12_RESOURCE_FLAG_ALLOW_DEPTH_STENCIL : shader_writes;
  if (form.role == Role::color) info.Flags |= D3D12_RESOURCE_FLAG_ALLOW_RENDER_TARGET;
  return info;
}

ID3D12Resource* resource_of(const PassRecorder& pass) {
  return pass.role == Role::scratch_buffer ? pass.set.buffer(pass.index) : pass.set.image(pass.index);
}

void record_enhanced_barrier(const PassRecorder& pass, const NativeAction& from, const NativeAction& to) {
  ID3D12Resource* resource = resource_of(pass);
  const D3D12_BUFFER_BARRIER buffer{from.sync, to.sync, from.access, to.access, resource, 0, UINT64_MAX};
  const D3D12_TEXTURE_BARRIER texture{
      from.sync,   to.sync,   from.access, to.access,
      from.layout, to.layout, resource,    {D3D12_RESOURCE_BARRIER_ALL_SUBRESOURCES}};
  const bool is_buffer = pass.role == Role::scratch_buffer;
  D3D12_BARRIER_GROUP group{is_buffer ? D3D12_BARRIER_TYPE_BUFFER : D3D12_BARRIER_TYPE_TEXTURE, 1};
  if (is_buffer)
    group.pBufferBarriers = &buffer;
  else
    group.pTextureBarriers = &texture;
  static_cast<ID3D12GraphicsCommandList7*>(pass.commands)->Barrier(1, &group);
}

}  // namespace

std::vector<AliasSetting> alias_settings() {
  fake::Profile tier_1 = fake::discrete();
  tier_1.heap_tier = D3D12_RESOURCE_HEAP_TIER_1;
  std::vector<AliasSetting> settings = {{"legacy", {}},
                                        {"legacy_tier_1", oldest()},
                                        {"enhanced", {}, true, true},
                                        {"enhanced_tier_1", {tier_1}, true, true},
                                        {"enhanced_uma", {fake::coherent_uma()}, true, true}};
  for (AliasSetting& setting : settings) setting.setup.options.allow_aliasing = true;
  return settings;
}

api::Transient transient_of(const AliasSetting& setting, Form form, Action first, Action last) {
  return {.info = info_of(form),
          .first_use = use_of(setting, form.role, first),
          .last_use = use_of(setting, form.role, last)};
}

api::Alias alias_of(Form form, uint64_t offset) {
  return {info_of(form), offset, {.initial = D3D12_RESOURCE_STATE_UNORDERED_ACCESS}};
}

Commands begin_for_queue(fake::Device& gpu, uint32_t queue) {
  return gpu.begin(queue == 0 ? D3D12_COMMAND_LIST_TYPE_DIRECT : D3D12_COMMAND_LIST_TYPE_COMPUTE);
}

void PassRecorder::start() const {
  if (gpu.resource_info(resource_of(*this)).value().kind == fake::ResourceInfo::committed) return;
  D3D12_RESOURCE_BARRIER aliasing{D3D12_RESOURCE_BARRIER_TYPE_ALIASING};
  aliasing.Aliasing = {nullptr, resource_of(*this)};
  commands->ResourceBarrier(1, &aliasing);
}

void PassRecorder::use(Action action, uint64_t tag) const {
  const auto [state, sync, access] = use_of(setting, role, action);
  gpu.cmd_use(commands, {resource_of(*this), state, sync, access, is_write(action), tag});
}

void PassRecorder::barrier(Action from, Action to) const {
  const NativeAction before = native_action(role, from);
  const NativeAction after = native_action(role, to);
  if (setting.enhanced_barriers) return record_enhanced_barrier(*this, before, after);
  D3D12_RESOURCE_BARRIER transition{};
  transition.Transition = {resource_of(*this), D3D12_RESOURCE_BARRIER_ALL_SUBRESOURCES, before.state,
                           after.state};
  commands->ResourceBarrier(1, &transition);
}

}  // namespace pave::test
