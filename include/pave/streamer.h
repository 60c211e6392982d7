#pragma once

#include <pave/holder.h>
#include <pave/result.h>

namespace pave {

template <class Api>
struct BasicStreamerDesc {};
template <class Api>
class BasicStreamer {
 public:
  static Result<BasicStreamer> create(core::Context* context, const BasicStreamerDesc<Api>& desc);
};

}  // namespace pave
