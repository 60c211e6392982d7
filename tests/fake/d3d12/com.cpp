#include "fake/d3d12/com.h"

namespace pave::fake::d3d12 {

void add_reference(Gpu& gpu, Identity& identity) {
  if (gpu.check_referenced(identity)) ++identity.references;
}

bool drop_reference(Gpu& gpu, Identity& identity) {
  if (!gpu.require(identity.references > identity.kept, "lifetime",
                   "{} is released by someone who holds no reference to it", *identity.object))
    return false;
  return --identity.references == 0;
}

HRESULT set_debug_name(Gpu& gpu, Identity& identity, REFGUID iid, UINT size, const void* data) {
  if (!gpu.require(iid == pave::d3d12::debug_name_id, "unmodelled",
                   "the only private data is the debug name") ||
      !gpu.require(data || size == 0, "usage", "the name of {} has {} bytes at a null pointer",
                   *identity.object, size))
    return refused;
  if (const HRESULT fault = gpu.faults.next()) return fault;
  const std::string_view text(static_cast<const char*>(data), size);
  identity.name = text.substr(0, text.find('\0'));
  return S_OK;
}

}  // namespace pave::fake::d3d12
