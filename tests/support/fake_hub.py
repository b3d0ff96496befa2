"""A fake hub on loopback: the routes that a deploy uses, and an endpoint that accepts Xet uploads."""

import base64
import json
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

TOKEN = "hf_token_of_the_fake_hub"


@dataclass
class FakeHub:
    address: str = ""
    user_name: str = "team"
    space: dict | None = None
    files: dict = field(default_factory=dict)  # repository path → bytes, or None for a Xet upload
    secrets: dict = field(default_factory=dict)
    volumes: list = field(default_factory=list)
    bucket: dict | None = None
    bucket_files: list = field(default_factory=list)
    stages: list = field(default_factory=lambda: ["BUILDING", "APP_STARTING", "RUNNING"])
    error_statuses: dict = field(default_factory=dict)  # path → status
    calls: list = field(default_factory=list)

    def handle_request(self, method, path, body):
        """Return the status code and the response body."""
        self.calls.append((method, path))
        records = [json.loads(line) for line in body.splitlines()] if body[:1] == b"{" else []
        _, resource, *path_parts = *path.strip("/").split("/"), ""
        action = path_parts[2] if len(path_parts) > 2 else ""
        if path in self.error_statuses:
            return self.error_statuses[path], {"error": "Refused by the test."}
        if action == "xet-write-token":
            return 200, {"casUrl": self.address, "accessToken": "xet", "exp": int(time.time()) + 3600}
        if resource in ("xorbs", "shards"):
            return 200, {"was_inserted": True, "type": "result", "result": 1}
        if resource in ("whoami-v2", "validate-yaml"):
            return 200, {"name": self.user_name, "errors": [], "warnings": []}
        if resource == "repos":
            self.space = {"hardware": records[0]["hardware"], "tags": []}
            self._set_visibility(records[0]["visibility"])
            return 200, {"url": f"{self.address}/spaces/team/jury"}
        if resource == "buckets":
            return self._handle_bucket_request(method, action, records, unquote(path_parts[3]) if action else "")
        return (
            self._handle_space_request(method, action, records)
            if resource == "spaces" and self.space
            else (404, {"error": "Not found"})
        )

    def _set_visibility(self, visibility):
        self.space |= {"visibility": visibility, "private": visibility != "public"}

    def _handle_bucket_request(self, method, action, records, prefix):
        if method == "POST" and not action:
            status, self.bucket = (
                409 if self.bucket else 200,
                self.bucket or {"private": records[0]["visibility"] == "private"},
            )
            return status, {"url": f"{self.address}/buckets/team/jury-data"}
        if action == "batch":
            self.bucket_files += [line["path"] for line in records]
            return 200, {}
        if action == "tree":
            child_paths = {
                prefix + path.removeprefix(prefix).partition("/")[0]
                for path in self.bucket_files
                if path.startswith(prefix)
            }
            return 200, [
                {"type": "directory", "path": name, "uploadedAt": "2026-01-01T00:00:00.000Z"} for name in child_paths
            ]
        return 200, self.bucket | {
            "id": "team/jury-data",
            "createdAt": "2026-01-01T00:00:00.000Z",
            "size": 0,
            "totalFiles": 0,
        }

    def _handle_space_request(self, method, action, records):
        if action == "commit":
            for key, value in ((line["key"], line["value"]) for line in records[1:]):
                self.files[value["path"]] = base64.b64decode(value["content"]) if key == "file" else None
                if key == "deletedFile":
                    del self.files[value["path"]]
            self.space["tags"] = ["clipjury"] * (b"tags: [clipjury]" in (self.files.get("README.md") or b""))
            return 200, {"commitUrl": f"{self.address}/spaces/team/jury/commit/{'a' * 40}", "commitOid": "a" * 40}
        if action == "preupload":
            modes = {file["path"]: "lfs" if file["size"] > 50_000 else "regular" for file in records[0]["files"]}
            return 200, {
                "files": [{"path": path, "uploadMode": mode, "shouldIgnore": False} for path, mode in modes.items()]
            }
        if action == "tree":
            return 200, [{"type": "file", "path": path, "size": 1, "oid": "b" * 40} for path in self.files]
        if action == "logs":
            return (
                200,
                b'data: {"data": "No matching distribution found\\n", "timestamp": "2026-01-01T00:00:00.000Z"}\n\n',
            )
        if action == "secrets":
            self.secrets |= {line["key"]: line["value"] for line in records}
            return 200, {key: {"key": key} for key in self.secrets}
        if action == "volumes":
            self.volumes = records[0]["volumes"]
        elif action == "hardware":
            self.space["hardware"] = records[0]["flavor"]
        elif action == "settings":
            self._set_visibility(records[0]["visibility"])
        elif not action:
            siblings = [{"rfilename": path} for path in self.files]
            return 200, self.space | {"id": "team/jury", "host": "https://team-jury.hf.space", "siblings": siblings}
        stage = self.stages.pop(0) if len(self.stages) > 1 and self.files else self.stages[0]
        return 200, {"stage": stage, "volumes": self.volumes}


@contextmanager
def serve_fake_hub():
    hub = FakeHub()

    class Handler(BaseHTTPRequestHandler):
        def handle_request(self):
            body, path = self.rfile.read(int(self.headers.get("content-length", 0))), self.path.partition("?")[0]
            is_authorized = self.headers.get("authorization") in (f"Bearer {TOKEN}", "Bearer xet")
            status, response = (
                hub.handle_request(self.command, path, body)
                if is_authorized
                else (401, {"error": "Invalid credentials"})
            )
            content = response if isinstance(response, bytes) else json.dumps(response).encode()
            self.send_response(status)
            headers = {"Content-Type": "application/json", "Content-Length": len(content)}
            if status == 404:
                headers["X-Error-Code"] = "RepoNotFound"
            elif "casUrl" in str(response):
                headers |= {
                    "X-Xet-Cas-Url": hub.address,
                    "X-Xet-Access-Token": "xet",
                    "X-Xet-Token-Expiration": response["exp"],
                }
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_POST = do_PUT = handle_request  # noqa: N815

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        hub.address = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield hub
        finally:
            server.shutdown()
