-- Every bid, with a label from a table that does not change.
CREATE TABLE q13 (
  auction BIGINT, bidder BIGINT, price BIGINT, `dateTime` TIMESTAMP(3), label STRING
) WITH ('connector' = 'blackhole');

CREATE VIEW arriving AS SELECT *, PROCTIME() AS arrived FROM bid;

INSERT INTO q13
SELECT auction, bidder, price, `dateTime`, labels.label
FROM arriving JOIN labels FOR SYSTEM_TIME AS OF arriving.arrived ON MOD(auction, 10000) = labels.id;
