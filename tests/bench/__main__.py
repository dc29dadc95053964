"""`make bench`: prints each figure beside its baseline, as a Markdown table."""

import argparse
from contextlib import nullcontext

from tests.bench import (
    of_dependencies,
    of_fan_outs,
    of_files,
    of_pools,
    of_progress,
    of_the_command,
    of_the_console,
    of_the_server,
    of_totals,
    of_work_files,
    on_the_cluster,
    on_this_machine,
)
from tests.bench.measuring import HEADER
from tests.support.cluster_fixtures import running_cluster

LOCAL = (
    on_this_machine.BENCHMARKS
    | of_files.BENCHMARKS
    | of_work_files.BENCHMARKS
    | of_the_server.BENCHMARKS
    | of_totals.BENCHMARKS
)
LOCAL |= of_fan_outs.BENCHMARKS
LOCAL |= of_progress.BENCHMARKS
LOCAL |= of_the_command.BENCHMARKS
LOCAL |= of_the_console.BENCHMARKS
ON_THE_CLUSTER = on_the_cluster.BENCHMARKS | of_dependencies.BENCHMARKS | of_pools.BENCHMARKS
EVERY = LOCAL | ON_THE_CLUSTER

parser = argparse.ArgumentParser(prog="python -m tests.bench")
parser.add_argument("--cluster", metavar="NAME", help="use this running throwaway cluster, and keep it")
parser.add_argument("names", nargs="*", help=f"some of: {', '.join(EVERY)}")
arguments = parser.parse_args()
if unknown := set(arguments.names) - EVERY.keys():
    parser.error(f"there is no benchmark {', '.join(unknown)}")

print(HEADER, flush=True)
# Those that need no cluster go first, while none takes a share of the machine.
for benchmarks in (LOCAL, ON_THE_CLUSTER):
    chosen = [benchmarks[name] for name in arguments.names or EVERY if name in benchmarks]
    needs_cluster = chosen and benchmarks is ON_THE_CLUSTER
    with running_cluster(arguments.cluster) if needs_cluster else nullcontext() as cluster:
        for benchmark in chosen:
            for line in benchmark(cluster):
                print(line, flush=True)
