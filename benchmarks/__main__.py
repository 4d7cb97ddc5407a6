import argparse
import os
import pkgutil
from importlib import import_module
from pathlib import Path

SHARED = {"draws", "local_cluster", "measure", "peer_flow", "processes"}


def main() -> None:
    modules = pkgutil.iter_modules([str(Path(__file__).parent)])
    names = [m.name for m in modules if not m.name.startswith("_") and m.name not in SHARED]
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(names)}; default: all")
    parser.add_argument("--quick", action="store_true", help="small inputs, to see that it runs")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(names):
        parser.error(f"there is no benchmark {', '.join(unknown)}")
    os.environ.update(DO_NOT_TRACK="1", PREFECT_SERVER_ANALYTICS_ENABLED="false")
    for name in arguments.names or names:
        print(f"\n## {name}", flush=True)
        import_module(f"benchmarks.{name}").main(quick=arguments.quick)


if __name__ == "__main__":
    main()
