# Revenue for each store, every five seconds. A few orders come too late.
name: shop-revenue

sources:
  orders:
    connector: datagen
    rate: ${RATE:-2000}
    splits: 2
    delays: { share: 0.05, up_to: 8s }
    schema:
      id: bigint
      store: string
      status: string
      amount: decimal(8,2)
      ts: timestamp
    fields:
      id: { sequence: 1 }
      store: { values: [Lisbon, Oslo, Kyoto, Lima, Accra, Perth] }
      status: { values: [paid, refunded], skew: 3 }
      amount: { min: 1, max: 500 }
    time: { column: ts, out_of_orderness: 2s }

operators:
  paid:
    from: orders
    filter: status = 'paid'
  revenue:
    from: paid
    window:
      key: [store]
      tumbling: 5s
      aggregate: { orders: count(*), total: sum(amount) }

sinks:
  results: { from: revenue, connector: blackhole }
  too_late: { from: revenue.late, connector: blackhole }
