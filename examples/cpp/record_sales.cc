// From a stream to SQL and back. C++ takes receipts apart, SQL sums their items by the hour, and C++ reports each hour
// in which a product has sold more than ever before.

#include <weir/weir.h>

#include <algorithm>
#include <cctype>
#include <cstdint>
#include <map>
#include <string>

namespace {

struct Receipt {
  std::map<std::string, std::int64_t> items;
  weir::Timestamp ts;
  WEIR_FIELDS(items, ts)
};

struct Sale {
  std::string label;
  std::int64_t units = 0;
  weir::Timestamp ts;
  WEIR_FIELDS(label, units, ts)
};

struct Hour {
  std::string product;
  weir::Timestamp window_start;
  std::int64_t units = 0;
  WEIR_FIELDS(product, window_start, units)
};

struct Record {
  std::string product;
  weir::Timestamp hour;
  std::int64_t units = 0;
  std::int64_t previous = 0;
  WEIR_FIELDS(product, hour, units, previous)
};

void Itemise(const Receipt& receipt, weir::Emitter<Sale>& out) {
  for (const auto& [label, units] : receipt.items) out.emit({label, units, receipt.ts});
}

// Tills spell one product as "Tea 250g", "TEA" and "tea (loose)".
std::string ProductOf(std::string label) {
  label.resize(std::min(label.size(), label.find(' ')));
  for (char& letter : label) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return label;
}

class Records : public weir::KeyedProcess<std::string, Hour, Record> {
  void on_row(const Hour& hour) override {
    const std::int64_t best = best_.get().value_or(0);
    if (hour.units <= best) return;
    best_.set(hour.units);
    emit({hour.product, hour.window_start, hour.units, best});
  }

  weir::ValueState<std::int64_t> best_{this, "best"};
};

}  // namespace

WEIR_JOB(job) {
  job.scalar("product_of", ProductOf);

  const auto receipts = job.source<Receipt>("receipts", R"(
      connector: file
      path: data/receipts.jsonl
      rate: ${RATE:-1000000}
      time: {column: ts, out_of_orderness: 5m})");
  receipts.flat_map(Itemise).filter([](const Sale& sale) { return sale.units > 0; }).as_table("sales", &Sale::ts);

  const auto hours = job.sql<Hour>("hours", R"(
      SELECT product_of(label) AS product, window_start, window_time, SUM(units) AS units
      FROM TABLE(TUMBLE(TABLE sales, DESCRIPTOR(ts), INTERVAL '1' HOUR))
      GROUP BY product_of(label), window_start, window_end, window_time)");

  const auto records = hours.key_by(&Hour::product).ordered().process<Records>("best");
  records.sink("records", "{connector: file, path: out/records}");
}
