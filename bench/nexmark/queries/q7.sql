-- The highest bids of every ten seconds. As in Nexmark the join is a regular one, and keeps all bids. On window_time it
-- would be an interval join, at which Flink on RocksDB is four times slower.
CREATE TABLE q7 (
  auction BIGINT, bidder BIGINT, price BIGINT, `dateTime` TIMESTAMP(3), extra STRING
) WITH ('connector' = 'blackhole');

INSERT INTO q7
SELECT bid.auction, bid.bidder, bid.price, bid.`dateTime`, bid.extra
FROM bid JOIN (
  SELECT window_end, MAX(price) AS highest
  FROM TABLE(TUMBLE(TABLE bid, DESCRIPTOR(`dateTime`), INTERVAL '10' SECOND))
  GROUP BY window_start, window_end
) AS peaks ON bid.price = peaks.highest
WHERE bid.`dateTime` >= peaks.window_end - INTERVAL '10' SECOND AND bid.`dateTime` < peaks.window_end;
