#include "fake/order.h"

#include <algorithm>

namespace pave::fake {
namespace {

constexpr Stage command_stages[] = {transfer, shader, transition};
constexpr Stage all_stages[] = {transfer, shader, transition, host_stage, other_stage};

/// `edge` is the end of the pipeline that, on this side of a barrier, stands for the execution of all stages.
bool has_stage(VkPipelineStageFlags mask, Stage stage, VkPipelineStageFlags edge = 0) {
  constexpr VkPipelineStageFlags not_other = VK_PIPELINE_STAGE_TRANSFER_BIT |
                                             VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT |
                                             VK_PIPELINE_STAGE_HOST_BIT | VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT;
  const VkPipelineStageFlags all = edge | VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
  switch (stage) {
    case transfer: return (mask & (all | VK_PIPELINE_STAGE_TRANSFER_BIT)) != 0;
    case shader: return (mask & (all | VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT)) != 0;
    case host_stage: return (mask & VK_PIPELINE_STAGE_HOST_BIT) != 0;  // It is not among "all commands".
    case other_stage: return (mask & (all | ~not_other)) != 0;
    default: return false;
  }
}

bool has_access(VkAccessFlags mask, Stage stage, bool writes) {
  constexpr VkAccessFlags own[stage_count][2] = {{VK_ACCESS_TRANSFER_READ_BIT, VK_ACCESS_TRANSFER_WRITE_BIT},
                                                 {VK_ACCESS_SHADER_READ_BIT, VK_ACCESS_SHADER_WRITE_BIT},
                                                 {},
                                                 {VK_ACCESS_HOST_READ_BIT, VK_ACCESS_HOST_WRITE_BIT}};
  const VkAccessFlags any = writes ? VK_ACCESS_MEMORY_WRITE_BIT : VK_ACCESS_MEMORY_READ_BIT;
  return (mask & (own[stage][writes] | any)) != 0;
}

void raise(uint64_t& tick, uint64_t to) { tick = std::max(tick, to); }

}  // namespace

void Barriers::add(const Barrier& barrier, uint64_t tick) {
  for (const Stage from : command_stages) {
    // A queue's layout transitions run in order, and flush their own writes.
    uint64_t awaited = from == transition && barrier.transitions ? tick : 0;
    for (const Stage via : {transfer, shader, other_stage})
      if (has_stage(barrier.src_stages, via, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT))
        raise(awaited, via == from ? tick : finished_[from][via]);
    if (from == transition ||
        (has_stage(barrier.src_stages, from) && has_access(barrier.src_access, from, true)))
      available_[from] = tick;

    for (const Stage to : all_stages) {
      const bool own = to == transition && barrier.transitions;
      if (own || has_stage(barrier.dst_stages, to, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT))
        raise(finished_[from][to], awaited);
      for (const bool writes : {false, true})
        if (own || (has_stage(barrier.dst_stages, to) && has_access(barrier.dst_access, to, writes)))
          raise(visible_[from][to][writes], std::min(awaited, available_[from]));
    }
  }
}

void Barriers::add(const Barriers& other) {
  for (const Stage from : command_stages) {
    raise(available_[from], other.available_[from]);
    for (const Stage to : all_stages) {
      raise(finished_[from][to], other.finished_[from][to]);
      for (const bool writes : {false, true})
        raise(visible_[from][to][writes], other.visible_[from][to][writes]);
    }
  }
}

bool Barriers::separate(const Access& earlier, const Access& later) const {
  return earlier.stamp.tick <= (earlier.writes ? visible_[earlier.stage][later.stage][later.writes]
                                               : finished_[earlier.stage][later.stage]);
}

}  // namespace pave::fake
