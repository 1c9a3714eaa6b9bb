"""Which ignored paths a tool can make again. They are not worth a copy."""

import os
import re
from pathlib import Path

from harness.workspace.files.listing import ENVIRONMENT_MARKS, NEVER_LISTED

FOLDER_MARKS = (*ENVIRONMENT_MARKS, "CACHEDIR.TAG", "CMakeCache.txt")
FOLDER_NAME = re.compile(
    r"""[._]?(?:build|dist|out|target|site|venv|coverage|eggs|deps) | (?:cmake-)?build-.* | bazel-.* | dist-.*
    | bin | obj | debug | release | deriveddata | pods | vendor | bower_components | site-packages | elm-stuff
    | htmlcov | logs? | storybook-static | test-results | playwright-report | (?:.*[._-])?caches? | .*\.egg-info
    | \.(?:next|nuxt|output|svelte-kit|angular|astro|turbo|vite|docusaurus|expo|gradle|dart_tool|stack-work)
    | \.(?:terraform|serverless|yarn|pnpm-store|nyc_output|direnv|pixi|uv|vs|ipynb_checkpoints)""",
    re.VERBOSE | re.IGNORECASE,
)
FILE_NAME = re.compile(
    r""".*\.(?:py[cod]|o|obj|a|so|dylib|dll|exe|class|jar|war|beam|elc|rlib|wasm|whl|map|tsbuildinfo|gcda|gcno)
    | .*\.(?:log|log\.\d+|pid|sw[op]|aux|synctex\.gz|min\.js|min\.css)
    | \.coverage(?:\..*)? | coverage\.(?:xml|out) | \.\w*cache | .*\.cache | a\.out | nohup\.out | thumbs\.db""",
    re.VERBOSE | re.IGNORECASE,
)


def is_build_folder(folder: Path) -> bool:
    if folder.name in NEVER_LISTED or FOLDER_NAME.fullmatch(folder.name):
        return True
    return any(os.path.lexists(folder / mark) for mark in FOLDER_MARKS)


def is_build_file(name: str) -> bool:
    return bool(FILE_NAME.fullmatch(name))
