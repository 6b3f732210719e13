"""No URL is allowed that Node's two parsers, libcurl's or urllib's take out of the grant. They only parse."""

import ctypes
import ctypes.util
import json
import shutil
import subprocess
import sys

import peers

sys.path.insert(0, str(peers.ROOT / "tests/cli"))
import crafted_names  # noqa: E402

NODE = """
const read = (parse) => (url) => {
  try {
    const parts = parse(url);
    return parts.hostname ? [parts.hostname, Number(parts.port || 80), parts.pathname || "/"] : null;
  } catch { return null; }
};
const parsers = [read((url) => new URL(url)), read(require("url").parse)];
const urls = JSON.parse(require("fs").readFileSync(0));
console.log(JSON.stringify(urls.map((url) => parsers.map((parse) => parse(url)))));
"""
URL, HOST, PORT, PATH = 0, 5, 6, 7  # of CURLUPart
DEFAULT_PORT = 1


def curl_reading(curl, url):
    handle = ctypes.c_void_p(curl.curl_url())
    parts = []
    if curl.curl_url_set(handle, URL, url.encode(), 0) == 0:
        for part in HOST, PORT, PATH:
            text = ctypes.c_char_p()
            curl.curl_url_get(handle, part, ctypes.byref(text), DEFAULT_PORT)
            parts.append(text.value.decode(errors="replace"))
            curl.curl_free(text)
    curl.curl_url_cleanup(handle)
    return parts and (parts[0].lower(), int(parts[1]), parts[2])


class UrlParsers(crafted_names.GateTest):
    def test_every_parser_stays_within_the_grant(self):
        if not shutil.which("node"):
            peers.debian("nodejs")
        urls = list(crafted_names.crafted_urls(7, 4000))
        done = subprocess.run(["node", "--no-deprecation", "-e", NODE], input=json.dumps(urls), capture_output=True,
                              encoding="utf-8", check=True)
        curl = ctypes.CDLL(ctypes.util.find_library("curl"))
        curl.curl_url.restype = ctypes.c_void_p
        self.check_urls(urls, [[*by_node, curl_reading(curl, url), crafted_names.urllib_reading(url)]
                               for url, by_node in zip(urls, json.loads(done.stdout))])
