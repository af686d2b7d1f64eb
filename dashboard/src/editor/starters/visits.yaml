# Drops repeated clicks, and groups each user's into visits.
# One user clicks far more than the rest.
name: visits

sources:
  clicks:
    connector: datagen
    rate: 1000
    duplicates: 0.03
    schema: { id: bigint, user: string, page: string, ts: timestamp }
    fields:
      id: { sequence: 1 }
      user: { keys: 2000, skew: 1.2 }
      page: { values: [home, search, product, basket] }
    time: { column: ts, out_of_orderness: 1s }

operators:
  unique:
    from: clicks
    deduplicate: { key: [id], keep: 30s }
  visits:
    from: unique
    window:
      key: [user]
      session: 3s
      aggregate: { clicks: count(*), pages: count(distinct page) }

sinks:
  results: { from: visits, connector: blackhole }
