"""`costline uninstall CLIENT...` and `costline uninstall all`."""

from costline.cli.install import ALL, clients_parser, for_each
from costline.install import client_states


def run(arguments: list[str]) -> int:
    clients = clients_parser("uninstall", all_means="each one that is installed").parse_args(arguments).clients
    if ALL in clients:
        clients = [name for name, state in client_states().items() if name in clients or state != "not installed"]
        if not clients:
            print("No client is installed; nothing changed.")
    return for_each(clients, lambda client: client.uninstall(), "not installed; nothing changed")
