#include "algorithms/page_table.h"

#include <map>

#include "support/property.h"

namespace pave::core {

struct Slot {};

namespace {

constexpr uint64_t granule = 8;
constexpr uint64_t table_size = 300 * granule;  // three leaves

/// Keeps a count for every byte, and the device's page table beside it.
struct TableModel {
  struct Granule {
    Slot* slot = nullptr;
    uint64_t linger_until = 0;
    bool expired = false;
  };

  bool is_empty(uint64_t index) const {
    return std::all_of(&counts[index * granule], &counts[index * granule] + granule,
                       [](int n) { return n == 0; });
  }

  std::vector<int> counts = std::vector<int>(table_size);
  std::map<uint64_t, Granule> backed;
  std::map<uint64_t, Slot*> device;
};

TEST(PageTable, AgreesWithACountForEveryByte) {
  test::property([](test::Dice& dice) {
    PageTable table{Host()};
    table.set_granule(granule);
    TableModel model;
    std::vector<Slot> slots(20'000);
    size_t next_slot = 0;
    std::vector<ByteRange> added;

    for (uint64_t frame = 1; dice.more(); frame += dice.roll(2)) {
      const uint64_t action = dice.roll(10);
      if (action < 4) {
        const uint64_t offset = dice.roll(2) ? dice.roll(table_size) : 1000 + dice.roll(50);
        const ByteRange range{offset, 1 + dice.roll(std::min(table_size - offset, uint64_t{60}))};
        size_t model_slot = next_slot;
        for (uint64_t at = range.offset; at < range.end(); ++at) {
          ++model.counts[at];
          TableModel::Granule& entry = model.backed[at / granule];
          entry = {entry.slot ? entry.slot : &slots[model_slot++]};
        }
        RC_ASSERT(table.missing(range) == model_slot - next_slot);
        if (!table.add_to_live(range)) {
          RC_ASSERT(table.prepare(range).has_value());
          table.add(range, [&] { return &slots[next_slot++]; });
        }
        added.push_back(range);
      } else if (action < 8 && !added.empty()) {
        // Take back any front part of an earlier range.
        ByteRange& whole = added[dice.roll(added.size())];
        const ByteRange part{whole.offset, dice.roll(2) ? whole.size : 1 + dice.roll(whole.size)};
        whole = {part.end(), whole.size - part.size};
        std::erase_if(added, [](ByteRange range) { return range.size == 0; });
        const uint64_t until = dice.roll(4) ? frame + 3 : 0;
        table.remove(part, until);
        for (uint64_t at = part.offset; at < part.end(); ++at) {
          --model.counts[at];
          if (model.is_empty(at / granule))
            model.backed[at / granule] = {model.backed[at / granule].slot, until, until == 0};
        }
      } else if (action == 8) {
        table.expire(frame);
        for (auto& [index, entry] : model.backed)
          entry.expired |= model.is_empty(index) && entry.linger_until <= frame;
      } else {
        std::map<uint64_t, PageTable::Change> changes;
        table.take_changes([&](const PageTable::Change& change) {
          RC_ASSERT(changes.lower_bound(change.granule) == changes.end());
          changes.emplace(change.granule, change);
        });
        for (const auto& [index, change] : changes) {
          RC_ASSERT(change.slot == model.backed.at(index).slot);
          RC_ASSERT((change.kind == PageTable::Change::bind) == !model.backed.at(index).expired);
          RC_ASSERT((change.kind == PageTable::Change::unbind) == model.device.contains(index));
          if (change.kind == PageTable::Change::bind) {
            model.device[index] = change.slot;
          } else {
            model.device.erase(index);
            model.backed.erase(index);
          }
        }
        RC_ASSERT(model.device.size() == model.backed.size());
        RC_ASSERT(std::ranges::none_of(model.backed, [](const auto& entry) { return entry.second.expired; }));
      }
      RC_ASSERT(table.backed_count() == model.backed.size());
      RC_ASSERT(table.idle_count() == std::ranges::count_if(model.backed, [&](const auto& entry) {
                  return model.is_empty(entry.first);
                }));
    }
    size_t visited = 0;
    table.for_each_slot([&](Slot*) { ++visited; });
    RC_ASSERT(visited == model.backed.size());
  });
}

}  // namespace
}  // namespace pave::core
