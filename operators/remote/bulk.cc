#include "operators/remote/bulk.h"

#include "runtime/base/retry.h"
#include "runtime/expr/program.h"

namespace weir {

void SendInBulk(std::vector<BulkEntry> entries, BulkLimits limits,
                const std::function<std::vector<BulkVerdict>(std::span<const BulkEntry>)>& send, RowErrors& errors) {
  BackOff back_off;
  for (std::span<BulkEntry> unsent = entries; !unsent.empty();) {
    std::size_t count = 1;
    for (std::size_t bytes = unsent[0].size; count < std::min(unsent.size(), limits.entries); ++count) {
      bytes += unsent[count].size;
      if (bytes > limits.bytes) break;
    }
    std::vector<BulkVerdict> verdicts;
    try {
      verdicts = send(unsent.first(count));
      if (verdicts.size() != count) Throw(Fault::kOutage, "the answer is about {} of {} rows", verdicts.size(), count);
    } catch (const Error& error) {
      if (error.fault() != Fault::kOutage) throw;
      verdicts.assign(count, {BulkVerdict::Kind::kAgain, error.what()});
    }
    // Those to send again move up to the unsent ones, in their order.
    std::size_t settled = count;
    for (std::size_t i = count; i-- > 0;) {
      if (verdicts[i].kind == BulkVerdict::Kind::kRefused) errors.push_back({unsent[i].row, verdicts[i].cause});
      if (verdicts[i].kind == BulkVerdict::Kind::kAgain) std::swap(unsent[i], unsent[--settled]);
    }
    unsent = unsent.subspan(settled);
    if (settled > 0) back_off = {};
    if (settled < count && !back_off.SleepWithinPatience()) throw Error(Fault::kOutage, verdicts[0].cause);
  }
  SortErrors(errors);
}

}  // namespace weir
