"""The real OpenTelemetry JavaScript SDK, as a sender."""

import json
import os
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

import peers

PROTOCOLS = ("protobuf", "json", "grpc")
PACKAGES = ("api@1.9.1", "resources@2.12.2", "sdk-trace-base@2.12.2", "sdk-logs@0.223.3",
            *(f"exporter-{signal}-otlp-{flavour}@0.223.3"
              for signal in ("logs", "trace") for flavour in ("proto", "http", "grpc")))


def install() -> Path:
    return peers.npm("otel-js", *(f"@opentelemetry/{package}" for package in PACKAGES))


def emit(port: int, token: str, protocol: str, *, resource: Mapping[str, object],
         logs: Sequence[Mapping[str, object]] = (), spans: Sequence[Mapping[str, object]] = (),
         gzip: bool = False) -> subprocess.CompletedProcess[str]:
    """Exports to that loopback port. The status is 0 only if the SDK had nothing to complain of.

    A log is {"body", "attributes"}. A span is {"name", "attributes", "kind": "CLIENT", "failed"},
    and is the child of the one before it.
    """
    job = {"url": f"http://127.0.0.1:{port}", "token": token, "protocol": protocol, "gzip": gzip,
           "resource": resource, "logs": logs, "spans": spans}
    # No proxy or OTEL_* setting of the caller's may send the data elsewhere.
    return subprocess.run(["node", Path(__file__).resolve().with_name("otel_emit.mjs")],
                          cwd=install(), input=json.dumps(job), env={"PATH": os.environ["PATH"]},
                          capture_output=True, text=True, timeout=120)
