"""`costline doctor`."""

from costline.cli.options import add_formats, parser, print_json
from costline.cli.running import with_progress
from costline.install import client_states
from costline.queries.doctor import doctor
from costline.runtime.services import Services


def run(arguments: list[str]) -> int:
    command = parser("doctor")
    add_formats(command, json="print the result of costline/doctor")
    options = command.parse_args(arguments)
    services = Services(strict=False)
    found = with_progress(doctor(services, client_states()))
    services.close()
    if options.json:
        print_json(found)
    else:
        print(found.text)
    return 1 if found.problems else 0
