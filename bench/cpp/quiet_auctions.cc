// Reports each auction once it has had no bid for ten seconds. ../flink/TimeProcess.java has the same.

#include <weir/weir.h>

#include <algorithm>
#include <chrono>
#include <cstdint>

namespace {

struct Bid {
  std::int64_t auction = 0;
  std::int64_t price = 0;
  weir::Timestamp dateTime;
  WEIR_FIELDS(auction, price, dateTime)
};

struct Bidding {
  std::int64_t bids = 0;
  std::int64_t highest = 0;
  weir::Timestamp last;
  WEIR_FIELDS(bids, highest, last)
};

struct Outcome {
  std::int64_t auction = 0;
  std::int64_t bids = 0;
  std::int64_t highest = 0;
  WEIR_FIELDS(auction, bids, highest)
};

class QuietAuctions : public weir::KeyedProcess<std::int64_t, Bid, Outcome> {
  static constexpr weir::Duration kQuiet = std::chrono::seconds(10);

  void on_row(const Bid& bid) override {
    Bidding& bidding = bidding_.edit();
    if (++bidding.bids == 1) set_timer(time() + kQuiet);
    bidding.highest = std::max(bidding.highest, bid.price);
    bidding.last = std::max(bidding.last, time());
  }

  void on_timer(weir::Timestamp due) override {
    const Bidding& bidding = *bidding_.get();
    if (bidding.last + kQuiet > due) return set_timer(bidding.last + kQuiet);
    emit({key(), bidding.bids, bidding.highest});
    bidding_.clear();
  }

  weir::ValueState<Bidding> bidding_{this, "bidding"};
};

}  // namespace

WEIR_JOB(job) {
  const bool checked = !job.variables().get("OUT", "").empty();
  job.source<Bid>("bid", "{connector: file, path: '${BIDS}', time: {column: dateTime, out_of_orderness: 4s}}")
      .key_by(&Bid::auction)
      .process<QuietAuctions>("quiet")
      .sink("outcomes", checked ? "{connector: file, path: '${OUT}'}" : "{connector: blackhole}");
}
