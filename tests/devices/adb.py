"""The device's end of adb, as far as `adb shell` needs it, and a private server for the real client.

Messages are those of adb's docs/dev/protocol.md. A shell's streams travel in packets of a one-byte id and a length.
"""

import contextlib
import os
import socket
import struct
import subprocess
import threading

from tests.devices.ssh import LOOPBACK, free_port, serve, shut, wait_for_port

HEADER, PACKET = struct.Struct("<4s5I"), struct.Struct("<BI")
VERSION, MOST_BYTES, TOKEN = 0x01000001, 1 << 18, 1
STDIN, STDOUT, STDERR, EXIT, CLOSE_STDIN = range(5)


class Shell:
    """One stream. Both ends know it by the host's number."""

    def __init__(self, command, env, send):
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(["/bin/mksh", "-c", command], env=env, stdin=pipe, stdout=pipe, stderr=pipe)
        self.send, self.ready, self.unread = send, threading.Semaphore(), b""
        send(b"OKAY")
        threading.Thread(target=self.run, daemon=True).start()

    def run(self):
        errors = threading.Thread(target=self.forward, args=[STDERR, self.process.stderr], daemon=True)
        errors.start()
        self.forward(STDOUT, self.process.stdout)
        errors.join()
        self.write(EXIT, bytes([self.process.wait() & 0xFF]))
        self.ready.acquire()
        self.send(b"CLSE")

    def forward(self, stream, pipe):
        while data := pipe.read1(MOST_BYTES - PACKET.size):
            self.write(stream, data)

    def write(self, stream, data):
        self.ready.acquire()  # each WRTE waits for the OKAY of the one before
        self.send(b"WRTE", PACKET.pack(stream, len(data)) + data)

    def take(self, data):
        self.unread += data
        while len(self.unread) >= PACKET.size:
            stream, size = PACKET.unpack_from(self.unread)
            if len(self.unread) < PACKET.size + size:
                break
            body, self.unread = self.unread[PACKET.size : PACKET.size + size], self.unread[PACKET.size + size :]
            with contextlib.suppress(BrokenPipeError):
                if stream == STDIN:
                    self.process.stdin.write(body)
                    self.process.stdin.flush()
                if stream == CLOSE_STDIN:
                    self.process.stdin.close()
        self.send(b"OKAY")

    def hang_up(self):
        self.process.send_signal(1)
        self.ready.release(1000)


class Adbd:
    def __init__(self, env, authorised):
        self.env, self.authorised, self.connections = env, authorised, []
        self.listener = socket.create_server((LOOPBACK, 0))
        self.serial = f"{LOOPBACK}:{self.listener.getsockname()[1]}"
        self.name = f"adb:{self.serial}"
        serve(self.listener, self.talk)

    def unplug(self):
        shut(self.listener, *self.connections)

    def talk(self, connection):
        self.connections.append(connection)
        lock, shells, incoming = threading.Lock(), {}, connection.makefile("rb")

        def send(command, first, second, data=b""):
            magic = int.from_bytes(command, "little") ^ 0xFFFFFFFF
            with lock, contextlib.suppress(OSError):
                connection.sendall(HEADER.pack(command, first, second, len(data), sum(data), magic) + data)

        with contextlib.suppress(OSError):
            while len(header := incoming.read(HEADER.size)) == HEADER.size:
                command, first, _, size, _, _ = HEADER.unpack(header)
                self.answer(command, first, incoming.read(size), send, shells)
        for shell in shells.values():
            shell.hang_up()

    def answer(self, command, first, data, send, shells):
        if command == b"CNXN" and self.authorised:
            send(b"CNXN", VERSION, MOST_BYTES, b"device::ro.product.name=test;features=shell_v2")
        elif command == b"CNXN" or (command == b"AUTH" and first == 2):  # it likes no signature, and nobody taps Allow
            send(b"AUTH", TOKEN, 0, os.urandom(20))
        elif command == b"OPEN":
            service, line = data.rstrip(b"\0").decode().split(":", 1)
            assert {"shell", "v2", "raw"} <= set(service.split(","))
            shells[first] = Shell(line, self.env, lambda command, data=b"": send(command, first, first, data))
        elif command == b"WRTE":
            shells[first].take(data)
        elif command == b"OKAY" and first in shells:
            shells[first].ready.release()
        elif command == b"CLSE" and first in shells:
            shells.pop(first).hang_up()


class AdbServer(contextlib.AbstractContextManager):
    """With `env` set, `adb` talks to this server, which looks for no device but those that are attached here."""

    def __init__(self, folder):
        port = free_port()
        self.env = {"ANDROID_ADB_SERVER_PORT": str(port), "ADB_SERVER_SOCKET": f"tcp:{port}"}
        self.env |= {"ADB_USB": "0", "ADB_EMU": "0", "ADB_MDNS": "0"}
        self.own_env = {"PATH": os.environ["PATH"], "HOME": str(folder), "TMPDIR": str(folder), **self.env}
        self.server = subprocess.Popen(["adb", "server", "nodaemon"], env=self.own_env, stderr=subprocess.DEVNULL)
        wait_for_port(port, self.server)
        self.devices = []

    def __exit__(self, *_):
        self.server.kill()
        self.server.wait()
        for device in self.devices:
            device.unplug()

    def run(self, *args):
        return subprocess.run(["adb", *args], env=self.own_env, capture_output=True, text=True, timeout=30).stdout

    def attach(self, env, authorised=True):
        self.devices.append(Adbd(env, authorised))
        self.run("connect", self.devices[-1].serial)
        return self.devices[-1]
