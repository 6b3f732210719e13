"""A stand-in for an OTLP receiver, on the real gRPC library. It prints its port, and then a line for each call.

    grpc_receiver.py MESSAGE_LIMIT OVERLOAD_SECONDS
"""

import sys
import time
from concurrent.futures import ThreadPoolExecutor

import grpc

limit, overload = int(sys.argv[1]), float(sys.argv[2])
calls = []


def export(request, context):
    calls.append(time.monotonic())
    if calls[-1] - calls[0] < overload:
        print("refused", flush=True)
        context.abort(grpc.StatusCode.RESOURCE_EXHAUSTED, "data refused due to high memory usage")
    print(request.count(b"aalog.leaf"), flush=True)
    return b""


server = grpc.server(ThreadPoolExecutor(1), options=[("grpc.max_receive_message_length", limit)], handlers=[
    grpc.method_handlers_generic_handler("opentelemetry.proto.collector.logs.v1.LogsService",
                                         {"Export": grpc.unary_unary_rpc_method_handler(export)})])
port = server.add_insecure_port("127.0.0.1:0")
server.start()
print(port, flush=True)
sys.stdin.read()
server.stop(0)
