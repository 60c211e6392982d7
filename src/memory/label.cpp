#include "memory/label.h"

#include <cstring>

#include "memory/context.h"
#include "memory/movable.h"
#include "memory/watch.h"

namespace pave::core {
namespace {

constexpr const char* purpose = "an allocation's name and pointers";

Context& context_of(const Label& label) { return label.lease.block->supplier->context(); }

void free_name(const Label& label, char* name) {
  if (static_cast<const void*>(name) != &label + 1) context_of(label).host.free_text(name);
}

void tell_debuggers(const Label& label) {
  const Handle block = label.lease.block->block.memory.handle;
  const Handle own = label.lease.object != 0 ? label.lease.object : label.lease.is_dedicated() ? block : 0;
  if (own != 0 && block != 0) context_of(label).backend.set_name(own, label.name);
}

}  // namespace

Result<> add_label(Lease& lease, const LabelSpec& spec) {
  Context& context = lease.block->supplier->context();
  const char* const name = spec.name ? spec.name : "";
  const size_t bytes = sizeof(Label) + std::strlen(name) + 1;
  void* memory = context.host.allocate(bytes, alignof(Label));
  if (!memory) return no_host_memory(purpose, bytes);
  auto* label = new (memory) Label{.user = spec.user, .data = spec.data, .bytes = bytes, .lease = lease};
  label->name = static_cast<char*>(std::memcpy(label + 1, name, bytes - sizeof(Label)));
  label->lease.label = label;

  if (spec.is_watched && context.is_watched) {
    const Result<Watch*> watch = Watch::start(*label, spec.is_external);
    if (!watch) {
      free_label(label);
      return watch.error();
    }
    label->watch = *watch;
  }
  if (spec.name) tell_debuggers(*label);
  if (*name || label->watch) lease.block->supplier->change_label(*label, [] {});
  lease.label = label;
  return {};
}

Result<> set_name(Lease& lease, const char* name) {
  Label* const label = lease.label;
  if (!label) return add_label(lease, {.name = name, .is_watched = false});
  char* text = context_of(*label).host.copy_text(name ? name : "");
  if (!text) return no_host_memory(purpose, name ? std::strlen(name) + 1 : 1);
  lease.block->supplier->change_label(*label, [&] { std::swap(label->name, text); });
  free_name(*label, text);
  if (name) tell_debuggers(*label);
  return {};
}

Result<> set_user(Lease& lease, void* user) {
  Label* const label = lease.label;
  if (!label) return add_label(lease, {.user = user, .is_watched = false});
  const auto change = [&] { label->user = user; };
  label->is_listed ? lease.block->supplier->change_label(*label, change) : change();
  return {};
}

void drop_label(Label* label, bool now) {
  if (label->is_listed) label->lease.block->supplier->unlist(*label);
  label->watch ? label->watch->end(now) : free_label(label);
}

void free_label(Label* label) {
  const Host& host = context_of(*label).host;
  if (label->movable)
    host.free(label->movable, sizeof(Movable) + label->movable->recipe_size, alignof(Movable));
  free_name(*label, label->name);
  host.free(label, label->bytes, alignof(Label));
}

}  // namespace pave::core
