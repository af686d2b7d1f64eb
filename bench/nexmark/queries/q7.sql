-- The highest bids of every ten seconds.
CREATE TABLE q7 (
  auction BIGINT, bidder BIGINT, price BIGINT, `dateTime` TIMESTAMP(3), extra STRING
) WITH ('connector' = 'blackhole');

INSERT INTO q7
SELECT bid.auction, bid.bidder, bid.price, bid.`dateTime`, bid.extra
FROM bid JOIN (
  SELECT window_time, MAX(price) AS highest
  FROM TABLE(TUMBLE(TABLE bid, DESCRIPTOR(`dateTime`), INTERVAL '10' SECOND))
  GROUP BY window_start, window_end, window_time
) AS peaks ON bid.price = peaks.highest
WHERE bid.`dateTime` > peaks.window_time - INTERVAL '10' SECOND AND bid.`dateTime` <= peaks.window_time;
