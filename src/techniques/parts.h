#pragma once

// What arrays, bins and streamers are made of. They use each resource much as its public handle could.

#include <algorithm>

#include "memory/arena.h"
#include "memory/backing_choice.h"
#include "memory/sparse_buffer.h"

namespace pave::core {

/// Owns a resource as its public handle would, without an API's types.
template <class T>
class Part : public Owner {
 public:
  explicit Part(T* part = nullptr) : Owner(part) {}
  T& operator*() const { return *operator->(); }
  T* operator->() const { return static_cast<T*>(resource()); }

  void release(bool now) { now ? reset_now() : reset(); }
};

/// The use of a technique's buffers.
template <class Api, class Desc>
Result<BufferUse> use_of_parts(const Context* context, const Desc& desc, const char* name) {
  PAVE_TRY(check_category(desc.category));
  Result<BufferUse> use =
      Translation<Api>::buffer_use(context, Translation<Api>::for_shaders(desc.usage), desc.queue_families);
  PAVE_TRY(use);
  use->part_of = name;
  use->category = desc.category;
  return use;
}

template <class Owned, class T>
Result<Owned> own_part(const Result<T*>& created, const BufferUse& use) {
  PAVE_TRY(created);
  Owned part(*created);
  Result<> labelled = part.set_name(use.part_of);
  if (labelled) labelled = part.set_category(use.category);
  if (labelled) return part;
  part.reset_now();
  return labelled.error();
}

inline Result<Part<SparseBuffer>> create_sparse_part(Context& context, const SparseBufferSpec& spec) {
  return own_part<Part<SparseBuffer>>(context.create_resource<SparseBuffer>(spec), spec.use);
}

/// An ordinary buffer in device memory: a fixed arena, used whole.
class PlainBuffer : public Part<Arena> {
 public:
  using Part::Part;

  [[nodiscard]] static Result<PlainBuffer> create(Context& context, uint64_t size, const BufferUse& use,
                                                  const Placement& placement) {
    const ArenaSpec spec{.capacity = size, .use = use, .placement = placement, .backing = Backing::fixed};
    return own_part<PlainBuffer>(create_arena(context, spec), use);
  }

  /// Null, if it is empty or the allocator has gone.
  [[nodiscard]] Buffer buffer() const { return *this ? (*this)->buffer() : Buffer{}; }
};

/// All of a buffer, for the caller to bind.
template <class Api>
BasicSlice<Api> slice_of(const Buffer& buffer, uint64_t size) {
  if (buffer.handle == 0) return {};
  return {from_handle<typename Api::Buffer>(buffer.handle), 0, size, buffer.address};
}

/// Makes the parts add up again, once an owner has counted its live bytes in its own way. A byte that is live
/// is nothing else, and what no part claims is free.
inline void balance(Statistics& memory) {
  memory.free_bytes = memory.held_bytes;
  for (uint64_t* part : {&memory.live_bytes, &memory.padding_bytes, &memory.retiring_bytes,
                         &memory.lingering_bytes, &memory.spare_bytes}) {
    if (part != &memory.live_bytes) *part = std::min(*part, memory.free_bytes);
    memory.free_bytes -= std::min(*part, memory.free_bytes);
  }
}

/// Keeps a context's memory alive, so that what outlives its allocator fails cleanly. Declare it first.
class ContextHold {
 public:
  explicit ContextHold(Context& context) : context_(context) { context_.hold(); }
  ContextHold(const ContextHold&) = delete;
  ContextHold& operator=(const ContextHold&) = delete;
  ~ContextHold() { context_.release(); }

  Context& operator*() const { return context_; }
  Context* operator->() const { return &context_; }

  [[nodiscard]] Result<> check_open(const char* noun) const {
    if (!context_.is_shut_down()) return {};
    return Error(ErrorCode::shut_down, "{text} was used after its allocator was destroyed", noun);
  }
  /// The checks that every call that records starts with.
  [[nodiscard]] Result<> check_commands(const char* noun, Commands commands) const {
    PAVE_TRY(check_open(noun));
    if (commands.list == 0) return Error(ErrorCode::invalid_argument, "{text} needs a command list", noun);
    return context_.backend.check_states(commands, nullptr);
  }

 private:
  Context& context_;
};

}  // namespace pave::core
