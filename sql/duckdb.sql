-- Makes the view `samples` in DuckDB, over the folder that `profctl db export -o export` filled.
CREATE VIEW samples AS
SELECT * FROM read_parquet('export/*/*.parquet', hive_partitioning = true);

-- Spark's name for it, so that the queries run in both.
CREATE MACRO explode(items) AS unnest(items);

SET TimeZone = 'UTC';
