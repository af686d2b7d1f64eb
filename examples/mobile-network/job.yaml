name: mobile-network
checkpoint: {interval: 200ms}

sources:
  raw:
    connector: file
    path: d-2.csv.gz
    rate: ${RATE:-2500}
    schema:
      S.Device.ID: string
      S.Message.ID: int
      S.Client.Detection.Time: {type: timestamp, format: epoch_millis}
      A.Duration.round.trip: bigint
    time: {column: S.Client.Detection.Time, out_of_orderness: 100ms}

operators:
  pings:
    from: raw
    select:
      device: "`S.Device.ID`"
      message: "`S.Message.ID`"
      sent: "`S.Client.Detection.Time`"
      millis: "`A.Duration.round.trip`"
  per_device:
    from: pings
    window:
      key: [device]
      tumbling: 10s
      aggregate:
        messages: count(*)
        mean_millis: round(avg(millis), 1)
        worst_millis: max(millis)

sinks:
  results: {from: per_device, connector: file, path: "${OUT:-out}/results"}
  too_late: {from: per_device.late, connector: file, path: "${OUT:-out}/too_late"}
