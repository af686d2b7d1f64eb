name: output-modes
checkpoint: {interval: 200ms}

sources:
  words:
    connector: file
    path: words.csv
    rate: 5
    schema: {word: string, ts: timestamp}
    time: {column: ts, out_of_orderness: 10m}

operators:
  final_counts:
    from: words
    window:
      key: [word]
      sliding: {size: 10m, every: 5m}
      aggregate: {n: "count(*)"}
  running_counts:
    from: words
    window:
      key: [word]
      sliding: {size: 10m, every: 5m}
      aggregate: {n: "count(*)"}
      emit_every: 100ms

sinks:
  append: {from: final_counts, connector: file, path: out/append, mode: append}
  changelog: {from: running_counts, connector: file, path: out/changelog, mode: update}
  update: {from: running_counts, connector: file, path: out/update, mode: update, key: [word, window_start]}
  complete: {from: running_counts, connector: file, path: out/complete, mode: complete}
