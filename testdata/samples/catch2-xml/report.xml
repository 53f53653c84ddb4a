<?xml version="1.0" encoding="UTF-8"?>
<Catch name="bench">
  <Group name="bench">
    <TestCase name="sums" filename="catch2_bench.cc" line="16">
      <BenchmarkResults name="sum 10 20" samples="5" resamples="50" iterations="857" clockResolution="2260.3" estimatedDuration="1.13038e+07">
        <!--All values in nano seconds-->
        <mean value="73.4238" lowerBound="67.9088" upperBound="84.3452" ci="0.95"/>
        <standardDeviation value="10.9067" lowerBound="0.084014" upperBound="13.4255" ci="0.95"/>
        <outliers variance="0.37734" lowMild="1" lowSevere="0" highMild="0" highSevere="1"/>
      </BenchmarkResults>
      <BenchmarkResults name="sum of every number that is below ten thousand" samples="5" resamples="50" iterations="24" clockResolution="2260.3" estimatedDuration="1.16868e+07">
        <!--All values in nano seconds-->
        <mean value="82056.7" lowerBound="35021.5" upperBound="115785" ci="0.95"/>
        <standardDeviation value="66119.3" lowerBound="30119" upperBound="82617.6" ci="0.95"/>
        <outliers variance="0.79692" lowMild="0" lowSevere="0" highMild="0" highSevere="0"/>
      </BenchmarkResults>
      <BenchmarkResults name="a_name_without_any_blank_that_is_too_long_for_its_cell" samples="5" resamples="50" iterations="803" clockResolution="2260.3" estimatedDuration="1.13143e+07">
        <!--All values in nano seconds-->
        <mean value="1879.79" lowerBound="500.989" upperBound="4634.04" ci="0.95"/>
        <standardDeviation value="2747.04" lowerBound="2.20776" upperBound="3368.12" ci="0.95"/>
        <outliers variance="0.799063" lowMild="0" lowSevere="0" highMild="0" highSevere="1"/>
      </BenchmarkResults>
      <OverallResult success="true"/>
    </TestCase>
    <TestCase name="more sums" filename="catch2_bench.cc" line="23">
      <Section name="again" filename="catch2_bench.cc" line="25">
        <BenchmarkResults name="sum 10 20" samples="5" resamples="50" iterations="6" clockResolution="2260.3" estimatedDuration="1.30173e+07">
          <!--All values in nano seconds-->
          <mean value="9945.57" lowerBound="8931.93" upperBound="11895.8" ci="0.95"/>
          <standardDeviation value="1901.39" lowerBound="34.8273" upperBound="2499.62" ci="0.95"/>
          <outliers variance="0.56922" lowMild="0" lowSevere="1" highMild="0" highSevere="1"/>
        </BenchmarkResults>
        <BenchmarkResults name="chatty" samples="5" resamples="50" iterations="3951" clockResolution="2260.3" estimatedDuration="1.12999e+07">
          <!--All values in nano seconds-->
          <mean value="38.9995" lowerBound="37.9904" upperBound="40.6906" ci="0.95"/>
          <standardDeviation value="1.75343" lowerBound="0.0582769" upperBound="2.21484" ci="0.95"/>
          <outliers variance="0.16" lowMild="0" lowSevere="0" highMild="0" highSevere="1"/>
        </BenchmarkResults>
        <OverallResults successes="0" failures="0" expectedFailures="0"/>
      </Section>
      <OverallResult success="true">
        <StdOut>
between two benchmarks
hello
there
        </StdOut>
      </OverallResult>
    </TestCase>
    <OverallResults successes="0" failures="0" expectedFailures="0"/>
    <OverallResultsCases successes="2" failures="0" expectedFailures="0"/>
  </Group>
  <OverallResults successes="0" failures="0" expectedFailures="0"/>
  <OverallResultsCases successes="2" failures="0" expectedFailures="0"/>
</Catch>
