-- After each sale, the seller's average price over the last ten. Flink cannot run OVER on rows that are revised.
CREATE TABLE q6 (
  seller BIGINT, auction BIGINT, average BIGINT
) WITH ('connector' = 'blackhole');

INSERT INTO q6
SELECT seller, id,
       AVG(winning) OVER (PARTITION BY seller ORDER BY expires, id ROWS BETWEEN 9 PRECEDING AND CURRENT ROW)
FROM (
  SELECT auction.id, auction.seller, auction.expires, MAX(bid.price) AS winning
  FROM auction JOIN bid ON bid.auction = auction.id
  WHERE bid.`dateTime` BETWEEN auction.`dateTime` AND auction.expires
  GROUP BY auction.id, auction.seller, auction.expires
);
