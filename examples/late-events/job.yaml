name: late-events

sources:
  events:
    connector: file
    path: events.jsonl
    schema: {id: bigint, sensor: string, value: int, ts: timestamp}
    time: {column: ts, out_of_orderness: "${DELAY:-30s}"}

operators:
  unique:
    from: events
    # With the window's length as its lateness, this calls no row late that the window would take.
    deduplicate: {key: [id], keep: 1h, allowed_lateness: 1m}
  per_minute:
    from: unique
    window:
      key: [sensor]
      tumbling: 1m
      aggregate: {readings: "count(*)", highest: "max(value)"}

sinks:
  results: {from: per_minute, connector: file, path: out/results}
  duplicates: {from: unique.duplicates, connector: file, path: out/duplicates}
  late: {from: [unique.late, per_minute.late], connector: file, path: out/late}
