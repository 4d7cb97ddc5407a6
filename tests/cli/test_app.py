import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def loaded_by(code):
    script = f"import sys; {code}; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


def test_the_command_line_and_the_package_load_nothing_heavy():
    assert not loaded_by("import eigenflow.cli.app") & {"numpy", "pydantic", "prefect", "mlflow"}
    compare = "import eigenflow; eigenflow.compare('sklearn:iris')"
    assert not loaded_by(compare) & {"prefect", "mlflow"}


def test_a_mistyped_column_gets_a_suggestion(home):
    done = home.run("run", "breast-cancer", "--target", "traget", "--json")
    assert (done.returncode, done.stdout) == (2, "")
    assert "Did you mean 'target'?" in done.stderr
    assert home.lingering() == []


def test_a_mistyped_key_gets_a_suggestion(home, tmp_path):
    (tmp_path / "study.yaml").write_text("data: sklearn:iris\nmodles: [linear]\n")
    done = home.run("run", "study.yaml")
    assert done.returncode == 2
    assert done.stderr == "Error: Unknown setting 'modles'. Did you mean 'models'?\n"


@pytest.mark.slow
def test_the_wheel_holds_every_file_and_all_under_eigenflow(tmp_path):
    uv = Path(sys.executable).with_name("uv")
    subprocess.run([uv, "build", "--quiet", "--out-dir", tmp_path, ROOT], check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        shipped = {name for name in wheel.namelist() if ".dist-info/" not in name}
    assert shipped == {
        f"eigenflow/{path.relative_to(ROOT)}".replace("src/eigenflow/", "")
        for top in ("src/eigenflow", "flows", "tasks", "configs")
        for path in (ROOT / top).rglob("*.*")
        if path.suffix != ".pyc"
    }
