"""Builds OTLP requests, as JSON and, by field numbers taken from the standard, as protobuf."""

import struct

NOON = 1772366400_000000000


def value(item):
    if isinstance(item, list):
        return {"arrayValue": {"values": [value(entry) for entry in item]}}
    if isinstance(item, dict):
        return {"kvlistValue": {"values": pairs(item)}}
    return {{str: "stringValue", bool: "boolValue", int: "intValue",
             float: "doubleValue"}[type(item)]: item}


def pairs(attributes):
    return [{"key": key, "value": value(item)} for key, item in attributes.items()]


def log(attributes, **rest):
    return {"timeUnixNano": str(NOON), "attributes": pairs(attributes), **rest}


def span(span_id, attributes, **rest):
    return {"traceId": "ab" * 16, "spanId": span_id, "startTimeUnixNano": str(NOON),
            "attributes": pairs(attributes), **rest}


def logs(*records, resource={}, scope={}):
    return {"resourceLogs": [{"resource": {"attributes": pairs(resource)}, "scopeLogs": [
        {"scope": {"attributes": pairs(scope)}, "logRecords": list(records)}]}]}


def traces(*spans, resource={}):
    return {"resourceSpans": [{"resource": {"attributes": pairs(resource)},
                               "scopeSpans": [{"spans": list(spans)}]}]}


def varint(number):
    out = bytearray()
    while number >= 0x80:
        out.append(number & 0x7f | 0x80)
        number >>= 7
    return bytes(out + bytes([number]))


def field(number, *parts):
    content = b"".join(part.encode() if isinstance(part, str) else part for part in parts)
    return varint(number << 3 | 2) + varint(len(content)) + content


def wire_attribute(key, any_value):
    return field(6, field(1, key), field(2, any_value))


def wire_log(operation, *rest):
    return b"".join([b"\x09", struct.pack("<Q", NOON),
                     wire_attribute("aalog.operation", field(1, operation)), *rest])


def wire_logs(*records):
    return field(1, field(2, *(field(2, record) for record in records)))
