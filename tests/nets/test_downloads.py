"""Each model's download from a local server, in a process that has imported nothing for it."""

import hashlib
import io
import json
import os
import select
import socket
import socketserver
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import onnx
import pytest
import safetensors.torch
import timm
import torch
import torchvision
import transformers

from perturber.nets.loading.catalogue import bases

TIMM, TORCHVISION = "timm/test_resnet.r160_in1k", "torchvision/squeezenet1_1"
HF, COMMIT = "hf/some/vit", "0" * 40
MARK = 7.0
DOWNLOADED = {name: base for name, base in bases().items() if base.hub or base.mirror}
# Importing torchvision takes most of a start, so each job is forked from one that has only that.
FRESH = """
import json, os, sys, torchvision

def mark_of(name, url, sha256):
    from dataclasses import replace
    from perturber.nets.loading import weights
    from perturber.nets.loading.catalogue import bases

    if base := bases().get(name):
        base = replace(base, mirror=base.mirror and url, sha256=base.sha256 and sha256)
        return weights.read(weights.fetch(base))["mark"].item()
    import perturber

    torchvision.models.SqueezeNet1_1_Weights.DEFAULT.value.url = url
    return [*perturber.load_model(name).parameters()][-1][0].item()

for job, (environment, *arguments) in json.loads(sys.argv[1]).items():
    if os.fork():
        os.wait()
        continue
    os.environ.update(environment)
    try:
        result = mark_of(*arguments)
    except Exception as error:
        result = f"{type(error).__name__}: {error}"
    print(json.dumps([job, result]), flush=True)
    os._exit(0)
"""


def saved(tensors, suffix):
    if suffix == "safetensors":
        return safetensors.torch.save(tensors)
    if suffix == "onnx":
        values = [onnx.numpy_helper.from_array(t.numpy(), name) for name, t in tensors.items()]
        graph = onnx.helper.make_graph([], "net", [], [], values)
        return onnx.helper.make_model(graph).SerializeToString()
    torch.save(tensors, file := io.BytesIO())
    return file.getvalue()


def marked(network):
    [*network.parameters()][-1].data[0] = MARK
    return network.state_dict()


def published(folder):
    """For each model, the path of its file on the server, and the file."""
    files = {}
    for name, base in DOWNLOADED.items():
        path = f"/{base.hub}/resolve/main/{base.file}" if base.hub else f"/{base.file}"
        files[name] = path, saved({"mark": torch.tensor([MARK])}, base.file.rpartition(".")[2])
    data = saved(marked(timm.create_model("test_resnet")), "safetensors")
    files[TIMM] = f"/{TIMM}/resolve/main/model.safetensors", data
    data = saved(marked(torchvision.models.squeezenet1_1()), "pth")
    files[TORCHVISION] = f"/net-{hashlib.sha256(data).hexdigest()[:8]}.pth", data
    small = {"hidden_size": 4, "num_hidden_layers": 1, "num_attention_heads": 1}
    network = transformers.ViTForImageClassification(transformers.ViTConfig(**small))
    marked(network)
    for part in (network, transformers.ViTImageProcessor()):
        part.save_pretrained(folder)
    return files


class Files(BaseHTTPRequestHandler):
    def do_HEAD(self):
        data = self.server.files.get(self.path.replace(COMMIT, "main"), b"")
        self.send_response(200 if data else 404)
        self.send_header("content-length", str(len(data)))
        self.send_header("etag", f'"{hashlib.sha256(data).hexdigest()}"')
        self.send_header("x-repo-commit", COMMIT)
        if not data:
            self.send_header("x-error-code", "EntryNotFound")
        self.end_headers()
        return data

    def do_GET(self):
        self.wfile.write(self.do_HEAD())


class Socks5(socketserver.BaseRequestHandler):
    """Whatever address is asked for, it connects to the file server."""

    def handle(self):
        for reply in (b"\5\0", b"\5\0\0\1" + bytes(6)):
            self.request.recv(300)
            self.request.sendall(reply)
        with socket.create_connection(self.server.target) as far:
            other = {far: self.request, self.request: far}
            while data := (ready := select.select([*other], [], [])[0][0]).recv(65536):
                other[ready].sendall(data)


@contextmanager
def serving(handler, **attributes):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        vars(server).update(attributes)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    files = published(folder := tmp_path_factory.mktemp("hub"))
    hub = {f"/some/vit/resolve/main/{path.name}": path.read_bytes() for path in folder.iterdir()}
    files[HF] = next(iter(hub.items()))
    with (
        serving(Files, files=dict(files.values()) | hub) as server,
        serving(Socks5, target=server.server_address) as proxy,
        serving(Files, files={}) as empty,
    ):
        # Through the proxy they ask the empty server, so a download that passes it by fails.
        routes = [(name, "", server) for name in files]
        routes += [(n, s, empty) for s in ("socks5", "socks4") for n in bases() if "incep" in n]
        jobs = {}
        for name, scheme, host in routes:
            (path, data), url = files[name], f"http://127.0.0.1:{host.server_port}"
            folder = str(tmp_path_factory.mktemp("downloads"))
            its = dict.fromkeys(["HF_HOME", "TORCH_HOME", "PERTURBER_CACHE"], folder)
            its["HF_ENDPOINT"] = url
            its["ALL_PROXY"] = scheme and f"{scheme}://127.0.0.1:{proxy.server_port}"
            jobs[f"{name} {scheme}".strip()] = (
                its,
                name,
                url + path,
                hashlib.sha256(data).hexdigest(),
            )
        inherited = {
            key: value
            for key, value in os.environ.items()
            if not (key.startswith(("HF_", "PERTURBER_")) or key.upper().endswith("_PROXY"))
        }
        command = [sys.executable, "-c", FRESH, json.dumps(jobs)]
        printed = subprocess.run(command, env=inherited, stdout=subprocess.PIPE, text=True).stdout
    return dict(json.loads(line) for line in printed.splitlines() if line.startswith("["))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="It forks its processes.")
def test_every_download_works_in_a_fresh_process_and_through_a_proxy(results):
    for name in ("inception-v1", "inception-v1-lucid"):
        assert results.pop(f"{name} socks5") == MARK
        refusal = results.pop(f"{name} socks4")
        assert refusal.startswith("PerturberError") and "proxy" in refusal
    assert results == dict.fromkeys([*DOWNLOADED, TIMM, TORCHVISION, HF], MARK)
