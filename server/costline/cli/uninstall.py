"""`costline uninstall CLIENT...`."""

from costline.cli.install import clients_parser, for_each


def run(arguments: list[str]) -> int:
    options = clients_parser("uninstall").parse_args(arguments)
    return for_each(options.clients, lambda client: client.uninstall(), "not installed; nothing changed")
