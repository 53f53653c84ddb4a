"""`report` and the flame graph writers against pprof, on the largest public profile."""

from harness import PROFCTL, Results, compare, pprof_program, shared


def run(results: Results) -> None:
    profile = shared("pprof/go-cpu-large.pb.gz")
    pprof = [pprof_program(), "-symbolize=none"]
    costs = compare(
        {
            "pprof -top": [*pprof, "-top", profile],
            "profctl report": [PROFCTL, "report", profile],
            "pprof -top -hide": [*pprof, "-top", "-hide=[13579]$", profile],
            "profctl report --hide": [PROFCTL, "report", "--hide=[13579]$", profile],
            "profctl report --to html": [PROFCTL, "report", "--to=html", profile],
        }
    )
    peer, ours = costs["pprof -top"], costs["profctl report"]
    name = profile.name
    results.add(f"report {name}: pprof -top", peer.cpu_seconds / ours.cpu_seconds, at_least=20)
    results.add(f"report {name}: memory of pprof's", ours.peak_bytes / peer.peak_bytes, at_most=0.5)
    peer, ours = costs["pprof -top -hide"], costs["profctl report --hide"]
    results.add(f"report {name} --hide: pprof -top -hide", peer.cpu_seconds / ours.cpu_seconds)
