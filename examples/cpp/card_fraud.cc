// A thief tries a card on a small sum before spending on it. This job reports each large payment that comes within a
// minute of a small one. What is small and large is a stream too, so the rules can change while the job runs.

#include <weir/weir.h>

#include <chrono>
#include <optional>
#include <string>

namespace {

using namespace std::chrono_literals;
using Money = weir::Decimal<12, 2>;

struct Payment {
  std::string card;
  Money amount;
  weir::Timestamp ts;
  WEIR_FIELDS(card, amount, ts)
};

struct Rule {
  Money small = 1;
  Money large = 500;
  weir::Timestamp ts;
  WEIR_FIELDS(small, large, ts)
};

struct Alert {
  std::string card;
  Money amount;
  weir::Timestamp probed_at;
  weir::Timestamp paid_at;
  WEIR_FIELDS(card, amount, probed_at, paid_at)
};

class CardFraud : public weir::KeyedProcess<std::string, Payment, Alert>, public weir::Broadcast<Rule> {
  static constexpr weir::Duration kWithin = 1min;

  void on_broadcast(const Rule& rule) override { rule_.edit() = rule; }

  void on_row(const Payment& payment) override {
    const std::optional<weir::Timestamp> probe = probed_at_.get();
    if (payment.amount < rule_.get().small) {
      if (probe) cancel_timer(*probe + kWithin);
      probed_at_.set(payment.ts);
      set_timer(payment.ts + kWithin);
    } else if (probe && payment.amount > rule_.get().large) {
      emit({payment.card, payment.amount, *probe, payment.ts});
    }
  }

  void on_timer(weir::Timestamp /*time*/) override { probed_at_.clear(); }

  weir::BroadcastState<Rule> rule_{this, "rule"};
  weir::ValueState<weir::Timestamp> probed_at_{this, "probed_at"};
};

}  // namespace

WEIR_JOB(job) {
  const auto payments = job.source<Payment>("payments", R"(
      connector: file
      path: data/payments.csv
      rate: ${RATE:-1000000}
      time: {column: ts, out_of_orderness: 30s})");
  const auto rules = job.source<Rule>("rules", "{connector: file, path: data/rules.csv, time: {column: ts}}");

  // In order, each payment meets the rule that held at its time, whichever file is read faster.
  const auto alerts = payments.key_by(&Payment::card).broadcast(rules).ordered().process<CardFraud>("fraud");

  alerts.sink("alerts", "{connector: file, path: out/alerts}");
  alerts.side<Payment>("late").sink("too_late", "{connector: file, path: out/too_late}");
}
