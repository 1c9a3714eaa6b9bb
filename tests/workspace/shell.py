"""Helpers for tests that run real commands."""

import asyncio
import os
import subprocess

import psutil

GIT = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    **{f"GIT_{who}_NAME": "Test" for who in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{who}_EMAIL": "test@example.com" for who in ("AUTHOR", "COMMITTER")},
}


def sh(folder, script):
    command = ["bash", "-ec", script]
    return subprocess.run(command, cwd=folder, env=os.environ | GIT, check=True, capture_output=True, text=True).stdout


async def run(processes, command, seconds=60, sandbox=None, on_output=lambda text: None):
    return await processes.run(command, seconds=seconds, sandbox=sandbox, on_output=on_output)


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.01)


def working_in(folder):
    return [
        p.info["name"]
        for p in psutil.process_iter(["cwd", "name"])
        if p.info["cwd"] == str(folder) and p.pid != os.getpid()
    ]
