"""Times real commands with GitHub a round trip away, directly and through repogate, and counts look-ups."""

import argparse
import asyncio
import statistics
import threading
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from rig import Rig, running
from sandbox import Sandbox

COMMANDS = {
    "gh issue view": "gh issue view 1",
    "gh pr view": "gh pr view 2",
    "gh issue create": "gh issue create --title Crash --body Details --label bug",
    "gh issue comment": "gh issue comment 1 --body Looking",
    "gh pr create": "gh pr create --head 1-fix --base main --title Fix --body Details",
    "gh pr merge": "gh pr merge 2 --squash",
    "git push": "change fix.txt 100 && git push origin HEAD:refs/heads/agent/$RUN-$$",
    "8 clones at once": "seq 8 | xargs -P 8 -I N git clone -q --bare $URL copy-N",
}


class Distance:
    """Relays TCP on loopback, late by half a round trip each way."""

    def __init__(self, round_trip: float) -> None:
        self.round_trip, self.loop = round_trip, asyncio.new_event_loop()
        threading.Thread(target=self.loop.run_forever, daemon=True).start()

    def to(self, port: int, handshake: bool) -> int:
        async def relay(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            await asyncio.sleep(self.round_trip * handshake)
            far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
            await asyncio.gather(self.carry(reader, far_writer), self.carry(far_reader, writer))

        opening = asyncio.start_server(relay, "127.0.0.1", 0)
        return int(asyncio.run_coroutine_threadsafe(opening, self.loop).result().sockets[0].getsockname()[1])

    async def carry(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError):
            while chunk := await reader.read(1 << 16):
                self.loop.call_later(self.round_trip / 2, writer.write, chunk)
        self.loop.call_later(self.round_trip / 2, writer.close)


def timed(rig: Rig, sandbox: Sandbox, line: str) -> tuple[float, int]:
    """Milliseconds, and how many requests repogate made of its own."""
    started = time.monotonic()
    outcome = sandbox.run(line)
    elapsed = time.monotonic() - started
    if outcome.status:
        raise SystemExit(f"{line}: {outcome}")
    agents = [request.headers.get("user-agent", "") for request in rig.hub.seen]
    return elapsed * 1e3, sum(agent.startswith("repogate") for agent in agents)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repogate", type=Path, help="the binary")
    parser.add_argument("--milliseconds", type=float, default=50, help="the round trip (default: 50)")
    args = parser.parse_args()
    distance = Distance(args.milliseconds / 1e3)
    print(
        "| command | direct, ms | first through repogate | look-ups | later | look-ups |\n"
        + "| --- " * 6
        + "|"
    )
    with running(args.repogate) as near:
        # Directly, the CONNECT that reaches the mock costs the round trip that TCP's handshake would.
        rig = replace(
            near, port=distance.to(near.port, True), tunnel_port=distance.to(near.tunnel_port, False)
        )
        direct = Sandbox(rig, rig.unprotected())
        for name, line in COMMANDS.items():
            proxied = Sandbox(rig, rig.agents()["merge"])
            first, first_lookups = timed(rig, proxied, line)
            turns = [(timed(rig, direct, line)[0], *timed(rig, proxied, line)) for _ in range(3)]
            alone, later, lookups = map(statistics.median, zip(*turns, strict=True))
            print(
                f"| {name} | {alone:.0f} | {first:.0f} | {first_lookups} | {later:.0f} | {lookups} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
