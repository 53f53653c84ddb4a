#include "record/missing_time.h"

#include "base/time.h"
#include "record/sampler.h"

const char *explain_missing_time(const struct record_options *options,
                                 const struct recording *recording, uint64_t missing_ns)
{
    uint64_t period_ns = NANOSECONDS_PER_SECOND / options->frequency_hz;
    if (options->uses_timer)
        return "it was in short-lived or static processes, or in threads that are short-lived or "
               "that block or handle SIGURG; allow perf_event_open";
    uint64_t lost_ns = MIN(missing_ns, recording->lost_samples * period_ns);
    uint64_t hidden_ns = sampler_sees_kernel(recording->sampler)
                             ? 0
                             : MIN(missing_ns - lost_ns, recording->cpu_use.kernel_ns);
    uint64_t rest_ns = missing_ns - lost_ns - hidden_ns;
    if (lost_ns >= MAX(hidden_ns, rest_ns))
        return "its samples were lost; lower --frequency or --stack-bytes";
    if (hidden_ns >= rest_ns)
        return "it was spent in the kernel, which this user may not sample; set "
               "kernel.perf_event_paranoid to 1, or record as root";
    if (sampler_was_throttled(recording->sampler))
        return "the kernel paused the sampling; lower --frequency, or raise "
               "kernel.perf_event_max_sample_rate";
    if (sampler_exit_count(recording->sampler) * period_ns * 2 >= rest_ns)
        return "it was in threads or processes that ended before their next sample; raise "
               "--frequency";
    return "the kernel took no samples of it, as happens in a setuid program, or when a virtual "
           "machine is kept from its CPU; record as root, or on a quieter host";
}
