"""A project's port and token.

Both outlast the server, because a browser keeps unsent labels by origin, and an open tab must be able to
send them to the next server. They are kept in the user's own cache, not in a folder that gets shared.
"""

import json
import os
import secrets
import socket
import uuid
from hashlib import sha256

from posepick.core.errors import PosepickError
from posepick.core.files import replacing, user_cache
from posepick.project import Project

LOOPBACK = "127.0.0.1"
PORTS = range(20000, 30000)
"""Below the ports that systems hand to outgoing connections, so a project's own is likely to stay free."""


def identity_of(project: Project) -> str:
    """Differs between a project and its copy, and between two projects made in the same folder."""
    with project.db.transaction():
        if (born := project.db.setting("identity")) is None:
            project.db.set("identity", born := uuid.uuid4().hex)
    return sha256(born.encode() + os.fsencode(project.home)).hexdigest()[:24]


def claim(identity: str, port: int | None) -> tuple[socket.socket, str]:
    """A listening socket on `port`, or else on the project's usual one or any free one, and the token."""
    path = user_cache() / "pages" / f"{identity}.json"
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    if path.exists():
        kept = json.loads(path.read_bytes())
    else:
        kept = {"token": secrets.token_urlsafe(24), "port": PORTS[int(identity, 16) % len(PORTS)]}
    listener = _listen([port] if port is not None else [kept["port"], 0])
    if port:
        kept["port"] = port
    with replacing(path) as scratch:
        scratch.touch(0o600)
        scratch.write_text(json.dumps(kept))
    return listener, kept["token"]


def _listen(ports: list[int]) -> socket.socket:
    for port in ports:
        try:
            listener = socket.create_server((LOOPBACK, port))
        except OSError as error:
            cause = os.strerror(error.errno or 0)
        else:
            # Connections inherit this. Without it, each small reply waits 40 ms for an acknowledgement.
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return listener
    raise PosepickError(f"Cannot listen on port {ports[0]}: {cause}. Choose another with --port.")
