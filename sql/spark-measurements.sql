-- Makes the view `measurements` in Spark: the benchmarks and allocation metrics of the same export.
CREATE OR REPLACE TEMPORARY VIEW measurements USING parquet
OPTIONS (path 'export/_measurements/date=*', basePath 'export/_measurements');

SET TIME ZONE 'UTC';
