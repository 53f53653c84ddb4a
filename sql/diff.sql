-- How each function's flat value changed, as `profctl diff` counts it. Runs in DuckDB and in Spark.
-- First make the two sides, for example:
--   CREATE TEMPORARY VIEW base_samples AS SELECT * FROM samples WHERE labels['branch'] = 'main';
--   CREATE TEMPORARY VIEW new_samples AS SELECT * FROM samples WHERE labels['branch'] = 'topic';
WITH sides AS (
    SELECT *, value AS base_value, 0 AS new_value FROM base_samples
    UNION ALL
    SELECT *, 0 AS base_value, value AS new_value FROM new_samples
), named AS (
    -- Addresses without a name count by their binary.
    SELECT sample_type, unit, base_value, new_value,
        CASE WHEN function = '?' THEN object || ':?' ELSE function END AS function
    FROM sides
)
SELECT
    sample_type,
    unit,
    function,
    CAST(sum(base_value) AS BIGINT) AS base,
    CAST(sum(new_value) AS BIGINT) AS new,
    CAST(sum(new_value) - sum(base_value) AS BIGINT) AS delta
FROM named
WHERE base_value <> 0 OR new_value <> 0
GROUP BY sample_type, unit, function
ORDER BY sample_type, unit, abs(delta) DESC, function;
