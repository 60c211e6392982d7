#pragma once

// The part of handles.h for transient sets and aliases.

#include <pave/allocator.h>

#include <algorithm>

#include "memory/alias_set.h"
#include "memory/context.h"

namespace pave {
namespace core {

/// A back end's part in aliasing. Each specialises it, with:
///
///     void identify(const Api::Transient&, DeclarationKey&);  // what it is
///     void describe_uses(const Api::Transient&, DeclarationKey&);
///     Scope last_use(const Api::Transient&);
///     Result<> check(const Context&, transients);
///     Maker<Api::Transient>, Maker<Api::Alias>: an AliasMaker of (Context&, span)
///     Activations: of (Host), with build(layout, transients, options), swap, and a `table`
///     Result<> record(const Context&, Handle commands, const Api::Activation&);
template <class Api>
struct Aliasing;

/// The activations of the passes that have any, in order.
template <class Activation>
class ActivationTable {
 public:
  explicit ActivationTable(const Host& host) : rows_(host) {}

  [[nodiscard]] Result<> reserve(size_t count) { return rows_.reserve(count, "the activations of passes"); }
  void add(uint32_t pass, const Activation& activation) { rows_.push_back({pass, activation}); }
  void swap(ActivationTable& other) noexcept { rows_.swap(other.rows_); }

  [[nodiscard]] Activation find(uint32_t pass) const {
    const Row* const row = std::ranges::lower_bound(rows_, pass, {}, &Row::pass);
    return row != rows_.end() && row->pass == pass ? row->activation : Activation{};
  }

 private:
  struct Row {
    uint32_t pass;
    Activation activation;
  };
  Vector<Row> rows_;
};

template <class Api>
Result<> check_member_count(size_t count) {
  constexpr size_t most = BasicTransientSet<Api>::max_resources;
  return count <= most
             ? Result<>()
             : Error(ErrorCode::limit_exceeded, "a set has at most {} resources, not {}", most, count);
}

template <class Api>
class TransientSet final : public AliasSet {
 public:
  using Native = Aliasing<Api>;
  using Resources = std::span<const typename Api::Transient>;

  explicit TransientSet(Context& context) : AliasSet(context), activations_(context.host) {}

  Result<bool> declare(Resources resources, const TransientOptions& options) {
    PAVE_TRY(check_open());
    PAVE_TRY(check_member_count<Api>(resources.size()));
    DeclarationKey compared(key());
    describe(resources, options, compared, [](const AliasMember&) {});
    if (compared.is_same()) return mark_old(), false;

    Draft draft(*this);
    PAVE_TRY(draft.open(resources.size(), compared.size()));
    DeclarationKey written(&draft.layout().key);
    describe(resources, options, written,
             [&](const AliasMember& member) { draft.layout().members.push_back(member); });

    PAVE_TRY(Native::check(context_, resources));
    typename Native::template Maker<typename Api::Transient> maker(context_, resources);
    PAVE_TRY(draft.build_planned(maker, options));
    typename Native::Activations activations(context_.host);
    PAVE_TRY(activations.build(draft.layout(), resources, options));
    draft.commit();
    activations_.swap(activations);
    return true;
  }

  [[nodiscard]] typename Api::Activation activation(uint32_t pass) const {
    return is_closed() ? typename Api::Activation{} : activations_.table.find(pass);
  }

 private:
  template <class Add>
  static void describe(Resources resources, const TransientOptions& options, DeclarationKey& key, Add add) {
    key.add(options.sharing, options.waits.size(), resources.size());
    key.add_list(options.queues);
    for (const PassWait& wait : options.waits) key.add(wait.pass, wait.after, wait.in_previous_frame);
    for (const auto& resource : resources) {
      const auto begin = static_cast<uint32_t>(key.size());
      key.add_text(resource.name ? resource.name : "");
      key.add(resource.persistent);
      Native::identify(resource, key);
      add({resource.passes, Native::last_use(resource), resource.persistent, begin,
           static_cast<uint32_t>(key.size())});
      if (resource.persistent) continue;
      key.add(resource.passes.first, resource.passes.last);
      key.add_list(resource.passes.also);
      Native::describe_uses(resource, key);
    }
  }

  typename Native::Activations activations_;
};

inline AliasMember member_of(const AliasSet* set, size_t index) {
  return set && index < set->members().size() ? set->members()[index]
                                              : AliasMember{.block = 0, .is_new = false};
}

inline Handle object_of(const AliasSet* set, size_t index, ObjectKind kind) {
  const Object object = member_of(set, index).object;
  return object.kind == kind ? object.handle : 0;
}

}  // namespace core

// Allocator

template <class Api>
Result<BasicTransientSet<Api>> BasicAllocator<Api>::create_transient_set(const TransientSetDesc& desc) {
  if (!context_) return core::empty_handle("the allocator");
  return context_->template create_resource<core::TransientSet<Api>, core::AliasSet>(desc).transform(
      [](core::AliasSet* set) { return BasicTransientSet<Api>(set); });
}

template <class Api>
Result<BasicAliases<Api>> BasicAllocator<Api>::create_aliases(std::span<const typename Api::Alias> aliases,
                                                              const AliasesDesc& desc) {
  if (!context_) return core::empty_handle("the allocator");
  if (aliases.empty())
    return Error(ErrorCode::invalid_argument, "create_aliases needs at least one resource");
  PAVE_TRY(core::check_member_count<Api>(aliases.size()));
  const Result<core::AliasSet*> set = context_->template create_resource<core::FixedAliasSet, core::AliasSet>(
      TransientSetDesc{.no_spill = desc.no_spill, .within_budget = desc.within_budget});
  PAVE_TRY(set);
  BasicAliases<Api> owner(*set);
  const auto build = [&]() -> Result<> {
    core::AliasSet::Draft draft(**set);
    PAVE_TRY(draft.open(aliases.size(), 0));
    for (const auto& alias : aliases) draft.layout().members.push_back({.offset = alias.offset});
    typename core::Aliasing<Api>::template Maker<typename Api::Alias> maker(*context_, aliases);
    PAVE_TRY(draft.build_by_hand(maker));
    draft.commit();
    return {};
  };
  const Result<> built = build();
  if (built) return owner;
  owner.reset_now();
  return built.error();
}

template <class Api>
Result<AliasNeeds> BasicAllocator<Api>::needs_of(const typename Api::Alias& alias) const {
  if (!context_) return core::empty_handle("the allocator");
  typename core::Aliasing<Api>::template Maker<typename Api::Alias> maker(*context_, {&alias, 1});
  core::AliasMember member;
  PAVE_TRY(maker.prepare(0, member));
  if (member.object.handle != 0) context_->backend.destroy(member.object);
  return core::padded_needs(member, context_->device.granularity);
}

// Aliases

template <class Api>
BasicAliases<Api>::BasicAliases(core::AliasSet* set) : Owner(set) {}

template <class Api>
core::AliasSet* BasicAliases<Api>::get() const {
  return static_cast<core::AliasSet*>(resource());
}

template <class Api>
size_t BasicAliases<Api>::size() const {
  return get() ? get()->members().size() : 0;
}

template <class Api>
typename Api::Image BasicAliases<Api>::image(size_t index) const {
  return core::from_handle<typename Api::Image>(core::object_of(get(), index, core::ObjectKind::image));
}

template <class Api>
typename Api::Buffer BasicAliases<Api>::buffer(size_t index) const {
  return core::from_handle<typename Api::Buffer>(core::object_of(get(), index, core::ObjectKind::buffer));
}

template <class Api>
uint64_t BasicAliases<Api>::address(size_t index) const {
  return core::member_of(get(), index).address;
}

template <class Api>
AliasPlace BasicAliases<Api>::place(size_t index) const {
  const core::AliasMember member = core::member_of(get(), index);
  return {member.block, member.range()};
}

template <class Api>
AliasStatistics BasicAliases<Api>::statistics() const {
  return get() ? get()->alias_statistics() : AliasStatistics{};
}

// Transient set

template <class Api>
Result<bool> BasicTransientSet<Api>::declare(std::span<const typename Api::Transient> resources,
                                             const TransientOptions& options) {
  auto* const set = static_cast<core::TransientSet<Api>*>(this->get());
  return set ? set->declare(resources, options) : core::empty_handle("the transient set");
}

template <class Api>
Result<> BasicTransientSet<Api>::activate(typename Api::CommandList commands, uint32_t pass) const {
  if (!this->get()) return core::empty_handle("the transient set");
  PAVE_TRY(this->get()->check_open());
  const core::Handle list = core::Translation<Api>::commands(commands).list;
  if (list == 0) return Error(ErrorCode::invalid_argument, "activate needs a command list");
  const typename Api::Activation found = activation(pass);
  return found.empty() ? Result<>() : core::Aliasing<Api>::record(this->get()->context(), list, found);
}

template <class Api>
typename Api::Activation BasicTransientSet<Api>::activation(uint32_t pass) const {
  const auto* const set = static_cast<const core::TransientSet<Api>*>(this->get());
  return set ? set->activation(pass) : typename Api::Activation{};
}

template <class Api>
bool BasicTransientSet<Api>::is_new(size_t index) const {
  return core::member_of(this->get(), index).is_new;
}

}  // namespace pave
