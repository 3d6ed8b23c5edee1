"""`costline serve`."""

import gc

from costline.cli.options import parser


def run(arguments: list[str]) -> int:
    command = parser("serve")
    command.add_argument("--stdio", action="store_true", help="the only transport; accepted because editors pass it")
    command.add_argument("--clientProcessId", type=int, metavar="PID", help="exit when this process does")
    options = command.parse_args(arguments)
    # Importing lsprotocol leaves 10 MB of cycles, which would stay for good if they were not collected as it goes.
    gc.enable()
    from costline.rpc.main import serve

    gc.freeze()  # What is left of the imports would only slow every later pass.
    return serve(options.clientProcessId)
