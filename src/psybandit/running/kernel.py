"""The process that executes one notebook: `python -m psybandit.running.kernel PARENT_ID SOURCE TARGET PARAMETERS`."""

# ruff: noqa: E402

import re
import sys
from pathlib import Path
from typing import Any

# jsonschema takes two seconds to import this optional checker of web addresses, which no notebook needs.
sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]

import papermill
import yaml
from jupyter_client.kernelspec import NATIVE_KERNEL_NAME, KernelSpecManager
from jupyter_client.manager import AsyncKernelManager

from ..runtime.lifetime import end_with


class OwnKernel(AsyncKernelManager):
    """Starts this Python, whichever other kernels the user has installed under the same name."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options, kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))


def main(parent: str, source: str, target: str, parameters: str) -> None:
    """Execute the notebook `source` into `target`, with the YAML file of `parameters`, while `parent` lives."""
    end_with(int(parent))
    papermill.execute_notebook(
        _escape_braces(source),
        _escape_braces(target),
        yaml.safe_load(Path(parameters).read_bytes()),
        kernel_name=NATIVE_KERNEL_NAME,
        kernel_manager_class=OwnKernel,
        progress_bar=False,
        request_save_on_cell_execute=False,
    )


def _escape_braces(path: str) -> str:
    """Papermill takes a path for a format string."""
    return re.sub("([{}])", r"\1\1", path)


if __name__ == "__main__":
    main(*sys.argv[1:])
