#include "algorithms/commit_map.h"

#include <bit>

#include "algorithms/arithmetic.h"

namespace pave::core {
namespace {

constexpr const char* purpose = "a sparse buffer's commits";
constexpr uint64_t few_edges = 64;
/// An empty stretch is skipped in a cycle or two, so there should not be many more.
constexpr int stretch_bits = 9;

}  // namespace

Result<> CommitMap::prepare() {
  if (const uint32_t count = edges_.size(); edge_count_ + 2 > count) {
    PAVE_TRY(edges_.grow(purpose));
    for (uint32_t index = count; index < edges_.size(); ++index)
      edges_[index].next = std::exchange(spares_, &edges_[index]);
  }
  return edge_count_ > few_edges && many_roots_.empty() ? spread() : Result<>();
}

Result<> CommitMap::spread() {
  const int shift = std::max(1, static_cast<int>(std::bit_width(size_)) - stretch_bits);
  PAVE_TRY(many_roots_.assign(static_cast<size_t>(size_ >> shift) + 1, nullptr, purpose));
  roots_ = many_roots_.begin();
  shift_ = shift;
  edge_count_ = 0;
  for (Edge* edge = origin_.next; edge; edge = edge->next) {
    edge->left = edge->right = nullptr;
    insert(edge);
  }
  return {};
}

Result<> CommitMap::prepare_to_wait() {
  PAVE_TRY(prepare());
  return waiting_.reserve_more(1, purpose);
}

void CommitMap::commit(ByteRange range) { change(cut_out(range), +1, 0); }

void CommitMap::decommit(ByteRange range) { change(cut_out(range), -1, 0); }

void CommitMap::decommit_after(ByteRange range, uint64_t frame) {
  const auto [first, last] = cut_out(range);
  change({first, last}, -1, +1);
  waiting_.push({first, last, frame});
}

std::span<const ByteRange> CommitMap::next_retired(uint64_t frame, ByteRange (&room)[batch_size]) {
  size_t count = 0;
  for (uint64_t at = waiting_.head(); at != waiting_.tail() && count < batch_size; ++at) {
    const auto [first, last, until] = waiting_[at];
    if (until > frame) break;
    room[count++] = {first->offset, last->offset - first->offset};
    for (const Edge* near : {first->previous, last->next, roots_[stretch_of(first->offset)]})
      PAVE_PREFETCH(near);
  }
  for (size_t i = 0; i < count; ++i, waiting_.pop())
    change({waiting_.front().first, waiting_.front().last}, 0, -1);
  return {room, count};
}

void CommitMap::prefetch(std::span<const ByteRange> ranges) const {
  struct Search {
    const Edge* edge;
    uint64_t offset;
  } searches[batch_size];
  size_t count = 0;
  for (const ByteRange& range : ranges) {
    const Edge* const root = root_for(range.offset);
    searches[count] = {root, range.offset};
    count += root != nullptr;
  }
  while (count > 0) {
    for (const auto [edge, offset] : std::span(searches, std::exchange(count, 0))) {
      PAVE_PREFETCH(edge->previous);
      PAVE_PREFETCH(edge->next);
      const Edge* const children[] = {edge->left, edge->right};
      searches[count] = {children[edge->offset <= offset], offset};
      count += children[edge->offset <= offset] != nullptr;
    }
  }
}

/// Makes edges at both ends.
auto CommitMap::cut_out(ByteRange range) -> std::pair<Edge*, Edge*> {
  Edge* const first = cut(floor(range.offset), range.offset);
  Edge* before_end = first;
  while (before_end->next && before_end->next->offset <= range.end()) before_end = before_end->next;
  return {first, cut(before_end, range.end())};
}

void CommitMap::change(std::pair<Edge*, Edge*> ends, int commits, int retiring) {
  const auto [first, last] = ends;
  for (Edge* edge = first; edge != last; edge = edge->next) {
    const uint64_t size = edge->next->offset - edge->offset;
    Counts& counts = edge->counts;
    live_bytes_ -= counts.is_live() ? size : 0;
    retiring_bytes_ -= counts.is_retiring() ? size : 0;
    counts.commits += static_cast<uint64_t>(commits);
    counts.retiring += static_cast<uint64_t>(retiring);
    live_bytes_ += counts.is_live() ? size : 0;
    retiring_bytes_ += counts.is_retiring() ? size : 0;
  }
  // Both sides of an inner edge changed alike, so only the outer two can have become needless.
  for (Edge* edge : {last, first}) {
    edge->pins += static_cast<uint64_t>(retiring);
    heal(edge);
  }
  if (edge_count_ == 0 && edges_.size() > few_edges) {
    edges_.clear();
    spares_ = nullptr;
  }
}

/// That of its stretch, or else of the nearest before it that has one.
const CommitMap::Edge* CommitMap::root_for(uint64_t offset) const {
  size_t stretch = stretch_of(offset);
  while (stretch > 0 && !roots_[stretch]) --stretch;
  return roots_[stretch];
}

const CommitMap::Edge* CommitMap::floor(uint64_t offset) const {
  for (const Edge* near : {finger_, static_cast<const Edge*>(finger_->next)}) {
    if (near && near->offset <= offset && (!near->next || offset < near->next->offset)) return finger_ = near;
  }
  const Edge* nearest = &origin_;
  for (const Edge* edge = root_for(offset); edge; edge = edge->offset <= offset ? edge->right : edge->left)
    nearest = edge;
  return finger_ = nearest->offset <= offset ? nearest : nearest->previous;
}

CommitMap::Edge* CommitMap::cut(Edge* before, uint64_t offset) {
  if (before->offset == offset) return before;
  Edge* edge = std::exchange(spares_, spares_->next);
  PAVE_PREFETCH(spares_);
  *edge = {.offset = offset, .counts = before->counts, .previous = before, .next = before->next};
  if (edge->next) edge->next->previous = edge;
  before->next = edge;
  insert(edge);
  return edge;
}

void CommitMap::heal(Edge* edge) {
  if (edge->pins > 0) return;
  Edge* before = edge->previous;
  if (before->counts != edge->counts) return;
  before->next = edge->next;
  if (edge->next) edge->next->previous = before;
  finger_ = before;
  erase(edge);
  edge->next = std::exchange(spares_, edge);
}

void CommitMap::insert(Edge* edge) {
  ++edge_count_;
  Edge** link = &roots_[stretch_of(edge->offset)];
  while (*link && scramble((*link)->offset) > scramble(edge->offset)) {
    link = edge->offset < (*link)->offset ? &(*link)->left : &(*link)->right;
  }
  // The subtree that the edge displaces is split into its two children.
  Edge** lower = &edge->left;
  Edge** higher = &edge->right;
  for (Edge* rest = std::exchange(*link, edge); rest;) {
    const bool is_lower = rest->offset < edge->offset;
    Edge**& side = is_lower ? lower : higher;
    *side = rest;
    side = is_lower ? &rest->right : &rest->left;
    rest = std::exchange(*side, nullptr);
  }
}

void CommitMap::erase(const Edge* edge) {
  --edge_count_;
  Edge** link = &roots_[stretch_of(edge->offset)];
  // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the edge is in the treap.
  while (*link != edge) link = edge->offset < (*link)->offset ? &(*link)->left : &(*link)->right;
  Edge* lower = edge->left;
  Edge* higher = edge->right;
  while (lower && higher) {
    const bool lower_wins = scramble(lower->offset) > scramble(higher->offset);
    Edge*& winner = lower_wins ? lower : higher;
    *link = winner;
    link = lower_wins ? &winner->right : &winner->left;
    winner = *link;
  }
  *link = lower ? lower : higher;
}

}  // namespace pave::core
