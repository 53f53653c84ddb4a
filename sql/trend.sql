-- Each benchmark and allocation metric in `measurements`, run by run, with its change from the run
-- before as a fraction. Runs in DuckDB and in Spark.
WITH paired AS (
    SELECT *, lag(value) OVER (PARTITION BY kind, package, name, metric, unit ORDER BY time, run) AS previous
    FROM measurements
    WHERE error IS NULL
)
SELECT
    package,
    name,
    metric,
    CAST(time AS STRING) AS time,
    labels['commit'] AS commit,
    value,
    unit,
    (value - previous) / nullif(abs(previous), 0) AS change
FROM paired
ORDER BY package, name, metric, paired.time, run;
