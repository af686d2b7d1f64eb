-- The bids in one category, each with its auction.
CREATE TABLE q20 (
  auction BIGINT, bidder BIGINT, price BIGINT, channel STRING, url STRING, `dateTime` TIMESTAMP(3), extra STRING,
  itemName STRING, description STRING, initialBid BIGINT, reserve BIGINT, opened TIMESTAMP(3), expires TIMESTAMP(3),
  seller BIGINT, category BIGINT, auction_extra STRING
) WITH ('connector' = 'blackhole');

INSERT INTO q20
SELECT bid.*, itemName, description, initialBid, reserve, auction.`dateTime`, expires, seller, category, auction.extra
FROM bid JOIN auction ON bid.auction = auction.id
WHERE category = 10;
