import os
import subprocess
import sys

EVERY_MODULE = """
import importlib, os, pkgutil, sys

def report(event, arguments):
    if event in ("os.putenv", "os.unsetenv"):
        frame = sys._getframe(1)
        while frame.f_globals["__name__"] in ("os", "collections.abc"):
            frame = frame.f_back
        if frame.f_globals["__name__"].startswith("mrcbench"):
            print(frame.f_globals["__name__"], "set", arguments[0])

sys.addaudithook(report)
before = dict(os.environ)
import mrcbench
assert dict(os.environ) == before
for module in pkgutil.walk_packages(mrcbench.__path__, "mrcbench."):
    if not module.name.endswith("__main__"):
        importlib.import_module(module.name)
assert "mrcbench.models.runtime.cpu.onednn" in sys.modules
"""


def test_importing_sets_no_environment_variable():
    """torch and its kin set a few of their own when imported, so each change is traced to its module."""
    environment = {name: value for name, value in os.environ.items() if not name.endswith("CACHE_CAPACITY")}
    assert subprocess.check_output([sys.executable, "-c", EVERY_MODULE], env=environment, text=True) == ""
