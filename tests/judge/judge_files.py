"""Makes the folders and zips that the judge's tests read. A dict is a folder, or a zip if its name says so."""

import io
import zipfile

ADD_ONE = "function main() { println(read_int() + 1) }"


def flat(files, prefix=""):
    for name, content in files.items():
        if isinstance(content, dict) and not name.endswith((".zip", ".kpp")):
            yield f"{prefix}{name}/", b""
            yield from flat(content, f"{prefix}{name}/")
        elif isinstance(content, dict):
            yield prefix + name, zipped(content)
        else:
            yield prefix + name, content if isinstance(content, bytes) else content.encode()


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in flat(files):
            archive.writestr(name, content)
    return packed.getvalue()


def write(folder, files):
    folder.mkdir(exist_ok=True)
    for name, content in flat(files):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if name.endswith("/"):
            (folder / name).mkdir(exist_ok=True)
        else:
            (folder / name).write_bytes(content)


def pairs(**tests):
    """The files of tests, from each name with its input and its answer."""
    return {
        f"{name}.{suffix}": f"{text}\n"
        for name, texts in tests.items()
        for suffix, text in zip(("in", "ans"), texts, strict=True)
    }
