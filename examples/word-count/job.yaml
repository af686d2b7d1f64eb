name: word-count

sources:
  lines:
    connector: file
    path: ${TEXT:-weir.txt}
    format: raw
    schema: {line: string}

operators:
  words:
    from: lines
    unnest: {word: "regexp_extract_all(lower(line), '\\pL+', 0)"}
  counts:
    from: words
    window: {key: [word], global: true, aggregate: {times: "count(*)"}}
  repeated: {from: counts, filter: "times >= 4"}

sinks:
  results: {from: repeated, connector: print}
