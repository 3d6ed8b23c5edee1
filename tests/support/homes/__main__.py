import argparse
from pathlib import Path

from tests.support.homes import AGENTS, make_home

parser = argparse.ArgumentParser(description="Write OUT/home, and its totals as OUT/truth.json.")
parser.add_argument("out", type=Path, metavar="OUT")
parser.add_argument("--megabytes", type=float, default=100)
parser.add_argument("--one", choices=AGENTS, help="a single chat of this agent, instead of many over 90 days")
parser.add_argument("--subagents", type=int, default=20, help="with --one")
parser.add_argument("--seed", type=int, default=1)
print(len(make_home(**vars(parser.parse_args()))), "chats")
