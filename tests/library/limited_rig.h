#pragma once

#include "library/rig.h"

namespace pave::test {

/// A rig whose device heap has a limit, and which passes shortages on.
struct LimitedRig : Rig {
  explicit LimitedRig(uint64_t limit) : Rig({.creates_allocator = false}) {
    const uint64_t limits[] = {limit};
    desc.limits.heap_bytes = limits;
    desc.on_pressure = {[](void* user, const Shortage& shortage) {
                          auto& self = *static_cast<LimitedRig*>(user);
                          self.shortages.push_back(shortage);
                          if (self.respond) self.respond();
                        },
                        this};
    pave = api::Allocator::create(desc).value();
  }

  std::vector<Shortage> shortages;
  std::function<void()> respond;
};

}  // namespace pave::test
