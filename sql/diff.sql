-- How each function's flat value changed, as `profctl diff` counts it. Runs in DuckDB and in Spark.
-- First make the two sides, for example:
--   CREATE TEMPORARY VIEW base_samples AS SELECT * FROM samples WHERE labels['branch'] = 'main';
--   CREATE TEMPORARY VIEW new_samples AS SELECT * FROM samples WHERE labels['branch'] = 'topic';
WITH sides AS (
    SELECT sample_type, unit, function, value AS base_value, 0 AS new_value FROM base_samples
    UNION ALL
    SELECT sample_type, unit, function, 0 AS base_value, value AS new_value FROM new_samples
)
SELECT
    sample_type,
    unit,
    function,
    CAST(sum(base_value) AS BIGINT) AS base,
    CAST(sum(new_value) AS BIGINT) AS new,
    CAST(sum(new_value) - sum(base_value) AS BIGINT) AS delta
FROM sides
WHERE base_value <> 0 OR new_value <> 0
GROUP BY sample_type, unit, function
ORDER BY sample_type, unit, abs(delta) DESC, function;
