"""A real OpenSSH server on loopback, which plays any number of boards, and a link to it that can be slow or cut."""

import contextlib
import os
import queue
import shlex
import shutil
import socket
import subprocess
import threading
import time
from pathlib import Path

LOOPBACK = "127.0.0.1"


def free_port():
    with socket.create_server((LOOPBACK, 0)) as probe:
        return probe.getsockname()[1]


def wait_for_port(port, server):
    while True:
        assert server.poll() is None, "the server did not start"
        with contextlib.suppress(OSError), socket.create_connection((LOOPBACK, port)):
            return
        time.sleep(0.01)


def program(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def serve(listener, handle):
    """Calls handle(connection) on a thread for each connection, until the listener is shut down."""

    def accept():
        with contextlib.suppress(OSError), listener:
            while True:
                connection = listener.accept()[0]
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                threading.Thread(target=handle, args=[connection], daemon=True).start()

    threading.Thread(target=accept, daemon=True).start()


def shut(*sockets):
    for each in sockets:
        with contextlib.suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)


class Sshd(contextlib.AbstractContextManager):
    """With `bin` first on PATH, `ssh` knows the boards, and reads no other configuration."""

    def __init__(self, folder):
        self.folder, self.port, self.bin = folder, free_port(), folder / "bin"
        for key in ("host", "user", "stranger"):
            subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
        (folder / "known_hosts").write_text("board " + (folder / "host.pub").read_text())
        (folder / "sshd_config").write_text(f"""
            ListenAddress {LOOPBACK}:{self.port}
            HostKey {folder}/host
            AuthorizedKeysFile {folder}/user.pub
            PidFile none
            StrictModes no
            PasswordAuthentication no
            KbdInteractiveAuthentication no
            PermitUserRC no
            AcceptEnv BOARD
            ForceCommand exec /bin/sh "$BOARD"
        """)
        program(self.bin / "ssh", f'exec {shutil.which("ssh")} -F {folder}/config "$@"')
        if os.getuid() == 0:
            Path("/run/sshd").mkdir(exist_ok=True)  # which its package leaves to the init system
        self.server = subprocess.Popen(["/usr/sbin/sshd", "-D", "-f", folder / "sshd_config", "-E", folder / "log"])
        wait_for_port(self.port, self.server)
        self.boards = 0

    def __exit__(self, *_):
        self.server.terminate()
        self.server.wait()

    def board(self, home, prelude="", port=None, key="user", alias="board", config="", **variables):
        """Returns its name for --device. `prelude` runs at login, and ends in `;`, or in `|` to watch the input."""
        self.boards += 1
        name = f"board{self.boards}"
        exports = shlex.join(f"{key}={value}" for key, value in {"NNDYNO_HOME": home, **variables}.items())
        script = program(
            self.folder / name, f'cd /; export {exports}\n{prelude} exec /bin/sh -c "$SSH_ORIGINAL_COMMAND"'
        )
        with (self.folder / "config").open("a") as file:
            file.write(f"""
                Host {name}
                {config}
                HostName {LOOPBACK}
                Port {port or self.port}
                HostKeyAlias {alias}
                UserKnownHostsFile {self.folder}/known_hosts
                GlobalKnownHostsFile none
                KexAlgorithms curve25519-sha256
                IdentityFile {self.folder}/{key}
                IdentitiesOnly yes
                IdentityAgent none
                SetEnv BOARD={script}
            """)
        return f"ssh:{name}"


class Link(contextlib.AbstractContextManager):
    """Relays to a port on loopback. Bytes take `delay` seconds each way, and it is cut after `most_bytes` one way."""

    def __init__(self, to_port, delay=0.0, most_bytes=None):
        self.to_port, self.delay, self.most_bytes = to_port, delay, most_bytes
        self.silent = False  # it drops everything and tells neither end, as a radio out of range does
        self.sockets = []
        self.listener = socket.create_server((LOOPBACK, 0))
        self.port = self.listener.getsockname()[1]
        serve(self.listener, self.relay)

    def __exit__(self, *_):
        shut(self.listener)
        self.cut()

    def cut(self):
        shut(*self.sockets)

    def relay(self, near):
        far = socket.create_connection((LOOPBACK, self.to_port))
        far.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.sockets += [near, far]
        for source, sink in ((near, far), (far, near)):
            on_the_way = queue.SimpleQueue()
            threading.Thread(target=self.take, args=[source, on_the_way], daemon=True).start()
            threading.Thread(target=self.give, args=[sink, on_the_way], daemon=True).start()

    def take(self, source, on_the_way):
        count = 0
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 18):
                count += len(data)
                if self.most_bytes and count > self.most_bytes:
                    break
                on_the_way.put((time.monotonic() + self.delay, data))
        on_the_way.put(None)

    def give(self, sink, on_the_way):
        with contextlib.suppress(OSError):
            for due, data in iter(on_the_way.get, None):
                time.sleep(max(0, due - time.monotonic()))
                if not self.silent:
                    sink.sendall(data)
        if not self.silent:
            shut(sink)
