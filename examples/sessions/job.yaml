name: sessions

sources:
  clicks:
    connector: file
    path: clicks.csv
    schema: {user: string, page: string, ts: timestamp}
    time: {column: ts, out_of_orderness: 30m}

operators:
  visits:
    from: clicks
    window:
      key: [user]
      session: 30m
      aggregate:
        pages: count(*)
        minutes: timestampdiff(minute, min(ts), max(ts))
        first_page: first_value(page)
        last_page: last_value(page)
        bought: count(*) filter (where page = '/thanks') > 0

sinks:
  results: {from: visits, connector: print}
