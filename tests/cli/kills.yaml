# Checkpoints follow one another without a pause, so a kill lands in an alignment, an upload or a commit.
checkpoint: {interval: 1ms}
sources:
  events:
    connector: datagen
    seed: 7
    rows: ${ROWS:-30000}
    splits: 3
    rate: ${RATE:-15000}
    start: 2026-01-01
    step: 10ms
    delays: {share: 0.2, up_to: 20s}
    duplicates: 0.05
    schema: {id: bigint, user: string, amount: "decimal(8,2)", ts: timestamp}
    fields: {id: {sequence: 0}, user: {keys: 300, skew: 1}}
    time: {column: ts, out_of_orderness: 3s}
operators:
  once: {from: events, deduplicate: {key: id, keep: 30s, allowed_lateness: 10s}}
  sums:
    from: once
    window:
      key: user
      sliding: {size: 10s, every: 5s}
      aggregate: {total: sum(amount), kinds: count(distinct amount)}
  visits: {from: once, window: {key: user, session: 2s, aggregate: {n: count(*)}}}
sinks:
  sums_out: {from: sums, connector: file, path: "${OUT:-out}/sums"}
  visits_out: {from: visits, connector: file, path: "${OUT:-out}/visits", compression: gzip, roll: {every: 300ms}}
  late: {from: [once.late, sums.late, visits.late], connector: file, path: "${OUT:-out}/late", format: csv}
  duplicates: {from: once.duplicates, connector: file, path: "${OUT:-out}/duplicates"}
