CREATE TABLE customers (id int PRIMARY KEY, tier text);
CREATE TABLE orders (id int PRIMARY KEY, customer_id int, amount numeric(12,2));
CREATE TABLE enriched_orders (id int PRIMARY KEY, amount numeric(12,2), tier text);
INSERT INTO customers VALUES (1, 'basic');
INSERT INTO orders VALUES (10, 1, 25.00), (11, 2, 4.50);
