"""Kaggle on 127.0.0.1, with the requests and answers that kaggle 2.2.5 and kagglesdk 0.1.40 define."""

import base64
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOKEN, USER, KEY = "made-up-token", "nobody", "made-up-key"
AUTHORISED = (f"Bearer {TOKEN}", "Basic " + base64.b64encode(f"{USER}:{KEY}".encode()).decode())


class Answer(Exception):
    def __init__(self, status, body=b"", headers=None):
        self.status, self.body, self.headers = status, body, headers or {}


def error(status, message):
    return Answer(status, {"code": status, "message": message})


class StandIn(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.archives, self.leaderboards = {}, {}  # by slug
        self.rules_not_accepted = set()
        self.requests, self.uploads, self.submissions = [], {}, []
        self.faults = {}  # by request: the errors to answer with first, or None to stay silent
        self.page_size = 100
        self.daily_limit = 100
        self.upload_status = 200
        self.cut_downloads = self.lose_next_answer = False
        self.verdict = lambda content: {"status": "COMPLETE", "publicScore": "0.1", "privateScore": "0.75"}

    def IntrospectToken(self, request):
        return {"active": True, "username": USER} if request["token"] == TOKEN else {}

    def DownloadDataFiles(self, request):
        raise Answer(302, headers={"Location": f"{self.url}/storage/{request['competitionName']}.zip?key=1"})

    def GetLeaderboard(self, request):
        scores = self.leaderboards[request["competitionName"]]
        shown = [0.5] * len(scores) if request.get("overridePublic") else scores
        return self.page(request, [{"teamName": "a team", "score": str(score)} for score in shown])

    def StartSubmissionUpload(self, request):
        token = str(len(self.requests))
        return {"token": token, "createUrl": f"{self.url}/upload/{token}"}

    def CreateSubmission(self, request):
        sent = [each["competitionName"] for each in self.submissions]
        if sent.count(request["competitionName"]) >= self.daily_limit:
            raise error(400, "The daily allowance is used up")
        self.submissions.append(request | {"content": self.uploads[request["blobFileTokens"]]})
        if self.lose_next_answer:
            self.lose_next_answer = False
            raise ConnectionAbortedError
        return {"message": "Successfully submitted", "ref": len(self.submissions)}

    def ListSubmissions(self, request):
        own = [each for each in self.submissions if each["competitionName"] == request["competitionName"]]
        rows = [
            {"description": each["submissionDescription"]} | self.verdict(each["content"]) for each in own
        ]
        return self.page(request, rows[::-1])

    def page(self, request, rows):
        start = int(request.get("pageToken") or 0)
        end = start + min(request.get("pageSize", 20), self.page_size)
        return {"submissions": rows[start:end]} | ({"nextPageToken": str(end)} if end < len(rows) else {})


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, name, request = self.server, self.path.rpartition("/")[2], json.loads(self.body())
        server.requests.append(name)
        try:
            if name != "IntrospectToken" and self.headers["Authorization"] not in AUTHORISED:
                raise error(401, "Unauthenticated")
            if request.get("competitionName") in server.rules_not_accepted:
                raise error(403, "Permission denied")
            if server.faults.get(name):
                if fault := server.faults[name].pop(0):
                    raise fault
                threading.Event().wait(3)
                return
            self.answer(200, getattr(server, name)(request))
        except Answer as answer:
            self.answer(answer.status, answer.body, answer.headers)
        except ConnectionAbortedError:
            self.close_connection = True

    def do_PUT(self):
        self.server.uploads[self.path.rpartition("/")[2]] = self.body()
        self.answer(self.server.upload_status, b"")

    def do_GET(self):
        archive = self.server.archives[self.path.removeprefix("/storage/").partition(".zip")[0]]
        start = int(self.headers.get("Range", "bytes=0-").removeprefix("bytes=").rstrip("-"))
        self.server.requests.append(f"GET from {start}")
        headers = {"Accept-Ranges": "bytes", "ETag": '"1"', "Content-Length": len(archive) - start}
        end = len(archive) * 3 // 4 if self.server.cut_downloads else None
        self.answer(206 if start else 200, archive[start:end], headers)

    def body(self):
        return self.rfile.read(int(self.headers["Content-Length"]))

    def answer(self, status, body, headers=None):
        kind = "application/json" if isinstance(body, dict) else "application/octet-stream"
        content = json.dumps(body).encode() if isinstance(body, dict) else body
        self.send_response(status)
        for name, value in ({"Content-Type": kind, "Content-Length": len(content)} | (headers or {})).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass
