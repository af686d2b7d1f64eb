-- Every two seconds: which auctions had the most bids in the last ten?
CREATE TABLE q5 (
  auction BIGINT, bids BIGINT
) WITH ('connector' = 'blackhole');

CREATE VIEW counts AS
SELECT auction, window_start, window_end, COUNT(*) AS bids
FROM TABLE(HOP(TABLE bid, DESCRIPTOR(`dateTime`), INTERVAL '2' SECOND, INTERVAL '10' SECOND))
GROUP BY auction, window_start, window_end;

INSERT INTO q5
SELECT counts.auction, counts.bids
FROM counts JOIN (
  SELECT window_start, window_end, MAX(bids) AS most FROM counts GROUP BY window_start, window_end
) AS peaks
ON counts.window_start = peaks.window_start AND counts.window_end = peaks.window_end AND counts.bids >= peaks.most;
