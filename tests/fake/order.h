// The order that pipeline barriers give to the commands of one queue.

#pragma once

#include <vulkan/vulkan_core.h>

#include <cstdint>

#include "fake/common/clock.h"

namespace pave::fake {

struct Barrier {
  VkPipelineStageFlags src_stages = 0;
  VkPipelineStageFlags dst_stages = 0;
  VkAccessFlags src_access = 0;
  VkAccessFlags dst_access = 0;
  bool transitions = false;  ///< Whether layouts change between its two sides.
};

/// The order that pipeline barriers have put on one queue's commands, chains of barriers included.
class Barriers {
 public:
  void add(const Barrier& barrier, uint64_t tick);
  void add(const Barriers& other);
  [[nodiscard]] bool separate(const Access& earlier, const Access& later) const;

 private:
  // Each is the tick up to which it holds for the commands of the stage in the first index.
  uint64_t available_[stage_count]{};                // Their writes have been flushed.
  uint64_t finished_[stage_count][stage_count]{};    // They end before this stage starts.
  uint64_t visible_[stage_count][stage_count][2]{};  // This stage's reads, or writes, see their writes.
};

}  // namespace pave::fake
