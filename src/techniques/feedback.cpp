#include "techniques/feedback.h"

#include <cstring>

namespace pave::core {
namespace {

constexpr const char* purpose = "a streamer's feedback";
constexpr uint32_t stamp_step = PageCache::highest_priority + 1;
constexpr uint32_t largest_capacity = PageLayout::max_pages;

}  // namespace

Result<> Feedback::open(uint32_t page_count, uint32_t capacity, const BufferUse& use,
                        const Placement& placement) {
  if (capacity == 0) return {};
  if (capacity > largest_capacity) {
    return Error(ErrorCode::limit_exceeded, "a feedback_capacity of {} is more than {}", capacity,
                 largest_capacity);
  }
  page_count_ = page_count;
  capacity_ = capacity;
  PAVE_TRY(requests_.reserve(capacity, purpose));
  Result<PlainBuffer> buffer = PlainBuffer::create(context_, size(), use, placement);
  PAVE_TRY(buffer);
  buffer_ = std::move(*buffer);
  return {};
}

void Feedback::release(bool now) {
  for (; !on_the_way_.empty(); on_the_way_.pop()) {
    if (Staging list(on_the_way_.front().staging); now) list.reset_now();
  }
  buffer_.release(now);
}

Result<> Feedback::cycle(Commands commands) {
  const uint64_t frame = context_.frames.current();
  if (!buffer_ || frame == last_frame_) return {};
  const bool is_first = last_frame_ == 0;
  const bool clears = is_first || stamp_ + stamp_step == 0;
  const Header header{0, capacity_, clears ? stamp_step : stamp_ + stamp_step, page_count_};
  const uint64_t zeros = clears ? std::min(size() - list_size(), staging_piece_size) : 0;

  PAVE_TRY(on_the_way_.reserve_more(1, purpose));
  const Result<Staging> start = Staging::create(context_, sizeof header + zeros, Direction::to_device);
  PAVE_TRY(start);
  std::memcpy(start->data(), &header, sizeof header);
  std::memset(start->data() + sizeof header, 0, static_cast<size_t>(zeros));
  PAVE_TRY(start->flush());

  Backend& backend = context_.backend;
  const Handle own = buffer().handle;
  if (!is_first) {
    const Result<Lease> list = lease_staging(context_, list_size(), Direction::to_host, commands.list);
    PAVE_TRY(list);
    on_the_way_.push({*list, frame});
    backend.record_barrier_before_copies(commands, {.source = own});
    backend.record_copy(commands.list, own, 0, list->block->buffer.handle, {list->offset, list_size()});
    backend.record_barrier_after_copies(commands, {.source = own});
    backend.record_barrier_to_host(commands.list);
  }
  backend.record_barrier_before_copies(commands, {.target = own});
  backend.record_copy(commands.list, start->buffer(), start->memory_offset(), own, {0, sizeof header});
  for (uint64_t at = list_size(); clears && at < size(); at += zeros) {
    backend.record_copy(commands.list, start->buffer(), start->memory_offset() + sizeof header, own,
                        {at, std::min(zeros, size() - at)});
  }
  backend.record_barrier_after_copies(commands, {.target = own});
  stamp_ = header.stamp;
  last_frame_ = frame;
  return {};
}

Result<> Feedback::collect() {
  Result<> first_error;
  for (; !on_the_way_.empty() && on_the_way_.front().frame <= context_.frames.retired(); on_the_way_.pop()) {
    Staging list(on_the_way_.front().staging);
    if (const Result<> result = read(list); first_error) first_error = result;
    list.reset_now();
  }
  return first_error;
}

Result<> Feedback::read(const Staging& list) {
  PAVE_TRY(list.invalidate());
  Header header{};
  std::memcpy(&header, list.data(), sizeof header);
  dropped_ += saturating_sub(header.count, capacity_);
  requests_.clear();
  Result<> result;
  for (size_t i = 0; i < std::min(header.count, capacity_); ++i) {
    PageCache::Request request{};
    std::memcpy(&request, list.data() + sizeof header + i * sizeof request, sizeof request);
    if (request.page < page_count_) {
      requests_.push_back({request.page, std::min(request.priority, PageCache::highest_priority)});
    } else if (result) {
      result = Error(ErrorCode::out_of_bounds, "a shader asked for page {}, and the layout has {} pages",
                     request.page, page_count_);
    }
  }
  return result;
}

}  // namespace pave::core
