from pathlib import Path

import pytest

from support import BUILD_DIRECTORY, capture_output


@pytest.fixture(scope="session")
def prefix(tmp_path_factory: pytest.TempPathFactory) -> Path:
    directory = tmp_path_factory.mktemp("unpacked")
    [archive] = BUILD_DIRECTORY.glob("packages/*.tar.gz")
    capture_output("tar", "-xf", archive, "-C", directory)
    [unpacked_directory] = directory.iterdir()
    return unpacked_directory.rename(directory / "moved here")
