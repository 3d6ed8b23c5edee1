"""`costline serve`."""

import gc

from costline.cli.options import parser


def run(arguments: list[str]) -> int:
    command = parser("serve")
    command.add_argument("--stdio", action="store_true", help="the only transport; accepted because editors pass it")
    command.add_argument("--clientProcessId", type=int, metavar="PID", help="exit when this process does")
    options = command.parse_args(arguments)
    from costline.rpc.main import serve

    # Nothing that was imported is garbage, and collecting among it would cost every later pass.
    gc.freeze()
    gc.enable()
    return serve(options.clientProcessId)
