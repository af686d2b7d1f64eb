name: shop-revenue

sources:
  orders:
    connector: file
    path: orders.csv
    rate: ${RATE:-100}
    schema: {id: string, store: string, status: string, amount: "decimal(12,2)", ts: timestamp}
    time: {column: ts, out_of_orderness: 2m}

operators:
  paid: {from: orders, filter: "status = 'paid'"}
  unique: {from: paid, deduplicate: {key: [id], keep: 1h, allowed_lateness: 15m}}
  revenue:
    from: unique
    window:
      key: [store]
      tumbling: 10m
      allowed_lateness: 5m
      aggregate: {orders: "count(*)", total: "sum(amount)"}

  # By the clock: in event time, these rows would be late again.
  late_per_minute:
    from: [unique.late, revenue.late]
    window: {tumbling: 1m, time: processing, aggregate: {orders: "count(*)", total: "sum(amount)"}}
  too_many_late: {from: late_per_minute, filter: "orders >= 5"}

sinks:
  dashboard: {from: revenue, connector: file, path: out/dashboard, key: [store, window_start]}
  finance:
    from: [unique.late, revenue.late]
    connector: file
    path: out/finance
    format: csv
    escape_formulas: true
  alerts: {from: too_many_late, connector: file, path: out/alerts}
