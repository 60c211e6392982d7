#include "vma/workload.h"

namespace pave::test {
namespace {

TEST(SeededClient, KeepsTheContractWithRoomToSpare) { run_workloads(made_up_profiles(), 4, {.steps = 250}); }

TEST(SeededClient, KeepsTheContractInFullHeaps) {
  run_workloads(made_up_profiles(), 4, {.seed = 100, .steps = 250, .room = Room::tight});
}

TEST(SeededClient, KeepsTheContractOnEveryReportedDevice) {
  if (fake::reported_profiles().empty()) GTEST_SKIP() << "devices.json is absent";
  run_workloads(fake::reported_profiles(), 1, {.seed = 200, .steps = 150});
}

TEST(SeededClient, KeepsTheContractInFullHeapsOfEveryReportedDevice) {
  if (fake::reported_profiles().empty()) GTEST_SKIP() << "devices.json is absent";
  run_workloads(fake::reported_profiles(), 1, {.seed = 300, .steps = 150, .room = Room::tight});
}

}  // namespace
}  // namespace pave::test
