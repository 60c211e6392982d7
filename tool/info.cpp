#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "commands.h"
#include "survey.h"
#include "text.h"

namespace pave::tool {
namespace {

using Json = nlohmann::ordered_json;

Survey take_survey(const DeviceOptions& options) {
#if PAVE_HAS_VULKAN
  if (options.api == GraphicsApi::vulkan) return survey_vulkan(options);
#endif
#if PAVE_HAS_D3D12
  if (options.api == GraphicsApi::d3d12) return survey_direct3d(options);
#endif
  throw_not_built(options.api);
}

Json to_json(const Survey::Limit& limit) {
  if (const auto* flag = std::get_if<bool>(&limit.value)) return *flag;
  if (const auto* number = std::get_if<uint32_t>(&limit.value)) return *number;
  if (const auto* bytes = std::get_if<Survey::Bytes>(&limit.value)) return bytes->count;
  return nullptr;
}

std::string to_text(const Survey::Limit& limit) {
  if (const auto* flag = std::get_if<bool>(&limit.value)) return *flag ? "yes" : "no";
  if (const auto* number = std::get_if<uint32_t>(&limit.value)) return std::to_string(*number);
  if (const auto* bytes = std::get_if<Survey::Bytes>(&limit.value)) return bytes_text(bytes->count);
  return "not stated";
}

Json to_json(const Result<Survey::Sparse>& sparse) {
  if (!sparse) return {{"supported", false}, {"reason", sparse.error().message()}};
  const std::optional<uint32_t> family = sparse->queue_family;
  return {{"supported", true},
          {"page_size", sparse->page_size},
          {"address_space", sparse->address_space},
          {"descriptor_reach", sparse->descriptor_reach},
          {"unbound_reads_zero", sparse->unbound_reads_zero},
          {"safe_stray_access", sparse->safe_stray_access},
          {"queue_family", family ? Json(*family) : Json()},
          {"own_queue", sparse->own_queue}};
}

Json to_json(const Survey& survey) {
  Json info = {{"device", survey.devices[survey.device_index]},
               {"device_index", survey.device_index},
               {"devices", survey.devices},
               {"api", survey.api},
               {"api_version", survey.api_version},
               {"budget_from_driver", survey.budget_from_driver},
               {"sizes_assumed", survey.sizes_assumed}};
  for (const HeapBudget& heap : survey.heaps) {
    info["heaps"].push_back({{"size", heap.size},
                             {"budget", heap.budget},
                             {"usage", heap.usage},
                             {"device_local", heap.device_local}});
  }
  for (const auto& [heap, flags] : survey.types) info["types"].push_back({{"heap", heap}, {"flags", flags}});
  for (const auto& [intent, choice] : survey.intents) {
    info["intents"][to_string(intent)] = choice
                                             ? Json{{"type", choice->type}, {"reason", choice->reason}}
                                             : Json{{"type", nullptr}, {"reason", choice.error().message()}};
  }
  for (const Survey::Limit& limit : survey.limits) info["limits"][limit.name] = to_json(limit);
  info["sparse"] = to_json(survey.sparse);
  info["default_arena"] = {{"capacity", Survey::arena_capacity},
                           {"backing", survey.arena ? Json(to_string(*survey.arena)) : Json()}};
  if (!survey.arena) info["default_arena"]["reason"] = survey.arena.error().message();
  return info;
}

void print(const Survey::Sparse& sparse) {
  fmt::print("  pages of {}, in {} of address space\n", bytes_text(sparse.page_size),
             bytes_text(sparse.address_space));
  fmt::print("  one descriptor reaches {}\n", bytes_text(sparse.descriptor_reach));
  if (sparse.safe_stray_access) {
    fmt::print("  unbound pages read {}\n", sparse.unbound_reads_zero ? "zero" : "undefined bytes");
  } else {
    fmt::print("  touching an unbound page can remove the device, so they need safe_stray_access = false\n");
  }
  fmt::print("  binds go to {}{}\n", sparse.own_queue ? "a queue of their own" : "the shared queue",
             sparse.queue_family ? fmt::format(", of family {}", *sparse.queue_family) : "");
}

void print(const Survey& survey) {
  fmt::print("Devices\n");
  for (size_t i = 0; i < survey.devices.size(); ++i)
    fmt::print("{} {}  {}\n", i == survey.device_index ? '*' : ' ', i, survey.devices[i]);
  fmt::print("\nDevice {} has {} {}.\n", survey.device_index, survey.api, survey.api_version);

  fmt::print("\nHeaps, with {}budgets {}\n", survey.sizes_assumed ? "sizes from --memory-mib and " : "",
             survey.budget_from_driver ? "from the driver" : "of 80% of their size");
  for (size_t i = 0; const HeapBudget& heap : survey.heaps) {
    fmt::print("  {}  {:6}  {:>9}  budget {:>9}  in use {:>9}\n", i++, heap.device_local ? "device" : "host",
               bytes_text(heap.size), bytes_text(heap.budget), bytes_text(heap.usage));
  }
  fmt::print("\nMemory types\n");
  for (size_t i = 0; const auto& [heap, flags] : survey.types)
    fmt::print(" {:2}  heap {}  {}\n", i++, heap, fmt::join(flags, " "));
  fmt::print("\nThe first choice for each intent\n");
  for (const auto& [intent, choice] : survey.intents) {
    fmt::print("  {:9}  {:7}  {}\n", to_string(intent),
               choice ? fmt::format("type {}", choice->type) : "none",
               choice ? choice->reason : choice.error().message());
  }
  fmt::print("\nLimits\n");
  for (const Survey::Limit& limit : survey.limits) fmt::print("  {:32} {}\n", limit.name, to_text(limit));

  fmt::print("\nSparse buffers\n");
  if (survey.sparse) {
    print(*survey.sparse);
  } else {
    fmt::print("  {}\n", survey.sparse.error().message());
  }
  fmt::print("\nAn arena of {} with the default promises\n  is {}\n", bytes_text(Survey::arena_capacity),
             survey.arena ? to_string(*survey.arena) : "refused: " + survey.arena.error().message());
}

}  // namespace

int info(const CommonOptions& common) {
  const Survey survey = take_survey(common.device);
  if (common.json) {
    fmt::print("{}\n", to_json(survey).dump(2, ' ', false, Json::error_handler_t::replace));
  } else {
    print(survey);
  }
  return 0;
}

}  // namespace pave::tool
