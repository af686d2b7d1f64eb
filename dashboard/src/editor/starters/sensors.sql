-- Each sensor's mean and peak over the last ten seconds, every two seconds.
SET 'pipeline.name' = 'sensors';

CREATE TABLE readings (
  sensor INT,
  celsius DOUBLE,
  ts TIMESTAMP(3),
  WATERMARK FOR ts AS ts - INTERVAL '1' SECOND
) WITH (
  'connector' = 'datagen',
  'rows-per-second' = '1000',
  'fields.sensor.min' = '1',
  'fields.sensor.max' = '20',
  'fields.celsius.min' = '15',
  'fields.celsius.max' = '30'
);

CREATE TABLE summary (
  sensor INT, window_end TIMESTAMP(3), mean DOUBLE, peak DOUBLE
) WITH ('connector' = 'blackhole');

INSERT INTO summary
SELECT sensor, window_end, AVG(celsius), MAX(celsius)
FROM TABLE(HOP(TABLE readings, DESCRIPTOR(ts), INTERVAL '2' SECOND, INTERVAL '10' SECOND))
GROUP BY sensor, window_start, window_end;
