name: clicks

sources:
  clicks:
    connector: datagen
    seed: 1
    rows: 120000
    splits: 4
    rate: ${RATE:-1000}
    start: 2026-01-01
    step: 50ms
    schema: {page: string, status: int, ts: timestamp}
    fields: {page: {values: [/, /shop, /cart, /help]}, status: {values: [200, 404, 500], skew: 3}}
    time: {column: ts}

operators:
  per_page:
    from: clicks
    window: {key: [page], tumbling: 10m, aggregate: {views: "count(*)"}}

sinks:
  views: {from: per_page, connector: file, path: out/views}
