#pragma once

// All that the scenarios need of an API. Each API's folder supplies the types and constants in its api.h, of
// which the include path picks one, and the functions below in its native.cpp.

#include <functional>
#include <string_view>
#include <vector>

#include "api.h"

namespace pave::test {

using BufferHandle = api::Api::Buffer;
using Timeline = api::Api::Timeline;

// Devices.

/// One device of each kind that the back end treats differently.
std::vector<fake::Profile> profiles();
/// The real devices that there are reports of.
std::vector<fake::Profile> reported_profiles();
/// One heap of this size, with readback memory that is not coherent.
fake::Profile unified(uint64_t size = 4_GiB);
/// The discrete card with this much sparse address space, a power of two.
fake::Profile with_address_space(uint64_t size);
/// `page` is one of `page_sizes`.
fake::Profile with_page_size(fake::Profile profile, uint64_t page);

bool has_sparse_buffers(const fake::Profile& profile);
/// Whether a shader may touch the pages of a sparse buffer that are not bound.
bool allows_stray_access(const fake::Profile& profile);
/// What a descriptor of constants starts at a multiple of, and the most that it covers.
uint64_t uniform_alignment(const fake::Profile& profile);
uint64_t uniform_reach(const fake::Profile& profile);

// Setting one up.

struct RigSetup {
  fake::Profile profile = fake::discrete();
  fake::Options options = {};
  /// The last word on the allocator's desc.
  std::function<void(api::AllocatorDesc&)> adjust = {};
  bool creates_allocator = true;
  /// Whether Pave can ask the driver for budgets.
  bool has_budgets = true;
  /// Two queues write different bytes of one buffer at once, which Direct3D 12 does not promise to work.
  bool has_many_writers = false;
};

/// The API at its oldest, which for Vulkan has no timelines.
RigSetup oldest();

fake::Options options_for(const RigSetup& setup);
/// Fills in the fields that only this API's desc has.
api::AllocatorDesc describe(const fake::Device& gpu, const RigSetup& setup);
bool has_timelines(const fake::Device& gpu);

// Resources.

/// `addressed` where the device has addresses, and else `storage`.
Usage usual_usage(const fake::Device& gpu);
BufferInfo buffer_info(uint64_t size, Usage usage = addressed);
/// Images of four bytes a texel: one to sample and to copy both ways, and one to render to.
ImageInfo texture_info(uint32_t width, uint32_t height, uint32_t mips = 1);
ImageInfo attachment_info(uint32_t width, uint32_t height);
/// All of an image, for its first transfer and for later ones.
api::ImageRange first_range(const api::Image& image);
api::ImageRange later_range(const api::Image& image);

/// A pool, and raw memory, that buffers can be placed in on any device.
Result<api::Pool> create_pool(api::Allocator& allocator, api::PoolDesc desc);
Result<api::Memory> allocate_raw(api::Allocator& allocator, uint64_t size, uint64_t alignment,
                                 const api::MemoryDesc& desc = {});

/// Whether the device, not Pave, finds this memory type behind the buffer.
bool lies_in_type(const fake::Device& gpu, const api::Allocator& allocator, BufferHandle buffer,
                  uint32_t type);
/// Records a copy from the start of a buffer.
void record_copy(const fake::Device& gpu, Commands commands, BufferHandle source, const api::Slice& target);
/// Records what the host needs, beside a wait, to read what the commands so far write.
void barrier_to_host(const fake::Device& gpu, Commands commands);

// Driver calls.

enum class Call { allocate, create_buffer, bind_batch, copy, barrier, flush, invalidate };

/// The functions or methods that do it, as the fake device names them.
std::vector<std::string_view> names_of(Call call);

}  // namespace pave::test
