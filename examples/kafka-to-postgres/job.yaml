name: kafka-to-postgres

sources:
  orders:
    connector: kafka
    brokers: ${BROKERS:-localhost:9092}
    topic: ${TOPIC:-orders}
    schema: {store: string, amount: "decimal(12,2)", ts: timestamp}
    time: {column: ts, out_of_orderness: 10s, idle_after: 1m}

operators:
  revenue:
    from: orders
    window:
      key: [store]
      tumbling: 1m
      allowed_lateness: 1h
      aggregate: {orders: count(*), total: sum(amount)}

sinks:
  table:
    from: revenue
    connector: postgres
    url: ${DATABASE:-postgresql://localhost/postgres}
    password: ${env:PGPASSWORD}
    table: revenue
    key: [store, window_start]
  refused: {from: table.errors, connector: file, path: out/refused}
