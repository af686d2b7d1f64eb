-- Dear bids in euros, with the time of day and the number of c's in their padding.
CREATE TABLE q14 (
  auction BIGINT, bidder BIGINT, price DECIMAL(23,3), time_of_day STRING, `dateTime` TIMESTAMP(3), extra STRING,
  cs BIGINT
) WITH ('connector' = 'blackhole');

INSERT INTO q14
SELECT auction, bidder, price * 0.908,
       CASE WHEN HOUR(`dateTime`) BETWEEN 8 AND 18 THEN 'day'
            WHEN HOUR(`dateTime`) <= 6 OR HOUR(`dateTime`) >= 20 THEN 'night'
            ELSE 'between' END,
       `dateTime`, extra, CHAR_LENGTH(extra) - CHAR_LENGTH(REPLACE(extra, 'c', ''))
FROM bid
WHERE price * 0.908 > 1000000 AND price * 0.908 < 50000000;
