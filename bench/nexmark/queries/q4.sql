-- The average winning price in each category.
CREATE TABLE q4 (
  category BIGINT, average BIGINT
) WITH ('connector' = 'blackhole');

INSERT INTO q4
SELECT category, AVG(winning)
FROM (
  SELECT auction.id, auction.category, MAX(bid.price) AS winning
  FROM auction JOIN bid ON bid.auction = auction.id
  WHERE bid.`dateTime` BETWEEN auction.`dateTime` AND auction.expires
  GROUP BY auction.id, auction.category
)
GROUP BY category;
