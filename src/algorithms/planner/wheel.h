#pragma once

#include "algorithms/planner/method.h"
#include "algorithms/planner/packer.h"

namespace pave::core::planner {

/// The squeaky wheel gets the grease: packs, moves the boxes that ended above the bound forward in the order,
/// and packs again. Every part of a long problem is corrected in the same turn, so it scales as well as its
/// packer.
class Wheel final : public Method {
 public:
  Wheel(const Model& model, Packer& packer) : model_(model), packer_(packer) {}

  Result<> prepare(Workspace& workspace, Budget& budget) override;
  bool take_turn(Best& best, Budget& budget) override;

 private:
  const Model& model_;
  Packer& packer_;
  Order order_;
  std::span<uint64_t> offsets_;
  bool has_packed_ = false;
  Random random_;
};

}  // namespace pave::core::planner
