-- Each function's flat and cumulative value in `samples`, as `profctl report` counts them.
-- Runs in DuckDB and in Spark.
WITH frames AS (
    -- A recursive function counts once for a stack.
    SELECT sample_type, unit, value, function AS leaf, explode(array_distinct(stack)) AS function
    FROM samples
    WHERE value <> 0
)
SELECT
    sample_type,
    unit,
    function,
    CAST(sum(CASE WHEN function = leaf THEN value ELSE 0 END) AS BIGINT) AS flat,
    CAST(sum(value) AS BIGINT) AS cum
FROM frames
GROUP BY sample_type, unit, function
ORDER BY sample_type, unit, abs(flat) DESC, abs(cum) DESC, function;
