#pragma once

#include <pave/allocation.h>

#include "algorithms/list.h"

namespace pave::core {

struct Movable;
class Watch;

/// What only some allocations have. It keeps its address for as long as they live.
struct Label {
  void* user = nullptr;
  /// Where its own object is mapped, on an API that maps those.
  std::byte* data = nullptr;
  /// The first follows the label in memory. Later ones have memory of their own.
  char* name = nullptr;
  size_t bytes = 0;
  Movable* movable = nullptr;
  Watch* watch = nullptr;
  /// Its block lists it, if it has a name or either of those two. The supplier's lock then covers it.
  bool is_listed = false;
  Lease lease;
  Link<Label> link;
};

struct LabelSpec {
  const char* name = nullptr;
  void* user = nullptr;
  std::byte* data = nullptr;
  /// Whether it shows to listeners and debug aids, where there are any.
  bool is_watched = true;
  /// Another process or API has its bytes too.
  bool is_external = false;
};

/// Gives a lease that has none its label. The name is copied.
[[nodiscard]] Result<> add_label(Lease& lease, const LabelSpec& spec);
/// These two add a label where there is none.
[[nodiscard]] Result<> set_name(Lease& lease, const char* name);
[[nodiscard]] Result<> set_user(Lease& lease, void* user);
/// For an allocation that is being released.
void drop_label(Label* label, bool now);
void free_label(Label* label);

}  // namespace pave::core
