"""Compresses and archives bytes as users' tools do."""

import io
import subprocess
import tarfile
import zipfile


def tool(*command):
    return lambda data: subprocess.run(command, input=data, capture_output=True, check=True).stdout


def tar(files, mode="w", **options):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode=mode, **options) as archive:
        for name, data in files.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.type = len(data), b"5" if name.endswith("/") else b"0"
            archive.addfile(entry, io.BytesIO(data))
    return out.getvalue()


def zipped(files, method=zipfile.ZIP_DEFLATED):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", method) as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data, method)
    return out.getvalue()
