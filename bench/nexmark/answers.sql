-- What each query must give, in DuckDB's dialect. `ours` is Weir's answer. Where a query leaves a tie open, the answer
-- breaks it as Weir did, by `extra`, which tells bids apart.

-- q0
SELECT auction, bidder, price, dateTime, extra FROM bid;

-- q1
SELECT auction, bidder, price * 0.908, dateTime, extra FROM bid;

-- q2
SELECT auction, price FROM bid WHERE auction % 123 = 0;

-- q3
SELECT name, city, state, a.id FROM auction a, person p WHERE seller = p.id AND category = 10 AND state IN ('OR', 'ID', 'CA');

-- q4
SELECT category, sum(winning) // count(*) FROM (
  SELECT category, max(price) AS winning FROM auction a, bid b
  WHERE a.id = b.auction AND b.dateTime BETWEEN a.dateTime AND expires GROUP BY a.id, category
) GROUP BY category;

-- q5
SELECT auction, count(*) FROM bid, range(5) steps(back)
GROUP BY auction, epoch_ms(dateTime) // 2000 - back
QUALIFY count(*) = max(count(*)) OVER (PARTITION BY epoch_ms(dateTime) // 2000 - back);

-- q6
SELECT seller, id, sum(winning) OVER recent // count(*) OVER recent FROM (
  SELECT id, seller, expires, max(price) AS winning FROM auction a, bid b
  WHERE a.id = b.auction AND b.dateTime BETWEEN a.dateTime AND expires GROUP BY ALL
) WINDOW recent AS (PARTITION BY seller ORDER BY expires, id ROWS 9 PRECEDING);

-- q7
SELECT auction, bidder, price, dateTime, extra FROM bid
QUALIFY price = max(price) OVER (PARTITION BY epoch_ms(dateTime) // 10000);

-- q8
SELECT DISTINCT p.id, name, time_bucket(INTERVAL 10 SECOND, p.dateTime) FROM person p, auction a
WHERE p.id = seller AND epoch_ms(p.dateTime) // 10000 = epoch_ms(a.dateTime) // 10000;

-- q9
SELECT a.*, bidder, price, b.dateTime, b.extra FROM auction a, bid b
WHERE a.id = b.auction AND b.dateTime BETWEEN a.dateTime AND expires
QUALIFY row_number() OVER (PARTITION BY id ORDER BY price DESC, b.dateTime, b.extra IN (SELECT extra FROM ours) DESC) = 1;

-- q10
SELECT auction, bidder, price, dateTime, extra, strftime(dateTime, '%Y-%m-%d'), strftime(dateTime, '%H:%M') FROM bid;

-- q11
SELECT bidder, count(*), min(dateTime), max(dateTime) + INTERVAL 10 SECOND FROM (
  SELECT *, count(*) FILTER (starts) OVER (PARTITION BY bidder ORDER BY dateTime) AS session FROM (
    SELECT bidder, dateTime, dateTime > lag(dateTime) OVER (PARTITION BY bidder ORDER BY dateTime) + INTERVAL 10 SECOND AS starts
    FROM bid)
) GROUP BY bidder, session;

-- q12
CREATE OR REPLACE TABLE ours AS SELECT bidder, sum(bids) FROM ours GROUP BY bidder;
SELECT bidder, count(*) FROM bid GROUP BY bidder;

-- q13
SELECT auction, bidder, price, dateTime, label FROM bid, labels WHERE auction % 10000 = id;

-- q14
SELECT auction, bidder, price * 0.908,
       CASE WHEN hour(dateTime) IN (7, 19) THEN 'between' WHEN hour(dateTime) BETWEEN 8 AND 18 THEN 'day' ELSE 'night' END,
       dateTime, extra, len(regexp_extract_all(extra, 'c'))
FROM bid WHERE price * 908 BETWEEN 1000000001 AND 49999999999;

-- q15
SELECT strftime(dateTime, '%Y-%m-%d'), count(*), count_if(band = 0), count_if(band = 1), count_if(band = 2),
       count(DISTINCT bidder), count(DISTINCT if(band = 0, bidder, NULL)), count(DISTINCT if(band = 1, bidder, NULL)),
       count(DISTINCT if(band = 2, bidder, NULL)),
       count(DISTINCT auction), count(DISTINCT if(band = 0, auction, NULL)), count(DISTINCT if(band = 1, auction, NULL)),
       count(DISTINCT if(band = 2, auction, NULL))
FROM (SELECT *, (price >= 10000)::INT + (price >= 1000000)::INT AS band FROM bid) GROUP BY 1;

-- q16
SELECT channel, strftime(dateTime, '%Y-%m-%d'), max(strftime(dateTime, '%H:%M')),
       count(*), count_if(band = 0), count_if(band = 1), count_if(band = 2),
       count(DISTINCT bidder), count(DISTINCT if(band = 0, bidder, NULL)), count(DISTINCT if(band = 1, bidder, NULL)),
       count(DISTINCT if(band = 2, bidder, NULL)),
       count(DISTINCT auction), count(DISTINCT if(band = 0, auction, NULL)), count(DISTINCT if(band = 1, auction, NULL)),
       count(DISTINCT if(band = 2, auction, NULL))
FROM (SELECT *, (price >= 10000)::INT + (price >= 1000000)::INT AS band FROM bid) GROUP BY 1, 2;

-- q17
SELECT auction, strftime(dateTime, '%Y-%m-%d'), count(*), count_if(band = 0), count_if(band = 1), count_if(band = 2),
       min(price), max(price), sum(price) // count(*), sum(price)
FROM (SELECT *, (price >= 10000)::INT + (price >= 1000000)::INT AS band FROM bid) GROUP BY 1, 2;

-- q18
SELECT * FROM bid
QUALIFY row_number() OVER (PARTITION BY bidder, auction ORDER BY dateTime DESC, extra IN (SELECT extra FROM ours) DESC) = 1;

-- q19
SELECT bid.*, row_number() OVER (PARTITION BY bid.auction ORDER BY bid.price DESC, ours.place NULLS LAST) AS own_place
FROM bid LEFT JOIN ours USING (extra) QUALIFY own_place <= 10;

-- q20
SELECT b.*, a.* EXCLUDE (id) FROM bid b, auction a WHERE b.auction = a.id AND category = 10;

-- q21
SELECT auction, bidder, price, channel,
       coalesce((list_position(['apple', 'google', 'facebook', 'baidu'], lower(channel)) - 1)::TEXT,
                nullif(split_part(url, '&channel_id=', 2), '')) AS channel_id
FROM bid WHERE channel_id IS NOT NULL;

-- q22
SELECT auction, bidder, price, channel, split_part(url, '/', 4), split_part(url, '/', 5), split_part(url, '/', 6) FROM bid;
