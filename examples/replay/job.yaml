name: meters

sources:
  readings:
    connector: file
    path: ${INPUT}
    format: json
    schema: {meter: string, watts: int, ts: timestamp}
    time: {column: ts, out_of_orderness: 20s}

operators:
  per_five_minutes:
    from: readings
    window:
      key: [meter]
      tumbling: 5m
      aggregate: {readings: "count(*)", mean_watts: "round(avg(watts), 1)"}

sinks:
  results: {from: per_five_minutes, connector: file, path: "out/${OUT}"}
