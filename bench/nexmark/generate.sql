-- Fills the tables of tables.sql. With a task for each split and no rolling, each gets two files in the events' order.
SET 'parallelism.default' = '2';
SET 'execution.checkpointing.interval' = '1h';

CREATE TABLE new_people WITH ('connector' = 'nexmark', 'table' = 'person', 'events.num' = '${EVENTS}', 'seed' = '${SEED}')
LIKE person (EXCLUDING OPTIONS);
CREATE TABLE new_auctions WITH ('connector' = 'nexmark', 'table' = 'auction', 'events.num' = '${EVENTS}', 'seed' = '${SEED}')
LIKE auction (EXCLUDING OPTIONS);
CREATE TABLE new_bids WITH ('connector' = 'nexmark', 'table' = 'bid', 'events.num' = '${EVENTS}', 'seed' = '${SEED}')
LIKE bid (EXCLUDING OPTIONS);
CREATE TABLE numbers (id BIGINT)
WITH ('connector' = 'datagen', 'rows-per-second' = '1000000',
      'fields.id.kind' = 'sequence', 'fields.id.start' = '0', 'fields.id.end' = '9999');

INSERT INTO person SELECT * FROM new_people;
INSERT INTO auction SELECT * FROM new_auctions;
INSERT INTO bid SELECT * FROM new_bids;
INSERT INTO labels SELECT id, 'label-' || CAST(id AS STRING) FROM numbers;
