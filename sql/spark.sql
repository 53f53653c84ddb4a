-- Makes the view `samples` in Spark, over the folder that `profctl db export -o export` filled.
CREATE TEMPORARY VIEW samples USING parquet OPTIONS (path 'export');

SET TIME ZONE 'UTC';
