#pragma once

#include "d3d12/blueprint.h"
#include "memory/alias_handles.h"

namespace pave::d3d12 {

/// Keeps each resource's blueprint from its measuring to its placing.
class BlueprintMaker : public core::AliasMaker {
 public:
  Result<> place(size_t index, core::AliasMember& member, const core::Block& block) override;

 protected:
  BlueprintMaker(core::Context& context, size_t count)
      : context_(context), count_(count), made_(context.host) {}
  ~BlueprintMaker() = default;

  Result<> measure(size_t index, const Transient& resource, core::AliasMember& member);
  Result<> measure(size_t index, const Alias& alias, core::AliasMember& member);

 private:
  struct Made {
    size_t index;
    Blueprint blueprint;
    const char* name;
  };

  Result<> measure(size_t index, const D3D12_RESOURCE_DESC& info, const ImageOptions& options,
                   const char* name, core::AliasMember& member);

  core::Context& context_;
  size_t count_;
  core::Vector<Made> made_;
};

}  // namespace pave::d3d12

template <>
struct pave::core::Aliasing<pave::d3d12::Api> {
  static void identify(const d3d12::Transient& resource, DeclarationKey& key);
  static void describe_uses(const d3d12::Transient& resource, DeclarationKey& key);
  /// Of its accesses, only the writes.
  static Scope last_use(const d3d12::Transient& resource);
  static Result<> check(const Context& context, std::span<const d3d12::Transient> resources);

  template <class Entry>
  class Maker final : public d3d12::BlueprintMaker {
   public:
    Maker(Context& context, std::span<const Entry> entries)
        : BlueprintMaker(context, entries.size()), entries_(entries) {}
    Result<> prepare(size_t index, AliasMember& member) override {
      return measure(index, entries_[index], member);
    }

   private:
    std::span<const Entry> entries_;
  };

  class Activations {
   public:
    using Resources = std::span<const d3d12::Transient>;

    explicit Activations(const Host& host)
        : table(host), barriers_(host), discards_(host), buffers_(host), textures_(host), groups_(host) {}
    Result<> build(const AliasLayout& layout, Resources resources, const TransientOptions& options);
    void swap(Activations& other) noexcept;

    ActivationTable<d3d12::Activation> table;

   private:
    void add_legacy(d3d12::Activation& activation, const AliasLayout& layout, Resources resources,
                    std::span<const uint32_t> indices, uint32_t queue);
    void add_enhanced(d3d12::Activation& activation, const AliasLayout& layout, Resources resources,
                      std::span<const uint32_t> indices, uint32_t queue);
    void end_occupants(const AliasLayout& layout, Resources resources, uint32_t pass);
    /// Makes groups of the barriers that have been added since the last call.
    void close_groups();

    Vector<D3D12_RESOURCE_BARRIER> barriers_;
    Vector<ID3D12Resource*> discards_;
    Vector<D3D12_BUFFER_BARRIER> buffers_;
    Vector<D3D12_TEXTURE_BARRIER> textures_;
    Vector<D3D12_BARRIER_GROUP> groups_;
    size_t grouped_buffers_ = 0;
    size_t grouped_textures_ = 0;
  };

  static Result<> record(const Context& context, Handle commands, const d3d12::Activation& activation);
};
