#include <boost/unordered/unordered_flat_map.hpp>

#include "operators/window/window_operator.h"

namespace weir {
namespace {

// Closes a key's window on every Nth row. The end of input closes the rest.
class CountWindow final : public WindowOperator {
 public:
  using WindowOperator::WindowOperator;

  void Process(std::size_t /*input*/, const Batch& batch) override {
    const Aggregation::Input input = Admit(batch);
    const Selection rows = SetAside(input, {});
    const Keys keys = Keys::Of(batch, AsRows(settings().key()));
    StateTable& table = *open_[0];
    const std::vector<StateTable::Entry> entries = table.FindOrAdd(keys, rows);

    // A key can close several windows in one batch. Its first is in the table, and the later ones in the arena.
    SlotArena arena(aggregation().layout());
    boost::unordered_flat_map<StateTable::Entry, Filling> filling;
    std::vector<Slot> slots;
    std::vector<WindowResults::Window> closed;
    std::vector<Slot> closed_states;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      Filling& window = filling[entries[i]];
      if (window.slot.fixed == nullptr) {
        window.slot = window.in_table ? table.Edit(entries[i]) : arena.Add();
        window.rows = Aggregation::RowsIn(window.slot);
      }
      slots.push_back(window.slot);
      if (++window.rows < settings().size()) continue;
      closed.push_back({keys[rows[i]]});
      closed_states.push_back(window.slot);
      window = {.in_table = false};
    }
    aggregation().Add(input, rows, slots);
    results().Insert(closed, closed_states);

    for (const auto& [entry, window] : filling) {
      if (window.slot.fixed == nullptr) {
        table.Erase(entry);
      } else if (!window.in_table) {
        const Slot value = table.Edit(entry);
        std::memcpy(value.fixed, window.slot.fixed, aggregation().layout().fixed_bytes);
        if (value.tail != nullptr) value.tail->swap(*window.slot.tail);
      }
    }
  }

  Step Work() override {
    if (watermark() == kEndOfTime && open_.Has(0)) {
      CloseSomeAtTheEnd();
      return Step::kMore;
    }
    context().Advance(progress());
    return Step::kDone;
  }

 private:
  struct Filling {
    Slot slot;
    std::int64_t rows = 0;
    bool in_table = true;
  };

  void CloseSomeAtTheEnd() {
    if (!cursor_) cursor_.emplace(open_[0]);
    if (!cursor_->Next()) {
      cursor_.reset();
      return open_.Drop(0);
    }
    std::vector<WindowResults::Window> windows(cursor_->keys().size());
    for (std::size_t i = 0; i < windows.size(); ++i) windows[i].key = cursor_->keys()[i];
    results().Insert(windows, cursor_->values());
  }

  TableFamily& open_ = state().Family(kMainFamily, aggregation().layout());
  std::optional<StateTable::Cursor> cursor_;
};

}  // namespace

std::unique_ptr<Operator> MakeCountWindow(OperatorContext& context, proto::Window settings) {
  return std::make_unique<CountWindow>(context, std::move(settings));
}

}  // namespace weir
