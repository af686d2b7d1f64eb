SET 'pipeline.name' = 'enriched-orders';

CREATE TABLE orders (id INT, customer_id INT, amount DECIMAL(12,2), PRIMARY KEY (id) NOT ENFORCED) WITH (
  'connector' = 'postgres-cdc', 'hostname' = '${PGHOST:-localhost}', 'port' = '${PGPORT:-5432}',
  'database-name' = 'postgres', 'password' = '${env:PGPASSWORD}', 'table-name' = 'orders', 'slot.name' = 'orders'
);

CREATE TABLE customers (id INT, tier STRING, PRIMARY KEY (id) NOT ENFORCED) WITH (
  'connector' = 'postgres-cdc', 'hostname' = '${PGHOST:-localhost}', 'port' = '${PGPORT:-5432}',
  'database-name' = 'postgres', 'password' = '${env:PGPASSWORD}', 'table-name' = 'customers', 'slot.name' = 'customers'
);

CREATE TABLE enriched (id INT, amount DECIMAL(12,2), tier STRING, PRIMARY KEY (id) NOT ENFORCED) WITH (
  'connector' = 'jdbc', 'url' = 'jdbc:postgresql://${PGHOST:-localhost}:${PGPORT:-5432}/postgres',
  'password' = '${env:PGPASSWORD}', 'table-name' = 'enriched_orders'
);

INSERT INTO enriched
SELECT o.id, o.amount, c.tier FROM orders o LEFT JOIN customers c ON o.customer_id = c.id;
