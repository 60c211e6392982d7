#pragma once

#include <optional>

#include "algorithms/queue.h"
#include "memory/context.h"
#include "memory/supplier.h"

namespace pave::core {

struct TransferSpec {
  Direction direction = Direction::to_device;
  /// Only read, if it goes to the device.
  std::span<std::byte> host;
  bool barriers = true;

  /// Either a buffer, or an image.
  Handle buffer = 0;
  uint64_t offset = 0;
  bool may_move = false;
  bool is_mapped = false;
  bool is_readback = false;
  std::optional<ImageUse> image;

  /// Where the buffer's range is mapped, if the host should use that in place of a copy.
  std::byte* mapped = nullptr;
  /// The allocation behind `mapped`, unless it is an arena's, and where in it the range starts.
  Lease lease;
  uint64_t lease_offset = 0;
};

/// See `BasicTransfer` for the contract. Data moves in pieces, each through a slice of a shared staging
/// buffer.
class Transfer final : Reader {
 public:
  /// Records all that the staging limit allows. If it fails, it has recorded nothing.
  [[nodiscard]] static Result<Transfer*> start(Context& context, const TransferSpec& spec, Commands commands);
  Transfer(Context& context, const TransferSpec& spec);
  void destroy(bool is_cancelled);

  [[nodiscard]] uint64_t recorded_bytes() const { return recorded_; }
  [[nodiscard]] bool is_recorded() const { return recorded_ == spec_.host.size(); }
  [[nodiscard]] Result<> resume(Commands commands);
  [[nodiscard]] Result<bool> poll();
  [[nodiscard]] Result<> complete_now();

 private:
  struct Piece {
    Lease staging;
    ByteRange range;
    TexelBox box;
    uint64_t frame;
  };

  Result<> start_direct(Commands commands);
  Result<> sync_direct(Sync direction) const;
  void read() override;
  Result<> stage(Commands commands);
  Result<> stage_piece(Piece piece, Commands commands);
  void copy(const Piece& piece) const;
  void record(Commands commands, uint64_t first_piece);
  Result<> collect(uint64_t frame);
  [[nodiscard]] Result<> check_open() const;

  Context& context_;
  TransferSpec spec_;
  Queue<Piece> pieces_;
  uint64_t recorded_ = 0;
  uint64_t in_flight_ = 0;
  /// A direct readback has one chance, since its source may be gone afterwards.
  enum class Direct : uint8_t { done, waiting, failed };
  std::atomic<Direct> direct_ = Direct::done;
  Result<> direct_error_;
};

}  // namespace pave::core
