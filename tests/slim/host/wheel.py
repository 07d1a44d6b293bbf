"""Makes a wheel around a library, or checks a wheel against its RECORD and prints its members."""

import base64
import csv
import hashlib
import io
import sys
import zipfile

INFO = "probe-1.0.dist-info"


def row(name, contents):
    digest = base64.urlsafe_b64encode(hashlib.sha256(contents).digest()).rstrip(b"=")
    return [name, f"sha256={digest.decode()}", str(len(contents))]


def make(path, library):
    with open(library, "rb") as file:
        code = file.read()
    members = {
        "probe/__init__.py": b"",
        "probe/libprobe.so": code,
        'probe/größe, "quoted".so': code,
        "probe/libcublas-0a1b.so.13": code,
        f"{INFO}/METADATA": b"Metadata-Version: 2.1\nName: probe\nVersion: 1.0\n",
        f"{INFO}/WHEEL": b"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: py3-none-any\n",
    }
    record = io.StringIO()
    rows = [row(*member) for member in members.items()]
    csv.writer(record).writerows([*rows, [f"{INFO}/RECORD", "", ""]])
    with zipfile.ZipFile(path, "w") as wheel:
        for name, contents in {f"{INFO}/RECORD": record.getvalue(), **members}.items():
            member = zipfile.ZipInfo(name, (2020, 2, 3, 4, 5, 6))
            member.external_attr = (0o100750 if ".so" in name else 0o100644) << 16
            wheel.writestr(member, contents, zipfile.ZIP_DEFLATED)


def check(path):
    with zipfile.ZipFile(path) as wheel:
        [record] = [name for name in wheel.namelist() if name.endswith(".dist-info/RECORD")]
        for listed in csv.reader(wheel.read(record).decode().splitlines()):
            assert listed[0] == record or listed == row(listed[0], wheel.read(listed[0])), listed
        for member in wheel.infolist():
            print(member.filename, member.date_time, member.create_system, member.external_attr)


{"make": make, "check": check}[sys.argv[1]](*sys.argv[2:])
