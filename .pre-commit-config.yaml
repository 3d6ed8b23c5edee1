# The quick checks of .ci/run. They run through uv, so their versions are the ones in uv.lock.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: uv run --locked ruff check --fix --force-exclude
        language: system
        types: [python]
        require_serial: true
      - id: ruff-format
        name: ruff format
        entry: uv run --locked ruff format --force-exclude
        language: system
        types: [python]
        require_serial: true
      - id: mypy
        name: mypy
        entry: uv run --locked mypy
        language: system
        files: ^(server/.*\.py|pyproject\.toml)$
        pass_filenames: false
      - id: lint-imports
        name: import contracts
        entry: uv run --locked lint-imports
        language: system
        files: ^(server/.*\.py|pyproject\.toml)$
        pass_filenames: false
      - id: generate-schema
        name: generated protocol files
        entry: uv run --locked python server/scripts/generate_schema.py --check
        language: system
        files: ^(server/.*\.py|protocol\.md|docs/protocol\.schema\.json|clients/.*\.ts)$
        pass_filenames: false
