-- Writes the files that tables.sql reads. With a task for each split and one checkpoint, a table gets FILES files in the
-- events' order. Times are written in SQL's standard, which Flink reads by default.
SET 'execution.checkpointing.interval' = '1h';

CREATE TABLE people (
  id BIGINT, name STRING, emailAddress STRING, creditCard STRING, city STRING, state STRING, `dateTime` TIMESTAMP(3),
  extra STRING
) WITH ('connector' = 'nexmark', 'table' = 'person', 'events.num' = '${EVENTS}', 'seed' = '${SEED}', 'splits' = '${FILES}');
CREATE TABLE person WITH ('connector' = 'filesystem', 'path' = '${DATA}/person', 'format' = 'json') AS
SELECT id, name, emailAddress, creditCard, city, state, CAST(`dateTime` AS STRING) AS `dateTime`, extra FROM people;

CREATE TABLE auctions (
  id BIGINT, itemName STRING, description STRING, initialBid BIGINT, reserve BIGINT, `dateTime` TIMESTAMP(3),
  expires TIMESTAMP(3), seller BIGINT, category BIGINT, extra STRING
) WITH ('connector' = 'nexmark', 'table' = 'auction', 'events.num' = '${EVENTS}', 'seed' = '${SEED}', 'splits' = '${FILES}');
CREATE TABLE auction WITH ('connector' = 'filesystem', 'path' = '${DATA}/auction', 'format' = 'json') AS
SELECT id, itemName, description, initialBid, reserve, CAST(`dateTime` AS STRING) AS `dateTime`,
       CAST(expires AS STRING) AS expires, seller, category, extra
FROM auctions;

CREATE TABLE bids (
  auction BIGINT, bidder BIGINT, price BIGINT, channel STRING, url STRING, `dateTime` TIMESTAMP(3), extra STRING
) WITH ('connector' = 'nexmark', 'table' = 'bid', 'events.num' = '${EVENTS}', 'seed' = '${SEED}', 'splits' = '${FILES}');
CREATE TABLE bid WITH ('connector' = 'filesystem', 'path' = '${DATA}/bid', 'format' = 'json') AS
SELECT auction, bidder, price, channel, url, CAST(`dateTime` AS STRING) AS `dateTime`, extra FROM bids;

CREATE TABLE numbers (id BIGINT)
WITH ('connector' = 'datagen', 'rows-per-second' = '1000000',
      'fields.id.kind' = 'sequence', 'fields.id.start' = '0', 'fields.id.end' = '9999');
CREATE TABLE labels WITH ('connector' = 'filesystem', 'path' = '${DATA}/labels', 'format' = 'json') AS
SELECT id, 'label-' || CAST(id AS STRING) AS label FROM numbers;
