-- Makes the view `measurements` in DuckDB: the benchmarks and allocation metrics of the same export.
CREATE OR REPLACE VIEW measurements AS
SELECT * FROM read_parquet('export/_measurements/*/*.parquet', hive_partitioning = true);

SET TimeZone = 'UTC';
