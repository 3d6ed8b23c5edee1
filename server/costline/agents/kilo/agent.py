"""Where Kilo CLI's sessions lie."""

from costline.agents.opencode.agent import OpenCodeAgent


class KiloAgent(OpenCodeAgent):
    name = "kilo"
    display_name = "Kilo CLI"
    database_variable = "KILO_DB"
