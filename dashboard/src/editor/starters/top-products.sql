-- The three products that have sold most, as a changelog.
SET 'pipeline.name' = 'top-products';
SET 'table.exec.state.ttl' = '1 h';

CREATE TABLE sales (product INT, units INT) WITH (
  'connector' = 'datagen',
  'rows-per-second' = '200',
  'fields.product.min' = '1',
  'fields.product.max' = '50',
  'fields.units.min' = '1',
  'fields.units.max' = '5'
);

CREATE TABLE best (product INT, units INT) WITH ('connector' = 'blackhole');

INSERT INTO best
SELECT product, SUM(units) AS units
FROM sales
GROUP BY product
ORDER BY units DESC
LIMIT 3;
