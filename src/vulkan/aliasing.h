#pragma once

#include <pave/vulkan.h>

#include "memory/alias_handles.h"

namespace pave::vk {

/// Creates a resource that has no memory yet, and says what it needs.
[[nodiscard]] Result<> prepare_alias(core::Context& context, const ResourceInfo& info,
                                     core::AliasMember& member);
[[nodiscard]] Result<> bind_alias(const core::Context& context, const ResourceInfo& info,
                                  core::AliasMember& member, const core::Block& block);

}  // namespace pave::vk

template <>
struct pave::core::Aliasing<pave::vk::Api> {
  static void identify(const vk::Transient& resource, DeclarationKey& key);
  static void describe_uses(const vk::Transient& resource, DeclarationKey& key);
  static Scope last_use(const vk::Transient& resource) {
    return {resource.last_use.stages, resource.last_use.access};
  }
  static Result<> check(const Context& context, std::span<const vk::Transient> resources);

  template <class Entry>
  class Maker final : public AliasMaker {
   public:
    Maker(Context& context, std::span<const Entry> entries) : context_(context), entries_(entries) {}

    Result<> prepare(size_t index, AliasMember& member) override {
      return vk::prepare_alias(context_, entries_[index].info, member);
    }
    Result<> place(size_t index, AliasMember& member, const Block& block) override {
      return vk::bind_alias(context_, entries_[index].info, member, block);
    }

   private:
    Context& context_;
    std::span<const Entry> entries_;
  };

  struct Activations {
    explicit Activations(const Host& host) : table(host), images(host) {}
    Result<> build(const AliasLayout& layout, std::span<const vk::Transient> resources,
                   const TransientOptions& options);
    void swap(Activations& other) noexcept {
      table.swap(other.table);
      images.swap(other.images);
    }

    ActivationTable<vk::Activation> table;
    Vector<VkImageMemoryBarrier> images;
  };

  static Result<> record(const Context& context, Handle commands, const vk::Activation& activation);
};
