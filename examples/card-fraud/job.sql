CREATE TABLE payments (
  card STRING, amount DECIMAL(10,2), currency STRING, ts TIMESTAMP(3),
  WATERMARK FOR ts AS ts - INTERVAL '1' MINUTE
) WITH ('connector' = 'filesystem', 'path' = 'payments.csv', 'format' = 'csv', 'csv.header' = 'true');

CREATE TABLE rates (
  currency STRING, euros DECIMAL(6,4), since TIMESTAMP(3),
  WATERMARK FOR since AS since,
  PRIMARY KEY (currency) NOT ENFORCED
) WITH ('connector' = 'filesystem', 'path' = 'rates.csv', 'format' = 'csv', 'csv.header' = 'true');

CREATE VIEW in_euros AS
SELECT card, ROUND(amount * euros, 2) AS amount, ts
FROM payments JOIN rates FOR SYSTEM_TIME AS OF payments.ts ON payments.currency = rates.currency;

SELECT *
FROM in_euros MATCH_RECOGNIZE (
  PARTITION BY card
  ORDER BY ts
  MEASURES COUNT(Small.amount) AS probes, Large.amount AS amount, Large.ts AS paid_at
  AFTER MATCH SKIP PAST LAST ROW
  PATTERN (Small{2,} Large) WITHIN INTERVAL '10' MINUTE
  DEFINE Small AS Small.amount < 2, Large AS Large.amount > 500
);
