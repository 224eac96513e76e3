"""The routes that take the user's files. A body streams to a temporary file, up to a limit."""

from collections.abc import AsyncIterator
from functools import partial
from tempfile import SpooledTemporaryFile
from typing import IO, Annotated

from fastapi import APIRouter, Depends, Request
from pydantic import NonNegativeInt, TypeAdapter, ValidationError
from starlette.requests import ClientDisconnect

from perturber import meshes
from perturber.disk import store
from perturber.disk.files import MAX_FILE_BYTES, MAX_UPLOAD_BYTES, OverLimit, over_limit
from perturber.errors import PerturberError, first_line
from perturber.images import FRAME_SIZE, decode_image, notices_of
from perturber.scene import render_scene
from perturber.scene.own import own_object
from perturber.state import DEFAULT, State, keep_image
from perturber.ui.handlers.opening import open_file
from perturber.ui.messages.http import (
    Notices,
    OpenedFrame,
    OpenedPhoto,
    StoredFile,
    StoredMesh,
    UploadSize,
)
from perturber.ui.messages.photos import SetInfo
from perturber.ui.models.pool import ModelPool

_MOST_FRAME_BYTES = 2**20  # Of a webcam's frame. A body up to this size never touches the disk.
_MOST_LISTING_BYTES = 2**22
_LISTING = TypeAdapter(list[tuple[str, NonNegativeInt]])


def _check_size(size: int, name: str) -> None:
    if size > MAX_UPLOAD_BYTES:
        raise OverLimit(f"{name} is over the limit of {MAX_UPLOAD_BYTES >> 20} MB an upload.")


async def _received(request: Request, name: str) -> AsyncIterator[IO[bytes]]:
    _check_size(int(request.headers.get("content-length", 0)), name)
    with SpooledTemporaryFile(_MOST_FRAME_BYTES) as file:
        try:
            async for chunk in request.stream():
                _check_size(file.tell() + len(chunk), name)
                file.write(chunk)
        except (ClientDisconnect, OSError) as error:
            raise PerturberError(f"{name} did not arrive whole: {first_line(error)}.") from None
        yield file


Received = Annotated[IO[bytes], Depends(_received)]


def _one_file(body: Received, name: str) -> bytes:
    if (size := body.tell()) > MAX_FILE_BYTES:
        raise over_limit(name)
    return _slice(body, 0, size)


OneFile = Annotated[bytes, Depends(_one_file)]


def _slice(body: IO[bytes], start: int, size: int) -> bytes:
    body.seek(start)
    return body.read(size)


def _listed_files(body: IO[bytes], name: str) -> list[meshes.Entry]:
    """The body is a line of JSON with each file's path and size, and then the files."""
    end, entries = body.tell(), []
    body.seek(0)
    try:
        listing = _LISTING.validate_json(body.readline(_MOST_LISTING_BYTES))
    except ValidationError:
        raise PerturberError(f"{name} did not come with its list of files.") from None
    start = body.tell()
    for path, size in listing:
        if size > MAX_FILE_BYTES:
            raise over_limit(path)
        entries.append(meshes.Entry(path, size, partial(_slice, body, start, size)))
        start += size
    if start != end:
        raise PerturberError(f"{name} did not arrive whole.")
    return entries


def upload_routes(pool: ModelPool) -> APIRouter:
    router = APIRouter()

    @router.post("/upload/allowed")
    def allowed(asked: UploadSize) -> UploadSize:
        _check_size(asked.size, asked.name)
        return asked

    @router.post("/image")
    def image(data: OneFile, name: str) -> StoredFile:
        return StoredFile(reference=keep_image(data, name))

    @router.post("/image/notices")
    def image_notices(file: StoredFile) -> Notices:
        return Notices(
            notices=notices_of(store.get(file.reference), store.describe(file.reference))
        )

    @router.post("/webcam")
    def webcam(data: OneFile, name: str) -> StoredFile:
        if len(data) > _MOST_FRAME_BYTES:
            raise OverLimit(f"A webcam's frame may have {_MOST_FRAME_BYTES >> 20} MB.")
        decode_image(data, name, FRAME_SIZE)
        return StoredFile(reference=store.hold(data, "webcam.jpg"))

    @router.post("/webcam/spare")
    def spare(file: StoredFile) -> StoredFile:
        store.spare(file.reference)
        return file

    @router.post("/open")
    def open_any(data: OneFile, name: str) -> OpenedFrame | OpenedPhoto:
        return open_file(data, name, pool)

    @router.post("/mesh")
    def mesh(body: Received, name: str) -> StoredMesh:
        kept = meshes.keep(_listed_files(body, name), name)
        # Here, and not in the thread that all tabs' frames share.
        render_scene(State.from_references({"object": kept.reference}))
        return StoredMesh.checked(kept)

    @router.post("/photos/upload")
    def photos(body: Received, name: str) -> SetInfo:
        return pool.photo_sets.add(_listed_files(body, name)).info(DEFAULT)

    @router.post("/mesh/notices")
    def mesh_notices(file: StoredFile) -> Notices:
        return Notices(notices=own_object(file.reference).notices)

    return router
