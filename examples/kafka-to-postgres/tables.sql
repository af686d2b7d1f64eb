CREATE TABLE revenue (
  store text, window_start timestamptz, window_end timestamptz, orders bigint, total numeric(14,2),
  PRIMARY KEY (store, window_start)
);
