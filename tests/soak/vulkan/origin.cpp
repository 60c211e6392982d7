#include <list>

#include "soak/vulkan/extras.h"

namespace pave::test::soak {
namespace {

/// Memory that is exported, imported from a host pointer, or given a priority.
class SpecialMemory : public Extra {
 public:
  SpecialMemory(Worker& worker, const api::AllocatorDesc& desc)
      : worker_(worker),
        dice_(worker.dice()),
        device_(desc.device),
        query_pointer_(reinterpret_cast<PFN_vkGetMemoryHostPointerPropertiesEXT>(
            desc.functions.vkGetInstanceProcAddr(desc.instance, "vkGetMemoryHostPointerPropertiesEXT"))) {}
  ~SpecialMemory() override {
    for (Import& import : imports_) import.buffer.reset_now();
  }

  void operate() override {
    // The pages must outlive the memory, so that is released at once.
    for (; !imports_.empty() && worker_.has_completed(imports_.front().last_use); imports_.pop_front())
      imports_.front().buffer.reset_now();

    const uint64_t kind = dice_.below(worker_.world().stage.shares_memory() ? 3 : 1);
    if (kind == 0) {
      try_out("a buffer with a priority", 0, {.priority = 1});
    } else if (kind == 1) {
      const vk::External external{.export_types = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT};
      try_out("an exported buffer", external.export_types, {.external = &external});
    } else {
      import_pages();
    }
  }

 private:
  static constexpr uint64_t size = 64_KiB;

  struct Import {
    alignas(size) std::array<std::byte, size> pages = {};
    api::Buffer buffer;
    uint64_t last_use = 0;
  };

  void import_pages() {
    constexpr auto type = VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT;
    Import& import = imports_.emplace_back();
    VkMemoryHostPointerPropertiesEXT allowed{VK_STRUCTURE_TYPE_MEMORY_HOST_POINTER_PROPERTIES_EXT, nullptr,
                                             UINT32_MAX};
    if (query_pointer_) EXPECT_EQ(query_pointer_(device_, type, import.pages.data(), &allowed), VK_SUCCESS);
    const VkImportMemoryHostPointerInfoEXT source{VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT,
                                                  nullptr, type, import.pages.data()};
    const vk::External external{.next = &source, .size = size};
    import.buffer = try_out("an imported buffer", type,
                            {.required = VK_MEMORY_PROPERTY_HOST_COHERENT_BIT,
                             .type_bits = allowed.memoryTypeBits,
                             .external = &external});
    import.last_use = worker_.list();
  }

  api::Buffer try_out(std::string_view what, VkExternalMemoryHandleTypeFlags types,
                      const api::MemoryDesc& desc) {
    const VkExternalMemoryBufferCreateInfo declared{VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO,
                                                    nullptr, types};
    BufferInfo info = buffer_info(dice_.size(size), storage);
    if (types != 0) info.pNext = &declared;
    Result<api::Buffer> buffer = worker_.world().pave.create_buffer(info, desc);
    if (!worker_.ok(buffer, "create_buffer")) return {};
    worker_.round_trip(what, *buffer, info.size);
    return std::move(*buffer);
  }

  Worker& worker_;
  Dice& dice_;
  VkDevice device_;
  PFN_vkGetMemoryHostPointerPropertiesEXT query_pointer_;  // the fake device takes any type
  std::list<Import> imports_;
};

class PlainOrigin : public Origin {
 public:
  explicit PlainOrigin(const api::AllocatorDesc& desc)
      : desc_(desc), pave_(api::Allocator::create(desc).value()) {}

  api::Allocator& allocator() override { return pave_; }
  Extras extras_for(Worker& worker) override { return vulkan_extras(worker, desc_); }

 private:
  api::AllocatorDesc desc_;
  api::Allocator pave_;
};

}  // namespace

Extras vulkan_extras(Worker& worker, const api::AllocatorDesc& desc) {
  Extras extras;
  extras.push_back(std::make_unique<SpecialMemory>(worker, desc));
  return extras;
}

std::unique_ptr<Origin> open_origin(const api::AllocatorDesc& desc, [[maybe_unused]] uint64_t seed) {
#ifdef PAVE_HAS_VMA
  if (!desc.diagnostics.list_leaks && seed % 9 != 0) return open_behind_vma(desc);
#endif
  return std::make_unique<PlainOrigin>(desc);
}

}  // namespace pave::test::soak
