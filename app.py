"""Start the web app. `python app.py` is what a Hugging Face Space runs.

This directory is the `clipjury` package. A Space does not install it, so it is registered under that name here.
"""

import importlib.util
import sys
from pathlib import Path

if "clipjury" not in sys.modules:
    spec = importlib.util.spec_from_file_location("clipjury", Path(__file__).with_name("__init__.py"))
    assert spec and spec.loader
    sys.modules["clipjury"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["clipjury"])

if __name__ == "__main__":
    importlib.import_module("clipjury.components.application").main()
