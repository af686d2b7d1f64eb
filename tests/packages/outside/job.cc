#include <weir/weir.h>

#include <string>

namespace {

struct Order {
  std::string id;
  std::string store;
  WEIR_FIELDS(id, store)
};

Order Label(const Order& order) { return {order.store + "/" + order.id, order.store}; }

}  // namespace

WEIR_JOB(job) {
  const auto orders = job.source<Order>("orders", "{connector: file, path: orders.csv}");
  orders.map(Label).sink("labelled", "{connector: file, path: labelled}");
}
