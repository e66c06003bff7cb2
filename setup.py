"""Adds one step to the build: fetch what package.json pins, which is not committed."""

import shutil
import subprocess

from setuptools import setup
from setuptools.command.build_py import build_py


class BuildWithBrowserLibraries(build_py):
    def run(self) -> None:
        if (npm := shutil.which("npm")) is None:
            raise SystemExit("Building Holdfirst needs npm, to fetch its browser libraries.")
        subprocess.run([npm, "ci", "--ignore-scripts=false"], check=True)
        super().run()


setup(cmdclass={"build_py": BuildWithBrowserLibraries})
