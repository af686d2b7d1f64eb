-- Each auction with its winning bid: the highest, and of those the first.
CREATE TABLE q9 (
  id BIGINT, itemName STRING, description STRING, initialBid BIGINT, reserve BIGINT, opened TIMESTAMP(3),
  expires TIMESTAMP(3), seller BIGINT, category BIGINT, auction_extra STRING, bidder BIGINT, price BIGINT,
  `dateTime` TIMESTAMP(3), extra STRING
) WITH ('connector' = 'blackhole');

INSERT INTO q9
SELECT id, itemName, description, initialBid, reserve, opened, expires, seller, category, auction_extra,
       bidder, price, `dateTime`, extra
FROM (
  SELECT id, itemName, description, initialBid, reserve, auction.`dateTime` AS opened, expires, seller, category,
         auction.extra AS auction_extra, bidder, price, bid.`dateTime`, bid.extra,
         ROW_NUMBER() OVER (PARTITION BY id ORDER BY price DESC, bid.`dateTime`) AS place
  FROM auction JOIN bid ON bid.auction = auction.id
  WHERE bid.`dateTime` BETWEEN auction.`dateTime` AND auction.expires
)
WHERE place = 1;
