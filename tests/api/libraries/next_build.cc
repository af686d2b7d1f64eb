// What functions.cc's `tally` becomes in an upgrade: it keeps one state, drops one and adds one.

#include "rows.h"

namespace {

template <typename Count>
class NextTally : public weir::KeyedProcess<std::string, Event, Tally> {
  void on_row(const Event& event) override { emit({event.user, ++seen_.edit(), ++added_.edit()}); }

  weir::ValueState<std::int64_t> added_{this, "added"};
  weir::ValueState<Count> seen_{this, "seen"};
};

}  // namespace

WEIR_LIBRARY(library) {
  library.process<NextTally<std::int64_t>>("tally");
  library.process<NextTally<std::int32_t>>("narrow_tally");
}
