name: kinesis-to-parquet
checkpoint: {interval: "${EVERY:-1m}", dir: "s3://${BUCKET}/checkpoints"}

sources:
  clicks:
    connector: kinesis
    stream: ${STREAM:-clicks}
    schema: {user: string, page: string, tags: array<string>, ts: timestamp}

sinks:
  lake:
    from: clicks
    connector: file
    path: s3://${BUCKET}/clicks
    format: parquet
    partition_by: {dt: cast(ts as date)}
    roll: {size: 512MB, every: 15m}
  unreadable: {from: clicks.malformed, connector: file, path: "s3://${BUCKET}/unreadable-clicks"}
