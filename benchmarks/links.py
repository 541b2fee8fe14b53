"""Two bad links to the rig's hosts: one with 30 ms of round trip, and one that never answers."""

import asyncio
import contextlib

from benchmarks.rig import SILENT_PORT, SLOW_PORT

ONE_WAY = 0.015


async def delay(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    loop = asyncio.get_running_loop()
    with contextlib.suppress(OSError):
        while chunk := await reader.read(65536):
            loop.call_later(ONE_WAY, writer.write, chunk)
    loop.call_later(ONE_WAY, writer.close)


async def slow(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    await asyncio.sleep(2 * ONE_WAY)  # TCP's own handshake
    far_reader, far_writer = await asyncio.open_connection(writer.get_extra_info("sockname")[0], 22)
    await asyncio.gather(delay(reader, far_writer), delay(far_reader, writer))


async def silent(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with contextlib.suppress(OSError):
        await reader.read()
    writer.close()


async def main() -> None:
    for handler, port in ((slow, SLOW_PORT), (silent, SILENT_PORT)):
        await asyncio.start_server(handler, "0.0.0.0", port, backlog=1024)
    await asyncio.Event().wait()


asyncio.run(main())
