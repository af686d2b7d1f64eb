name: window-benchmark

sources:
  bids:
    connector: file
    path: ${DATA}/bids-*.jsonl
    schema:
      auction: bigint
      bidder: bigint
      price: bigint
      channel: string
      url: string
      date_time: timestamp
      extra: string
    time: {column: date_time, out_of_orderness: 4s}

operators:
  by_auction:
    from: bids
    window:
      key: [auction]
      tumbling: 10s
      aggregate: {bids: "count(*)", total: "sum(price)", highest: "max(price)"}

sinks:
  results: {from: by_auction, connector: blackhole}
