-- Who opened an auction in the ten seconds in which they joined?
CREATE TABLE q8 (
  id BIGINT, name STRING, window_start TIMESTAMP(3)
) WITH ('connector' = 'blackhole');

INSERT INTO q8
SELECT joined.id, joined.name, joined.window_start
FROM (
  SELECT id, name, window_start, window_end
  FROM TABLE(TUMBLE(TABLE person, DESCRIPTOR(`dateTime`), INTERVAL '10' SECOND))
  GROUP BY id, name, window_start, window_end
) AS joined JOIN (
  SELECT seller, window_start, window_end
  FROM TABLE(TUMBLE(TABLE auction, DESCRIPTOR(`dateTime`), INTERVAL '10' SECOND))
  GROUP BY seller, window_start, window_end
) AS sold
ON joined.id = sold.seller AND joined.window_start = sold.window_start AND joined.window_end = sold.window_end;
