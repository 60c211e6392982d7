// The `IDXGIAdapter3`.

#include "fake/d3d12/roots.h"
#include "fake/d3d12/unmodelled_device.h"

namespace pave::fake::d3d12 {
namespace {

using pave::d3d12::Adapter3;

struct AdapterBody : Object, Identity {
  static constexpr std::string_view noun = "adapter";
};

class ComAdapter final : public UnmodelledAdapter<Unknown<Adapter3, AdapterBody>> {
 public:
  HRESULT STDMETHODCALLTYPE get_desc(Desc* desc) override {
    const Call call = enter("GetDesc");
    const Profile& profile = call->profile;
    // Unified memory is a small part that is set aside at boot, and a share of the rest.
    const uint64_t dedicated = profile.uma ? profile.local_bytes / 32 : profile.local_bytes;
    *desc = {.dedicated_video_memory = dedicated,
             .shared_system_memory = profile.local_bytes + profile.non_local_bytes - dedicated};
    std::ranges::copy(std::string_view(profile.id).substr(0, std::size(desc->description) - 1),
                      desc->description);
    return S_OK;
  }

  HRESULT STDMETHODCALLTYPE query_video_memory_info(UINT node, UINT group,
                                                    Adapter3::MemoryInfo* info) override {
    const Call call = enter("QueryVideoMemoryInfo");
    if (!call->require(node == 0 && group < call->segments.size(), "B3", "node {} has no segment group {}",
                       node, group))
      return refused;
    if (const HRESULT fault = call->faults.next()) return fault;
    const Segment& segment = call->segments[group];
    *info = {.budget = segment.budget, .usage = segment.resident};
    return S_OK;
  }

 private:
  [[nodiscard]] bool implements(REFIID wanted) const override { return wanted == id; }
};

}  // namespace

Identity& create_adapter(Gpu& gpu) { return gpu.create<ComAdapter>(); }

}  // namespace pave::fake::d3d12
