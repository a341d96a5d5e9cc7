"""What one would write in place of inbound: upload a folder, with no checks and no ledger.

    upload_script.py usual|careful|eager FOLDER THREADS WORKDAY_JSON

`usual` looks up each file's worker as it comes to it. `careful` looks all up first, in batches.
`eager` does as `careful` while the files are still coming, until one named `done` is there.
All keep one connection for each thread.
"""

import base64
import json
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from itertools import batched
from pathlib import Path
from urllib.parse import urlencode, urlsplit
from xml.sax.saxutils import escape

PUT = b"""<env:Envelope xmlns:env="http://schemas.xmlsoap.org/soap/envelope/"><env:Body>
<wd:Put_Worker_Document_Request xmlns:wd="urn:com.workday/bsvc"><wd:Worker_Document_Data>
<wd:Filename>%b</wd:Filename><wd:File>%b</wd:File>
<wd:Document_Category_Reference><wd:ID wd:type="Document_Category_ID">PAYSLIP</wd:ID>
</wd:Document_Category_Reference>
<wd:Worker_Reference><wd:ID wd:type="WID">%b</wd:ID></wd:Worker_Reference>
<wd:Content_Type>application/pdf</wd:Content_Type>
</wd:Worker_Document_Data></wd:Put_Worker_Document_Request></env:Body></env:Envelope>"""


class Workday:
    def __init__(self, url, tenant, **secrets):
        self.host, self.tenant = urlsplit(url).netloc, tenant
        self.thread, self.headers = threading.local(), {}
        form = urlencode({"grant_type": "refresh_token", **secrets}).encode()
        grant = self.post(f"/ccx/oauth2/{tenant}/token", "application/x-www-form-urlencoded", form)
        self.headers = {"Authorization": f"Bearer {json.loads(grant)['access_token']}"}

    def post(self, path, content_type, body):
        if not hasattr(self.thread, "connection"):
            self.thread.connection = HTTPConnection(self.host)
        connection = self.thread.connection
        connection.request("POST", path, body, self.headers | {"Content-Type": content_type})
        reply = connection.getresponse()
        answer = reply.read()
        if reply.status != 200:
            raise RuntimeError(f"{path}: {reply.status} {answer[:500]}")
        return answer

    def look_up(self, ids):
        listed = ", ".join(f"'{each}'" for each in ids)
        query = f"SELECT employeeID, workdayID FROM allWorkers WHERE employeeID IN ({listed})"
        body = json.dumps({"query": query}).encode()
        answer = self.post(f"/ccx/api/wql/v1/{self.tenant}/data", "application/json", body)
        return {row["employeeID"]: row["workdayID"] for row in json.loads(answer)["data"]}

    def upload(self, path, wid):
        body = PUT % (escape(path.name).encode(), base64.b64encode(path.read_bytes()), wid.encode())
        self.post(f"/ccx/service/{self.tenant}/Staffing/v46.2", "text/xml", body)


def id_of(path):
    return path.name.split("_")[1]


def usual(workday, folder, pool):
    def send(path):
        workday.upload(path, workday.look_up([id_of(path)])[id_of(path)])

    list(pool.map(send, folder.rglob("*.pdf")))


def careful(workday, folder, pool):
    files, wids = list(folder.rglob("*.pdf")), {}
    for found in pool.map(workday.look_up, batched(set(map(id_of, files)), 1000, strict=False)):
        wids |= found
    list(pool.map(lambda path: workday.upload(path, wids[id_of(path)]), files))


def eager(workday, folder, pool):
    seen, uploads, is_done = set(), [], False
    while not is_done:
        time.sleep(0.05)
        is_done = (folder / "done").exists()
        new = set(folder.rglob("*.pdf")) - seen
        seen |= new
        for files in batched(new, 1000, strict=False):
            wids = workday.look_up(set(map(id_of, files)))
            uploads += [pool.submit(workday.upload, path, wids[id_of(path)]) for path in files]
    for upload in uploads:
        upload.result()


if __name__ == "__main__":
    manner, folder, threads, settings = sys.argv[1:]
    with ThreadPoolExecutor(int(threads)) as pool:
        send_all = {"usual": usual, "careful": careful, "eager": eager}[manner]
        send_all(Workday(**json.loads(settings)), Path(folder), pool)
