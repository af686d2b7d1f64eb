-- Every bid, with its price in euros.
CREATE TABLE q1 (
  auction BIGINT, bidder BIGINT, price DECIMAL(23,3), `dateTime` TIMESTAMP(3), extra STRING
) WITH ('connector' = 'blackhole');

INSERT INTO q1
SELECT auction, bidder, price * 0.908, `dateTime`, extra FROM bid;
