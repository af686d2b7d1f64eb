-- Who in three states sells in one category?
CREATE TABLE q3 (
  name STRING, city STRING, state STRING, id BIGINT
) WITH ('connector' = 'blackhole');

INSERT INTO q3
SELECT seller.name, seller.city, seller.state, auction.id
FROM auction JOIN person AS seller ON seller.id = auction.seller
WHERE auction.category = 10 AND seller.state IN ('OR', 'ID', 'CA');
