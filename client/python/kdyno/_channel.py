"""A gRPC channel with the user's token, over TLS where that is called for."""

import functools
import ipaddress
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import grpc

from kdyno._errors import InputError

_OPTIONS = [
    ("grpc.max_receive_message_length", 64 << 20),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
    # Pings find a coordinator whose machine went away without closing anything.
    ("grpc.keepalive_time_ms", 20_000),
    ("grpc.http2.max_pings_without_data", 0),
    # A shared subchannel would pass one connection's backoff on to the next.
    ("grpc.use_local_subchannel_pool", 1),
]


class Channel:
    """Takes the credentials from `env`, by the same rules as the command line."""

    def __init__(self, address: str, env: Mapping[str, str]) -> None:
        env = {} if address.startswith("unix:") else env
        token, ca = _token(env), env.get("KDYNO_CA", "")
        local = _is_local(address)
        options = [*_OPTIONS, ("grpc.enable_http_proxy", int(not local))]
        if ca.lower() != "none" and (ca or (token and not local)):
            authorities = _read("KDYNO_CA", ca).encode() if ca else None
            self._channel = grpc.secure_channel(
                address, grpc.ssl_channel_credentials(authorities), options
            )
        else:
            self._channel = grpc.insecure_channel(address, options)
        self._metadata = [("authorization", f"Bearer {token}")] if token else []

    def close(self) -> None:
        self._channel.close()

    def __getattr__(self, kind: str) -> Any:
        """`unary_unary` and the like, from which a stub makes its methods."""

        def make_method(*arguments: Any, **options: Any) -> Any:
            method = getattr(self._channel, kind)(*arguments, **options)
            return functools.partial(method, metadata=self._metadata)

        return make_method


def retry_delay_s(error: grpc.RpcError) -> float | None:
    """For a refusal that will pass, such as one for a quota."""
    for trailer in error.trailing_metadata() or ():
        if trailer.key == "retry-after-ms":
            return int(trailer.value) / 1e3
    return None


def _token(env: Mapping[str, str]) -> str:
    file = env.get("KDYNO_TOKEN_FILE")
    token = (env.get("KDYNO_TOKEN") or (_read("KDYNO_TOKEN_FILE", file) if file else "")).strip()
    if not all("!" <= character <= "~" for character in token):
        raise InputError(
            "the token is not one word: give just the secret, which starts with kdyno_"
        )
    return token


def _read(variable: str, path: str) -> str:
    try:
        return Path(path).read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError):
        # The path is not quoted, in case it is a secret.
        raise InputError(f"{variable} names no file that can be read") from None


def _is_local(address: str) -> bool:
    host = address.rpartition(":")[0].strip("[]")
    try:
        number = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost" or address.startswith("unix:")
    return number.is_loopback or number.is_unspecified
