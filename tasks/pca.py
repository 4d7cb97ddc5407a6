"""The whole table's spectrum, from both engines."""

from prefect import get_run_logger

from eigenflow.evaluation.records import Design
from eigenflow.pca.crosscheck import CrossCheck, cross_check
from eigenflow.pca.spectrum import Spectrum
from eigenflow.study.sequence import take_spectrum
from eigenflow.tasks.policy import step


@step("manual-pca", "Taking the spectrum")
def manual_pca(design: Design) -> Spectrum:
    spectrum = take_spectrum(design)
    get_run_logger().info(
        "Rank %d, largest eigenvalue %.6g", spectrum.rank, spectrum.eigenvalues[0]
    )
    return spectrum


@step("sklearn-pca", "Checking it against scikit-learn")
def sklearn_pca(design: Design, spectrum: Spectrum, seed: int) -> CrossCheck:
    check = cross_check(design.matrix, spectrum, seed)
    get_run_logger().info("The engines differ by %.1e on %d rows", check.disagreement, check.rows)
    return check
