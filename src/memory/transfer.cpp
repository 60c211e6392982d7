#include "memory/transfer.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "memory/staging.h"

namespace pave::core {
namespace {

void release(const Lease& lease, Release when) { lease.block->supplier->release(lease, when); }

}  // namespace

Result<Transfer*> Transfer::start(Context& context, const TransferSpec& spec, Commands commands) {
  if (commands.list == 0) return Error(ErrorCode::invalid_argument, "a transfer needs a command list");
  if (spec.host.empty()) return Error(ErrorCode::invalid_argument, "a transfer cannot be 0 bytes");
  if (spec.may_move && spec.host.size() > context.staging_limit) {
    return Error(ErrorCode::limit_exceeded,
                 "a relocating arena could move between the parts of a transfer, so {size} must be within "
                 "the staging limit, {size}",
                 spec.host.size(), context.staging_limit);
  }
  if (spec.lease.block && &spec.lease.block->supplier->context() != &context)
    return Error(ErrorCode::invalid_argument, "the buffer is another allocator's");
  auto* transfer = context.host.create<Transfer>(context, spec);
  if (!transfer) return no_host_memory("a transfer", sizeof(Transfer));
  const Result<> started = spec.mapped ? transfer->start_direct(commands) : transfer->resume(commands);
  if (started) return transfer;
  transfer->destroy(true);
  return started.error();
}

Transfer::Transfer(Context& context, const TransferSpec& spec)
    : context_(context), spec_(spec), pieces_(context.host) {
  context.hold();
}

void Transfer::destroy(bool is_cancelled) {
  if (!is_cancelled && !is_recorded() && spec_.direction == Direction::to_device) {
    context_.report(
        Error(ErrorCode::busy,
              "an upload was dropped with {size} of {size} recorded: resume it each frame, or cancel it",
              recorded_, spec_.host.size()));
  }
  for (; !pieces_.empty(); pieces_.pop()) release(pieces_.front().staging, Release::after_frame);
  if (spec_.mapped) context_.frames.remove_reader(this);
  Context& context = context_;
  context.host.destroy(this);
  context.release();
}

Result<> Transfer::start_direct(Commands commands) {
  recorded_ = spec_.host.size();
  if (spec_.direction == Direction::to_host) {
    if (spec_.barriers) context_.backend.record_barrier_to_host(commands.list);
    direct_ = Direct::waiting;
    context_.frames.add_reader(this);
    return {};
  }
  std::ranges::copy(spec_.host, spec_.mapped);
  return sync_direct(Sync::flush);
}

Result<> Transfer::sync_direct(Sync direction) const {
  if (spec_.lease.block) return sync(spec_.lease, {spec_.lease_offset, recorded_}, direction);
  // An arena's memory is coherent, except where the API maps objects and cannot promise that for readback.
  const MemoryRange range{spec_.buffer, {spec_.offset, recorded_}};
  return context_.device.maps_objects && spec_.is_readback ? context_.backend.sync({&range, 1}, direction)
                                                           : Result<>();
}

Result<> Transfer::resume(Commands commands) {
  PAVE_TRY(check_open());
  if (commands.list == 0) return Error(ErrorCode::invalid_argument, "a transfer needs a command list");
  if (is_recorded()) return {};
  PAVE_TRY(context_.backend.check_states(commands, spec_.image ? &*spec_.image : nullptr));
  if (!pieces_.empty()) {
    PAVE_TRY(context_.frames.poll());
    PAVE_TRY(collect(context_.frames.retired()));
  }

  // All the pieces are staged before any is recorded, so that a failure leaves the command list as it was.
  const uint64_t first_piece = pieces_.tail();
  const uint64_t in_flight = in_flight_;
  if (const Result<> staged = stage(commands); !staged) {
    while (pieces_.tail() != first_piece) release(pieces_.pop_back().staging, Release::now);
    in_flight_ = in_flight;
    return staged;
  }
  if (pieces_.tail() != first_piece) record(commands, first_piece);
  return {};
}

Result<> Transfer::stage(Commands commands) {
  const uint64_t limit = context_.staging_limit;
  for (uint64_t offset = recorded_; offset < spec_.host.size() && in_flight_ < limit;) {
    const uint64_t most = std::min({staging_piece_size, limit - in_flight_, spec_.host.size() - offset});
    Piece piece{.range = {offset, most}};
    if (spec_.image) {
      piece.box = spec_.image->texels.piece(offset, most, staging_piece_size);
      const uint64_t size = spec_.image->texels.size(piece.box);
      // A row is never split, so one that is over the limit goes alone.
      if (size > limit - in_flight_ && in_flight_ > 0) break;
      piece.range.size = size;
    }
    const uint64_t in_flight = in_flight_;
    const Result<> staged = stage_piece(piece, commands);
    // Data that goes in parts anyway can wait for the memory of its earlier ones.
    if (!staged && is_shortage(staged.error()) && in_flight > 0 && in_flight == in_flight_ &&
        spec_.host.size() > limit)
      break;
    PAVE_TRY(staged);
    offset += piece.range.size;
  }
  return {};
}

Result<> Transfer::stage_piece(Piece piece, Commands commands) {
  PAVE_TRY(pieces_.reserve_more(1, "a transfer"));
  const bool uploads = spec_.direction == Direction::to_device;
  const TexelLayout* texels = spec_.image ? &spec_.image->texels : nullptr;
  const uint64_t size = texels ? texels->staged_size(piece.box) : piece.range.size;
  const uint64_t alignment =
      std::lcm(staging_alignment, texels ? std::lcm(texels->block.bytes, texels->layer_alignment) : 1);
  const Result<Lease> staging = lease_staging(context_, size, spec_.direction, commands.list, alignment);
  PAVE_TRY(staging);
  piece.staging = *staging;
  pieces_.push(piece);
  in_flight_ += piece.range.size;
  if (!uploads) return {};
  copy(piece);
  return sync(piece.staging, {0, size}, Sync::flush);
}

void Transfer::copy(const Piece& piece) const {
  std::byte* const host = spec_.host.data() + piece.range.offset;
  std::byte* const staged = data_of(piece.staging);
  const bool uploads = spec_.direction == Direction::to_device;
  const auto copy_run = [&](uint64_t host_offset, uint64_t staged_offset, uint64_t size) {
    std::byte* const from = uploads ? host + host_offset : staged + staged_offset;
    std::memcpy(uploads ? staged + staged_offset : host + host_offset, from, static_cast<size_t>(size));
  };
  spec_.image ? spec_.image->texels.for_each_run(piece.box, copy_run) : copy_run(0, 0, piece.range.size);
}

void Transfer::record(Commands commands, uint64_t first_piece) {
  Backend& backend = context_.backend;
  const Direction direction = spec_.direction;
  Copies copies{.source_is_mapped = spec_.is_mapped};
  (direction == Direction::to_device ? copies.target : copies.source) = spec_.buffer;
  if (spec_.image) {
    backend.record_image_before_copies(commands.list, *spec_.image, direction, recorded_ == 0);
  } else if (spec_.barriers) {
    backend.record_barrier_before_copies(commands, copies);
  }

  for (uint64_t at = first_piece; at != pieces_.tail(); ++at) {
    Piece& piece = pieces_[at];
    const Handle staging = piece.staging.block->buffer.handle;
    const uint64_t offset = spec_.offset + piece.range.offset;
    if (spec_.image) {
      backend.record_image_copy(commands.list, *spec_.image, piece.box, staging, piece.staging.offset,
                                direction);
    } else if (direction == Direction::to_device) {
      backend.record_copy(commands.list, staging, piece.staging.offset, spec_.buffer,
                          {offset, piece.range.size});
    } else {
      backend.record_copy(commands.list, spec_.buffer, offset, staging,
                          {piece.staging.offset, piece.range.size});
    }
    piece.frame = context_.frames.current();
    recorded_ = piece.range.end();
  }

  if (spec_.image) {
    backend.record_image_after_copies(commands.list, *spec_.image, direction, is_recorded());
  } else if (spec_.barriers) {
    backend.record_barrier_after_copies(commands, copies);
  }
  if (direction == Direction::to_host && (spec_.barriers || spec_.image))
    backend.record_barrier_to_host(commands.list);
}

Result<bool> Transfer::poll() {
  PAVE_TRY(check_open());
  PAVE_TRY(context_.frames.poll());
  PAVE_TRY(collect(context_.frames.retired()));
  return is_recorded() && pieces_.empty() && direct_ == Direct::done;
}

Result<> Transfer::complete_now() {
  PAVE_TRY(check_open());
  if (spec_.mapped && context_.frames.remove_reader(this)) read();
  return collect(UINT64_MAX);
}

// The source may have been dropped since, which is why this cannot wait for `poll`.
void Transfer::read() {
  direct_error_ = sync_direct(Sync::invalidate);
  if (direct_error_) std::memcpy(spec_.host.data(), spec_.mapped, spec_.host.size());
  direct_ = direct_error_ ? Direct::done : Direct::failed;
}

Result<> Transfer::collect(uint64_t frame) {
  if (direct_ == Direct::failed) return direct_error_;
  for (; !pieces_.empty() && pieces_.front().frame <= frame; pieces_.pop()) {
    Piece& piece = pieces_.front();
    if (spec_.direction == Direction::to_host) {
      PAVE_TRY(sync(piece.staging, {0, size_of(piece.staging)}, Sync::invalidate));
      copy(piece);
    }
    release(piece.staging, Release::now);
    in_flight_ -= piece.range.size;
  }
  return {};
}

Result<> Transfer::check_open() const {
  if (!context_.is_shut_down()) return {};
  return Error(ErrorCode::shut_down, "a transfer was used after its allocator was destroyed");
}

}  // namespace pave::core
