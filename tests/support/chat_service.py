"""A mock of an OpenAI-compatible service."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def chat_service(*answers):
    """Each answer is a status and a body; the last one repeats."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            status, answer = answers[min(len(requests), len(answers) - 1)]
            requests.append((self.path, self.headers["Authorization"], body))
            self.send_response(status)
            self.send_header("Retry-After", "0")
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

        def log_message(self, *arguments):
            pass

    requests = []
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as service:
        threading.Thread(target=service.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{service.server_port}/v1", requests
        finally:
            service.shutdown()


def completion(text):
    return 200, {"choices": [{"message": {"role": "assistant", "content": text}}]}
