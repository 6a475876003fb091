"""A git repository in a test's folder, which the user's own settings do not reach."""

import os
import subprocess
from pathlib import Path

LFS = Path(os.environ["NNDYNO_DEPS"]) / "git/bin"


class Repository:
    def __init__(self, nndyno):
        self.nndyno = nndyno
        nndyno.env |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        nndyno.env["PATH"] = f"{LFS}:{nndyno.env['PATH']}"
        self.git("init", "--initial-branch=main")

    def git(self, *words):
        command = ["git", "-c", "user.name=Tester", "-c", "user.email=tester@example.com", *map(str, words)]
        done = subprocess.run(command, cwd=self.nndyno.folder, env=self.nndyno.env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def commit(self):
        self.git("add", "--all")
        self.git("commit", "--message=Change")
        return self.git("rev-parse", "HEAD")

    def use_lfs(self, *patterns):
        self.git("lfs", "install", "--local")
        self.git("lfs", "track", *patterns)
