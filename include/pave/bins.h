#pragma once

#include <pave/holder.h>
#include <pave/result.h>

namespace pave {

template <class Api>
struct BasicBinsDesc {};
template <class Api>
class BasicBins {
 public:
  static Result<BasicBins> create(core::Context* context, const BasicBinsDesc<Api>& desc);
};

}  // namespace pave
