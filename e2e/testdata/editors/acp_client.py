"""Drives `ollie acp` with the protocol's own Python SDK, and prints what an editor would show."""

import asyncio
import os

import acp
from acp import schema


class Editor:
    def __init__(self):
        self.offered = asyncio.Event()
        self.hanging = asyncio.Event()

    async def session_update(self, session_id, update, **_):
        kind = update.session_update
        if kind == "available_commands_update":
            self.offered.set()
        elif kind.startswith("tool_call"):
            shown = [f"{c.path}: {c.old_text} -> {c.new_text}" if c.type == "diff" else c.content.text for c in update.content or []]
            print(kind, update.kind, update.status, update.title, *shown)
        else:
            print(kind, update.content.text.strip())
            if "waiting for ever" in update.content.text:
                self.hanging.set()

    async def request_permission(self, session_id, tool_call, options, **_):
        print("permission", tool_call.title, *[o.kind for o in options])
        return schema.RequestPermissionResponse(outcome=schema.AllowedOutcome(outcome="selected", option_id=options[0].option_id))


def text(words):
    return schema.TextContentBlock(type="text", text=words)


def start(editor):
    return acp.spawn_agent_process(editor, "ollie", "acp", env=dict(os.environ))


async def main():
    cwd, editor = os.getcwd(), Editor()
    async with start(editor) as (agent, _):
        print("version", (await agent.initialize(protocol_version=1)).protocol_version)
        session = (await agent.new_session(cwd=cwd, mcp_servers=[])).session_id
        await editor.offered.wait()

        async def prompt(*blocks):
            try:
                print("stop", (await agent.prompt(session_id=session, prompt=list(blocks))).stop_reason)
            except acp.RequestError as error:
                print("refused", error)

        buffer = schema.TextResourceContents(uri=f"file://{cwd}/a%20b.txt", text="unsaved text")
        await prompt(text("fix"), schema.EmbeddedResourceContentBlock(type="resource", resource=buffer))
        hanging = asyncio.create_task(prompt(text("hang")))
        await editor.hanging.wait()
        await agent.cancel(session_id=session)
        await hanging
        await prompt(text("fail"))
        await prompt(text("/model"))
        await prompt(schema.ImageContentBlock(type="image", data="AAAA", mime_type="image/png"))

    async with start(Editor()) as (agent, _):
        await agent.initialize(protocol_version=1)
        print("listed", [(s.session_id == session, s.title[:3]) for s in (await agent.list_sessions(cwd=cwd)).sessions])
        await agent.load_session(cwd=cwd, session_id=session, mcp_servers=[])
        print("loaded")


asyncio.run(main())
