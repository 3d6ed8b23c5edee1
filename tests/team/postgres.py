"""A PostgreSQL server of the tests' own, in a temporary folder and on a loopback port."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import psycopg

PASSWORD = "s3cret-word"  # Of every role.
_INSTALLED = Path(__file__).parents[2] / ".tools/postgres/bin"
_NOBODY = 65534


def program(name):
    found = shutil.which(name, path=f"{_INSTALLED}{os.pathsep}{os.environ['PATH']}")
    assert found, f"{name} is not on the PATH; .ci/postgres installs PostgreSQL"
    real = Path(found).resolve()
    # Debian's psql is a link to a wrapper, which goes by the name that it was called under.
    return real if real.name == name else Path(found)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Server:
    def __init__(self, port):
        self.port = port

    def url(self, database, role="postgres"):
        return f"postgresql://{role}:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def connect(self, database="postgres", role="postgres"):
        return psycopg.connect(self.url(database, role), autocommit=True)


@contextlib.contextmanager
def running_server(*settings):
    with tempfile.TemporaryDirectory(prefix="costline-postgres-") as name:
        folder, programs = Path(name), program("initdb").parent
        options = {"cwd": folder, "env": {"LC_ALL": "C"}}
        (folder / "password").write_text(PASSWORD)
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            options |= {"user": _NOBODY, "group": _NOBODY, "extra_groups": []}
            for path in (folder, folder / "password"):
                os.chown(path, _NOBODY, _NOBODY)
        initdb = "-D data -U postgres -E UTF8 --auth=scram-sha-256 --pwfile=password --no-sync"
        subprocess.run([programs / "initdb", *initdb.split()], check=True, stdout=subprocess.DEVNULL, **options)
        server, log = Server(free_port()), folder / "log"
        settings = (f"port={server.port}", "listen_addresses=127.0.0.1", "unix_socket_directories=", *settings)
        with log.open("wb") as output:
            command = [programs / "postgres", "-D", "data", *(f"--{setting}" for setting in settings)]
            process = subprocess.Popen(command, stderr=output, **options)
        try:
            wait_until(lambda: process.poll() is not None or b"ready to accept" in log.read_bytes())
            assert process.poll() is None, log.read_text()
            yield server
        finally:
            process.send_signal(signal.SIGQUIT)
            process.wait()


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "it did not happen within a minute"
        time.sleep(0.02)
